//! One epoch's tape: where each block lies, and which window it belongs to. Stored checkpoints
//! depend on every choice made here.

use super::blocks::TapeBlocks;
use crate::plan::permutation::Permutation;
use crate::rng::{GOLDEN, Key};
use std::ops::Range;
use std::sync::Arc;

/// How the tape is cut into rows, and those into lanes of equal length.
#[derive(Clone, Copy)]
pub(super) struct Geometry {
    pub width: u64,
    pub rows: u64,
    pub lanes: u64,
    /// The tokens of a full window. A window has at least one block.
    pub window: u64,
}

impl Geometry {
    pub fn first_row(&self, lane: u64) -> u64 {
        lane * (self.rows / self.lanes) + lane.min(self.rows % self.lanes)
    }

    fn lane_of(&self, row: u64) -> u64 {
        let (short, long_lanes) = (self.rows / self.lanes, self.rows % self.lanes);
        match row.checked_sub(long_lanes * (short + 1)) {
            None => row / (short + 1),
            Some(rest) => (long_lanes + rest / short).min(self.lanes - 1),
        }
    }
}

/// A place is an offset on this tape, in tokens.
pub(crate) struct EpochTape {
    blocks: Arc<TapeBlocks>,
    geometry: Geometry,
    /// `None` in file order.
    key: Option<Key>,
    /// The shuffled runs: each one's first place, and its number.
    runs: Vec<(u64, usize)>,
}

impl EpochTape {
    pub(super) fn new(blocks: Arc<TapeBlocks>, geometry: Geometry, key: Option<Key>) -> Self {
        let (mut runs, mut place, count) = (Vec::new(), 0, blocks.runs.len() as u64 - 1);
        if let Some(order) = key.map(|key| Permutation::new(count, key)) {
            for run in (0..count).map(|position| order.get(position) as usize) {
                runs.push((place, run));
                place += blocks.runs[run + 1][1] - blocks.runs[run][1];
            }
        }
        Self { blocks, geometry, key, runs }
    }

    /// The block that holds `place`, and all its places.
    fn block_at(&self, place: u64) -> (usize, Range<u64>) {
        let TapeBlocks { blocks, runs, .. } = &*self.blocks;
        let (candidates, stored) = match self.key {
            None => (0..blocks.len(), place),
            Some(_) => {
                let (start, run) = self.runs[self.runs.partition_point(|run| run.0 <= place) - 1];
                (runs[run][0] as usize..runs[run + 1][0] as usize, runs[run][1] + (place - start))
            }
        };
        let block =
            candidates.start + blocks[candidates].partition_point(|block| block.end <= stored);
        let range = self.blocks.range(block);
        (block, place - (stored - range.start)..place + (range.end - stored))
    }

    /// The first place at which a block begins, from `place` on.
    fn next_boundary(&self, place: u64) -> u64 {
        let block = (place < self.blocks.tokens()).then(|| self.block_at(place).1);
        block.filter(|block| block.start < place).map_or(place, |block| block.end)
    }

    /// The places of the whole blocks whose documents are shuffled together with that at `place`.
    pub fn window_at(&self, place: u64) -> Range<u64> {
        let (block, geometry) = (self.block_at(place).1, &self.geometry);
        let lane = geometry.lane_of(block.start / geometry.width);
        let lane_start = geometry.first_row(lane) * geometry.width;
        let lane_end = match lane + 1 < geometry.lanes {
            true => geometry.first_row(lane + 1) * geometry.width,
            false => self.blocks.tokens(),
        };
        // A block that lanes share is tokenised by each of them, so it is a window by itself.
        if self.key.is_none() || block.end > lane_end {
            return block;
        }
        // First windows of all lengths keep the lanes from all refilling at once.
        let stagger = (u128::from(lane.wrapping_mul(GOLDEN)) * u128::from(geometry.window)) >> 64;
        let passed = (block.start - lane_start + stagger as u64) % geometry.window;
        let start = block.start.saturating_sub(passed).max(lane_start);
        let end = self.next_boundary((block.start + (geometry.window - passed)).min(lane_end));
        let end = if end > lane_end { self.block_at(lane_end).1.start } else { end };
        self.next_boundary(start)..end
    }

    /// The blocks of a window.
    pub fn blocks_in(&self, window: &Range<u64>) -> Vec<usize> {
        let (mut blocks, mut place) = (Vec::new(), window.start);
        while place < window.end {
            let (block, places) = self.block_at(place);
            blocks.push(block);
            place = places.end;
        }
        blocks
    }

    /// The key of a window's random choices, if the tape is shuffled.
    pub fn key_of(&self, window: &Range<u64>) -> Option<Key> {
        self.key.map(|key| key.with(!window.start))
    }

    /// The places of the row that is given out in the turn of `row`. The rows that lie within one
    /// window and one lane come in random order, so that those of a long document are apart.
    pub fn places_of(&self, mut row: u64) -> Range<u64> {
        let (geometry, width) = (&self.geometry, self.geometry.width);
        let (window, lane) = (self.window_at(row * width), geometry.lane_of(row));
        let inside = window.start.div_ceil(width).max(geometry.first_row(lane))
            ..(window.end / width).min(geometry.first_row(lane + 1));
        if let Some(key) = self.key_of(&window).filter(|_| inside.contains(&row)) {
            let order = Permutation::new(inside.end - inside.start, key.with(u64::MAX - 1));
            row = inside.start + order.get(row - inside.start);
        }
        row * width..self.blocks.tokens().min((row + 1) * width)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::tape::blocks::TokenBlock;
    use rand::RngExt;

    #[test]
    fn windows_tile_the_tape_and_each_lane_walks_through_its_own() {
        for seed in 0..400 {
            let mut rng = Key::from_bits(seed).rng();
            let (count, mut end) = (rng.random_range(1..40), 0);
            let block = |position| {
                end += rng.random_range(1..60);
                TokenBlock { end, position, checksum: 0 }
            };
            let blocks = (0..count as u64).map(block).collect();
            let cut = rng.random_range(0..=count);
            let shards = [(0..cut, seed % 2 == 0), (cut..count, false)];
            let blocks = Arc::new(TapeBlocks::new(blocks, shards.into_iter()));
            let width = rng.random_range(1..=end.min(50));
            let rows = if seed % 3 == 0 { end.div_ceil(width) } else { end / width };
            let (lanes, window) = (rng.random_range(1..=rows.min(9)), rng.random_range(1..300));
            let geometry = Geometry { width, rows, lanes, window };
            let tape = EpochTape::new(blocks, geometry, Some(Key::from_bits(seed)));

            let (mut place, mut seen) = (0, Vec::new());
            while place < end {
                let window = tape.window_at(place);
                assert_eq!(window.start, place, "seed {seed}");
                assert!(window.clone().all(|inner| tape.window_at(inner) == window), "seed {seed}");
                seen.extend(tape.blocks_in(&window));
                place = window.end;
            }
            seen.sort_unstable();
            assert!(seen.into_iter().eq(0..count), "seed {seed}");

            for lane in 0..lanes {
                let own = geometry.first_row(lane)..geometry.first_row(lane + 1);
                let mut starts: Vec<_> = own.clone().map(|row| tape.places_of(row).start).collect();
                assert!(starts.is_sorted_by_key(|&start| tape.window_at(start).start));
                starts.sort_unstable();
                assert!(starts.into_iter().eq(own.map(|row| row * width)), "seed {seed}");
            }
        }
    }
}
