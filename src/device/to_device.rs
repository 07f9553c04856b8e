//! Batches of any shape, field by field.

use super::upload::Upload;
use crate::array::{Array, Element};
use crate::error::Result;
use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, Hash};
use tch::Tensor;

/// A batch that [`prefetch_to`](crate::Batches::prefetch_to) can put on a device.
///
/// Arrays become tensors. Tuples, vectors, options and maps keep their shape, and numbers and
/// strings stay as they are. For a struct of your own, pass the upload on to its fields:
///
/// ```
/// use forebay::tch::Tensor;
/// use forebay::{Array, Result, ToDevice, Upload};
///
/// struct Pairs<A> {
///     inputs: A,
///     targets: A,
///     names: Vec<String>,
/// }
///
/// impl ToDevice for Pairs<Array<f32>> {
///     type Output = Pairs<Tensor>;
///
///     fn to_device(self, upload: &mut Upload) -> Result<Pairs<Tensor>> {
///         let (inputs, targets) = (self.inputs, self.targets).to_device(upload)?;
///         Ok(Pairs { inputs, targets, names: self.names })
///     }
/// }
/// ```
pub trait ToDevice: Send + 'static {
    /// The batch on the device.
    type Output: Send + 'static;

    /// Starts the batch's copies. It runs ahead of time, on a thread of forebay's.
    fn to_device(self, upload: &mut Upload) -> Result<Self::Output>;
}

impl<E: Element> ToDevice for Array<E> {
    type Output = Tensor;

    fn to_device(self, upload: &mut Upload) -> Result<Tensor> {
        upload.array(self)
    }
}

impl ToDevice for Tensor {
    type Output = Tensor;

    fn to_device(self, upload: &mut Upload) -> Result<Tensor> {
        upload.tensor(self)
    }
}

impl<T: ToDevice> ToDevice for Option<T> {
    type Output = Option<T::Output>;

    fn to_device(self, upload: &mut Upload) -> Result<Self::Output> {
        self.map(|value| value.to_device(upload)).transpose()
    }
}

impl<T: ToDevice> ToDevice for Vec<T> {
    type Output = Vec<T::Output>;

    fn to_device(self, upload: &mut Upload) -> Result<Self::Output> {
        self.into_iter().map(|value| value.to_device(upload)).collect()
    }
}

impl<K: Ord + Send + 'static, T: ToDevice> ToDevice for BTreeMap<K, T> {
    type Output = BTreeMap<K, T::Output>;

    fn to_device(self, upload: &mut Upload) -> Result<Self::Output> {
        self.into_iter().map(|(key, value)| Ok((key, value.to_device(upload)?))).collect()
    }
}

impl<K, T, S> ToDevice for HashMap<K, T, S>
where
    K: Eq + Hash + Send + 'static,
    T: ToDevice,
    S: BuildHasher + Default + Send + 'static,
{
    type Output = HashMap<K, T::Output, S>;

    fn to_device(self, upload: &mut Upload) -> Result<Self::Output> {
        self.into_iter().map(|(key, value)| Ok((key, value.to_device(upload)?))).collect()
    }
}

macro_rules! tuples {
    ($(($($T:ident $i:tt),+))*) => {$(
        impl<$($T: ToDevice),+> ToDevice for ($($T,)+) {
            type Output = ($($T::Output,)+);

            fn to_device(self, upload: &mut Upload) -> Result<Self::Output> {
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
        impl ToDevice for $type {
            type Output = Self;

            fn to_device(self, _: &mut Upload) -> Result<Self> {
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
