//! Where the context ends.

use crate::error::{Error, Result};
use crate::rng::SampleRng;
use std::fmt;
use std::ops::Range;

/// The distribution of a step's split position: the rows before it are context, and the rest are
/// queries. A range that would leave no query ends sooner for that step.
#[derive(Clone, Debug)]
pub struct Split {
    positions: Range<usize>,
    exponent: f64,
}

impl Split {
    /// Each of `positions` is as likely.
    pub fn uniform(positions: Range<usize>) -> Self {
        Self::weighted(positions, 0.0)
    }

    /// Position `p` has the weight `1 / (end − p)^exponent`. With the usual exponent of 1, each
    /// position gets about as many queries in all.
    pub fn weighted(positions: Range<usize>, exponent: f64) -> Self {
        Self { positions, exponent }
    }

    pub(super) fn check(&self, min_rows: usize) -> Result<()> {
        match self.positions.start < self.positions.end.min(min_rows) && self.exponent.abs() <= 32.0
        {
            true => Ok(()),
            false => Err(Error::config(format!(
                "the split {self} needs a position below {min_rows} rows, and a power within ±32"
            ))),
        }
    }

    pub(super) fn draw(&self, rows: usize, rng: &mut SampleRng) -> usize {
        let (start, end) = (self.positions.start, self.positions.end.min(rows));
        if self.exponent == 0.0 {
            return start + rng.index(end - start);
        }
        let weights: Vec<_> = (start..end)
            .map(|position| libm::pow((end - position) as f64, -self.exponent))
            .collect();
        start + rng.weighted(weights.iter().copied(), weights.iter().sum())
    }
}

// Stored checkpoints hold this text.
impl fmt::Display for Split {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}..{} to the power {}", self.positions.start, self.positions.end, self.exponent)
    }
}
