//! The sampler that has each of its samples several times in one step.

use super::fixed::{BatchSize, FixedSize, Tail};
use super::order::Epoch;
use super::sampler::{Cursor, Sampler, Step};
use crate::error::{Error, Result};

/// Repeated augmentation, as in DeiT: a [`Sampler`] that gives each sample several rows, which are
/// then augmented independently.
///
/// An epoch has as many steps as it would without, so it sees only that share of the samples, and
/// others in the next epoch. The dataset must be shuffled. A sample's rows lie far apart in their step,
/// so they usually go to different ranks. Each row reads its sample by itself, even under a block
/// shuffle.
///
/// ```
/// use forebay::{Dataset, RepeatedAugmentation};
///
/// let batches = Dataset::from_vec((0..100).collect()).shuffle(1).sample(RepeatedAugmentation::new(6, 3));
/// let first: Vec<i32> = batches.blocking().next().unwrap()?.into_inner();
/// assert_eq!(first, first[..2].repeat(3));
/// # Ok::<(), forebay::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct RepeatedAugmentation {
    size: usize,
    repeats: u64,
}

impl RepeatedAugmentation {
    /// `size` counts the rows **of all ranks**. If `repeats` does not divide it, a sample's rows may
    /// go on in the next step.
    pub fn new(size: usize, repeats: usize) -> Self {
        Self { size, repeats: repeats as u64 }
    }

    fn fixed(&self, epoch: &Epoch) -> Result<FixedSize> {
        if self.repeats == 0 {
            return Err(Error::config("repeated augmentation needs at least one repeat"));
        } else if !epoch.is_shuffled() {
            return Err(Error::config(
                "without a shuffle, repeated augmentation would never reach the later samples",
            )
            .help("shuffle the dataset"));
        }
        Ok(FixedSize { size: BatchSize::Global(self.size), tail: Tail::Drop })
    }
}

impl Sampler for RepeatedAugmentation {
    fn settings(&self) -> String {
        format!("{} repeats in batches of {}", self.repeats, self.size)
    }

    fn step(&self, epoch: &Epoch, cursor: Cursor) -> Result<Option<Step>> {
        let repeated = |step: Step| {
            let mut rows: Vec<_> = (cursor.offset()..cursor.offset() + step.rows()).collect();
            rows.sort_by_key(|row| row % self.repeats);
            Step::of(rows.into_iter().map(|row| epoch.index(row / self.repeats)).collect())
        };
        Ok(self.fixed(epoch)?.step(epoch, cursor)?.map(repeated))
    }

    fn steps(&self, epoch: &Epoch, cursor: Cursor) -> Result<u64> {
        self.fixed(epoch)?.steps(epoch, cursor)
    }

    fn seek(&self, first: &Epoch, step: u64) -> Result<Option<Cursor>> {
        self.fixed(first)?.seek(first, step)
    }
}
