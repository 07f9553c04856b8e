//! What a source, a closure or a collator is told about one row.

use crate::error::Result;
use crate::plan::{Entry, Params, Slice, find_params};
use crate::rng::{Key, SampleRng};
use std::any::Any;
use std::fmt;

/// One sample's place in the run, and its random generator.
#[derive(Clone)]
pub struct Row {
    index: u64,
    position: u64,
    epoch: u64,
    pub(crate) slot: usize,
    key: Key,
    rng: Option<SampleRng>,
    params: Params,
}

impl Row {
    #[inline]
    pub(super) fn new(slice: &Slice, slot: usize, key: Key) -> Self {
        let Entry { index, position, .. } = slice.entries[slot];
        Self {
            index,
            position,
            epoch: slice.pass.epoch,
            slot,
            key,
            rng: None,
            params: slice.params.clone(),
        }
    }

    /// The sample's index in its source. For a foreign stream, the item's number.
    pub fn index(&self) -> u64 {
        self.index
    }

    /// The row's place in its epoch, counted over all ranks.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// The epoch, from 0.
    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    /// The row's place among its [`Rows`](crate::Rows). It depends on the rank, so use it only to find memory.
    pub fn slot(&self) -> usize {
        self.slot
    }

    /// A generator of this row's own, which gives the same numbers on any thread, rank and
    /// restart, and other numbers in each epoch and stage.
    pub fn rng(&mut self) -> &mut SampleRng {
        self.rng.get_or_insert_with(|| self.key.with(self.position).rng())
    }

    /// The value that the sampler [attached](crate::Step::with_params) to this step. Fails if it
    /// attached none of this type.
    pub fn params<P: Any>(&self) -> Result<&P> {
        find_params(&self.params)
    }

    /// The same row with an independent generator, for one part of a composed collator. A tuple of
    /// collators passes each one's place as `part`.
    #[must_use]
    pub fn fork(&self, part: u64) -> Self {
        Self { key: self.key.with(!part), rng: None, ..self.clone() }
    }
}

impl fmt::Debug for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { index, position, epoch, slot, .. } = self;
        write!(f, "Row {{ index: {index}, position: {position}, epoch: {epoch}, slot: {slot} }}")
    }
}
