//! Which of a source's samples a dataset has, before its own shuffle.

use super::blocks::{BlockLayout, BlockRef};
use super::windows::Windows;
use crate::error::{Error, Result};
use std::sync::Arc;

/// The length of a dataset that has no end.
pub(crate) const ENDLESS: u64 = u64::MAX;

/// `len`, unless it has overflowed or is endless.
pub(super) fn finite(len: Option<u64>) -> Result<u64> {
    len.filter(|&len| len != ENDLESS).ok_or_else(|| {
        Error::config("the dataset would be endless, or too long")
            .help("give a mixture a length with `resize`")
    })
}

/// A sample of the source.
#[derive(Clone, Debug)]
pub(crate) struct Pick {
    pub index: u64,
    /// Its row in a table that has a value for each sample. See [`Traits::identities`].
    pub identity: u64,
    pub block: Option<BlockRef>,
}

impl Pick {
    /// The same sample, to be read by itself.
    pub fn alone(self) -> Self {
        Self { block: None, ..self }
    }
}

/// What a map needs besides a sample's number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Pass {
    pub epoch: u64,
    /// The decoded bytes that the block shuffles' windows may hold, if they must be cut down.
    pub window_limit: Option<u64>,
    /// Whether to give the first release's order, for a run that began with it.
    pub is_legacy: bool,
}

impl Pass {
    /// The pass of one of `parts` maps that hold their windows at the same time.
    pub fn shared_by(self, parts: u64) -> Self {
        Self { window_limit: self.window_limit.map(|limit| limit / parts.max(1)), ..self }
    }
}

/// Whether samples come in another order in each epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Mixed {
    No,
    Fully,
    /// At least some of them under a block shuffle.
    InLanes,
}

/// What holds for a map in every epoch.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Traits {
    pub mixing: Mixed,
    /// How many samples the dataset has before anything that depends on the epoch moves, repeats
    /// or drops them. Their numbers at that stage are their identities. `None` if the samples
    /// themselves are new in each epoch, as pairs of two shuffled datasets are.
    pub identities: Option<u64>,
    /// Whether each sample's number is its identity.
    pub is_in_place: bool,
    /// Whether each epoch has each identity once.
    pub is_permutation: bool,
    /// Whether the first release picked other samples.
    pub is_corrected: bool,
    pub windows: Windows,
}

impl Traits {
    /// Those of `len` samples that never move.
    pub fn fixed(len: u64) -> Self {
        Self {
            mixing: Mixed::No,
            identities: Some(len),
            is_in_place: true,
            is_permutation: true,
            is_corrected: false,
            windows: Windows::default(),
        }
    }

    /// Those of a map that repeats or drops the samples of this one.
    pub fn redrawn(self) -> Self {
        Self { is_in_place: false, is_permutation: false, ..self }
    }
}

/// The lanes of a map that shuffles itself, because its samples cannot be read one by one.
pub(crate) struct OwnLanes {
    pub count: u64,
    /// The settings of its shuffle, if it has one, as checkpoints store them.
    pub shuffle: Option<String>,
    /// About how much data an epoch has.
    pub bytes: u64,
    /// About how many samples are read together.
    pub block_rows: f64,
    /// The number of shards, if they can only be read from their beginning.
    pub forward_shards: Option<u64>,
}

pub(crate) type SharedMap = Arc<dyn IndexMap>;

/// Maps a dataset's sample numbers to the indices of its source.
pub(crate) trait IndexMap: Send + Sync {
    fn len(&self) -> u64;

    fn pick(&self, pass: Pass, number: u64) -> Pick;

    /// The sample that a random `number` gives as a stand-in for the row at `position`.
    fn stand_in(&self, pass: Pass, _position: u64, number: u64) -> Pick {
        self.pick(pass, number)
    }

    fn traits(&self) -> Traits;

    /// The runs of numbers that are stored together. Within one, the indices rise.
    fn layout(&self) -> Option<&Arc<BlockLayout>> {
        None
    }

    fn own_lanes(&self) -> Option<OwnLanes> {
        None
    }

    /// A hash of the settings that decide the first `rows` samples, if later ones may be changed
    /// when a run is resumed. Stored checkpoints hold it.
    fn history(&self, _rows: u64) -> Option<u64> {
        None
    }

    /// Whether `pick` takes any number, and gives new samples for each.
    fn is_unbounded(&self) -> bool {
        false
    }

    fn is_concatenation(&self) -> bool {
        false
    }

    /// Whether there is an end, and each number means one sample in all epochs.
    fn is_fixed(&self) -> bool {
        self.traits().mixing == Mixed::No && !self.is_unbounded()
    }

    /// Folds the mapping into the source's fingerprint. Stored checkpoints hold the result.
    fn fingerprint(&self, source: u64) -> u64;

    /// The share of the picks that go to `identity`.
    fn share(&self, _identity: u64) -> f64 {
        1.0 / self.len() as f64
    }

    /// The map whose numbers are this one's identities. Call it through [`unmoved`], which
    /// answers for a map that is in place.
    fn undo_moves(&self) -> Result<SharedMap> {
        Err(no_identity())
    }

    /// The map that moves only the samples with these identities, which are then numbered from 0
    /// in that order. It has as many samples. Call it through `subset::restricted`, which answers
    /// for a map that is in place.
    fn restrict(&self, _identities: &[u64]) -> Result<SharedMap> {
        Err(no_identity())
    }
}

/// The number of identities, or the error for a dataset whose samples have none.
pub(crate) fn identities(traits: &Traits) -> Result<u64> {
    traits.identities.ok_or_else(no_identity)
}

fn no_identity() -> Error {
    Error::config("the pairs are new in each epoch, as the rows of shuffled text are, so no table can have a value for each")
        .help("leave the first side of `pair` in order, and shuffle the second side or the result")
}

/// The map whose numbers are the identities of `map`.
pub(crate) fn unmoved(map: &SharedMap) -> Result<SharedMap> {
    if map.traits().is_in_place { Ok(map.clone()) } else { map.undo_moves() }
}

/// Every sample of the source.
pub(crate) struct Whole {
    pub len: u64,
    pub layout: Option<Arc<BlockLayout>>,
}

impl IndexMap for Whole {
    fn len(&self) -> u64 {
        self.len
    }

    fn pick(&self, _: Pass, number: u64) -> Pick {
        Pick { index: number, identity: number, block: None }
    }

    fn traits(&self) -> Traits {
        Traits::fixed(self.len)
    }

    fn layout(&self) -> Option<&Arc<BlockLayout>> {
        self.layout.as_ref()
    }

    fn fingerprint(&self, source: u64) -> u64 {
        source
    }
}
