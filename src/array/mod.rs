//! The plain n-dimensional array that batches are made of.

#[cfg(feature = "prior")]
mod columns;
mod element;
mod memory;
mod shared;
mod slots;

#[cfg(feature = "prior")]
pub(crate) use columns::Columns;
pub use element::{Element, ElementType};
pub(crate) use memory::{Allocator, BufferPool, Memory};
pub(crate) use shared::SharedSlice;
pub use slots::Slots;

use crate::error::{Error, Result};
use std::fmt;
use std::marker::PhantomData;

/// A contiguous, row-major array of numbers.
///
/// A collator's arrays live in pooled memory, which goes back to the stream when they are
/// dropped. With the feature `tch` an array becomes a tensor without a copy, and with the
/// feature `ndarray` it can be viewed as an `ndarray`.
///
/// ```
/// let array = forebay::Array::from_vec(&[2, 3], vec![1, 2, 3, 4, 5, 6])?;
/// assert_eq!(array.row(1), [4, 5, 6]);
/// # Ok::<(), forebay::Error>(())
/// ```
pub struct Array<E: Element> {
    memory: Memory,
    shape: Vec<usize>,
    element: PhantomData<E>,
}

fn element_count(shape: &[usize]) -> Option<usize> {
    shape.iter().try_fold(1usize, |count, &side| count.checked_mul(side))
}

impl<E: Element> Array<E> {
    /// Gives `values` a shape, without copying them. Fails if their number does not match it.
    pub fn from_vec(shape: &[usize], values: Vec<E>) -> Result<Self> {
        if element_count(shape) != Some(values.len()) {
            let count = values.len();
            return Err(Error::config(format!("{count} values do not fill the shape {shape:?}")));
        }
        Ok(Self { memory: Memory::from_vec(values), shape: shape.to_vec(), element: PhantomData })
    }

    /// An array that holds whatever its memory last did.
    pub(crate) fn allocate(shape: &[usize], allocator: &dyn Allocator) -> Result<Self> {
        let bytes = element_count(shape)
            .and_then(|count| count.checked_mul(size_of::<E>()))
            .ok_or_else(|| Error::config(format!("an array of shape {shape:?} is too large")))?;
        let memory = allocator.allocate(bytes)?;
        Ok(Self { memory, shape: shape.to_vec(), element: PhantomData })
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// All the values, with the last axis varying fastest.
    pub fn as_slice(&self) -> &[E] {
        // SAFETY: every constructor gives the memory this many aligned, initialised elements.
        unsafe { std::slice::from_raw_parts(self.start(), self.shape.iter().product()) }
    }

    /// All the values, for writing.
    pub fn as_mut_slice(&mut self) -> &mut [E] {
        // SAFETY: as in `as_slice`, and the array is borrowed exclusively.
        unsafe { std::slice::from_raw_parts_mut(self.start(), self.shape.iter().product()) }
    }

    /// The values at one index of the first axis.
    ///
    /// # Panics
    /// If there is no such index.
    pub fn row(&self, index: usize) -> &[E] {
        assert!(index < self.rows(), "an array of shape {:?} has no row {index}", self.shape);
        &self.as_slice()[index * self.row_len()..][..self.row_len()]
    }

    /// The values as a vector, copied unless the array was made from one.
    pub fn into_vec(self) -> Vec<E> {
        let Self { memory, shape, element } = self;
        memory
            .into_owner()
            .unwrap_or_else(|memory| Self { memory, shape, element }.as_slice().into())
    }

    /// Views the array as an `ndarray`, without a copy.
    #[cfg(feature = "ndarray")]
    pub fn view(&self) -> ndarray::ArrayViewD<'_, E> {
        ndarray::ArrayViewD::from_shape(self.shape(), self.as_slice())
            .expect("the shape fits the values")
    }

    #[cfg(feature = "tch")]
    pub(crate) fn into_parts(self) -> (Memory, Vec<usize>) {
        (self.memory, self.shape)
    }

    #[cfg(feature = "tch")]
    pub(crate) fn is_owned_by<T: std::any::Any>(&self) -> bool {
        self.memory.is_owned_by::<T>()
    }

    fn start(&self) -> *mut E {
        self.memory.start().cast().as_ptr()
    }

    fn rows(&self) -> usize {
        self.shape.first().copied().unwrap_or(0)
    }

    fn row_len(&self) -> usize {
        self.shape.iter().skip(1).product()
    }
}

/// A one-dimensional array, without a copy.
impl<E: Element> From<Vec<E>> for Array<E> {
    fn from(values: Vec<E>) -> Self {
        let shape = vec![values.len()];
        Self { memory: Memory::from_vec(values), shape, element: PhantomData }
    }
}

impl<E: Element> Clone for Array<E> {
    fn clone(&self) -> Self {
        Self { shape: self.shape.clone(), ..self.as_slice().to_vec().into() }
    }
}

impl<E: Element> PartialEq for Array<E> {
    fn eq(&self, other: &Self) -> bool {
        self.shape == other.shape && self.as_slice() == other.as_slice()
    }
}

impl<E: Element> fmt::Debug for Array<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let values = self.as_slice();
        let shown = &values[..values.len().min(8)];
        let more = if shown.len() < values.len() { " …" } else { "" };
        write!(f, "Array{:?} {shown:?}{more}", self.shape)
    }
}
