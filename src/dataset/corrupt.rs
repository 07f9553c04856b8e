//! The corrupt-sample policy, and the count that it is held to.

use crate::error::{Error, ErrorKind, Result};
use crate::stats::{Counter, Meter};
use std::collections::HashMap;
use std::ops::Range;

/// What to do about a sample whose content is bad. Failed reads are never replaced.
///
/// ```
/// use forebay::{Dataset, Error, OnCorrupt};
///
/// let batch = Dataset::from_fn(4, |i| if i == 2 { Err(Error::corrupt("no label")) } else { Ok(i) })
///     .on_corrupt(OnCorrupt::ReplaceUpTo(1))
///     .batch(4)
///     .blocking()
///     .next()
///     .unwrap()?;
/// assert!(!batch.contains(&2));
/// assert_eq!(batch.replaced()[0].index, 2);
/// # Ok::<(), forebay::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum OnCorrupt {
    /// End the stream with an error that names the sample.
    #[default]
    Fail,
    /// Put another sample in its row, label and all, this many times in each epoch of each
    /// process; then fail.
    ///
    /// The stand-in depends only on the seed, the epoch and the row's position, and it fits the
    /// step's token budget or aspect bucket. It is reported in
    /// [`Batch::replaced`](crate::Batch::replaced) and as a warning. Unless the
    /// [tail](crate::Tail) is dropped, it is also flagged as padding, so that an evaluation does
    /// not count it twice.
    ReplaceUpTo(u64),
}

/// A corrupt sample, whose row holds a stand-in.
#[derive(Debug)]
#[non_exhaustive]
pub struct Replacement {
    /// The row of the batch.
    pub row: usize,
    /// The index of the corrupt sample.
    pub index: u64,
    /// What is wrong with it.
    pub error: Error,
}

/// The policy for each part of a joined dataset.
#[derive(Clone, Default)]
pub(super) struct Policies {
    /// For the samples outside `parts`, if one has been set.
    own: Option<OnCorrupt>,
    /// The source's indices that have policies of their own.
    parts: Vec<(Range<u64>, OnCorrupt)>,
}

impl From<OnCorrupt> for Policies {
    fn from(policy: OnCorrupt) -> Self {
        Self { own: Some(policy), parts: vec![] }
    }
}

impl Policies {
    /// Those of datasets with these ranges of indices. One with no policy takes the first one's.
    pub fn chained<'a>(datasets: impl Iterator<Item = (&'a Self, Range<u64>)>) -> Self {
        let mut joined = Self::default();
        for (place, (Self { own, parts }, indices)) in datasets.enumerate() {
            if place == 0 {
                joined.own = *own;
            }
            let moved = |(range, policy): &(Range<u64>, _)| {
                (range.start + indices.start..range.end + indices.start, *policy)
            };
            joined.parts.extend(parts.iter().map(moved));
            joined.parts.extend(own.filter(|_| place > 0).map(|policy| (indices, policy)));
        }
        joined
    }

    /// One policy for samples that are each made of several: the most lenient of those given.
    pub fn merged<'a>(all: impl IntoIterator<Item = &'a Self>) -> Self {
        let all = all.into_iter().flat_map(Self::iter);
        Self { own: all.max_by_key(|policy| policy.limit()), parts: vec![] }
    }

    fn iter(&self) -> impl Iterator<Item = OnCorrupt> {
        self.own.into_iter().chain(self.parts.iter().map(|part| part.1))
    }

    pub fn replace_any(&self) -> bool {
        self.iter().any(|policy| policy.limit().is_some())
    }

    /// How many samples may be replaced among those that share a policy with the one at `index`,
    /// and a number for that group.
    pub fn limit(&self, index: u64) -> Option<(u64, usize)> {
        // An inner part comes before the dataset that holds it.
        match self.parts.iter().position(|part| part.0.contains(&index)) {
            Some(place) => Some((self.parts[place].1.limit()?, place + 1)),
            None => Some((self.own?.limit()?, 0)),
        }
    }
}

impl OnCorrupt {
    fn limit(self) -> Option<u64> {
        if let Self::ReplaceUpTo(limit) = self { Some(limit) } else { None }
    }
}

/// Counts replacements as they are delivered, so that the limit is met at the same sample
/// whatever the prefetch depth.
#[derive(Default)]
pub(super) struct Tally {
    epoch: u64,
    counts: HashMap<usize, u64>,
}

impl Tally {
    pub fn admit(
        &mut self,
        policies: &Policies,
        epoch: u64,
        Replacement { index, error, .. }: &Replacement,
        meter: &Meter,
    ) -> Result<()> {
        if epoch != self.epoch {
            *self = Self { epoch, ..Self::default() };
        }
        let (limit, group) = policies.limit(*index).unwrap_or_default();
        let count = self.counts.entry(group).or_default();
        *count += 1;
        if *count > limit {
            let problem =
                format!("epoch {epoch} has more corrupt samples than the limit of {limit}");
            return Err(Error::new(ErrorKind::Corrupt, format!("{problem}; the last: {error:#}"))
                .help("`forebay scan` lists every bad file; mend them, or raise the limit"));
        }
        meter.count(Counter::Replaced, 1);
        crate::warning::warn(format!("replaced a corrupt sample: {error:#}"));
        Ok(())
    }
}

/// Adds the remedy to the error of a corrupt sample that ends a dataset.
pub(super) fn advise(error: Error) -> Error {
    match error.kind() {
        ErrorKind::Corrupt => error.help(
            "`forebay scan` lists every bad file; \
             `.on_corrupt(OnCorrupt::ReplaceUpTo(100))` trains on without them",
        ),
        _ => error,
    }
}
