//! One rank's rows of a step.

use super::blocks::BlockRef;
use super::index_map::{IndexMap, Pick};
use super::permutation::Permutation;
use super::sampler::Params;
use crate::rng::{Key, Purpose};
use std::ops::Range;

/// One row: which sample of the source, and where in the epoch.
#[derive(Clone)]
pub(crate) struct Entry {
    pub index: u64,
    pub position: u64,
    /// Its block, if the order stays in blocks.
    pub block: Option<BlockRef>,
}

impl Entry {
    #[inline]
    pub fn new(Pick { index, block }: Pick, position: u64) -> Self {
        Self { index, position, block }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Slice {
    pub seed: u64,
    pub epoch: u64,
    pub entries: Vec<Entry>,
    /// The entries from here on are padding.
    pub real: usize,
    pub evaluates: bool,
    pub params: Params,
    /// The part of the epoch's order that a sampler is giving out in an order of its own, if it is.
    pub stretch: Option<Range<u64>>,
}

impl Slice {
    /// The candidate number `attempt`, out of `base`, to stand in for the row in `slot`. It depends
    /// on the row's place in the epoch alone, and no candidate comes twice.
    pub fn stand_in(&self, slot: usize, attempt: u64, base: &dyn IndexMap) -> Entry {
        let position = self.entries[slot].position;
        let key = Key::new(self.seed, self.epoch, Purpose::StandIn).with(position);
        let number = Permutation::new(base.len(), key).get(attempt);
        Entry { index: base.pick(self.epoch, number).index, position, block: None }
    }
}
