//! Which of a source's samples a dataset has, before its own shuffle.

use super::blocks::{BlockLayout, BlockRef};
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
    pub block: Option<BlockRef>,
}

impl From<u64> for Pick {
    fn from(index: u64) -> Self {
        Self { index, block: None }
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

/// Maps a dataset's sample numbers to the indices of its source.
pub(crate) trait IndexMap: Send + Sync {
    fn len(&self) -> u64;

    fn pick(&self, epoch: u64, number: u64) -> Pick;

    /// The runs of numbers that are stored together. Within one, the indices rise.
    fn layout(&self) -> Option<&Arc<BlockLayout>> {
        None
    }

    /// Whether `pick` takes any number, and gives new samples for each.
    fn is_unbounded(&self) -> bool {
        false
    }

    fn mixing(&self) -> Mixed;

    /// Whether there is an end, and each number means one sample in all epochs.
    fn is_fixed(&self) -> bool {
        self.mixing() == Mixed::No && !self.is_unbounded()
    }

    /// Folds the mapping into the source's fingerprint. Stored checkpoints hold the result.
    fn fingerprint(&self, source: u64) -> u64;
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

    fn pick(&self, _: u64, number: u64) -> Pick {
        number.into()
    }

    fn layout(&self) -> Option<&Arc<BlockLayout>> {
        self.layout.as_ref()
    }

    fn mixing(&self) -> Mixed {
        Mixed::No
    }

    fn fingerprint(&self, source: u64) -> u64 {
        source
    }
}
