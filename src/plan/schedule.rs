//! Weights that change from step to step.

use super::pool::total_weight;
use crate::error::{Error, Result};
use std::ops::Range;

/// A ramp's weights are renewed at each of its first steps, and later whenever it has gone on for
/// another 1/256 of its length so far. Stored checkpoints depend on it.
const RAMP_RESOLUTION: u64 = 256;

/// The weights of a mixture at each step, for [`Batches::mix`](crate::Batches::mix). They need not
/// add up to 1.
///
/// ```
/// // Web text and books; and mathematics, which comes in while the learning rate is annealed.
/// let schedule = forebay::Schedule::new([0.8, 0.2, 0.0]).ramp(90_000..100_000, [0.4, 0.2, 0.4]);
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Schedule {
    first: Vec<f64>,
    changes: Vec<(Range<u64>, Vec<f64>)>,
}

fn shares(weights: &[f64], sources: usize) -> Result<Vec<f64>> {
    if weights.len() != sources {
        let count = weights.len();
        return Err(Error::config(format!("there are {count} weights for {sources} datasets")));
    }
    let total = total_weight(weights)?;
    Ok(weights.iter().map(|weight| weight / total).collect())
}

impl Schedule {
    /// A schedule with one weight for each dataset, from step 0 on.
    pub fn new(weights: impl Into<Vec<f64>>) -> Self {
        Self { first: weights.into(), changes: vec![] }
    }

    /// Switches to other weights at `step`. Changes must be given in the order of their first steps.
    pub fn switch(self, step: u64, weights: impl Into<Vec<f64>>) -> Self {
        self.ramp(step..step, weights)
    }

    /// Moves in a straight line to other weights, which hold from the end of `steps` on. A change
    /// that begins within a ramp ends it.
    pub fn ramp(mut self, steps: Range<u64>, weights: impl Into<Vec<f64>>) -> Self {
        self.changes.push((steps, weights.into()));
        self
    }

    /// The steps at which the shares change, from 0 on, each with the shares that follow.
    pub(super) fn stairs(&self, sources: usize) -> Result<Vec<(u64, Vec<f64>)>> {
        let (mut stairs, mut earliest) = (vec![(0, shares(&self.first, sources)?)], 0);
        for (&Range { start, end }, weights) in self.changes.iter().map(|(a, b)| (a, b)) {
            if start < earliest || end < start {
                let problem = format!("the change at steps {start}..{end} is out of order");
                return Err(Error::config(problem));
            }
            stairs.truncate(stairs.partition_point(|stair| stair.0 <= start));
            let (from, to) = (stairs[stairs.len() - 1].1.clone(), shares(weights, sources)?);
            stairs.pop_if(|stair| stair.0 == start);
            let mut step = start;
            while step < end {
                let done = (step - start) as f64 / (end - start) as f64;
                let between = from.iter().zip(&to).map(|(from, to)| from + (to - from) * done);
                stairs.push((step, between.collect()));
                step = step.saturating_add(((step - start) / RAMP_RESOLUTION).max(1));
            }
            stairs.push((end, to));
            earliest = start;
        }
        Ok(stairs)
    }
}
