//! Zip archives, whose members are grouped as a folder's files are.

pub(super) mod directory;

use super::extents::Extent;
use super::groups::{self, Members};
use super::index::{Details, Parts, ShardIndex, stale};
use super::input::{Input, check_inflated};
use super::interface::{Format, Precedence, Table};
use super::names::strip_extension;
use super::shards::Shards;
use crate::error::{Error, Result};
use bytes::Bytes;
use directory::{Packing, skip_header};
use std::io::{Cursor, Read};
use std::sync::Arc;

/// An archive of one such file is a download, and not one sample.
const TABLES: [&str; 6] = [".csv", ".tsv", ".jsonl", ".parquet", ".arrow", ".tar"];

pub(super) struct Zip;

impl Format for Zip {
    fn name(&self) -> &'static str {
        "zip"
    }

    fn extensions(&self) -> &'static [(&'static str, Precedence)] {
        &[(".zip", Precedence::Containers)]
    }

    /// Many kinds of document are zip archives.
    fn recognises(&self, _: &[u8]) -> bool {
        false
    }

    /// Each member is a part, whose key is its packing and then its name.
    fn index(&self, input: Input) -> Result<ShardIndex> {
        let (members, mut parts) = (directory::members(input)?, Parts::default());
        let is_table =
            |name: &[u8]| TABLES.iter().any(|extension| strip_extension(name, extension).is_some());
        if let [only] = &members[..]
            && is_table(&only.name)
        {
            let name = String::from_utf8_lossy(&only.name);
            return Err(Error::config(format!("it holds only the table {name}")).help("unpack it"));
        }
        for member in members {
            let key = postcard::to_allocvec(&member.packing).expect("it is plain data");
            parts.push(member.range, 0, &[key, member.name].concat())?;
        }
        parts.finish(vec![], Details::default())
    }

    fn read(&self, shards: Shards) -> Result<Arc<dyn Table>> {
        let counts = shards.indexes.iter().map(|index| index.parts.len());
        let starts = [0].into_iter().chain(counts).scan(0, |end, count| {
            *end += count;
            Some(*end)
        });
        groups::table(Archives { starts: starts.collect() }, shards)
    }
}

struct Archives {
    /// The number of each archive's first member, and then the number of all.
    starts: Vec<usize>,
}

impl Archives {
    /// A member's archive, and its part there.
    fn find(&self, member: usize) -> (usize, usize) {
        let archive = self.starts.partition_point(|&start| start <= member) - 1;
        (archive, member - self.starts[archive])
    }

    fn entry<'a>(&self, shards: &'a Shards, member: usize) -> Result<(Packing, &'a [u8])> {
        let (archive, part) = self.find(member);
        postcard::take_from_bytes(shards.indexes[archive].key(part)).map_err(stale)
    }
}

impl Members for Archives {
    const ARE_PACKED: bool = true;

    fn count(&self, _: &Shards) -> usize {
        self.starts[self.starts.len() - 1]
    }

    fn name<'a>(&'a self, shards: &'a Shards, member: usize) -> &'a [u8] {
        self.entry(shards, member).map_or(b"", |entry| entry.1)
    }

    fn extent(&self, shards: &Shards, member: usize) -> Extent {
        let (file, part) = self.find(member);
        Extent { file, range: shards.indexes[file].parts[part].range() }
    }

    fn size(&self, shards: &Shards, member: usize) -> Result<u64> {
        let (packing, name) = self.entry(shards, member)?;
        if !packing.is_stored() {
            let check = check_inflated("it", packing.size, shards.options.max_inflated_bytes);
            check.map_err(|error| error.context(String::from_utf8_lossy(name)))?;
        }
        Ok(packing.size)
    }

    fn content(&self, shards: &Shards, member: usize, stored: Bytes) -> Result<Bytes> {
        let (size, (packing, name)) = (self.size(shards, member)?, self.entry(shards, member)?);
        let unpack = || {
            let mut file = Cursor::new(stored.clone());
            let start = skip_header(&mut file)? as usize;
            if packing.is_stored() {
                let data = stored.get(start..).and_then(|rest| rest.get(..size as usize));
                let data = data.ok_or_else(|| Error::corrupt("it overlaps the next member"))?;
                return packing.check_crc(crc32fast::hash(data)).map(|()| stored.slice_ref(data));
            }
            // The stated size may be a lie.
            let mut content = Vec::with_capacity((size as usize).min(stored.len() * 16));
            packing.content(file)?.read_to_end(&mut content)?;
            Ok(content.into())
        };
        unpack().map_err(|error| error.context(String::from_utf8_lossy(name)))
    }
}
