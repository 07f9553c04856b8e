//! Turns a sampler's global steps into one rank's rows, epoch after epoch.

use super::checkpoint::{Checkpoint, Identity};
use super::permutation::Permutation;
use super::rank::Rank;
use super::sampler::{Cursor, Epoch, Params, Sampler, Step};
use crate::error::{Error, ErrorKind, Result};
use crate::rng::{Key, Purpose};
use std::sync::Arc;

/// The settings that decide which sample comes where.
#[derive(Clone, Debug)]
pub(crate) struct Order {
    pub samples: u64,
    pub seed: u64,
    pub shuffled: bool,
    /// `None` repeats for ever.
    pub epochs: Option<u64>,
    pub rank: Rank,
}

impl Order {
    pub fn new(samples: u64) -> Self {
        Self { samples, seed: 0, shuffled: false, epochs: Some(1), rank: Rank::default() }
    }

    pub fn check(&self) -> Result<()> {
        match self.samples {
            0 => Err(Error::new(ErrorKind::NotFound, "the dataset has no samples")),
            _ => Ok(()),
        }
    }

    pub fn epoch(&self, number: u64) -> Epoch {
        Epoch::new(number, self.samples, self.seed, self.shuffled, self.rank.world())
    }

    fn includes(&self, epoch: u64) -> bool {
        epoch < self.epochs.unwrap_or(u64::MAX)
    }
}

/// One row: which sample, and where in the epoch.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Entry {
    pub index: u64,
    pub position: u64,
}

/// One rank's part of a step.
#[derive(Clone, Default)]
pub(crate) struct Slice {
    pub seed: u64,
    pub epoch: u64,
    pub entries: Vec<Entry>,
    /// The entries from here on are padding.
    pub real: usize,
    pub evaluates: bool,
    pub params: Params,
}

impl Slice {
    /// The candidate number `attempt` to stand in for the row in `slot`. It depends on the row's
    /// place in the epoch alone, and no candidate comes twice.
    pub fn stand_in(&self, slot: usize, attempt: u64, samples: u64) -> Entry {
        let position = self.entries[slot].position;
        let key = Key::new(self.seed, self.epoch, Purpose::StandIn).with(position);
        Entry { index: Permutation::new(samples, key).get(attempt), position }
    }
}

/// Where a run begins.
#[derive(Clone, Debug, Default)]
pub(crate) enum Start {
    #[default]
    Beginning,
    Step(u64),
    Checkpoint(Checkpoint),
}

/// A step as planned for one rank.
pub(crate) struct Planned {
    pub slice: Slice,
    pub ends_epoch: bool,
    /// The place after this step.
    pub checkpoint: Checkpoint,
}

pub(crate) struct Planner {
    order: Order,
    sampler: Arc<dyn Sampler>,
    identity: Arc<Identity>,
    epoch: Epoch,
    cursor: Cursor,
    step: u64,
    /// The step at the cursor, which was looked at to learn whether the epoch goes on.
    upcoming: Option<Step>,
}

impl Planner {
    pub fn new(
        order: Order,
        sampler: Arc<dyn Sampler>,
        identity: Identity,
        start: &Start,
    ) -> Result<Self> {
        order.check()?;
        let first = order.epoch(0);
        let (cursor, step) = match start {
            Start::Beginning => (Cursor::default(), 0),
            Start::Checkpoint(checkpoint) => checkpoint.place_for(&identity)?,
            Start::Step(step) => {
                sampler.seek(&first, *step)?.map_or_else(Default::default, |c| (c, *step))
            }
        };
        let epoch = order.epoch(cursor.epoch());
        let upcoming = sampler.step(&epoch, cursor)?;
        let identity = Arc::new(identity);
        let mut planner = Self { order, sampler, identity, epoch, cursor, step, upcoming };
        if let Start::Step(step) = start {
            while planner.step < *step && planner.advance()?.is_some() {}
        }
        Ok(planner)
    }

    /// The steps from here to the end of the run, or `None` if it has no end.
    pub fn steps_left(&self) -> Result<Option<u64>> {
        let Some(epochs) = self.order.epochs else { return Ok(None) };
        let mut steps = 0u64;
        for number in self.cursor.epoch()..epochs {
            let current = number == self.cursor.epoch();
            let cursor = if current { self.cursor } else { Cursor::new(number, 0, 0) };
            steps = steps.saturating_add(self.sampler.steps(&self.order.epoch(number), cursor)?);
        }
        Ok(Some(steps))
    }

