//! Plans a stream of single samples.

use super::index_map::ENDLESS;
use super::order::{Epoch, Order};
use super::slice::{Entry, Slice};
use crate::error::{Error, Result};

/// Rank `r` takes every `world`-th position from `r`, so the size of the groups that it is asked
/// for changes nothing.
pub(crate) struct Strider {
    order: Order,
    epoch: Epoch,
    position: u64,
}

impl Strider {
    pub fn new(order: Order) -> Result<Self> {
        order.check()?;
        let (samples, world) = (order.samples(), order.rank.world());
        if samples < world as u64 {
            return Err(Error::config(format!("{samples} samples are too few for {world} ranks")));
        }
        let (epoch, position) = (order.epoch(0), order.rank.index() as u64);
        Ok(Self { order, epoch, position })
    }

    /// The number of rows in the whole run, or `None` if it has no end.
    pub fn len(&self) -> Option<u64> {
        let (samples, rank) = (self.epoch.samples(), self.order.rank);
        let each = (samples - rank.index() as u64).div_ceil(rank.world() as u64);
        self.order.epochs.filter(|_| samples != ENDLESS)?.checked_mul(each)
    }

    /// Up to `rows` more rows, all of one epoch.
    pub fn next(&mut self, rows: usize) -> Option<Slice> {
        let (samples, Order { seed, rank, .. }) = (self.epoch.samples(), &self.order);
        if self.position >= samples {
            self.epoch = self.order.epoch(self.epoch.number() + 1);
            self.position = rank.index() as u64;
        }
        if !self.order.includes(self.epoch.number()) {
            return None;
        }
        let positions = (self.position..samples).step_by(rank.world()).take(rows);
        let entry = |position| Entry::new(self.epoch.pick(position), position);
        let entries: Vec<_> = positions.map(entry).collect();
        self.position = entries.last()?.position.saturating_add(rank.world() as u64);
        let (seed, pass, real) = (*seed, self.epoch.pass, entries.len());
        Some(Slice { seed, pass, real, entries, ..Slice::default() })
    }
}
