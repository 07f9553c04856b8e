//! A corpus as its index knows it: blocks of documents, and how many tokens each has.

use crate::array::SharedSlice;
use crate::rng::Key;
use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// Shards that can be read from any place are cut into about this many runs at most, which bounds
/// the time that it takes to plan an epoch.
const MAX_RUNS: usize = 1 << 18;

/// Consecutive documents of one shard, as they are stored in an index. No block is empty.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct TokenBlock {
    /// The tokens up to its end. Packing by best fit counts its padding too.
    pub end: u64,
    /// Where it ends in its shard: a byte of the content, or a row.
    pub position: u64,
    /// Of its token ids.
    pub checksum: u64,
}

/// What is derived from all the blocks, once.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct TapeSummary {
    /// The size of the block that an average token is in.
    pub typical_block: u64,
    /// Whether some shards can only be read from their beginning.
    pub has_forward_shards: bool,
    pub content_hash: u64,
    pub runs_hash: u64,
}

/// All of a corpus's blocks, in file order.
pub(crate) struct TapeBlocks {
    pub blocks: SharedSlice<TokenBlock>,
    /// A run is some blocks that a shuffle leaves together. Each entry has a run's first block and
    /// the tokens before it, and a last one has the totals.
    pub runs: SharedSlice<[u64; 2]>,
    pub summary: TapeSummary,
}

impl TapeBlocks {
    /// `shards` has the blocks of each shard, and whether it can only be read forwards.
    pub fn new(
        blocks: SharedSlice<TokenBlock>,
        shards: impl Iterator<Item = (Range<usize>, bool)>,
    ) -> Self {
        let start = |block: usize| block.checked_sub(1).map_or(0, |before| blocks[before].end);
        let (mut runs, mut has_forward_shards) = (Vec::new(), false);
        for (own, is_forward) in shards.filter(|shard| !shard.0.is_empty()) {
            let stride = if is_forward { own.len() } else { blocks.len().div_ceil(MAX_RUNS) };
            has_forward_shards |= is_forward && own.len() > 1;
            runs.extend(own.step_by(stride).map(|block| [block as u64, start(block)]));
        }
        let total = start(blocks.len());
        runs.push([blocks.len() as u64, total]);

        let (mut content, mut squares) = (Key::from_bits(0), 0);
        for (number, block) in blocks.iter().enumerate() {
            content = content.with(block.end).with(block.checksum);
            squares += u128::from(block.end - start(number)).pow(2);
        }
        let summary = TapeSummary {
            typical_block: (squares / u128::from(total.max(1))).max(1) as u64,
            has_forward_shards,
            content_hash: content.bits(),
            runs_hash: runs.iter().fold(Key::from_bits(0), |key, run| key.with(run[0])).bits(),
        };
        Self { blocks, runs: runs.into(), summary }
    }

    pub fn tokens(&self) -> u64 {
        self.runs[self.runs.len() - 1][1]
    }

    /// A block's tokens among those of all blocks.
    pub fn range(&self, block: usize) -> Range<u64> {
        block.checked_sub(1).map_or(0, |before| self.blocks[before].end)..self.blocks[block].end
    }
}
