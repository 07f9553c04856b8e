//! Predicts how many times the ranks together will read the data, and advises settings.

use super::blocks::BlockLayout;
use super::index_map::OwnLanes;
use super::lanes::Lanes;
use super::order::Epoch;
use super::rank::Rank;
use std::collections::{HashMap, HashSet};

/// More than this deserves a warning.
const MAX_FACTOR: f64 = 1.25;
/// Less waste than this does not.
const MIN_WASTED_BYTES: f64 = 256e6;

/// A run's steps, all taken to be like its first.
pub(super) struct Steps {
    pub rows: u64,
    pub world: usize,
}

impl Steps {
    /// How many ranks take samples from a lane, on average.
    fn ranks_per_lane(&self, lanes: u64) -> f64 {
        let mut pairs = HashSet::new();
        for step in 0..lanes.min((1 << 18) / self.rows).max(1) {
            if step > 0 && (step * self.rows).is_multiple_of(lanes) {
                break;
            }
            let mut sorted: Vec<_> =
                (0..self.rows).map(|row| (step * self.rows + row) % lanes).collect();
            sorted.sort_unstable();
            for rank in (0..self.world).flat_map(|index| Rank::new(index, self.world)) {
                pairs.extend(rank.slice(self.rows).map(|row| (sorted[row as usize], rank.index())));
            }
        }
        pairs.len() as f64 / pairs.iter().map(|pair| pair.0).collect::<HashSet<_>>().len() as f64
    }

    /// The warning for a block shuffle, if it needs one.
    pub fn of_lanes(&self, layout: &BlockLayout, lanes: &Lanes) -> Option<String> {
        let (grain, blocks, bytes) =
            (layout.grain?, layout.len() as f64, layout.totals.bytes as f64);
        // A rank reads a piece only if it takes one of its samples.
        let piece_samples = layout.samples() as f64 / lanes.pieces() as f64;
        let readers = |count| {
            let ranks = self.ranks_per_lane(count);
            ranks * (1.0 - (1.0 - 1.0 / ranks).powf(piece_samples.max(1.0)))
        };
        let other_cuts = (lanes.pieces() as f64 - blocks - (lanes.count - 1) as f64).max(0.0);
        let factor = |count: u64, readers: f64| {
            readers * (1.0 + grain * (other_cuts + (count - 1) as f64) / blocks)
        };
        let (world, now) = (self.world as u64, factor(lanes.count, readers(lanes.count)));
        if now <= MAX_FACTOR || (now - 1.0) * bytes < MIN_WASTED_BYTES && lanes.count >= world {
            return None;
        }

        // With as many lanes as rows, no two ranks share one, whatever their number.
        let best = if self.rows.is_multiple_of(world) { world } else { self.rows };
        // More lanes mix better, as long as they are not fewer than now and cost little.
        let is_good = |&count: &u64| self.rows.is_multiple_of(count) && factor(count, 1.0) <= 1.1;
        let doubled = std::iter::successors(Some(best), |count| {
            Some(2 * count).filter(|&count| count <= lanes.count)
        });
        let best = doubled.take_while(is_good).last().unwrap_or(best).min(layout.samples());
        let (then, mut advice) = (factor(best, 1.0), Vec::new());
        if then < 0.95 * now {
            let held = (bytes / blocks * best.div_ceil(world) as f64 / 1e6).ceil();
            advice.push(format!(
                "with `BlockShuffle::lanes({best})` it is {then:.2} times, and a rank holds at least {held} MB"
            ));
        }
        if then > MAX_FACTOR {
            let megabytes = (grain * bytes / blocks / 1e6).ceil();
            advice.push(format!("no less than {megabytes} MB can be read at a time, so write smaller row groups or pages"));
        }
        let count = lanes.count;
        Some(format!(
            "{world} ranks share {count} lanes, so the data will be read about {now:.2} times in an epoch; {}",
            advice.join("; ")
        ))
    }

