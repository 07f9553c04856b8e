//! Runs of samples that are stored together.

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

/// A dataset's blocks, none of them empty.
pub(crate) struct BlockLayout {
    /// Each block's end, as a sample number, and its bytes.
    blocks: Vec<(u64, u64)>,
}

impl BlockLayout {
    /// `None` if there are no samples in blocks.
    pub fn new(blocks: impl IntoIterator<Item = Block>) -> Option<Arc<Self>> {
        let ends = blocks.into_iter().filter(|block| block.samples > 0).scan(0u64, |end, block| {
            *end = end.saturating_add(block.samples);
            Some((*end, block.bytes))
        });
        let blocks: Vec<_> = ends.collect();
        (!blocks.is_empty()).then(|| Arc::new(Self { blocks }))
    }

    pub fn len(&self) -> usize {
        self.blocks.len()
    }

    pub fn samples(&self) -> u64 {
        self.blocks[self.len() - 1].0
    }

    /// A block's sample numbers, and its bytes.
    pub fn get(&self, block: usize) -> (Range<u64>, u64) {
        let (end, bytes) = self.blocks[block];
        (block.checked_sub(1).map_or(0, |before| self.blocks[before].0)..end, bytes)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Range<u64>, u64)> {
        (0..self.len()).map(|block| self.get(block))
    }

    /// The sample numbers of the block that holds `number`.
    pub fn around(&self, number: u64) -> Range<u64> {
        self.get(self.blocks.partition_point(|block| block.0 <= number)).0
    }

    /// The same blocks, after each sample number `n` has become `renumber(n)`.
    pub fn renumbered(&self, renumber: impl Fn(u64) -> u64) -> Option<Arc<Self>> {
        Self::new(self.iter().map(|(numbers, bytes)| {
            Block::new(renumber(numbers.end) - renumber(numbers.start), bytes)
        }))
    }

    pub fn hash(&self) -> u64 {
        let mut hash = Xxh3::new();
        for &(end, bytes) in &self.blocks {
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
}
