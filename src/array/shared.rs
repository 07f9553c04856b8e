//! Immutable tables of plain values, which may lie in a mapped file.

use bytemuck::Pod;
use bytes::Bytes;
use std::marker::PhantomData;
use std::ops::Deref;

/// A slice that is cheap to clone.
#[derive(Clone)]
pub(crate) struct SharedSlice<T>(Bytes, PhantomData<T>);

impl<T: Pod + Send> SharedSlice<T> {
    /// `bytes` must hold whole values. They are copied only if they are not aligned.
    pub fn new(bytes: Bytes) -> Self {
        match bytemuck::try_cast_slice::<u8, T>(&bytes) {
            Ok(_) => Self(bytes, PhantomData),
            Err(_) => bytemuck::pod_collect_to_vec(&bytes).into(),
        }
    }
}

impl<T: Pod + Send> From<Vec<T>> for SharedSlice<T> {
    fn from(values: Vec<T>) -> Self {
        struct Owner<T>(Box<[T]>);

        impl<T: Pod> AsRef<[u8]> for Owner<T> {
            fn as_ref(&self) -> &[u8] {
                bytemuck::cast_slice(&self.0)
            }
        }

        Self(Bytes::from_owner(Owner(values.into())), PhantomData)
    }
}

impl<T: Pod + Send> FromIterator<T> for SharedSlice<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        Vec::from_iter(values).into()
    }
}

impl<T> Default for SharedSlice<T> {
    fn default() -> Self {
        Self(Bytes::new(), PhantomData)
    }
}

impl<T: Pod> Deref for SharedSlice<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        // Empty bytes need not be aligned.
        if self.0.is_empty() { &[] } else { bytemuck::cast_slice(&self.0) }
    }
}
