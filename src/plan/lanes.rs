//! The block shuffle. Stored checkpoints depend on every choice made here.

use super::blocks::{BlockLayout, Totals};
use super::permutation::Permutation;
use super::windows::Windows;
use crate::error::{Error, Result};
use crate::rng::{GOLDEN, Key};
use crate::warning::warn;
use std::ops::Range;

/// The settings of [`Dataset::shuffle_blocks`](crate::Dataset::shuffle_blocks). A seed converts
/// into the defaults.
///
/// The blocks are shuffled and dealt into lanes. Each lane holds a window of its blocks in memory
/// and gives their samples in random order, and the lanes take turns. Both settings decide the
/// order, so a checkpoint is refused under others.
///
/// ```
/// let for_512_ranks = forebay::BlockShuffle::new(42).lanes(512).window_bytes(16 << 30);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct BlockShuffle {
    pub(crate) seed: u64,
    pub(super) lanes: Option<usize>,
    pub(super) window_bytes: Option<u64>,
}

impl From<u64> for BlockShuffle {
    fn from(seed: u64) -> Self {
        Self::new(seed)
    }
}

impl BlockShuffle {
    /// The default settings, with this seed.
    pub fn new(seed: u64) -> Self {
        Self { seed, lanes: None, window_bytes: None }
    }

    /// Sets the number of lanes. The ranks read different blocks if their number divides this and
    /// this divides the batch size. Any other count is correct, but repeats some reads; a warning at
    /// the start then says how many, and which count would be best.
    ///
    /// The default is 64, or the largest power of two that leaves each window two blocks. Raw
    /// text has [its own defaults](crate::tokens::Corpus#shuffling), for this and for the windows.
    pub fn lanes(self, lanes: usize) -> Self {
        Self { lanes: Some(lanes), ..self }
    }

    /// Sets the memory of all windows together, summed over the ranks. More of it mixes better.
    /// The default is 1 GiB. A window always holds at least one block.
    ///
    /// It counts the blocks as they are stored, unless that would hold over a quarter more than
    /// this, and over 1.25 GiB, once they are decoded. Then it counts them decoded, and all the
    /// block shuffles of the stream share the largest of their settings. None then fills more than
    /// three quarters of its own, which leaves room for refills. Raw text takes no part in that.
    pub fn window_bytes(self, window_bytes: u64) -> Self {
        Self { window_bytes: Some(window_bytes), ..self }
    }

    pub(crate) fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    fn allowed_bytes(&self) -> u64 {
        self.window_bytes.unwrap_or(1 << 30)
    }

    pub(super) fn check(&self) -> Result<()> {
        match self.lanes {
            Some(0) => Err(Error::config("a block shuffle needs at least 1 lane")),
            _ => Ok(()),
        }
    }

    pub(super) fn lane_count(&self, layout: &BlockLayout) -> u64 {
        let automatic = || {
            let blocks = layout.len() as u64;
            let mean = (layout.totals.bytes / u128::from(blocks)) as u64;
            1 << (blocks.min(self.allowed_bytes() / mean.max(1)) / 2).clamp(1, 64).ilog2()
        };
        self.lanes.map_or_else(automatic, |lanes| lanes as u64).clamp(1, layout.samples())
    }

    pub(super) fn windows(&self, layout: &BlockLayout) -> Windows {
        let Totals { bytes, decoded, max_growth, decoded_hash } = layout.totals;
        let filled = (self.allowed_bytes() as f64 / bytes.max(1) as f64).min(1.0);
        let held = ((decoded as f64 * filled) as u64).max(max_growth);
        Windows { held, allowed: self.allowed_bytes().max(1), hash: decoded_hash }
    }

    pub(super) fn settings(&self, layout: &BlockLayout) -> String {
        let (lanes, bytes, hash) = (self.lane_count(layout), self.allowed_bytes(), layout.hash());
        format!("blocks {hash:016x} in {lanes} lanes, windows of {bytes} bytes")
    }
}

/// One epoch's shuffled blocks, laid end to end and cut into lanes of equal length. A place is an
/// offset in that sequence. A block that lies across a cut becomes a piece on either side.
pub(super) struct Lanes {
    pub count: u64,
    samples: u64,
    key: Key,
    /// Each piece's first place, and its first sample number.
    pieces: Vec<(u64, u64)>,
    /// Each window's first place.
    windows: Vec<u64>,
}

/// Where a position of the epoch leads.
pub(super) struct Found {
    pub number: u64,
    pub window: u64,
    /// The sample numbers of its piece.
    pub piece: Range<u64>,
}

