//! WebDataset shards.

mod members;

use super::contiguous::{Contiguous, Parser, READ_AHEAD};
use super::index::{Column, Part, ShardIndex, stale};
use super::input::Input;
use super::interface::{Format, Precedence, Table};
use super::shards::Shards;
use crate::dataset::Dataset;
use crate::error::{Error, Result};
use crate::record::{Record, Value, is_wanted};
use bytes::Bytes;
use members::{Buffered, MAX_FIELDS};
use std::collections::BTreeSet;
use std::sync::Arc;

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
        Ok(Arc::new(Archives(Contiguous::new(shards)?)))
    }
}

struct Archives(Contiguous);

impl Table for Archives {
    fn shards(&self) -> &Shards {
        &self.0.shards
    }

    /// The fields that any sample has.
    fn columns(&self) -> Vec<Column> {
        let columns = self.shards().schemas.iter().flat_map(|schema| &schema.1);
        let names: BTreeSet<_> = columns.map(|column| &column.name).collect();
        names.into_iter().map(|name| Column::new(name, "binary")).collect()
    }

    fn has_members(&self) -> bool {
        true
    }

    fn knows_all_columns(&self) -> bool {
        self.shards().details().all(|details| details.is_some())
            && self.shards().schemas.iter().all(|schema| schema.1.len() < MAX_FIELDS)
    }

    fn records(self: Arc<Self>, wanted: Option<&[String]>) -> Result<Dataset<Record>> {
        Ok(self.0.records(Wanted(wanted.map(<[_]>::to_vec))))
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

/// The paths of the wanted fields, unless all are.
struct Wanted(Option<Vec<String>>);

impl Parser for Wanted {
    fn record(&self, bytes: Bytes, part: Part, key: &[u8]) -> Result<Record> {
        record(bytes, part, key, self.0.as_deref())
    }
}
