//! Reads samples whose bytes lie in several places, with one request for those that lie close.

use crate::error::Result;
use crate::row::{Phase, Rows};
use crate::store::{Listing, Store};
use bytes::Bytes;
use futures::future::try_join_all;
use std::ops::Range;
use std::sync::Arc;

/// Fetching this much that nobody needs is quicker than another request.
const MAX_GAP: u64 = 64 << 10;

/// Some bytes of one of a listing's files.
#[derive(Clone)]
pub(super) struct Extent {
    pub file: usize,
    pub range: Range<u64>,
}

/// Bytes that have been read, in the order of their files and offsets.
type Pieces = Vec<(Extent, Bytes)>;

/// What has been read for each row. It is empty if the workers are to read for themselves.
#[derive(Default)]
pub(super) struct Fetched(Vec<Option<Arc<Pieces>>>);

pub(super) struct ExtentReader {
    pub store: Store,
    pub files: Listing,
}

impl ExtentReader {
    async fn read(&self, mut extents: Vec<Extent>, rows: &Rows) -> Result<Pieces> {
        extents.retain(|extent| !extent.range.is_empty());
        extents.sort_by_key(|extent| (extent.file, extent.range.start));
        extents.dedup_by(|next, last| {
            let is_near = next.file == last.file && next.range.start <= last.range.end + MAX_GAP;
            if is_near {
                last.range.end = last.range.end.max(next.range.end);
            }
            is_near
        });
        let read = async |extent: Extent| {
            let (file, meter) = (self.files.get(extent.file), rows.run().meter());
            let bytes = match extent.range == (0..file.size) {
                true => self.store.read_whole(file, meter).await,
                false => self.store.read(file, extent.range.clone(), meter).await,
            };
            Ok((extent, bytes.map_err(|error| error.context(file.key()))?))
        };
        try_join_all(extents.into_iter().map(read)).await
    }

    /// `extents_of` says where a block's samples are, or one sample.
    pub async fn fetch(
        &self,
        rows: &Rows,
        extents_of: impl Fn(Range<u64>) -> Vec<Extent> + Sync,
    ) -> Result<Fetched> {
        let is_read_ahead = self.store.is_read_ahead();
        if !is_read_ahead && !rows.stays_in_blocks() {
            return Ok(Fetched::default());
        }
        let read = |indices| self.read(extents_of(indices), rows);
        let fetch = |(slot, index): (usize, u64)| async move {
            let _mark = rows.mark(slot, Phase::Reading);
            let pieces = match rows.block(slot, read).await {
                Ok(None) if is_read_ahead => {
                    read(index..index + 1).await.map(|own| Some(own.into()))
                }
                in_block => in_block,
            };
            pieces.map_err(|error| rows.blame(slot, "read", error))
        };
        try_join_all(rows.indices().enumerate().map(fetch)).await.map(Fetched)
    }

    /// One of the extents of the row in `slot`. It blocks.
    pub fn load(&self, fetched: &Fetched, slot: usize, extent: Extent) -> Result<Bytes> {
        let Extent { file, range } = extent;
        let Some(Some(pieces)) = fetched.0.get(slot).filter(|_| !range.is_empty()) else {
            let file = self.files.get(file);
            return match &self.store {
                Store::Remote(_) if range.is_empty() => Ok(Bytes::new()),
                store => {
                    store.read_blocking(file, range).map_err(|error| error.context(file.key()))
                }
            };
        };
        let after =
            pieces.partition_point(|(own, _)| (own.file, own.range.start) <= (file, range.start));
        let (own, bytes) = &pieces[after - 1];
        let within = |offset: u64| (offset - own.range.start) as usize;
        // A whole file may have come without its transfer encoding, and so be of another length.
        Ok(if own.range == range {
            bytes.clone()
        } else {
            bytes.slice(within(range.start)..within(range.end))
        })
    }
}
