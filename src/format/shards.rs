//! Files with their indexes.

use super::index::{Column, Details, ShardIndex};
use super::input::Options;
use super::sheet::Sheet;
use crate::store::{Listing, Store, TableKey};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Small enough that a window holds many blocks, and large enough to be worth a request. Stored
/// checkpoints of the block shuffle depend on it.
pub(super) const BLOCK_BYTES: u64 = 1 << 20;

pub(crate) struct Shards {
    pub store: Store,
    pub listing: Listing,
    pub options: Options,
    /// Without their columns.
    pub indexes: Vec<ShardIndex>,
    /// Each different list of columns, with the first shard that has it.
    pub schemas: Vec<(usize, Vec<Column>)>,
    /// The index of each shard's first sample, and then the number of samples.
    pub starts: Vec<u64>,
    /// Covers names, sizes and places, but no dates or ETags. Stored checkpoints hold it.
    pub fingerprint: u64,
    /// From which the keys of the tables that are made of these files are derived.
    pub key: TableKey,
}

impl Shards {
    pub fn samples(&self) -> u64 {
        self.starts[self.indexes.len()]
    }

    pub fn rows_of(&self, shard: usize) -> u64 {
        self.starts[shard + 1] - self.starts[shard]
    }

    /// A sample's shard, and its number there.
    pub fn find(&self, index: u64) -> (usize, u64) {
        let shard = self.starts.partition_point(|&start| start <= index) - 1;
        (shard, index - self.starts[shard])
    }

    pub fn place(&self, shard: usize) -> String {
        self.store.locate(&self.listing.get(shard).key())
    }

    /// The key of a sample that has no name of its own.
    pub fn row_key(&self, index: u64) -> String {
        let (shard, row) = self.find(index);
        format!("{}#{row}", self.listing.get(shard).key())
    }

    /// A sample's `line 7` or `row 5` within its shard.
    pub fn row_name(&self, index: u64) -> String {
        let (shard, row) = self.find(index);
        match &self.indexes[shard].sheet {
            Some(sheet) => format!("line {}", sheet.line(row as usize)),
            None => format!("row {row}"),
        }
    }

    pub fn locate_row(&self, index: u64) -> String {
        format!("{} of {}", self.row_name(index), self.place(self.find(index).0))
    }

    /// The rows of each file, if they are text.
    pub fn sheets(&self) -> impl Iterator<Item = &Sheet> {
        self.indexes.iter().filter_map(|index| index.sheet.as_deref())
    }

    pub fn details(&self) -> impl Iterator<Item = Option<&Details>> {
        self.indexes.iter().map(|index| index.details.as_ref())
    }

    /// A hash of some of the shards' content, or 0 if their format has none. It is unknown if an
    /// index has version 1. Stored checkpoints hold it.
    pub fn content_hash(&self) -> Option<u64> {
        let add = |hash, details: Option<&Details>| match details?.content {
            0 => Some(hash),
            content => Some(xxh3_64_with_seed(&content.to_le_bytes(), hash)),
        };
        self.details().try_fold(0, add)
    }
}
