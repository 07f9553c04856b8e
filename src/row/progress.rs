//! Tracks what is being done to each row, and names rows in warnings and errors.

use super::catalog::name_of;
use super::rows::Rows;
use crate::error::Error;
use crate::exec::Outstanding;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// What is being done to a row, for the stall warning.
#[derive(Clone, Copy)]
pub(crate) enum Phase {
    Reading = 1,
    Processing = 2,
}

/// Ends a [`Phase`] when dropped.
pub(crate) struct Mark<'a>(&'a AtomicU8);

impl Drop for Mark<'_> {
    fn drop(&mut self) {
        self.0.store(0, Relaxed);
    }
}

impl Rows {
    #[inline]
    pub(crate) fn mark(&self, slot: usize, doing: Phase) -> Mark<'_> {
        self.doing[slot].store(doing as u8, Relaxed);
        Mark(&self.doing[slot])
    }

    /// The sample in `slot`, as messages call it.
    pub(crate) fn name(&self, slot: usize) -> String {
        let index = self.slice.entries[slot].index;
        match &self.catalog {
            None => format!("item {index} of the stream"),
            Some(catalog) => name_of(&**catalog, index),
        }
    }

    /// All the rows, as messages call them.
    pub(crate) fn name_all(&self) -> String {
        format!("the batch that begins with {}", self.name(0))
    }

    /// Names the sample in `slot` in an error of stage `verb`.
    pub(crate) fn blame(&self, slot: usize, verb: &'static str, error: Error) -> Error {
        error.in_stage(verb).about(|| self.name(slot))
    }
}

impl Outstanding for Rows {
    fn describe(&self) -> String {
        for (doing, verb) in [(Phase::Reading, "reading"), (Phase::Processing, "processing")] {
            let mut slots = (0..self.len()).filter(|&s| self.doing[s].load(Relaxed) == doing as u8);
            let named: Vec<_> = slots.by_ref().take(3).map(|slot| self.name(slot)).collect();
            match (named.join(", "), slots.count()) {
                (names, _) if names.is_empty() => {}
                (names, 0) => return format!("{verb} {names}"),
                (names, more) => return format!("{verb} {names} and {more} more"),
            }
        }
        format!("working on {}", self.name_all())
    }
}
