//! The documents of formats that have an index of their own. A position is a row of the shard.

use super::content::{Content, Document, too_large};
use crate::dataset::{Blocking, Dataset};
use crate::error::Result;
use crate::format::index::stale;
use crate::format::interface::Table;
use crate::format::tar;
use crate::plan::BlockLayout;
use crate::record::Record;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

/// What the headers and small members of a tar sample may add to its text.
const TAR_OVERHEAD: u64 = 64 << 10;

/// Reads a tar in one pass, which is all that a compressed one allows. Its methods block.
pub(super) struct TarSamples {
    pub table: Arc<dyn Table>,
    pub shard: usize,
    pub content: Box<dyn Read + Send>,
    /// The byte that `content` has reached.
    pub offset: u64,
    pub position: u64,
}

impl TarSamples {
    pub fn next(&mut self, until: u64, max_bytes: u64) -> Result<Option<Document>> {
        let (index, row) = (&self.table.shards().indexes[self.shard], self.position as usize);
        let Some(part) = index.parts.get(row).filter(|_| self.position < until) else {
            return Ok(None);
        };
        if part.len > max_bytes.saturating_add(TAR_OVERHEAD) {
            let key = String::from_utf8_lossy(index.key(row));
            return Err(too_large(max_bytes).context(format!("record {key}")));
        }
        let gap = part.start.checked_sub(self.offset);
        let gap = gap.ok_or_else(|| stale("its samples are out of order"))?;
        io::copy(&mut self.content.by_ref().take(gap), &mut io::sink())?;
        let mut sample = Vec::with_capacity(part.len as usize);
        self.content.by_ref().take(part.len).read_to_end(&mut sample)?;
        (self.offset, self.position) = (part.range().end, self.position + 1);

        let bytes = sample.len();
        let content = Content::Sample(tar::record(sample.into(), *part, index.key(row), None)?);
        Ok(Some(Document { content, end: self.position, line: 0, bytes, ends_page: true }))
    }
}

/// Reads some rows of Parquet, Arrow or a JSON array. Its methods block.
pub(super) struct TableRows {
    records: Blocking<Dataset<Record>>,
    layout: Option<Arc<BlockLayout>>,
    /// The index of the shard's first row in the table.
    first: u64,
    pub position: u64,
    row_bytes: usize,
}

impl TableRows {
    /// `rows` is not empty.
    pub fn new(table: &Dataset<Record>, first: u64, rows: Range<u64>) -> Self {
        let records = table.span(first + rows.start..first + rows.end).threads(1).blocking();
        let layout = table.layout();
        let block = layout.as_ref().map(|layout| layout.get(layout.find(first + rows.start)));
        let row_bytes = block.map_or(0, |(rows, bytes)| bytes / (rows.end - rows.start)).max(1024);
        Self { records, layout, first, position: rows.start, row_bytes: row_bytes as usize }
    }

    pub fn next(&mut self) -> Result<Option<Document>> {
        let remedy = |error: crate::error::Error| error.help_instead("mend or leave out the file");
        let Some(record) = self.records.next().transpose().map_err(remedy)? else {
            return Ok(None);
        };
        let index = self.first + self.position;
        let is_last = |layout: &Arc<BlockLayout>| layout.get(layout.find(index)).0.end == index + 1;
        self.position += 1;
        Ok(Some(Document {
            content: Content::Record(record),
            end: self.position,
            line: 0,
            bytes: self.row_bytes,
            ends_page: self.layout.as_ref().is_none_or(is_last),
        }))
    }
}
