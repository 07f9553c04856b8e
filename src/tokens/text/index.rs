//! The token index, of one shard and of a corpus, and its form as a mapped table.

use crate::array::SharedSlice;
use crate::error::Result;
use crate::plan::{TapeBlocks, TapeSummary, TokenBlock};
use crate::store::{Envelope, MappedTable, Span, SpillVec, TableWriter};
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::sync::Arc;

/// What a pass over a [`Corpus`](super::Corpus) has found.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TokenCounts {
    /// The files that were read.
    pub shards: u64,
    /// The documents that have tokens.
    pub documents: u64,
    /// Their tokens, with the begin and end tokens.
    pub tokens: u64,
    /// The bad documents that were [passed over](super::Corpus::skip_bad_documents).
    pub skipped: u64,
    /// Where the first of those is, and what is wrong with it.
    pub first_skipped: Option<String>,
}

impl TokenCounts {
    /// Adds a shard's.
    pub(super) fn add(&mut self, shard: &Self, name: &str) {
        for (sum, more) in [
            (&mut self.shards, shard.shards),
            (&mut self.documents, shard.documents),
            (&mut self.tokens, shard.tokens),
            (&mut self.skipped, shard.skipped),
        ] {
            *sum = sum.saturating_add(more);
        }
        if self.first_skipped.is_none() {
            self.first_skipped =
                shard.first_skipped.as_ref().map(|first| format!("{name}: {first}"));
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct ShardHeader {
    pub counts: TokenCounts,
    /// Whether the shard can only be read from its beginning.
    pub is_forward: bool,
}

#[derive(Clone)]
pub(super) struct ShardTokens {
    pub header: ShardHeader,
    /// Their ends count from the shard's first token.
    pub blocks: SharedSlice<TokenBlock>,
}

/// A corpus's index, as it is being put together.
#[derive(Default)]
pub(super) struct IndexWriter {
    blocks: SpillVec<TokenBlock>,
    shards: Vec<[u64; 2]>,
    counts: TokenCounts,
    end: u64,
}

/// Where the parts of an index are in its table.
#[derive(Serialize, Deserialize)]
pub(super) struct StoredIndex([Span; 3], TapeSummary, TokenCounts);

pub(super) struct TokenIndex {
    pub tape: Arc<TapeBlocks>,
    /// Each shard's first block, and 1 if it can only be read from its beginning.
    shards: SharedSlice<[u64; 2]>,
    pub counts: TokenCounts,
}

fn blocks_of(shards: &[[u64; 2]], shard: usize, all: usize) -> Range<usize> {
    shards[shard][0] as usize..shards.get(shard + 1).map_or(all, |next| next[0] as usize)
}

impl IndexWriter {
    pub fn push(&mut self, shard: &ShardTokens, name: &str) -> Result<()> {
        let before = self.end;
        self.shards.push([self.blocks.len() as u64, shard.header.is_forward.into()]);
        for block in shard.blocks.iter() {
            // No corpus comes near this, and the plan's arithmetic relies on it.
            self.end = Some(before + block.end)
                .filter(|&end| end < 1 << 56)
                .ok_or_else(Envelope::damaged)?;
            self.blocks.push(TokenBlock { end: self.end, ..*block });
        }
        self.counts.add(&shard.header.counts, name);
        Ok(())
    }

    pub fn finish(self) -> Result<(StoredIndex, TableWriter)> {
        let (blocks, shards) = (self.blocks.finish()?, &self.shards);
        let all = blocks.len();
        let ranges =
            (0..shards.len()).map(|shard| (blocks_of(shards, shard, all), shards[shard][1] != 0));
        let (tape, mut table) = (TapeBlocks::new(blocks, ranges), TableWriter::default());
        let spans = [table.add(&tape.blocks), table.add(&tape.runs), table.add(shards)];
        Ok((StoredIndex(spans, tape.summary, self.counts), table))
    }
}

impl TokenIndex {
    pub fn load(stored: StoredIndex, table: &MappedTable) -> Result<Self> {
        let StoredIndex([blocks, runs, shards], summary, counts) = stored;
        let tape = TapeBlocks { blocks: table.get(blocks)?, runs: table.get(runs)?, summary };
        Ok(Self { tape: tape.into(), shards: table.get(shards)?, counts })
    }

    pub fn shard_of(&self, block: usize) -> usize {
        self.shards.partition_point(|shard| shard[0] <= block as u64) - 1
    }

    pub fn is_forward(&self, shard: usize) -> bool {
        self.shards[shard][1] != 0
    }

    /// A block's positions in its shard.
    pub fn positions(&self, block: usize) -> Range<u64> {
        let (blocks, first) = (&self.tape.blocks, self.shards[self.shard_of(block)][0] as usize);
        let start = if block == first { 0 } else { blocks[block - 1].position };
        start..blocks[block].position
    }
}
