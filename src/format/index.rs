//! Where a shard's samples are, and the stored form of that.

use super::compression::Compression;
use super::sheet::Sheet;
use crate::array::SharedSlice;
use crate::error::{Error, ErrorKind, Result};
use crate::store::{Envelope, Spill, SpillVec};
use bytemuck::{Pod, Zeroable};
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use std::ops::Range;

const ENVELOPE: Envelope = Envelope { magic: b"FBAYSHRD", version: 2, name: "shard index" };

/// What a shard's parts may add up to, so that no sum over shards overflows.
const MAX_BYTES: u64 = 1 << 44;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Column {
    pub name: String,
    /// As `record::arrow::type_name` gives it.
    pub kind: String,
    /// Its size in the shard, or 0 if that is unknown.
    pub bytes: u64,
    /// About how much memory it takes once decoded, or 0 if that is unknown.
    #[serde(default)]
    pub decoded: u64,
}

impl Column {
    pub fn new(name: impl Into<String>, kind: impl Into<String>) -> Self {
        Self { name: name.into(), kind: kind.into(), bytes: 0, decoded: 0 }
    }
}

/// What version 2 of the stored form has added.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Details {
    /// The name of the format that the shard turned out to have.
    pub format: String,
    pub compression: Option<Compression>,
    /// A hash of the bytes that indexing reads anyway, or 0. Stored checkpoints depend on it.
    pub content: u64,
    /// A hash of the class names that the shard states, or 0 if it states none.
    pub classes: u64,
    /// About how much memory each part takes once decoded. It is empty if that is their length.
    pub decoded: Vec<u64>,
    /// Whether there are samples that an index of version 1 leaves out.
    pub has_dot_folders: bool,
    /// The fields of a tar whose first value is an integer, so that opening need not read a label.
    pub integer_fields: Vec<String>,
    /// For Parquet, the millionths of a row group that are read twice if it is read in two pieces.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grain: Option<u32>,
}

/// A tar sample, a Parquet row group or an Arrow batch, as it is stored.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub(crate) struct Part {
    pub start: u64,
    pub len: u64,
    pub rows: u32,
    key_end: u32,
}

impl Part {
    pub fn range(&self) -> Range<u64> {
        self.start..self.start.saturating_add(self.len)
    }
}

#[derive(Default)]
pub(crate) struct ShardIndex {
    pub columns: Vec<Column>,
    pub parts: SharedSlice<Part>,
    pub(super) keys: Bytes,
    /// `None` in an index of version 1.
    pub details: Option<Details>,
    /// The rows of a text file, which take the place of parts. Only a mapped table stores them.
    pub sheet: Option<Box<Sheet>>,
}

/// The error for a shard that is not what its index says.
pub(super) fn stale(what: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Index, format!("the shard's index is stale: {what}"))
        .help("run `forebay index` again, with --publish if it was published")
}

/// The shard that an index was made from.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    pub origin: Option<String>,
    pub name: String,
    pub size: u64,
    pub version: u64,
}

#[derive(Serialize, Deserialize)]
struct Header {
    shard: Stamp,
    columns: Vec<Column>,
    parts: usize,
    #[serde(default)]
    details: Option<Details>,
}

/// The parts of a shard that is being indexed.
#[derive(Default)]
pub(super) struct Parts {
    parts: SpillVec<Part>,
    keys: Spill,
}

impl Parts {
    pub fn push(&mut self, range: Range<u64>, rows: i64, key: &[u8]) -> Result<()> {
        self.keys.append(key);
        let (Ok(rows), Ok(key_end)) = (rows.try_into(), self.keys.len().try_into()) else {
            return Err(Error::corrupt(format!(
                "a part with {rows} rows, at byte {}, is not supported",
                range.start
            )));
        };
        self.parts.push(Part { start: range.start, len: range.end - range.start, rows, key_end });
        Ok(())
    }

    pub fn finish(self, columns: Vec<Column>, details: Details) -> Result<ShardIndex> {
        let (parts, keys) = (self.parts.finish()?, self.keys.finish()?);
        Ok(ShardIndex { columns, parts, keys, details: Some(details), sheet: None })
    }
}

impl ShardIndex {
    pub fn of_sheet(sheet: Sheet) -> Self {
        Self { sheet: Some(sheet.into()), ..Self::default() }
    }

    /// For a shard whose samples are not parts. `content` is as in [`Details`].
    pub fn of_content(content: u64) -> Self {
        Self { details: Some(Details { content, ..Details::default() }), ..Self::default() }
    }

    pub fn rows(&self) -> u64 {
        match &self.sheet {
            Some(sheet) => sheet.len() as u64,
            None => self.parts.iter().map(|part| u64::from(part.rows)).sum(),
        }
    }

    pub fn checked(self) -> Result<Self> {
        let total = |sizes: &mut dyn Iterator<Item = u64>| sizes.fold(0, u64::saturating_add);
        let parts = total(&mut self.parts.iter().map(|part| part.len));
        match parts.max(total(&mut self.columns.iter().map(|column| column.bytes))) <= MAX_BYTES {
            true => Ok(self),
            false => Err(Error::corrupt("its content is over the limit of 16 TiB")),
        }
    }

    pub fn key(&self, part: usize) -> &[u8] {
        let start = part.checked_sub(1).map_or(0, |before| self.parts[before].key_end);
        &self.keys[start as usize..self.parts[part].key_end as usize]
    }

    /// The parts and their keys, as they are stored.
    pub fn body(&self) -> [&[u8]; 2] {
        [bytemuck::cast_slice(&self.parts), &self.keys]
    }
}

pub(crate) fn encode<'a>(
    entries: impl IntoIterator<Item = (&'a Stamp, &'a ShardIndex)>,
) -> Result<Bytes> {
    let mut file = ENVELOPE.begin();
    for (shard, index) in entries {
        let header = Header {
            shard: shard.clone(),
            columns: index.columns.clone(),
            parts: index.parts.len(),
            details: index.details.clone(),
        };
        let header = serde_json::to_vec(&header).expect("the header is plain data");
        file.append(&(header.len() as u64).to_le_bytes());
        file.append(&header);
        index.body().into_iter().for_each(|bytes| file.append(bytes));
    }
    file.seal().finish()
}

/// The indexes refer to `bytes`, without copying them.
pub(crate) fn decode(bytes: &Bytes) -> Result<Vec<(Stamp, ShardIndex)>> {
    let (mut rest, mut entries) = (&bytes[ENVELOPE.open(bytes)?], Vec::new());
    while !rest.is_empty() {
        entries.push(entry(bytes, &mut rest).ok_or_else(Envelope::damaged)?);
    }
    Ok(entries)
}

fn entry(file: &Bytes, rest: &mut &[u8]) -> Option<(Stamp, ShardIndex)> {
    let len = u64::from_le_bytes(rest.split_off(..8)?.try_into().ok()?);
    let Header { shard, columns, parts, details } =
        serde_json::from_slice(rest.split_off(..len.try_into().ok()?)?).ok()?;
    let parts = SharedSlice::<Part>::new(
        file.slice_ref(rest.split_off(..parts.checked_mul(size_of::<Part>())?)?),
    );
    let keys =
        file.slice_ref(rest.split_off(..parts.last().map_or(0, |last| last.key_end as usize))?);
    let ordered = parts.is_sorted_by_key(|part| part.key_end);
    ordered.then_some((
        shard,
        ShardIndex { columns, parts, keys, details, sheet: None }.checked().ok()?,
    ))
}
