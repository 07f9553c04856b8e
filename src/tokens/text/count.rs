//! The pass that tokenises a whole shard, and its cutting into blocks.

use super::backlog::{CHUNKS_PER_THREAD, Workers};
use super::encode::{Counted, Encoded, Encoder, checksum};
use super::index::{ShardHeader, ShardTokens, TokenCounts};
use crate::error::{Error, Result};
use crate::exec::{Run, Settings, runtime};
use crate::format::{Cursor, TextShards};
use crate::plan::{Rank, TokenBlock, best_fit};
use crate::rng::Key;
use crate::stats::Meter;
use futures::{Stream, TryStreamExt, stream};
use std::sync::Arc;

/// A shard's blocks begin this small, so that a small corpus has many. They grow to a sixteenth of
/// what came before them, up to the maximum, so that a large corpus has a small index. Stored
/// checkpoints depend on these.
const BLOCK_TOKENS: [u64; 2] = [1 << 14, 1 << 20];
/// Best fit wastes about half a row in each block, so a block has at least this many.
const MIN_FITTED_ROWS: u64 = 64;

/// What the passes over the shards share.
#[derive(Clone)]
pub(super) struct Pass(Workers);

/// The pieces of at most `width` tokens into which best fit cuts a document: each one's offset and length.
pub(super) fn pieces(tokens: usize, width: u64) -> impl Iterator<Item = (usize, u64)> {
    (0..tokens)
        .step_by(width as usize)
        .map(move |start| (start, width.min((tokens - start) as u64)))
}

/// Cuts a shard's documents into blocks.
#[derive(Default)]
struct Cutter {
    /// The width of the rows, if they are packed by best fit.
    fitted: Option<u64>,
    blocks: Vec<TokenBlock>,
    /// The block that is being filled. Its `end` counts only its own tokens.
    open: Option<TokenBlock>,
    lengths: Vec<(u64, u64)>,
}

impl Cutter {
    fn end(&self) -> u64 {
        self.blocks.last().map_or(0, |block| block.end)
    }

    fn push(&mut self, document: &Counted) {
        let (tokens, sum) = self.open.map_or((0, 0), |open| (open.end, open.checksum));
        let (tokens, checksum) = (tokens + document.tokens as u64, checksum(sum, document));
        self.open = Some(TokenBlock { end: tokens, position: document.end, checksum });
        if let Some(width) = self.fitted {
            self.lengths.extend(pieces(document.tokens, width).map(|piece| (piece.1, 0)));
        }
        let [least, most] = BLOCK_TOKENS;
        let for_rows = self.fitted.map_or(0, |width| (width * MIN_FITTED_ROWS).min(8 * most));
        let enough = (self.end() / 16).clamp(least, most).max(for_rows);
        if tokens >= enough && (document.ends_page || tokens >= 4 * most.max(enough)) {
            self.close();
        }
    }

    fn close(&mut self) {
        let Some(block) = self.open.take() else { return };
        let end = match self.fitted {
            Some(width) => {
                best_fit(std::mem::take(&mut self.lengths), width, self.end(), &mut drop)
            }
            None => self.end() + block.end,
        };
        self.blocks.push(TokenBlock { end, ..block });
    }
}

impl Pass {
    /// By default it takes every core, since the host's other ranks wait for it.
    pub fn new(shards: Arc<TextShards>, encoder: Encoder, threads: Option<usize>) -> Result<Self> {
        let threads =
            threads.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
        if threads == 0 {
            return Err(Error::config("`Corpus::threads` must be at least 1"));
        }
        let run =
            Run::new(Settings { threads: Some(threads), ..Settings::default() }, Rank::default())?;
        Ok(Self(Workers { shards, encoder: encoder.into(), run }))
    }

    pub fn cuts(&self, shard: usize) -> Vec<u64> {
        self.0.shards.cuts(shard)
    }

    pub fn threads(&self) -> usize {
        self.0.run.threads()
    }

    /// Needs the I/O runtime.
    pub async fn open(&self, shard: usize) -> Result<Cursor> {
        let shards = self.0.shards.clone();
        runtime::blocking(move || shards.open(shard, Arc::<Meter>::default())).await
    }

    /// The rest of a shard, in order, with the workers ahead of the caller. Needs the I/O runtime.
    pub fn encoded(&self, cursor: Cursor) -> impl Stream<Item = Result<Encoded>> + use<> {
        let read = |mut cursor: Cursor| {
            runtime::blocking(move || {
                let documents = cursor.chunk(u64::MAX)?;
                Ok((!documents.is_empty()).then_some((documents, cursor)))
            })
        };
        let (workers, ahead) = (self.0.clone(), CHUNKS_PER_THREAD * self.threads());
        let start = move |documents| workers.clone().start(documents, Key::from_bits(0));
        stream::try_unfold(cursor, read).and_then(start).try_buffered(ahead)
    }

    /// Counts a shard's tokens. `advanced` is given the stored bytes that have been read so far. Needs the I/O
    /// runtime.
    pub async fn count(
        &self,
        shard: usize,
        fitted: Option<u64>,
        advanced: impl Fn(u64),
    ) -> Result<ShardTokens> {
        let cursor = self.open(shard).await?;
        let (is_forward, mut cutter) = (cursor.is_forward, Cutter { fitted, ..Cutter::default() });
        let (mut counts, read) =
            (TokenCounts { shards: 1, ..TokenCounts::default() }, cursor.progress());
        let mut chunks = std::pin::pin!(self.encoded(cursor));
        while let Some(chunk) = chunks.try_next().await? {
            chunk.documents.iter().for_each(|document| cutter.push(document));
            counts.add_chunk(chunk);
            advanced(read.load(std::sync::atomic::Ordering::Relaxed));
        }
        cutter.close();
        Ok(ShardTokens { header: ShardHeader { counts, is_forward }, blocks: cutter.blocks.into() })
    }
}

impl TokenCounts {
    pub(super) fn add_chunk(&mut self, chunk: Encoded) {
        self.documents += chunk.documents.len() as u64;
        self.tokens += chunk.documents.iter().map(|document| document.tokens as u64).sum::<u64>();
        self.skipped += chunk.skipped;
        self.first_skipped = self.first_skipped.take().or(chunk.first_skipped);
    }
}
