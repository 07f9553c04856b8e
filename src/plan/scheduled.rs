//! Datasets interleaved by weights that follow a schedule. Stored checkpoints depend on every choice
//! made here.
//!
//! The sources are the leaves of a balanced tree. Each fork deals its rows to its two sides, and
//! carries its rounding error across changes of the weights. So a row depends only on the weights
//! up to its own step, and each source goes on from its place.

use super::child::{Child, joint_fingerprint};
use super::index_map::{ENDLESS, IndexMap, Pass, Pick, Traits};
use super::schedule::Schedule;
use super::siblings::Siblings;
use crate::error::Result;
use crate::rng::Key;
use std::ops::Range;

/// Shares are fractions of 2³².
const SHARE_BITS: u32 = 32;

/// A fork at the beginning of a phase.
#[derive(Clone, Copy)]
struct Fork {
    /// The rows that it has been given so far.
    rows: u64,
    /// Those that are due to its left side, in fixed point.
    due: u128,
    /// The left side's share during the phase.
    share: u64,
}

impl Fork {
    /// The state once it has been given `rows` in all.
    fn at(self, rows: u64) -> Self {
        let due = self.due + u128::from(rows - self.rows) * u128::from(self.share);
        Self { rows, due, ..self }
    }

    fn lefts(self) -> u64 {
        (self.due >> SHARE_BITS) as u64
    }
}

/// Rows under the same weights.
struct Phase {
    first_row: u64,
    /// Each is at the place of the first source of its right side. Place 0 is unused.
    forks: Vec<Fork>,
    /// Of the shares of this phase and all earlier ones.
    history: u64,
}

pub(crate) struct Scheduled {
    parts: Siblings,
    phases: Vec<Phase>,
}

/// Takes the forks among `sources` to where they have been given `rows`, and gives them new shares.
fn advance(forks: &mut [Fork], sources: Range<usize>, rows: u64, weights: &[f64]) {
    if sources.len() < 2 {
        return;
    }
    let middle = sources.start.midpoint(sources.end);
    let (left, right) = (sources.start..middle, middle..sources.end);
    let [left_weight, right_weight] =
        [&left, &right].map(|side| weights[side.clone()].iter().sum::<f64>());
    let total = f64::max(left_weight + right_weight, f64::MIN_POSITIVE);
    let share = (left_weight / total * (1u64 << SHARE_BITS) as f64).round() as u64;
    forks[middle] = Fork { share, ..forks[middle].at(rows) };
    let lefts = forks[middle].lefts();
    advance(forks, left, lefts, weights);
    advance(forks, right, rows - lefts, weights);
}

impl Scheduled {
    pub fn new(children: Vec<Child>, schedule: &Schedule, rows_per_step: u64) -> Result<Self> {
        let mut forks =
            vec![Fork { rows: 0, due: 1 << (SHARE_BITS - 1), share: 0 }; children.len()];
        let mut phases = Vec::<Phase>::new();
        for (step, weights) in schedule.stairs(children.len())? {
            let first_row = step.saturating_mul(rows_per_step);
            advance(&mut forks, 0..children.len(), first_row, &weights);
            let shares = || forks.iter().map(|fork| fork.share);
            let last = phases.last();
            if last.is_none_or(|last| last.forks.iter().map(|fork| fork.share).ne(shares())) {
                let before = Key::from_bits(last.map_or(0, |last| last.history)).with(first_row);
                let history = shares().fold(before, Key::with).bits();
                phases.push(Phase { first_row, forks: forks.clone(), history });
            }
        }
        Ok(Self { parts: Siblings::new(children, usize::MAX), phases })
    }

    /// A row's source, and how many rows that has given before.
    fn deal(&self, mut number: u64) -> (usize, u64) {
        let (forks, mut sources) = (&self.phase_of(number).forks, 0..self.parts.children.len());
        while sources.len() > 1 {
            let middle = sources.start.midpoint(sources.end);
            let lefts = forks[middle].at(number).lefts();
            (sources, number) = match forks[middle].at(number + 1).lefts() > lefts {
                true => (sources.start..middle, lefts),
                false => (middle..sources.end, number - lefts),
            };
        }
        (sources.start, number)
    }

    fn phase_of(&self, row: u64) -> &Phase {
        &self.phases[self.phases.partition_point(|phase| phase.first_row <= row) - 1]
    }
}

impl IndexMap for Scheduled {
    fn len(&self) -> u64 {
        ENDLESS
    }

    fn pick(&self, pass: Pass, number: u64) -> Pick {
        let (source, number) = self.deal(number);
        self.parts.pick_endlessly(source, pass, number)
    }

    /// It comes from the row's own source, since the weights of any other step do not apply.
    fn stand_in(&self, pass: Pass, position: u64, number: u64) -> Pick {
        self.parts.pick_endlessly(self.deal(position).0, pass, number)
    }

    fn is_unbounded(&self) -> bool {
        true
    }

    fn traits(&self) -> Traits {
        self.parts.traits.redrawn()
    }

    fn fingerprint(&self, source: u64) -> u64 {
        joint_fingerprint(&self.parts.children, source, 16)
    }

    fn history(&self, rows: u64) -> Option<u64> {
        Some(rows.checked_sub(1).map_or(0, |last| self.phase_of(last).history))
    }
}
