//! The `Source` of rows that are cut from files of tokens, laid end to end.

use super::header::{Boundaries, Layout};
use crate::dataset::Source;
use crate::error::{Error, Result};
use crate::plan::{Block, BlockLayout};
use crate::row::{Phase, Row, Rows};
use crate::store::{Listing, Store};
use crate::tokens::pack::Pack;
use crate::tokens::sequence::Sequence;
use bytes::Bytes;
use futures::future::try_join_all;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// A block has at least this many tokens, and there are at most so many blocks. Stored checkpoints of
/// the block shuffle depend on both.
const BLOCK_TOKENS: u64 = 1 << 19;
const MAX_BLOCKS: u64 = 1 << 20;
/// Linux allows a process about four times as many mappings.
const MAX_MAPPED: usize = 16_000;

pub(super) struct TokenRows {
    pub store: Store,
    pub listing: Listing,
    pub layouts: Vec<Layout>,
    /// Each file's first token among all, and then the number of all.
    pub starts: Vec<u64>,
    /// Each local file, once it has been mapped.
    pub maps: Vec<OnceLock<Bytes>>,
    pub width: u64,
    pub rows: u64,
    pub end_token: Option<u32>,
    pub fingerprint: u64,
}

/// Some bytes of one file.
#[derive(Clone)]
pub(super) struct Extent {
    file: usize,
    offset: u64,
    bytes: Bytes,
}

impl TokenRows {
    fn file_at(&self, token: u64) -> usize {
        self.starts.partition_point(|&start| start <= token) - 1
    }

    /// The files that some rows lie in, each with their tokens there.
    fn parts(&self, rows: Range<u64>) -> impl Iterator<Item = (usize, Range<u64>)> {
        let (from, to) =
            (rows.start * self.width, self.starts[self.layouts.len()].min(rows.end * self.width));
        let part = move |file: usize| {
            let (start, end) = (self.starts[file], self.starts[file + 1]);
            (file, from.max(start) - start..to.min(end) - start)
        };
        (self.file_at(from)..=self.file_at(to - 1)).map(part).filter(|part| !part.1.is_empty())
    }

    /// The bytes of some tokens, and of the one after them, which is the last one's label.
    fn bytes_of(&self, file: usize, tokens: &Range<u64>) -> Range<u64> {
        let Layout { dtype, offset, tokens: all, .. } = self.layouts[file];
        offset + tokens.start * dtype.bytes..offset + all.min(tokens.end + 1) * dtype.bytes
    }

    fn is_mapped(&self) -> bool {
        matches!(self.store, Store::Local(_)) && self.layouts.len() <= MAX_MAPPED
    }

    async fn read(&self, indices: Range<u64>, rows: &Rows) -> Result<Vec<Extent>> {
        let read = |(file, tokens)| async move {
            let range = self.bytes_of(file, &tokens);
            let bytes =
                self.store.read(self.listing.get(file), range.clone(), rows.run().meter()).await?;
            Ok(Extent { file, offset: range.start, bytes })
        };
        try_join_all(self.parts(indices).map(read)).await
    }

    fn mapped(&self, file: usize) -> Result<Extent> {
        let bytes = match (self.maps[file].get(), &self.store) {
            (Some(bytes), _) => bytes,
            (None, Store::Local(local)) => {
                let map = local.map(self.listing.get(file))?;
                self.maps[file].get_or_init(|| map)
            }
            (None, Store::Remote(_)) => return Err(Error::config("a remote file was not fetched")),
        };
        Ok(Extent { file, offset: 0, bytes: bytes.clone() })
    }

