//! Batches of one size, whose samples are of like length.

use super::memo::Memo;
use super::table::{Lengths, revision};
use crate::error::Result;
use crate::plan::fixed::{BatchSize, FixedSize, Tail};
use crate::plan::index_map::ENDLESS;
use crate::plan::order::Epoch;
use crate::plan::sampler::{Cursor, Private, Sampler, Step};

/// A [`Sampler`] that cuts the epoch's order into chunks of up to 50 batches, and sorts each by
/// length, longest first. The epoch's longest sample comes first of all, so that a batch too large
/// for the GPU fails at once.
///
/// ```
/// use forebay::Dataset;
/// use forebay::tokens::{LengthGrouped, Lengths};
///
/// let lengths: Vec<u32> = (0..64).map(|n| n * 37 % 64).collect();
/// let sampler = LengthGrouped::new(Lengths::new(lengths.clone()), 4);
/// let first = Dataset::from_vec(lengths).shuffle(1).sample(sampler).blocking().next().unwrap()?;
/// assert!(first[0] == 63 && first.is_sorted_by(|a, b| a >= b));
/// # Ok::<(), forebay::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct LengthGrouped {
    lengths: Lengths,
    size: usize,
    is_per_rank: bool,
    tail: Option<Tail>,
    chunk: Memo<Vec<(u32, u64)>>,
    /// The positions of the first chunk's longest sample, and of the epoch's.
    swap: Memo<[u64; 2]>,
}

impl LengthGrouped {
    /// `size` counts the rows **of all ranks**.
    pub fn new(lengths: Lengths, size: usize) -> Self {
        Self {
            lengths,
            size,
            is_per_rank: false,
            tail: None,
            chunk: Memo::default(),
            swap: Memo::default(),
        }
    }

    /// Gives **each rank** `size` rows. After a resume on another rank count the batches differ,
    /// but go on from the same sample.
    pub fn per_rank(self) -> Self {
        Self { is_per_rank: true, ..self }
    }

    /// Sets what becomes of the samples that do not fill the last batch, as
    /// [`Batches::tail`](crate::Batches::tail) does. They are chosen before any sorting.
    pub fn tail(self, tail: Tail) -> Self {
        Self { tail: Some(tail), ..self }
    }

    fn fixed(&self, epoch: &Epoch) -> Result<FixedSize> {
        self.lengths.check(epoch)?;
        Ok(FixedSize {
            size: if self.is_per_rank { BatchSize::PerRank } else { BatchSize::Global }(self.size),
            tail: self.tail.unwrap_or(Tail::usual(epoch)),
        })
    }
}

impl Sampler for LengthGrouped {
    fn settings(&self) -> String {
        let whose = if self.is_per_rank { " per rank" } else { "" };
        let tail = self.tail.map_or("as usual", Tail::name);
        format!(
            "batch size {}{whose} grouped by lengths {:016x}, tail {tail}",
            self.size, self.lengths.hash
        )
    }

    fn revision(&self, epoch: &Epoch, _: Private) -> Option<String> {
        revision(epoch)
    }

    fn step(&self, epoch: &Epoch, cursor: Cursor) -> Result<Option<Step>> {
        let fixed = self.fixed(epoch)?;
        let Some(step) = fixed.step(epoch, cursor)? else { return Ok(None) };
        let (size, all) = (self.size as u64, epoch.samples());
        let used = if fixed.tail == Tail::Drop { all - all % size } else { all };
        let span = size * (all / size / 4).clamp(1, 50);
        let [first, longest] = *self.swap.get(epoch, 0, || {
            let (mut longest, mut first) = ((0, 0), 0);
            // An endless mixture may never give the longest sample.
            for position in 0..if all == ENDLESS { span } else { used } {
                let len = self.lengths.at(epoch, position);
                longest = if len > longest.0 { (len, position) } else { longest };
                first = if position < span { longest.1 } else { first };
                if longest.0 == self.lengths.longest {
                    break;
                }
            }
            [first, longest.1]
        });
        let swapped = |&(_, position): &(u32, u64)| match position {
            _ if position == first => longest,
            _ if position == longest => first,
            _ => position,
        };
        // With a size for each rank, a step can lie across several chunks.
        let (first_start, end) =
            (cursor.offset() / span * span, cursor.offset() + step.real_rows());
        let mut positions = Vec::new();
        for start in (first_start..end).step_by(span as usize) {
            let chunk = start..used.min(start + span);
            let sorted = self.chunk.get(epoch, start, || self.lengths.sorted(epoch, chunk));
            let rows = sorted.iter().take((end - start) as usize);
            positions
                .extend(rows.skip(cursor.offset().saturating_sub(start) as usize).map(swapped));
        }
        Ok(Some(step.at(positions, first_start..end.next_multiple_of(span))))
    }

    fn steps(&self, epoch: &Epoch, cursor: Cursor) -> Result<u64> {
        self.fixed(epoch)?.steps(epoch, cursor)
    }

    fn seek(&self, first: &Epoch, step: u64) -> Result<Option<Cursor>> {
        self.fixed(first)?.seek(first, step)
    }
}
