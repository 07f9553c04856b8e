//! One rank's rows of a step.

use super::blocks::BlockRef;
use super::index_map::{IndexMap, Pass, Pick};
use super::permutation::Permutation;
use super::sampler::{Fits, Params};
use crate::rng::{Key, Purpose};
use std::ops::Range;

/// The search for a stand-in that fits its step gives up after this many samples.
const MAX_CANDIDATES: u64 = 1 << 26;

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
    pub fn new(Pick { index, block, .. }: Pick, position: u64) -> Self {
        Self { index, position, block }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Slice {
    pub seed: u64,
    pub pass: Pass,
    pub entries: Vec<Entry>,
    /// The entries from here on are padding.
    pub real: usize,
    pub evaluates: bool,
    pub params: Params,
    /// The part of the epoch's order that a sampler is giving out in an order of its own, if it is.
    pub stretch: Option<Range<u64>>,
    pub fits: Option<Fits>,
}

impl Slice {
    /// The candidate number `attempt`, out of `base`, to stand in for the row in `slot`, if so many
    /// fit the step. It depends on the step and the row's place in the epoch alone.
    pub fn stand_in(&self, slot: usize, attempt: u64, base: &dyn IndexMap) -> Option<Entry> {
        let position = self.entries[slot].position;
        let key = Key::new(self.seed, self.pass.epoch, Purpose::StandIn).with(position);
        let order = Permutation::new(base.len(), key);
        let candidate = |place| {
            let number = order.get(place);
            let pick = base.stand_in(self.pass, position, number).alone();
            if self.pass.is_legacy { Pick { identity: number, ..pick } } else { pick }
        };
        let pick = match &self.fits {
            None => candidate(attempt),
            Some(fits) => {
                let candidates = (0..base.len().min(MAX_CANDIDATES)).map(candidate);
                candidates.filter(|pick| fits(pick.identity)).nth(attempt as usize)?
            }
        };
        Some(Entry::new(pick, position))
    }
}
