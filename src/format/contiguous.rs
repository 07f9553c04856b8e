//! Shards in which each sample is one run of bytes, and which may be compressed as a whole.

use super::compression::{Compression, Decompressor};
use super::index::{Part, stale};
use super::names::strip_extension;
use super::shards::{BLOCK_BYTES, Shards};
use super::window::SlidingWindow;
use crate::dataset::{Dataset, Source};
use crate::error::Result;
use crate::exec::runtime;
use crate::plan::{Block, BlockLayout};
use crate::record::Record;
use crate::row::{Phase, Row, Rows};
use crate::store::{SpillVec, Store, TableWriter};
use crate::sync::lock;
use bytes::Bytes;
use futures::future::try_join_all;
use lru::LruCache;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::Arc;
use tokio::sync::{Mutex, Semaphore};

/// Reaching a block of a compressed shard means decompressing all that comes before it, so they are few.
const COMPRESSED_BLOCK_BYTES: u64 = 32 << 20;
/// How many shards are being decompressed at a time.
const DECOMPRESSORS: NonZeroUsize = NonZeroUsize::new(4).unwrap();
pub(super) const READ_AHEAD: u64 = 4 << 20;

/// Makes records of samples' bytes.
pub(super) trait Parser: Send + Sync + 'static {
    /// A sample whose `key` is empty is then named by its row.
    fn record(&self, bytes: Bytes, part: Part, key: &[u8]) -> Result<Record>;
}

/// Shards whose indexes have a part for each sample.
pub(super) struct Contiguous {
    pub shards: Arc<Shards>,
    blocks: Option<Arc<BlockLayout>>,
}

impl Contiguous {
    /// It blocks.
    pub fn new(shards: Shards) -> Result<Self> {
        let build = || {
            let table = SpillVec::from_iter(BlockLayout::table(blocks(&shards)));
            Ok(TableWriter::of(&table.finish()?))
        };
        let (blocks, table) = shards.key.named("tar-blocks-1", &()).get_or_build(build)?;
        Ok(Self {
            shards: shards.into(),
            blocks: BlockLayout::of_table(table.get(blocks)?, Some(0.0)),
        })
    }

    pub fn records(&self, parser: impl Parser) -> Dataset<Record> {
        let source = Samples {
            shards: self.shards.clone(),
            parser,
            windows: LruCache::new(DECOMPRESSORS).into(),
            decompressing: Semaphore::new(DECOMPRESSORS.get()),
        };
        Dataset::in_blocks(source.into(), self.blocks.clone())
    }
}

fn compression(shards: &Shards, shard: usize) -> Option<Compression> {
    let name = shards.listing.get(shard).name;
    let is_named_gzip = || [".gz", ".tgz"].iter().any(|end| strip_extension(name, end).is_some());
    match &shards.indexes[shard].details {
        Some(details) => details.compression,
        None => is_named_gzip().then_some(Compression::Gzip),
    }
}

fn blocks(shards: &Shards) -> impl Iterator<Item = Block> {
    shards.indexes.iter().enumerate().flat_map(|(shard, index)| {
        let enough = compression(shards, shard).map_or(BLOCK_BYTES, |_| COMPRESSED_BLOCK_BYTES);
        let mut blocks: Vec<Block> = Vec::new();
        for part in index.parts.iter() {
            match blocks.last_mut().filter(|block| block.bytes < enough) {
                Some(block) => *block = Block::new(block.samples + 1, block.bytes + part.len),
                None => blocks.push(Block::new(1, part.len)),
            }
        }
        blocks
    })
}

struct Samples<P> {
    shards: Arc<Shards>,
    parser: P,
    windows: std::sync::Mutex<LruCache<usize, Arc<Mutex<SlidingWindow>>>>,
    decompressing: Semaphore,
}

impl<P: Parser> Samples<P> {
    /// A sample's shard, its place there and its key.
    fn part(&self, index: u64) -> (usize, Part, &[u8]) {
        let (shard, number) = self.shards.find(index);
        let parts = &self.shards.indexes[shard];
        (shard, parts.parts[number as usize], parts.key(number as usize))
    }

    /// The bytes of some samples of one shard, and the offset of the first.
    async fn read(&self, indices: Range<u64>, rows: &Rows) -> Result<(u64, Bytes)> {
        let (shard, Part { start, .. }, _) = self.part(indices.start);
        let (range, object) =
            (start..self.part(indices.end - 1).1.range().end, self.shards.listing.get(shard));
        let Some(compression) = compression(&self.shards, shard) else {
            return Ok((start, self.shards.store.read(object, range, rows.run().meter()).await?));
        };
        let _permit = self.decompressing.acquire().await;
        let window = lock(&self.windows).get_or_insert(shard, Arc::default).clone();
        let mut window = window.lock_owned().await;
        let (shards, meter) = (self.shards.clone(), rows.run().meter().clone());
        let open = move || {
            Decompressor::new(
                compression,
                shards.store.reader(shards.listing.get(shard), READ_AHEAD, meter)?,
            )
        };
        Ok((start, runtime::blocking(move || window.read(range, open)).await?))
    }

    /// `None` if a worker should read the sample itself.
    async fn fetch_one(&self, rows: &Rows, slot: usize, index: u64) -> Result<Option<Bytes>> {
        let (_mark, (shard, part, _)) = (rows.mark(slot, Phase::Reading), self.part(index));
        let is_direct =
            !self.shards.store.is_read_ahead() && compression(&self.shards, shard).is_none();
        let Some(block) = rows.block(slot, |indices| self.read(indices, rows)).await? else {
            return Ok(if is_direct {
                None
            } else {
                Some(self.read(index..index + 1, rows).await?.1)
            });
        };
        let within = part
            .start
            .checked_sub(block.0)
            .and_then(|start| block.1.get(start as usize..)?.get(..part.len as usize));
        within
            .map(|bytes| Some(block.1.slice_ref(bytes)))
            .ok_or_else(|| stale("its samples are out of order"))
    }
}

impl<P: Parser> Source for Samples<P> {
    type Sample = Record;
    type Fetched = Vec<Option<Bytes>>;

    fn len(&self) -> u64 {
        self.shards.samples()
    }

    async fn fetch(&self, rows: &Rows) -> Result<Self::Fetched> {
        let fetch = |(slot, index)| async move {
            self.fetch_one(rows, slot, index).await.map_err(|error| rows.blame(slot, "read", error))
        };
        try_join_all(rows.indices().enumerate().map(fetch)).await
    }

    fn load(&self, fetched: &Self::Fetched, row: &mut Row) -> Result<Record> {
        let (shard, part, key) = self.part(row.index());
        let bytes = match (&fetched[row.slot()], &self.shards.store) {
            (None, Store::Local(local)) => {
                local.read(self.shards.listing.get(shard), part.range())?
            }
            (bytes, _) => bytes.clone().unwrap_or_default(),
        };
        let mut record = self.parser.record(bytes, part, key)?;
        if key.is_empty() {
            record.set_key(self.key(row.index()));
        }
        Ok(record)
    }

    fn fingerprint(&self) -> u64 {
        self.shards.fingerprint
    }

    fn key(&self, index: u64) -> String {
        match self.part(index).2 {
            b"" => self.shards.row_key(index),
            key => String::from_utf8_lossy(key).into_owned(),
        }
    }

    fn locate(&self, index: u64) -> String {
        match self.part(index) {
            (_, _, b"") => self.shards.locate_row(index),
            (shard, ..) => format!("{} in {}", self.key(index), self.shards.place(shard)),
        }
    }

    fn bytes(&self, index: u64) -> u64 {
        self.part(index).1.len
    }
}