impl Lanes {
    /// Windows that would hold more than `limit` are filled by decoded sizes instead.
    pub fn new(
        layout: &BlockLayout,
        settings: &BlockShuffle,
        limit: Option<u64>,
        key: Key,
    ) -> Self {
        let Some(limit) = limit.filter(|&limit| settings.windows(layout).held > limit) else {
            return Self::deal(layout, settings, key);
        };
        // A lane holds its old window and its new one for a moment. Eight pieces make four lanes,
        // of which several may refill together, so a quarter is left free for that.
        let window_bytes = limit.min(settings.allowed_bytes() - settings.allowed_bytes() / 4);
        let pieces = layout.in_decoded_pieces((window_bytes / 8).max(1 << 20));
        let cuts = (pieces.len() - layout.len()) as f64 / layout.len() as f64;
        if let factor @ 3.. = (1.0 + cuts * layout.grain.unwrap_or(0.0)) as u64 {
            warn(format!(
                "the blocks are too large for the shuffle's windows, so each may be read {factor} times an \
                 epoch; write smaller row groups or a page index, or raise `BlockShuffle::window_bytes`"
            ));
        }
        Self::deal(&pieces, &settings.window_bytes(window_bytes), key)
    }

    fn deal(layout: &BlockLayout, settings: &BlockShuffle, key: Key) -> Self {
        let (count, samples) = (settings.lane_count(layout), layout.samples());
        let mut lanes = Self { count, samples, key, pieces: vec![], windows: vec![] };
        let (order, window_bytes) =
            (Permutation::new(layout.len() as u64, key), settings.allowed_bytes() / count);
        let share = |bytes: u64, part: u64, whole: u64| {
            (u128::from(bytes) * u128::from(part) / u128::from(whole)) as u64
        };
        let fits = layout.totals.bytes <= settings.allowed_bytes().into();

        let (mut place, mut next_lane, mut free_bytes) = (0, 0, 0u64);
        for block in 0..layout.len() as u64 {
            let (mut numbers, block_bytes) = layout.get(order.get(block) as usize);
            let block_samples = numbers.end - numbers.start;
            while !numbers.is_empty() {
                let begins_lane = place == lanes.start(next_lane);
                next_lane += u64::from(begins_lane);
                let len = (numbers.end - numbers.start).min(lanes.start(next_lane) - place);
                let bytes = share(block_bytes, len, block_samples);
                if begins_lane || (bytes > free_bytes && !fits) {
                    lanes.windows.push(place);
                    // First windows of all lengths keep the lanes from all refilling at once.
                    let stagger =
                        if begins_lane { (next_lane - 1).wrapping_mul(GOLDEN) } else { 0 };
                    free_bytes = window_bytes - share(window_bytes, stagger, u64::MAX);
                }
                free_bytes = free_bytes.saturating_sub(bytes);
                lanes.pieces.push((place, numbers.start));
                (place, numbers.start) = (place + len, numbers.start + len);
            }
        }
        lanes
    }

    /// Into how many pieces the blocks have been cut.
    pub fn pieces(&self) -> usize {
        self.pieces.len()
    }

    fn start(&self, lane: u64) -> u64 {
        lane * (self.samples / self.count) + lane.min(self.samples % self.count)
    }

    pub fn find(&self, position: u64) -> Found {
        let place = self.start(position % self.count) + position / self.count;
        let window = self.windows.partition_point(|&start| start <= place) - 1;
        let (start, end) =
            (self.windows[window], self.windows.get(window + 1).unwrap_or(&self.samples));
        let order = Permutation::new(end - start, self.key.with(!(window as u64)));
        let place = start + order.get(place - start);

        let piece = self.pieces.partition_point(|piece| piece.0 <= place) - 1;
        let (start, first) = self.pieces[piece];
        let end = self.pieces.get(piece + 1).map_or(self.samples, |next| next.0);
        Found {
            number: first + (place - start),
            window: window as u64,
            piece: first..first + (end - start),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::Block;

    #[test]
    fn blocks_that_grow_leave_room_for_refills_in_a_fixed_order() {
        let block = Block { samples: 1000, bytes: 40_000_000, decoded: 160_000_000 };
        let (layout, settings) =
            (BlockLayout::new([block; 60], None).unwrap(), BlockShuffle::new(1));
        let limit = settings.windows(&layout).limit();
        let lanes = Lanes::new(&layout, &settings, limit, Key::from_bits(1));

        let largest = lanes.windows.windows(2).map(|pair| pair[1] - pair[0]).max().unwrap();
        assert!(lanes.count * largest * 160_000 <= 768 << 20, "windows of {largest} samples");
        // Stored checkpoints depend on these.
        let numbers = [0, 1, 2, 3, 30_000, 59_999].map(|position| lanes.find(position).number);
        assert_eq!(numbers, [12736, 34649, 57144, 37067, 25439, 14833]);
    }
}
