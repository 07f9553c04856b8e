//! Turns a sampler's global steps into one rank's rows, epoch after epoch.

use super::checkpoint::{Checkpoint, Identity};
use super::index_map::ENDLESS;
use super::order::{Epoch, Order, Shuffle};
use super::rereads::Steps;
use super::sampler::{Cursor, Private, Sampler, Step};
use super::slice::{Entry, Slice};
use crate::error::{Error, Result};
use crate::warning::warn;
use std::ops::Range;
use std::sync::Arc;

/// The last epoch that can be counted past.
const MAX_EPOCH: u64 = u64::MAX - 1;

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
            Start::Checkpoint(checkpoint) => {
                let place = checkpoint.place_for(&identity)?;
                checkpoint.check_history(order.base.history(place.0.offset())).map(|()| place)?
            }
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

    /// The first rank speaks for all.
    pub fn warn_of_rereads(&self) {
        let (Some(step), 0) = (&self.upcoming, self.order.rank.index()) else { return };
        let (steps, base) =
            (Steps { rows: step.rows(), world: self.order.rank.world() }, &self.order.base);
        if step.listed(0).is_some() || !(steps.world as u64..1 << 22).contains(&steps.rows) {
            return;
        }
        let warning = match (base.layout(), self.epoch.lanes(), self.order.shuffle) {
            (None, ..) => match base.own_lanes() {
                Some(lanes) => steps.of_text(&self.epoch, &lanes),
                None if steps.world > 1 && self.epoch.is_in_lanes() => {
                    steps.of_mixed_text(&self.epoch, self.cursor.offset())
                }
                None => None,
            },
            (Some(layout), Some(lanes), _) => steps.of_lanes(layout, lanes),
            (Some(layout), None, Shuffle::None) => steps.in_order(layout),
            _ => None,
        };
        warning.inspect(|warning| warn(warning));
    }

    /// The number of epochs in the run, or `None` if it has no end.
    pub fn epochs(&self) -> Option<u64> {
        self.order.epochs.filter(|_| self.epoch.samples() != ENDLESS)
    }

    /// The epoch of the next step.
    pub fn next_epoch(&self) -> u64 {
        self.cursor.epoch() + u64::from(self.upcoming.is_none() && self.cursor.epoch_step() > 0)
    }

    /// The steps from here to the start of epoch `end`.
    fn steps_before(&self, end: u64) -> Result<u64> {
        let current = self.cursor.epoch();
        if current >= end {
            return Ok(0);
        }
        let whole =
            |number| self.sampler.steps(&self.order.epoch(number), Cursor::new(number, 0, 0));
        let rest = self.sampler.steps(&self.epoch, self.cursor)?;
        if self.sampler.has_equal_epochs(Private) {
            return Ok(whole(current)?.saturating_mul(end - current - 1).saturating_add(rest));
        }
        (current + 1..end).try_fold(rest, |steps, number| Ok(steps.saturating_add(whole(number)?)))
    }

    /// The steps from here to the end of the run, or `None` if it has no end.
    pub fn steps_left(&self) -> Result<Option<u64>> {
        self.epochs().map(|epochs| self.steps_before(epochs)).transpose()
    }

    /// This rank's rows from here to the end of the run, less the padding.
    pub fn samples_left(mut self) -> Result<Option<u64>> {
        let Some(_) = self.epochs() else { return Ok(None) };
        let mut samples = 0;
        while let Some((step, _)) = self.advance()? {
            samples += real_rows(&step, &self.order.rank.slice(step.rows()));
        }
        Ok(Some(samples))
    }

    /// Moves to the start of `epoch`, unless that lies behind.
    pub fn skip_to(mut self, epoch: u64) -> Result<Self> {
        if epoch <= self.cursor.epoch() {
            return Ok(self);
        }
        if self.epoch.samples() == ENDLESS {
            return Err(Error::config(format!("an endless mixture never reaches epoch {epoch}"))
                .help("give it a length with `resize`"));
        }
        let epoch = epoch.min(self.order.epochs.unwrap_or(MAX_EPOCH)).max(self.cursor.epoch());
        self.step = self.step.saturating_add(self.steps_before(epoch)?);
        (self.cursor, self.epoch) = (Cursor::new(epoch, 0, 0), self.order.epoch(epoch));
        self.upcoming = self.sampler.step(&self.epoch, self.cursor)?;
        Ok(self)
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
        let (rows, world, samples) = (step.rows(), self.order.rank.world(), self.epoch.samples());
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

    /// The positions of a step's rows, unless they simply count on from `offset`. A block shuffle's
    /// are sorted by lane, so that a rank's slice touches few lanes.
    fn positions(&self, step: &Step, offset: u64) -> Vec<u64> {
        if let Some((positions, _)) = step.positions() {
            return positions.to_vec();
        }
        if !self.epoch.is_in_lanes() || step.listed(0).is_some() {
            return vec![];
        }
        let mut positions: Vec<_> = (offset..offset.saturating_add(step.real_rows())).collect();
        positions.sort_by_cached_key(|&position| self.epoch.turn(position));
        positions
    }

    pub fn next(&mut self) -> Result<Option<Planned>> {
        let Some((step, offset)) = self.advance()? else { return Ok(None) };
        let rows = self.order.rank.slice(step.rows());
        let positions = self.positions(&step, offset);
        let entry = |row: u64| {
            let position = positions.get(row as usize).copied().unwrap_or(offset.wrapping_add(row));
            let pick = match step.listed(row) {
                Some(number) => self.epoch.pick_number(number),
                // Padding has wrapped around, and must not take its lane back to the first window.
                None if row >= step.real_rows() => self.epoch.pick(position).alone(),
                None => self.epoch.pick(position),
            };
            Entry::new(pick, position)
        };
        let slice = Slice {
            seed: self.order.seed,
            pass: self.epoch.pass,
            real: real_rows(&step, &rows) as usize,
            entries: rows.map(entry).collect(),
            evaluates: step.evaluates(),
            stretch: step.positions().map(|(_, stretch)| stretch.clone()),
            fits: step.fits,
            params: step.params,
        };
        let history =
            self.order.base.history(self.cursor.offset()).map(|hash| format!("{hash:016x}"));
        let checkpoint = Checkpoint::new(self.identity.clone(), self.cursor, self.step, history);
        Ok(Some(Planned { slice, ends_epoch: self.upcoming.is_none(), checkpoint }))
    }
}

/// How many of these rows of `step` are not padding.
fn real_rows(step: &Step, rows: &Range<u64>) -> u64 {
    step.real_rows().clamp(rows.start, rows.end) - rows.start
}
