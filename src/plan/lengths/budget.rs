//! Batches with as many samples as a number of tokens allows.

use super::memo::Memo;
use super::table::{Lengths, revision};
use crate::error::{Error, Result};
use crate::plan::order::Epoch;
use crate::plan::sampler::{Cursor, Private, Sampler, Step};

/// A [`Sampler`] whose batches hold at most a number of tokens, padding included.
///
/// It cuts the epoch's order into windows, and sorts them by length, downwards and upwards in turn.
/// Each step takes as many of the next samples as fit. No sample is left out: the last step has
/// [padding](crate::Batch::padding) if a rank would get no row.
///
/// ```
/// use forebay::Dataset;
/// use forebay::tokens::{Lengths, TokenBudget};
///
/// let lengths = vec![10, 50, 10, 10, 40, 10, 10];
/// let batches = Dataset::from_vec(lengths.clone()).sample(TokenBudget::new(Lengths::new(lengths), 100));
/// let batches: Vec<_> = batches.blocking().map(|batch| batch.unwrap().into_inner()).collect();
/// assert_eq!(batches, [vec![50, 40], vec![10; 5]]);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct TokenBudget {
    lengths: Lengths,
    tokens: u64,
    is_per_rank: bool,
    multiple: u32,
    window: u64,
    sorted: Memo<Vec<(u32, u64)>>,
}

impl TokenBudget {
    /// `tokens` bounds the rows **of all ranks** times the longest of them, so every rank count gives
    /// the same steps. It must hold the longest sample once for each rank.
    pub fn new(lengths: Lengths, tokens: u64) -> Self {
        let total: u128 = lengths.values.iter().map(|&len| u128::from(len.max(1))).sum();
        let rows = (u128::from(tokens) * lengths.values.len() as u128 / total.max(1)) as u64;
        let window = rows.saturating_mul(50).max(4096);
        Self { lengths, tokens, is_per_rank: false, multiple: 1, window, sorted: Memo::default() }
    }

    /// Gives **each rank** that many tokens. After a resume on another rank count the batches
    /// differ, but go on from the same sample.
    pub fn per_rank(self) -> Self {
        Self { is_per_rank: true, ..self }
    }

    /// Counts each length rounded up, for a collator that [does](crate::tokens::TokenBatch::multiple_of).
    pub fn multiple_of(self, multiple: u32) -> Self {
        Self { multiple, ..self }
    }

    /// Sets how many samples are sorted together. The default is those of about 50 budgets, and at
    /// least 4,096. With a budget for each of many ranks, raise it to about 50 steps.
    pub fn window(self, samples: u64) -> Self {
        Self { window: samples, ..self }
    }

    fn check(&self, epoch: &Epoch) -> Result<()> {
        self.lengths.check(epoch)?;
        let (world, multiple) = (epoch.world() as u64, u64::from(self.multiple));
        let own = if self.is_per_rank { self.tokens } else { self.tokens / world };
        if own < multiple || multiple == 0 || self.window == 0 {
            return Err(Error::config(format!(
                "\"{}\" leaves no row for each of {world} ranks",
                self.settings()
            )));
        }
        self.lengths
            .check_fit(own - own % multiple, "a rank's budget", |number| format!("sample {number}"))
    }
}

impl Sampler for TokenBudget {
    fn settings(&self) -> String {
        let Self { tokens, multiple, window, ref lengths, .. } = *self;
        let whose = if self.is_per_rank { " per rank" } else { "" };
        format!(
            "{tokens} tokens{whose} in multiples of {multiple}, windows of {window}, lengths {:016x}",
            lengths.hash
        )
    }

    fn revision(&self, epoch: &Epoch, _: Private) -> Option<String> {
        revision(epoch)
    }

    fn step(&self, epoch: &Epoch, cursor: Cursor) -> Result<Option<Step>> {
        self.check(epoch)?;
        let (world, window) = (epoch.world() as u64, self.window.min(epoch.samples()));
        let shares = if self.is_per_rank { world } else { 1 };
        let (mut positions, mut width, mut next) = (Vec::new(), 0, cursor.offset());
        let first = next / window * window;
        'full: while next < epoch.samples() {
            let start = next / window * window;
            let sorted = self.sorted.get(epoch, start, || {
                let mut sorted =
                    self.lengths.sorted(epoch, start..epoch.samples().min(start + window));
                if start / window % 2 == 1 {
                    sorted.reverse();
                }
                sorted
            });
            for &(len, position) in &sorted[(next - start) as usize..] {
                width = u64::from(len.max(1)).next_multiple_of(self.multiple.into()).max(width);
                if (positions.len() as u64 + 1).div_ceil(shares) > self.tokens / width {
                    break 'full;
                }
                positions.push(position);
                next += 1;
            }
        }
        if positions.is_empty() {
            return Ok(None);
        }
        let (rows, lengths) = (positions.len() as u64, self.lengths.values.clone());
        let widest = self.tokens / rows.max(world).div_ceil(shares);
        let widest = widest - widest % u64::from(self.multiple);
        let step = Step::next(0).padded(world.saturating_sub(rows)).evaluating(!epoch.drops_tail());
        let step = step.fitting(move |identity| u64::from(lengths[identity as usize]) <= widest);
        Ok(Some(step.at(positions, first..next.next_multiple_of(window))))
    }
}
