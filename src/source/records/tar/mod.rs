//! WebDataset shards.

mod gzip;
mod members;

use super::detect::ends_with;
use super::index::{Part, ShardIndex};
use super::indexer::{Shards, stale};
use super::recent::Recent;
use super::table::is_wanted;
use crate::dataset::Source;
use crate::error::{Error, Result};
use crate::exec::runtime;
use crate::plan::Block;
use crate::record::{Record, Value};
use crate::row::{Phase, Row, Rows};
use crate::store::{Object, Store};
use bytes::Bytes;
use futures::future::try_join_all;
use gzip::{Cursor, Inflater};
use std::io::{Read, Seek};
use std::ops::Range;
use std::sync::Arc;
use tokio::sync::{Mutex, Semaphore};

/// Small enough that a window holds many blocks, and large enough to be worth a request. Stored
/// checkpoints of the block shuffle depend on it.
const BLOCK_BYTES: u64 = 1 << 20;
/// Reaching a block of a gzipped shard means inflating all that comes before it, so they are few.
const GZIPPED_BLOCK_BYTES: u64 = 32 << 20;
/// How many gzipped shards are being inflated at a time.
const CURSORS: usize = 4;
const READ_AHEAD: u64 = 4 << 20;

fn is_gzipped(object: Object) -> bool {
    ends_with(object.name, &[".gz", ".tgz"])
}

/// Blocks.
pub(super) fn index(store: &Store, object: Object) -> Result<ShardIndex> {
    let (mut file, mut magic) = (store.reader(object, READ_AHEAD, Arc::default())?, [0; 2]);
    let has_gzip_magic = file.read_exact(&mut magic).is_ok() && magic == [0x1f, 0x8b];
    file.rewind()?;
    match (is_gzipped(object), has_gzip_magic) {
        // A gzipped sample can be a thousand times its file, and is held twice while it is read.
        (true, _) => members::index(Inflater::new(file), 1),
        (false, true) => Err(Error::corrupt("it is gzipped").help("rename it to end in .tar.gz")),
        (false, false) => members::index(file, 64),
    }
}

pub(super) struct Tars {
    shards: Arc<Shards>,
    wanted: Option<Vec<String>>,
    cursors: Recent<Mutex<Cursor>>,
    inflating: Semaphore,
}

impl Tars {
    pub fn new(shards: Arc<Shards>, wanted: Option<Vec<String>>) -> Self {
        Self { shards, wanted, cursors: Recent::new(CURSORS), inflating: Semaphore::new(CURSORS) }
    }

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
        if !is_gzipped(object) {
            return Ok((start, self.shards.store.read(object, range, rows.run().meter()).await?));
        }
        let _permit = self.inflating.acquire().await;
        let mut cursor = self.cursors.get(shard).lock_owned().await;
        let (shards, meter) = (self.shards.clone(), rows.run().meter().clone());
        let open = move || shards.store.reader(shards.listing.get(shard), READ_AHEAD, meter);
        Ok((start, runtime::blocking(move || cursor.read(range, open)).await?))
    }

    /// `None` if a worker should read the sample itself.
    async fn fetch_one(&self, rows: &Rows, slot: usize, index: u64) -> Result<Option<Bytes>> {
        let (_mark, (shard, part, _)) = (rows.mark(slot, Phase::Reading), self.part(index));
        let is_direct = matches!(self.shards.store, Store::Local(_))
            && !is_gzipped(self.shards.listing.get(shard));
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
        let (mut fields, mut is_empty) = (Vec::new(), true);
        let walked = members::walk(std::io::Cursor::new(&bytes[..]), |member| {
            let content = bytes.get(member.content.start as usize..member.content.end as usize);
            let content = content
                .filter(|_| member.key == key)
                .ok_or_else(|| Error::corrupt("another member"))?;
            let name = String::from_utf8_lossy(member.field).to_lowercase();
            if is_wanted(self.wanted.as_deref(), &name) {
                fields.push((name, Value::Bytes(bytes.slice_ref(content))));
            }
            is_empty = false;
            Ok(())
        });
        match walked {
            Ok((end, _)) if end == part.len && !is_empty => {
                Ok(Record::new(String::from_utf8_lossy(key).into(), fields))
            }
            _ => Err(stale(format!("the sample is not at byte {}", part.start))),
        }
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

    fn blocks(&self) -> Vec<Block> {
        let mut blocks: Vec<Block> = Vec::new();
        for (index, object) in self.shards.indexes.iter().zip(self.shards.listing.iter()) {
            let enough = if is_gzipped(object) { GZIPPED_BLOCK_BYTES } else { BLOCK_BYTES };
            for (number, part) in index.parts.iter().enumerate() {
                match blocks.last_mut().filter(|block| number > 0 && block.bytes < enough) {
                    Some(block) => *block = Block::new(block.samples + 1, block.bytes + part.len),
                    None => blocks.push(Block::new(1, part.len)),
                }
            }
        }
        blocks
    }
}
