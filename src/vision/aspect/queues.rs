//! Fills the buckets from an epoch's own order, so that blocks are read as the order passes them.

use crate::plan::{Epoch, Step};
use crate::sync::lock;
use std::fmt;
use std::sync::{Arc, Mutex};

/// The steps of one epoch, each with its bucket.
pub(super) struct Queues {
    epoch: Epoch,
    bucket_of: Arc<[u32]>,
    rows: u64,
    /// The positions that wait in each bucket.
    waiting: Vec<Vec<u64>>,
    position: u64,
    steps: u64,
}

impl Queues {
    pub fn new(epoch: &Epoch, bucket_of: Arc<[u32]>, buckets: usize, rows: u64) -> Self {
        let (epoch, waiting) = (epoch.clone(), vec![vec![]; buckets]);
        Self { epoch, bucket_of, rows, waiting, position: 0, steps: 0 }
    }

    /// Reads on until a bucket is full. At the end of the epoch, gives any that has a tail to keep.
    fn fill(&mut self) -> Option<usize> {
        while self.position < self.epoch.samples() {
            let bucket = self.bucket_of[self.epoch.identity(self.position) as usize] as usize;
            self.waiting[bucket].push(self.position);
            self.position += 1;
            if self.waiting[bucket].len() as u64 == self.rows {
                return Some(bucket);
            }
        }
        self.waiting.iter().position(|waiting| !waiting.is_empty() && !self.epoch.drops_tail())
    }
}

impl Iterator for Queues {
    type Item = (Vec<u64>, usize);

    fn next(&mut self) -> Option<Self::Item> {
        let bucket = self.fill()?;
        self.steps += 1;
        Some((std::mem::take(&mut self.waiting[bucket]), bucket))
    }
}

/// The queues as the last step left them, so that the next one need not begin at the epoch's start.
/// A copy keeps nothing, as it may serve another dataset.
#[derive(Default)]
pub(super) struct Resumable(Mutex<Option<Queues>>);

impl Resumable {
    /// Step number `number` of the epoch that `fresh` is at the start of.
    pub fn step(&self, fresh: Queues, number: u64) -> Option<(Step, usize)> {
        let mut kept = lock(&self.0);
        kept.take_if(|kept| {
            kept.epoch.number() != fresh.epoch.number()
                || kept.rows != fresh.rows
                || kept.steps > number
        });
        let queues = kept.get_or_insert(fresh);
        let (mut positions, bucket) = queues.nth((number - queues.steps) as usize)?;
        if queues.epoch.is_in_lanes() {
            positions.sort_by_cached_key(|&position| queues.epoch.turn(position));
        }
        // Blocks are kept for as long as a bucket of ordinary size takes to fill. A rare bucket's
        // older pictures are read one by one.
        let reach = queues.rows.saturating_mul(4 * queues.waiting.len() as u64);
        let stretch = queues.position.saturating_sub(reach)..queues.position;
        Some((Step::next(0).at(positions, stretch), bucket))
    }
}

impl Clone for Resumable {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl fmt::Debug for Resumable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}
