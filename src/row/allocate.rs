//! A batch's arrays, which come out of the step's memory.

use super::rows::Rows;
use crate::array::{Array, Element, Slots};
use crate::error::Result;
use crate::exec::StepPermit;
use std::fmt;
use std::sync::Arc;

impl Rows {
    /// An array with one row of `row_shape` for each of these rows.
    ///
    /// Its memory is reused from earlier batches, counts against the memory budget, and is pinned
    /// if the batch is bound for a GPU. Fails if there is not enough of it.
    pub fn slots<E: Element>(&self, row_shape: &[usize]) -> Result<Slots<E>> {
        self.allocate().slots(row_shape)
    }

    /// As `slots`, for one thread that will set every value.
    pub(crate) fn unwritten<E: Element>(&self, row_shape: &[usize]) -> Result<Array<E>> {
        self.allocate().unwritten(row_shape)
    }

    /// As `unwritten`, of any shape.
    pub(crate) fn array<E: Element>(&self, shape: &[usize]) -> Result<Array<E>> {
        Array::allocate(shape, &*self.permit)
    }

    /// For a collator that learns its shapes only from the first sample.
    pub(crate) fn allocate(&self) -> BatchAllocator {
        BatchAllocator { permit: self.permit.clone(), rows: self.len() }
    }
}

/// Makes a batch's arrays.
pub(crate) struct BatchAllocator {
    permit: Arc<StepPermit>,
    rows: usize,
}

impl BatchAllocator {
    fn unwritten<E: Element>(&self, row_shape: &[usize]) -> Result<Array<E>> {
        Array::allocate(&[&[self.rows], row_shape].concat(), &*self.permit)
    }

    pub fn slots<E: Element>(&self, row_shape: &[usize]) -> Result<Slots<E>> {
        self.unwritten(row_shape).map(Slots::new)
    }
}

impl fmt::Debug for BatchAllocator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "BatchAllocator({} rows)", self.rows)
    }
}