    /// How many ranks tokenise the window of an average row of raw text, in the steps from `offset` on.
    fn text_readers(&self, epoch: &Epoch, offset: u64) -> f64 {
        let mut lanes = HashMap::<u64, (f64, HashSet<usize>)>::new();
        for step in 0..((1 << 16) / self.rows).clamp(1, 256) {
            let first = offset.saturating_add(step * self.rows);
            if epoch.samples().saturating_sub(first) < self.rows {
                break;
            }
            let mut sorted: Vec<_> = (first..first + self.rows).collect();
            sorted.sort_by_cached_key(|&position| epoch.turn(position));
            for rank in (0..self.world).flat_map(|index| Rank::new(index, self.world)) {
                let blocks =
                    rank.slice(self.rows).filter_map(|row| epoch.pick(sorted[row as usize]).block);
                // Only raw text has lanes without pieces.
                for block in blocks.filter(|block| block.piece.is_empty()) {
                    let (rows, readers) = lanes.entry(block.lane).or_default();
                    *rows += 1.0;
                    readers.insert(rank.index());
                }
            }
        }
        let reads: f64 = lanes.values().map(|(rows, readers)| rows * readers.len() as f64).sum();
        reads / lanes.values().map(|lane| lane.0).sum::<f64>().max(1.0)
    }

    /// The warning for a mixture that has raw text, if it needs one. Its sources' rows in a step vary,
    /// so neighbouring ranks share the lanes at their border.
    pub fn of_mixed_text(&self, epoch: &Epoch, offset: u64) -> Option<String> {
        let (factor, world) = (self.text_readers(epoch, offset), self.world);
        (factor > 1.5).then(|| {
            format!(
                "{world} ranks share the lanes of the mixture's text, so it will be tokenised about {factor:.1} times; \
                 give each large corpus `BlockShuffle::lanes({})`",
                8 * world.next_power_of_two()
            )
        })
    }

    /// The warning for rows of raw text, if they need one.
    pub fn of_text(&self, epoch: &Epoch, lanes: &OwnLanes) -> Option<String> {
        let (world, count) = (self.world as u64, lanes.count);
        let is_wasteful = |factor: f64| {
            factor > MAX_FACTOR && (factor - 1.0) * lanes.bytes as f64 >= MIN_WASTED_BYTES
        };
        if lanes.shuffle.is_none() {
            let factor = self.readers_in_order(lanes.block_rows);
            return is_wasteful(factor).then(|| {
                format!("without a shuffle the ranks share each block, so the text will be tokenised about {factor:.1} times in an epoch")
            });
        }
        let tokenised = self.text_readers(epoch, 0);
        if is_wasteful(tokenised) {
            let best = if self.rows.is_multiple_of(world) { world } else { self.rows };
            return Some(format!(
                "{world} ranks share {count} lanes, so the text will be tokenised about {tokenised:.2} times in an \
                 epoch; with `BlockShuffle::lanes({best})` it is about once"
            ));
        }
        let shards = lanes.forward_shards?;
        let inflated = 1.0 + (count - 1) as f64 / 2.0 / shards as f64;
        (inflated >= 2.0 && is_wasteful(inflated)).then(|| {
            format!(
                "{count} lanes begin within {shards} compressed shards, so those will be inflated about {inflated:.1} \
                 times in an epoch; write {} shards or more",
                5 * count
            )
        })
    }

    /// How many ranks take samples from a block of so many, when they are read in order.
    fn readers_in_order(&self, block_samples: f64) -> f64 {
        let world = self.world as f64;
        (1.0 + block_samples * world / self.rows as f64).min(world)
    }

    /// The warning for samples that are read in order, if they need one.
    pub fn in_order(&self, layout: &BlockLayout) -> Option<String> {
        let factor = self.readers_in_order(layout.samples() as f64 / layout.len() as f64);
        let is_wasteful =
            factor >= 2.0 && (factor - 1.0) * layout.totals.bytes as f64 >= MIN_WASTED_BYTES;
        (layout.grain.is_some() && is_wasteful).then(|| {
            format!(
                "without a shuffle the ranks share each block, so the data will be read about {factor:.1} times in an \
                 epoch; `shuffle_blocks` with a `BlockShuffle::lanes` for each rank reads it about once"
            )
        })
    }
}
