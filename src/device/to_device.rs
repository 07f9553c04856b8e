//! Batches of any shape, field by field.

use super::backend::Backend;
use super::unnormalized::Unnormalized;
use super::upload::{Torch, Upload};
use crate::array::{Array, Element};
use crate::error::Result;
use crate::named::AnyArray;
use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, Hash};

/// A batch that [`prefetch_to`](crate::Batches::prefetch_to) can put on a device of back end `K`.
///
/// Arrays become tensors. Tuples, vectors, options and maps keep their shape, and numbers and
/// strings stay as they are. For a struct of your own, pass the upload on to its fields. One
/// implementation serves all back ends:
///
/// ```
/// use forebay::{Array, Backend, Result, ToDevice, Upload};
///
/// struct Pairs<A> {
///     inputs: A,
///     targets: A,
///     names: Vec<String>,
/// }
///
/// impl<K: Backend> ToDevice<K> for Pairs<Array<f32>> {
///     type Output = Pairs<K::Tensor>;
///
///     fn to_device(self, upload: &mut Upload<K>) -> Result<Self::Output> {
///         let (inputs, targets) = (self.inputs, self.targets).to_device(upload)?;
///         Ok(Pairs { inputs, targets, names: self.names })
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be put on a device",
    note = "call `collate` before `prefetch_to`, so that the batch is made of arrays",
    note = "for a struct of your own, write `impl<K: Backend> ToDevice<K>` and pass the upload on to its fields"
)]
pub trait ToDevice<K = Torch>: Send + 'static {
    /// The batch on the device.
    type Output: Send + 'static;

    /// Starts the batch's copies. It runs ahead of time, on a thread of forebay's.
    fn to_device(self, upload: &mut Upload<K>) -> Result<Self::Output>;
}

impl<K: Backend, E: Element> ToDevice<K> for Array<E> {
    type Output = K::Tensor;

    fn to_device(self, upload: &mut Upload<K>) -> Result<K::Tensor> {
        upload.0.tensor(self.into())
    }
}

impl<K: Backend> ToDevice<K> for AnyArray {
    type Output = K::Tensor;

    fn to_device(self, upload: &mut Upload<K>) -> Result<K::Tensor> {
        upload.0.tensor(self)
    }
}

impl<K: Backend> ToDevice<K> for Unnormalized {
    type Output = K::Tensor;

    fn to_device(self, upload: &mut Upload<K>) -> Result<K::Tensor> {
        upload.0.normalize(self)
    }
}

impl<K, T: ToDevice<K>> ToDevice<K> for Option<T> {
    type Output = Option<T::Output>;

    fn to_device(self, upload: &mut Upload<K>) -> Result<Self::Output> {
        self.map(|value| value.to_device(upload)).transpose()
    }
}

impl<K, T: ToDevice<K>> ToDevice<K> for Vec<T> {
    type Output = Vec<T::Output>;

    fn to_device(self, upload: &mut Upload<K>) -> Result<Self::Output> {
        self.into_iter().map(|value| value.to_device(upload)).collect()
    }
}

impl<K, N: Ord + Send + 'static, T: ToDevice<K>> ToDevice<K> for BTreeMap<N, T> {
    type Output = BTreeMap<N, T::Output>;

    fn to_device(self, upload: &mut Upload<K>) -> Result<Self::Output> {
        self.into_iter().map(|(key, value)| Ok((key, value.to_device(upload)?))).collect()
    }
}

impl<K, N, T, S> ToDevice<K> for HashMap<N, T, S>
where
    N: Eq + Hash + Send + 'static,
    T: ToDevice<K>,
    S: BuildHasher + Default + Send + 'static,
{
    type Output = HashMap<N, T::Output, S>;

    fn to_device(self, upload: &mut Upload<K>) -> Result<Self::Output> {
        self.into_iter().map(|(key, value)| Ok((key, value.to_device(upload)?))).collect()
    }
}

macro_rules! tuples {
    ($(($($T:ident $i:tt),+))*) => {$(
        impl<K, $($T: ToDevice<K>),+> ToDevice<K> for ($($T,)+) {
            type Output = ($($T::Output,)+);

            fn to_device(self, upload: &mut Upload<K>) -> Result<Self::Output> {
                Ok(($(self.$i.to_device(upload)?,)+))
            }
        }
    )*};
}

tuples! {
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
}

macro_rules! stays_on_the_host {
    ($($type:ty),*) => {$(
        impl<K> ToDevice<K> for $type {
            type Output = Self;

            fn to_device(self, _: &mut Upload<K>) -> Result<Self> {
                Ok(self)
            }
        }
    )*};
}

stays_on_the_host!(
    (),
    bool,
    u8,
    u16,
    u32,
    u64,
    usize,
    i8,
    i16,
    i32,
    i64,
    isize,
    f32,
    f64,
    String,
    &'static str
);
