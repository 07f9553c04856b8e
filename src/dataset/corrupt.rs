//! The corrupt-sample policy, and the count that it is held to.

use crate::error::{Error, ErrorKind, Result};
use crate::stats::{Counter, Meter};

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
    /// The stand-in depends only on the seed, the epoch and the row's position. It is reported in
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

/// Counts replacements as they are delivered, so that the limit is met at the same sample
/// whatever the prefetch depth.
#[derive(Default)]
pub(super) struct Tally {
    epoch: u64,
    count: u64,
}

impl Tally {
    pub fn admit(
        &mut self,
        policy: OnCorrupt,
        epoch: u64,
        error: &Error,
        meter: &Meter,
    ) -> Result<()> {
        let count = if epoch == self.epoch { self.count + 1 } else { 1 };
        *self = Self { epoch, count };
        match policy {
            OnCorrupt::ReplaceUpTo(limit) if count > limit => {
                let problem =
                    format!("epoch {epoch} has more corrupt samples than the limit of {limit}");
                Err(Error::new(ErrorKind::Corrupt, format!("{problem}; the last: {error:#}"))
                    .help("`forebay scan` lists every bad file; mend them, or raise the limit"))
            }
            _ => {
                meter.count(Counter::Replaced, 1);
                crate::warning::warn(format!("replaced a corrupt sample: {error:#}"));
                Ok(())
            }
        }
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
