//! One rank's rows of a step.

use super::arrange::{Arrange, Pick};
use super::blocks::{Held, Windows};
use super::permutation::Permutation;
use super::sampler::Params;
use crate::rng::{Key, Purpose};
use std::sync::Arc;

/// One row: which sample of the source, and where in the epoch.
#[derive(Clone)]
pub(crate) struct Entry {
    pub index: u64,
    pub position: u64,
    /// Its block, if the order stays in blocks.
    pub held: Option<Arc<Held>>,
}

impl Entry {
    #[inline]
    pub(super) fn new(Pick { index, stay }: Pick, position: u64, windows: &mut Windows) -> Self {
        Self { index, position, held: stay.map(|stay| windows.enter(stay)) }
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
}

impl Slice {
    /// The candidate number `attempt`, out of `base`, to stand in for the row in `slot`. It depends
    /// on the row's place in the epoch alone, and no candidate comes twice.
    pub fn stand_in(&self, slot: usize, attempt: u64, base: &dyn Arrange) -> Entry {
        let position = self.entries[slot].position;
        let key = Key::new(self.seed, self.epoch, Purpose::StandIn).with(position);
        let number = Permutation::new(base.len(), key).get(attempt);
        Entry { index: base.pick(self.epoch, number).index, position, held: None }
    }
}