    /// Adds the parts of documents that some tokens of one file make.
    fn cut(&self, extent: &Extent, tokens: Range<u64>, segments: &mut Vec<Sequence>) {
        let (layout, bytes) = (&self.layouts[extent.file], self.bytes_of(extent.file, &tokens));
        let ids = layout.dtype.decode(
            &extent.bytes
                [(bytes.start - extent.offset) as usize..(bytes.end - extent.offset) as usize],
        );
        // A document may begin just after these tokens, and then their last one has no label.
        let (from, to) = (tokens.start, tokens.end);
        let ends: Vec<_> = match (&layout.boundaries, self.end_token) {
            (Boundaries::Listed(starts), _) => {
                starts[starts.partition_point(|&start| start <= from)
                    ..starts.partition_point(|&start| start <= to)]
                    .to_vec()
            }
            (_, Some(end_token)) => (from + 1..=to)
                .zip(ids.to_vec())
                .filter(|pair| pair.1 == i64::from(end_token))
                .map(|pair| pair.0)
                .collect(),
            (&Boundaries::Every(width), None) => {
                ((from + 1).next_multiple_of(width)..=to).step_by(width as usize).collect()
            }
            (Boundaries::Unknown, None) => vec![],
        };
        let (len, mut start) = ((to - from) as usize, 0);
        for end in ends.into_iter().map(|end| (end - from) as usize).chain([ids.len()]) {
            if start < end.min(len) {
                let mut segment = Sequence::new(ids.slice(start..end));
                segment.cut(0..end.min(len) - start);
                segments.push(segment);
            }
            start = end;
        }
    }

    pub fn layout(&self) -> Option<Arc<BlockLayout>> {
        let (len, row_bytes) =
            (BLOCK_TOKENS.div_ceil(self.width).max(self.rows.div_ceil(MAX_BLOCKS)), self.bytes(0));
        let block = |start: u64| {
            let rows = len.min(self.rows - start);
            Block::new(rows, rows * row_bytes)
        };
        BlockLayout::new(
            (0..self.rows).step_by(len as usize).map(block),
            (!self.is_mapped()).then_some(0.0),
        )
    }
}

impl Source for TokenRows {
    type Sample = Pack;
    /// For each row, the extents that hold it. There are none if the files are mapped.
    type Fetched = Vec<Arc<Vec<Extent>>>;

    fn len(&self) -> u64 {
        self.rows
    }

    async fn fetch(&self, rows: &Rows) -> Result<Self::Fetched> {
        let fetch = |(slot, index): (usize, u64)| async move {
            let _mark = rows.mark(slot, Phase::Reading);
            let read = match rows.block(slot, |indices| self.read(indices, rows)).await {
                Ok(None) => self.read(index..index + 1, rows).await.map(Arc::new),
                block => block.map(Option::unwrap_or_default),
            };
            read.map_err(|error| rows.blame(slot, "read", error))
        };
        try_join_all(rows.indices().enumerate().filter(|_| !self.is_mapped()).map(fetch)).await
    }

    fn load(&self, fetched: &Self::Fetched, row: &mut Row) -> Result<Pack> {
        let (extents, mut segments) = (fetched.get(row.slot()), Vec::new());
        for (file, tokens) in self.parts(row.index()..row.index() + 1) {
            let read =
                extents.and_then(|extents| extents.iter().find(|extent| extent.file == file));
            self.cut(&read.cloned().map_or_else(|| self.mapped(file), Ok)?, tokens, &mut segments);
        }
        Ok(Pack::new(segments, self.width as usize))
    }

    fn fingerprint(&self) -> u64 {
        self.fingerprint
    }

    fn key(&self, index: u64) -> String {
        let file = self.file_at(index * self.width);
        format!("{}#{}", self.listing.get(file).key(), index * self.width - self.starts[file])
    }

    fn locate(&self, index: u64) -> String {
        let file = self.file_at(index * self.width);
        let place = self.store.locate(&self.listing.get(file).key());
        format!("the row from token {} of {place}", index * self.width - self.starts[file])
    }

    fn bytes(&self, _: u64) -> u64 {
        self.width * self.layouts[0].dtype.bytes
    }
}
