//! An array whose rows many threads fill at once.

use super::{Array, Element};
use crate::sync::lock;
use std::fmt;
use std::sync::Mutex;

/// A batch's array while it is being filled: each worker writes its own rows, in place.
///
/// [`Collate`](crate::Collate) has an example.
pub struct Slots<E: Element> {
    array: Array<E>,
    /// For each row, whether it has been written. The lock guards the row itself too.
    written: Vec<Mutex<bool>>,
}

impl<E: Element> Slots<E> {
    pub(crate) fn new(array: Array<E>) -> Self {
        let written = (0..array.rows()).map(|_| Mutex::new(false)).collect();
        Self { array, written }
    }

    /// Clears row `slot` to zero, and lends it to `fill`.
    ///
    /// # Panics
    /// If there is no such row.
    pub fn write<R>(&self, slot: usize, fill: impl FnOnce(&mut [E]) -> R) -> R {
        self.overwrite(slot, |row| {
            row.fill(E::default());
            fill(row)
        })
    }

    /// Lends out a row that still holds an older batch's values. `fill` must set all of it.
    pub(crate) fn overwrite<R>(&self, slot: usize, fill: impl FnOnce(&mut [E]) -> R) -> R {
        let mut written = lock(&self.written[slot]);
        *written = true;
        let len = self.array.row_len();
        // SAFETY: the row lies within the array, rows do not overlap, this one's lock is held,
        // and no other reference to the values exists before `finish`.
        fill(unsafe { std::slice::from_raw_parts_mut(self.array.start().add(slot * len), len) })
    }

    /// The finished array. Rows that were never written hold zeros.
    pub fn finish(self) -> Array<E> {
        for slot in 0..self.written.len() {
            if !*lock(&self.written[slot]) {
                self.write(slot, |_| ());
            }
        }
        self.array
    }
}

impl<E: Element> fmt::Debug for Slots<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Slots").field("shape", &self.array.shape()).finish_non_exhaustive()
    }
}
