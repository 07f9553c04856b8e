//! Runs of samples that are stored together.

use crate::array::SharedSlice;
use std::ops::Range;
use std::sync::Arc;
use xxhash_rust::xxh3::Xxh3;

/// Consecutive samples of a [`Source`](crate::Source) that are cheaper to read together, such as a
/// Parquet row group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Block {
    /// How many samples it has.
    pub samples: u64,
    /// About how much memory it takes once read.
    pub bytes: u64,
    /// What it really takes, where `bytes` is an encoded size that stored checkpoints depend on.
    pub(crate) decoded: u64,
}

impl Block {
    /// A block of so many samples, which take about `bytes` once read.
    pub fn new(samples: u64, bytes: u64) -> Self {
        Self { samples, bytes, decoded: bytes }
    }

    #[cfg(feature = "arrow")]
    pub(crate) fn decoding_to(self, decoded: u64) -> Self {
        Self { decoded, ..self }
    }
}

/// A block that is read in order is held in pieces of this many decoded bytes, or up to twice that.
const PIECE_BYTES: u64 = 128 << 20;

/// A dataset's blocks, none of them empty.
pub(crate) struct BlockLayout {
    /// Each block's end, as a sample number, its bytes and its decoded bytes.
    blocks: SharedSlice<[u64; 3]>,
    pub totals: Totals,
    /// The share of a block that is read twice if it is read in two pieces: 0 if any sample can be
    /// read alone, and 1 if none can. `None` if reading costs nothing, as from a mapping.
    pub grain: Option<f64>,
}

/// Over all of a layout's blocks.
#[derive(Clone, Copy, Default)]
pub(crate) struct Totals {
    pub bytes: u128,
    pub decoded: u128,
    /// The most that decoding adds to one block.
    pub max_growth: u64,
    pub decoded_hash: u64,
}

impl BlockLayout {
    /// `None` if there are no samples in blocks.
    pub fn new(blocks: impl IntoIterator<Item = Block>, grain: Option<f64>) -> Option<Arc<Self>> {
        Self::of_table(Self::table(blocks).collect(), grain)
    }

    /// The form in which a layout holds its blocks.
    pub fn table(blocks: impl IntoIterator<Item = Block>) -> impl Iterator<Item = [u64; 3]> {
        blocks.into_iter().filter(|block| block.samples > 0).scan(0u64, |end, block| {
            *end = end.saturating_add(block.samples);
            Some([*end, block.bytes, block.decoded])
        })
    }

    pub fn of_table(blocks: SharedSlice<[u64; 3]>, grain: Option<f64>) -> Option<Arc<Self>> {
        let (mut totals, mut hash) = (Totals::default(), Xxh3::new());
        for &[_, bytes, decoded] in blocks.iter() {
            totals.bytes += u128::from(bytes);
            totals.decoded += u128::from(decoded);
            totals.max_growth = totals.max_growth.max(decoded.saturating_sub(bytes));
            hash.update(&decoded.to_le_bytes());
        }
        totals.decoded_hash = hash.digest();
        (!blocks.is_empty()).then(|| Arc::new(Self { blocks, totals, grain }))
    }

    pub fn len(&self) -> usize {
        self.blocks.len()
    }

    pub fn samples(&self) -> u64 {
        self.blocks[self.len() - 1][0]
    }

    /// A block's sample numbers, and its bytes.
    pub fn get(&self, block: usize) -> (Range<u64>, u64) {
        let [end, bytes, _] = self.blocks[block];
        (block.checked_sub(1).map_or(0, |before| self.blocks[before][0])..end, bytes)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Range<u64>, u64)> {
        (0..self.len()).map(|block| self.get(block))
    }

    /// Each block, with its sample numbers.
    pub fn blocks(&self) -> impl Iterator<Item = (Range<u64>, Block)> {
        self.iter().zip(self.blocks.iter()).map(|((numbers, bytes), &[.., decoded])| {
            let samples = numbers.end - numbers.start;
            (numbers, Block { samples, bytes, decoded })
        })
    }

    /// The sample numbers that are held with `number` when the samples are read in order: its
    /// block's, or some of them if the block grows very large when it is decoded.
    pub fn around(&self, number: u64) -> Range<u64> {
        let block = self.find(number);
        let (numbers, bytes) = self.get(block);
        // Each piece may cost a read of the whole block, so it is not smaller than the block as stored.
        let pieces = (self.blocks[block][2] / bytes.max(PIECE_BYTES)).max(1);
        let len = (numbers.end - numbers.start).div_ceil(pieces);
        let start = numbers.start + (number - numbers.start) / len * len;
        start..numbers.end.min(start.saturating_add(len))
    }

    /// The block that has sample `number`.
    pub fn find(&self, number: u64) -> usize {
        self.blocks.partition_point(|block| block[0] <= number)
    }

    /// The parts of the blocks that lie in `numbers`, which is not empty.
    pub fn clipped(&self, numbers: &Range<u64>) -> Option<Arc<Self>> {
        let clip = |block| {
            let (own, bytes) = self.get(block);
            let samples = own.end.min(numbers.end) - own.start.max(numbers.start);
            let share =
                |bytes| (bytes as f64 * samples as f64 / (own.end - own.start) as f64) as u64;
            Block { samples, bytes: share(bytes), decoded: share(self.blocks[block][2]) }
        };
        Self::new((self.find(numbers.start)..=self.find(numbers.end - 1)).map(clip), self.grain)
    }

    /// The same blocks, after each sample number `n` has become `renumber(n)`.
    pub fn renumbered(&self, renumber: impl Fn(u64) -> u64) -> Option<Arc<Self>> {
        Self::new(
            self.blocks().map(|(numbers, block)| Block {
                samples: renumber(numbers.end) - renumber(numbers.start),
                ..block
            }),
            self.grain,
        )
    }

    /// The blocks measured by their decoded sizes, and cut into pieces of at most `max_bytes`.
    pub fn in_decoded_pieces(&self, max_bytes: u64) -> Arc<Self> {
        let pieces = self.blocks().flat_map(|(_, Block { samples, decoded, .. })| {
            let count = decoded.div_ceil(max_bytes).clamp(1, samples);
            let len = move |piece| samples / count + u64::from(piece < samples % count);
            (0..count).map(move |piece| Block::new(len(piece), decoded / count))
        });
        Self::new(pieces, self.grain).expect("a layout has samples")
    }

    pub fn hash(&self) -> u64 {
        let mut hash = Xxh3::new();
        for &[end, bytes, _] in self.blocks.iter() {
            hash.update([end, bytes].map(u64::to_le_bytes).as_flattened());
        }
        hash.digest()
    }
}

/// Says that a sample's block will be needed for as long as its lane is in one window.
#[derive(Clone, Debug)]
pub(crate) struct BlockRef {
    pub lane: u64,
    /// The lane's place among its shuffle's lanes, as a fraction of 2³².
    pub turn: u32,
    /// The epoch, and a number within it.
    pub window: (u64, u64),
    /// The source's indices that are read together.
    pub piece: Range<u64>,
    /// The first index of the part of a joined dataset that it belongs to.
    pub part: u64,
    /// Parts that are read side by side have tracks that do not overlap. So a part is finished
    /// when another begins on its track.
    pub track: Range<u64>,
}
