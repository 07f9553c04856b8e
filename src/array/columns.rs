//! An array that many threads fill at once, each at one index of its second axis.

use super::{Array, Element};
use crate::sync::lock;
use std::sync::Mutex;

/// As [`Slots`](super::Slots), for a batch whose samples lie along the second axis.
pub(crate) struct Columns<E: Element> {
    array: Array<E>,
    locks: Vec<Mutex<()>>,
}

impl<E: Element> Columns<E> {
    /// The array has at least two axes.
    pub fn new(array: Array<E>) -> Self {
        Self { locks: (0..array.shape()[1]).map(|_| Mutex::new(())).collect(), array }
    }

    /// Lends `fill` the part of `column` at each index of the first axis, in turn. It must set all of it.
    pub fn overwrite(&self, column: usize, mut fill: impl FnMut(usize, &mut [E])) {
        let (_held, stride) = (lock(&self.locks[column]), self.array.row_len());
        let len = stride / self.locks.len();
        for row in 0..self.array.rows() {
            // SAFETY: the part lies within the array, columns do not overlap, this one's lock is held,
            // and no other reference to the values exists before `finish`.
            fill(row, unsafe {
                std::slice::from_raw_parts_mut(
                    self.array.start().add(row * stride + column * len),
                    len,
                )
            });
        }
    }

    pub fn finish(self) -> Array<E> {
        self.array
    }
}