    /// Moves past one global step, and returns it with the offset at which it began.
    fn advance(&mut self) -> Result<Option<(Step, u64)>> {
        while self.order.includes(self.cursor.epoch()) {
            if let Some(step) = self.upcoming.take() {
                self.check(&step)?;
                let offset = self.cursor.offset();
                self.cursor = self.cursor.after(&step);
                self.step = self.step.saturating_add(1);
                self.upcoming = self.sampler.step(&self.epoch, self.cursor)?;
                return Ok(Some((step, offset)));
            }
            if self.cursor.epoch_step() == 0 {
                return Err(self.blame_sampler(format!("no step in epoch {}", self.cursor.epoch())));
            }
            self.cursor = Cursor::new(self.cursor.epoch() + 1, 0, 0);
            if self.order.includes(self.cursor.epoch()) {
                self.epoch = self.order.epoch(self.cursor.epoch());
                self.upcoming = self.sampler.step(&self.epoch, self.cursor)?;
            }
        }
        Ok(None)
    }

    /// Checks the whole step, not one slice, so that all ranks fail together.
    fn check(&self, step: &Step) -> Result<()> {
        let (rows, world, samples) = (step.rows(), self.order.rank.world(), self.order.samples);
        if rows < world as u64 {
            return Err(
                self.blame_sampler(format!("{rows} rows for {world} ranks in step {}", self.step))
            );
        }
        match (0..rows).map_while(|row| step.listed(row)).find(|&index| index >= samples) {
            Some(index) => {
                Err(self.blame_sampler(format!("index {index}, but there are {samples} samples")))
            }
            None => Ok(()),
        }
    }

    fn blame_sampler(&self, what: String) -> Error {
        Error::config(format!("the sampler \"{}\" gave {what}", self.sampler.settings()))
    }

    pub fn next(&mut self) -> Result<Option<Planned>> {
        let Some((step, offset)) = self.advance()? else { return Ok(None) };
        let rows = self.order.rank.slice(step.rows());
        let entry = |row| {
            let position = offset.wrapping_add(row);
            Entry {
                index: step.listed(row).unwrap_or_else(|| self.epoch.index(position)),
                position,
            }
        };
        let slice = Slice {
            seed: self.order.seed,
            epoch: self.cursor.epoch(),
            real: (step.real_rows().clamp(rows.start, rows.end) - rows.start) as usize,
            entries: rows.map(entry).collect(),
            evaluates: step.evaluates(),
            params: step.params,
        };
        let checkpoint = Checkpoint::new(self.identity.clone(), self.cursor, self.step);
        Ok(Some(Planned { slice, ends_epoch: self.upcoming.is_none(), checkpoint }))
    }
}

/// Plans a stream of single samples. Rank `r` takes every `world`-th position from `r`, so the
/// size of the groups that it is asked for changes nothing.
pub(crate) struct Strider {
    order: Order,
    epoch: Epoch,
    position: u64,
}

impl Strider {
    pub fn new(order: Order) -> Result<Self> {
        order.check()?;
        let (samples, world) = (order.samples, order.rank.world());
        if samples < world as u64 {
            return Err(Error::config(format!("{samples} samples are too few for {world} ranks")));
        }
        Ok(Self { epoch: order.epoch(0), position: order.rank.index() as u64, order })
    }

    /// Up to `rows` more rows, all of one epoch.
    pub fn next(&mut self, rows: usize) -> Option<Slice> {
        let Order { samples, seed, rank, .. } = self.order;
        if self.position >= samples {
            self.epoch = self.order.epoch(self.epoch.number() + 1);
            self.position = rank.index() as u64;
        }
        if !self.order.includes(self.epoch.number()) {
            return None;
        }
        let positions = (self.position..samples).step_by(rank.world()).take(rows);
        let entries: Vec<_> = positions
            .map(|position| Entry { index: self.epoch.index(position), position })
            .collect();
        self.position = entries.last()?.position.saturating_add(rank.world() as u64);
        Some(Slice {
            seed,
            epoch: self.epoch.number(),
            real: entries.len(),
            entries,
            ..Slice::default()
        })
    }
}
