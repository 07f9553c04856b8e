//! The bytes that hold some arrays, and how they are brought into memory whole.

use crate::error::Result;
use crate::format::compression::{Compression, Decompressor};
use crate::format::index::{Details, Parts, ShardIndex, stale};
use crate::format::zip::directory::Packing;
use crate::record::Strided;
use crate::store::{Object, Store, TableKey, TableWriter};
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

/// A process can have only some 65,000 mappings, so less than this is read instead.
const MIN_MAPPED_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Packed {
    File { compression: Compression, size: u64 },
    Member(Packing),
}

/// A file, a member of an archive or a tensor's bytes. In a shard index it is a part, whose key is
/// this as JSON.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Container {
    /// Within the file.
    #[serde(skip)]
    pub range: Range<u64>,
    pub packed: Option<Packed>,
    /// By their names, and within the unpacked bytes. The only array of a `.npy` file has no name.
    pub arrays: Vec<(String, Strided)>,
}

/// An array that has not been checked yet.
#[derive(Clone)]
pub(super) struct Found {
    pub name: String,
    /// The split that has been taken out of its name, if any.
    pub split: String,
    /// The places of its file and its container.
    pub file: usize,
    pub container: usize,
    pub layout: Strided,
}

impl Container {
    pub fn plain(range: Range<u64>, arrays: Vec<(String, Strided)>) -> Self {
        Self { range, packed: None, arrays }
    }

    pub fn index(containers: Vec<Self>, content: u64) -> Result<ShardIndex> {
        let mut parts = Parts::default();
        for container in containers {
            let key = serde_json::to_vec(&container).expect("it is plain data");
            parts.push(container.range, 0, &key)?;
        }
        parts.finish(vec![], Details { content, ..Details::default() })
    }

    /// Those of a file of `size` bytes.
    pub fn all_in(index: &ShardIndex, size: u64) -> Result<Vec<Self>> {
        let container = |(number, part): (usize, &crate::format::index::Part)| {
            let own = Self {
                range: part.range(),
                ..serde_json::from_slice(index.key(number)).map_err(stale)?
            };
            match own.range.end <= size && (own.is_compressed() || own.size() <= part.len) {
                true => Ok(own),
                false => Err(stale("an array ends past its bytes")),
            }
        };
        index.parts.iter().enumerate().map(container).collect()
    }

    /// Once unpacked.
    pub fn size(&self) -> u64 {
        match self.packed {
            None => self.range.end - self.range.start,
            Some(Packed::File { size, .. }) => size,
            Some(Packed::Member(packing)) => packing.size,
        }
    }

    pub fn is_compressed(&self) -> bool {
        self.packed.is_some_and(|packed| !matches!(packed, Packed::Member(own) if own.is_stored()))
    }

    /// All the unpacked bytes. What cannot be mapped in place goes into a table that the host's
    /// processes share; `key` stands for the file. It blocks.
    pub fn hold(&self, store: &Store, file: Object, key: &TableKey) -> Result<Bytes> {
        let (start, size) = (self.range.start, self.size());
        let bytes = match store {
            _ if self.is_compressed() => return self.copy(store, file, key),
            _ if size < MIN_MAPPED_BYTES => store.read_blocking(file, start..start + size)?,
            Store::Local(local) => local.map(file)?.slice(start as usize..(start + size) as usize),
            Store::Remote(_) => return self.copy(store, file, key),
        };
        if let Some(Packed::Member(packing)) = self.packed {
            packing.check_crc(crc32fast::hash(&bytes))?;
        }
        Ok(bytes)
    }

    fn copy(&self, store: &Store, file: Object, key: &TableKey) -> Result<Bytes> {
        let (size, Range { start, end }) = (self.size(), self.range.clone());
        let build = || {
            let mut stored =
                store.reader(file, (end - start).clamp(1, 16 << 20), Arc::default())?;
            stored.seek(SeekFrom::Start(start))?;
            let mut table = TableWriter::default();
            let span = match self.packed {
                None => table.add_from(stored.take(size)),
                Some(Packed::Member(packing)) => table.add_from(packing.content(stored)?),
                Some(Packed::File { compression, .. }) => table
                    .add_from(Decompressor::new(compression, stored)?.take(size.saturating_add(1))),
            };
            Ok((span?, table))
        };
        let key = key.named("array-1", &(file.key(), start)).cached_only();
        let (span, table) = key.shared_if(size >= MIN_MAPPED_BYTES).get_or_build(build)?;
        let bytes = table.bytes(span)?;
        match bytes.len() as u64 == size {
            true => Ok(bytes),
            false => Err(stale(format!("it does not inflate to {size} bytes"))),
        }
    }
}
