//! The length of each sample.

use crate::array::SharedSlice;
use crate::error::{Error, Result};
use crate::plan::order::Epoch;
use std::cmp::Reverse;
use std::fmt;
use std::ops::Range;

/// The length of each of a dataset's samples, before any shuffle, weighting, resizing or mixing. It
/// takes 4 bytes a sample, and cloning it is cheap.
///
/// [`Lengths::of`] and [`Lengths::of_field`] read them from a dataset, and [`Lengths::saved`]
/// does that only once.
#[derive(Clone)]
pub struct Lengths {
    pub(crate) values: SharedSlice<u32>,
    pub(crate) hash: u64,
    pub(crate) longest: u32,
    /// A sample with this length may be longer, and is to be cut.
    pub(crate) cap: Option<u32>,
}

impl Lengths {
    /// From lengths that are known already.
    pub fn new(lengths: impl IntoIterator<Item = u32>) -> Self {
        Self::of_values(lengths.into_iter().collect())
    }

    pub(crate) fn of_values(values: SharedSlice<u32>) -> Self {
        let hash = xxhash_rust::xxh3::xxh3_64(bytemuck::cast_slice(&values));
        Self { hash, longest: values.iter().copied().max().unwrap_or(0), values, cap: None }
    }

    /// The lengths after truncation to `most`. Packing then truncates; a collator must be told to.
    #[must_use]
    pub fn capped(&self, most: u32) -> Self {
        let cap = Some(self.cap.map_or(most, |cap| cap.min(most)));
        Self { cap, ..Self::new(self.values.iter().map(|&len| len.min(most))) }
    }

    /// One for each sample.
    pub fn as_slice(&self) -> &[u32] {
        &self.values
    }

    pub(super) fn check(&self, epoch: &Epoch) -> Result<()> {
        match (self.values.len() as u64, epoch.identities()?) {
            (count, samples) if count == samples => Ok(()),
            (count, samples) => {
                Err(Error::config(format!("there are {count} lengths for {samples} samples")).help(
                    "take the lengths after any filter, subset or holdout, and of all the samples that go into `resize` or `mix`",
                ))
            }
        }
    }

    /// Fails if a sample is longer than `most`, and calls it by `name`.
    pub(super) fn check_fit(
        &self,
        most: u64,
        what: &str,
        name: impl FnOnce(u64) -> String,
    ) -> Result<()> {
        if u64::from(self.longest) <= most {
            return Ok(());
        }
        let number =
            self.values.iter().position(|&len| u64::from(len) > most).expect("the longest is");
        Err(Error::config(format!(
            "{} has {} tokens, but {what} holds {most}",
            name(number as u64),
            self.values[number]
        ))
        .help("`Lengths::capped` plans for truncated samples"))
    }

    pub(super) fn at(&self, epoch: &Epoch, position: u64) -> u32 {
        self.values[epoch.identity(position) as usize]
    }

    /// The lengths and positions of a part of the epoch, longest first. Ties keep their order.
    pub(super) fn sorted(&self, epoch: &Epoch, positions: Range<u64>) -> Vec<(u32, u64)> {
        let mut sorted: Vec<_> =
            positions.map(|position| (self.at(epoch, position), position)).collect();
        sorted.sort_unstable_by_key(|&(len, position)| (Reverse(len), position));
        sorted
    }
}

impl fmt::Debug for Lengths {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Lengths({} samples, up to {})", self.values.len(), self.longest)
    }
}

/// Stored checkpoints hold this text.
pub(super) fn revision(epoch: &Epoch) -> Option<String> {
    (!epoch.is_in_place()).then(|| "lengths by identity".into())
}
