//! WebDataset shards.

mod members;
mod window;

use super::compression::{Compression, Decompressor};
use super::index::{Column, Part, ShardIndex, stale};
use super::input::Input;
use super::interface::{Format, Precedence, Table};
use super::names::strip_extension;
use super::shards::Shards;
use crate::dataset::{Dataset, Source};
use crate::error::{Error, Result};
use crate::exec::runtime;
use crate::plan::{Block, BlockLayout};
use crate::record::{Record, Value, is_wanted};
use crate::row::{Phase, Row, Rows};
use crate::store::{SpillVec, Store, TableWriter};
use crate::sync::lock;
use bytes::Bytes;
use futures::future::try_join_all;
use lru::LruCache;
use members::{Buffered, MAX_FIELDS};
use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::Arc;
use tokio::sync::{Mutex, Semaphore};
use window::SlidingWindow;

/// Small enough that a window holds many blocks, and large enough to be worth a request. Stored
/// checkpoints of the block shuffle depend on it.
const BLOCK_BYTES: u64 = 1 << 20;
/// Reaching a block of a compressed shard means decompressing all that comes before it, so they are few.
const COMPRESSED_BLOCK_BYTES: u64 = 32 << 20;
/// How many shards are being decompressed at a time.
const DECOMPRESSORS: NonZeroUsize = NonZeroUsize::new(4).unwrap();
const READ_AHEAD: u64 = 4 << 20;

pub(super) struct Tar;

impl Format for Tar {
    fn name(&self) -> &'static str {
        "tar"
    }

    fn extensions(&self) -> &'static [(&'static str, Precedence)] {
        use Precedence::Shards;
        &[
            (".tar", Shards),
            (".tgz", Shards),
            (".txz", Shards),
            (".tbz2", Shards),
            (".tzst", Shards),
        ]
    }

    fn recognises(&self, head: &[u8]) -> bool {
        head.get(257..262) == Some(b"ustar") && head.contains(&0)
    }

    fn index(&self, input: Input) -> Result<ShardIndex> {
        let (compression, content) = input.content(READ_AHEAD)?;
        let mut index = match compression {
            // Such a sample can be a thousand times its file, and is held twice while it is read.
            Some(_) => members::index(content, 1),
            None => members::index(Buffered::new(content), 64),
        }?;
        index.details.get_or_insert_default().compression = compression;
        Ok(index)
    }

    fn read(&self, shards: Shards) -> Result<Arc<dyn Table>> {
        let build = || {
            let table = SpillVec::from_iter(BlockLayout::table(blocks(&shards)));
            Ok(TableWriter::of(&table.finish()?))
        };
        let (blocks, table) = shards.key.named("tar-blocks-1", &()).get_or_build(build)?;
        Ok(Arc::new(Archives(shards.into(), BlockLayout::of_table(table.get(blocks)?, Some(0.0)))))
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

struct Archives(Arc<Shards>, Option<Arc<BlockLayout>>);

impl Table for Archives {
    fn shards(&self) -> &Shards {
        &self.0
    }

    /// The fields that any sample has.
    fn columns(&self) -> Vec<Column> {
        let columns = self.0.schemas.iter().flat_map(|schema| &schema.1);
        let names: BTreeSet<_> = columns.map(|column| &column.name).collect();
        names.into_iter().map(|name| Column::new(name, "binary")).collect()
    }

    fn knows_all_columns(&self) -> bool {
        self.0.details().all(|details| details.is_some())
            && self.0.schemas.iter().all(|schema| schema.1.len() < MAX_FIELDS)
    }

    fn records(self: Arc<Self>, wanted: Option<&[String]>) -> Result<Dataset<Record>> {
        let source = Tars {
            shards: self.0.clone(),
            wanted: wanted.map(<[_]>::to_vec),
            windows: LruCache::new(DECOMPRESSORS).into(),
            decompressing: Semaphore::new(DECOMPRESSORS.get()),
        };
        Ok(Dataset::in_blocks(source.into(), self.1.clone()))
    }
}

/// The `wanted` fields of the sample that `bytes` should hold.
pub(super) fn record(
    bytes: Bytes,
    part: Part,
    key: &[u8],
    wanted: Option<&[String]>,
) -> Result<Record> {
    let (mut fields, mut is_empty) = (Vec::new(), true);
    let walked = members::walk(std::io::Cursor::new(&bytes[..]), |member, _| {
        let content = bytes.get(member.content.start as usize..member.content.end as usize);
        let content = content
            .filter(|_| member.key == key)
            .ok_or_else(|| Error::corrupt("another member"))?;
        let name = String::from_utf8_lossy(member.field).to_lowercase();
        if is_wanted(wanted, &name) {
            fields.push((name, Value::Bytes(bytes.slice_ref(content))));
        }
        is_empty = false;
        Ok(())
    });
    match walked {
        Ok((end, _)) if end == part.len && !is_empty => {
            Ok(Record::new(String::from_utf8_lossy(key).into(), fields))
        }
        _ => Err(stale(format!("the sample is not at byte {}", part.range().start))),
    }
}

struct Tars {
    shards: Arc<Shards>,
    wanted: Option<Vec<String>>,
    windows: std::sync::Mutex<LruCache<usize, Arc<Mutex<SlidingWindow>>>>,
    decompressing: Semaphore,
}

impl Tars {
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

impl Source for Tars {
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
        record(bytes, part, key, self.wanted.as_deref())
    }

    fn fingerprint(&self) -> u64 {
        self.shards.fingerprint
    }

    fn key(&self, index: u64) -> String {
        String::from_utf8_lossy(self.part(index).2).into_owned()
    }

    fn locate(&self, index: u64) -> String {
        format!("{} in {}", self.key(index), self.shards.place(self.part(index).0))
    }

    fn bytes(&self, index: u64) -> u64 {
        self.part(index).1.len
    }
}
