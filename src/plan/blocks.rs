//! Runs of samples that are stored together, and how long each stays in memory.

use std::any::Any;
use std::collections::HashMap;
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
}

impl Block {
    /// A block of so many samples, which take about `bytes` once read.
    pub fn new(samples: u64, bytes: u64) -> Self {
        Self { samples, bytes }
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
pub(crate) struct Stay {
    pub lane: u64,
    /// The lane's place among its shuffle's lanes, as a fraction of 2³².
    pub turn: u32,
    /// The epoch, and a number within it.
    pub window: (u64, u64),
    /// The source's indices that are read together.
    pub piece: Range<u64>,
}

/// The place of a piece of a block, which the first row that needs it fills.
pub(crate) struct Held {
    pub piece: Range<u64>,
    pub content: futures::lock::Mutex<Option<Arc<dyn Any + Send + Sync>>>,
}

struct Window {
    id: (u64, u64),
    /// The end of the last stretch that used it.
    used_until: u64,
    pieces: HashMap<Range<u64>, Arc<Held>>,
}

/// The current windows of each lane that this rank has touched. Rows are entered in plan order. A
/// piece is freed when its lane has moved on and the steps that use it are done.
#[derive(Default)]
pub(crate) struct Windows {
    lanes: HashMap<u64, Vec<Window>>,
    /// The positions that a sampler is giving out in an order of its own. A lane then goes back and
    /// forth between windows, so it keeps all that this stretch or the one before has used.
    pub(super) stretch: Option<Range<u64>>,
}

impl Windows {
    pub fn keeping_all() -> Self {
        Self { stretch: Some(0..0), ..Self::default() }
    }

    pub fn enter(&mut self, Stay { lane, window: id, piece, .. }: Stay) -> Arc<Held> {
        let (windows, stretch) = (self.lanes.entry(lane).or_default(), self.stretch.as_ref());
        let is_near = |window: &Window| {
            stretch.is_some_and(|stretch| window.id.0 == id.0 && window.used_until >= stretch.start)
        };
        windows.retain(|window| window.id == id || is_near(window));
        let place = windows.iter().position(|window| window.id == id).unwrap_or_else(|| {
            windows.push(Window { id, used_until: 0, pieces: HashMap::new() });
            windows.len() - 1
        });
        windows[place].used_until = stretch.map_or(0, |stretch| stretch.end);
        let held = windows[place].pieces.entry(piece.clone());
        held.or_insert_with(|| Arc::new(Held { piece, content: Default::default() })).clone()
    }
}
