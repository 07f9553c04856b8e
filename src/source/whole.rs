//! Listed files that are each one sample's bytes.

use crate::error::Result;
use crate::row::{Phase, Row, Rows};
use crate::store::{Listing, Store};
use bytes::Bytes;
use futures::future::try_join_all;

/// The part of a [`Source`](crate::Source) whose sample `i` is the listing's file `i`.
pub(crate) struct WholeFiles {
    pub store: Store,
    pub listing: Listing,
}

impl WholeFiles {
    /// Gives nothing if the workers are to read the files.
    pub async fn fetch(&self, rows: &Rows) -> Result<Vec<Bytes>> {
        if !self.store.is_read_ahead() {
            return Ok(vec![]);
        }
        let read = |(slot, index): (usize, u64)| async move {
            let _mark = rows.mark(slot, Phase::Reading);
            let object = self.listing.get(index as usize);
            let read = self.store.read_whole(object, rows.run().meter());
            read.await.map_err(|error| rows.blame(slot, "read", error))
        };
        try_join_all(rows.indices().enumerate().map(read)).await
    }

    pub fn load(&self, fetched: &[Bytes], row: &Row) -> Result<Bytes> {
        let object = self.listing.get(row.index() as usize);
        match fetched.get(row.slot()) {
            Some(bytes) => Ok(bytes.clone()),
            None => self.store.read_blocking(object, 0..object.size),
        }
    }

    pub fn key(&self, index: u64) -> String {
        self.listing.get(index as usize).key().into_owned()
    }

    pub fn locate(&self, index: u64) -> String {
        self.store.locate(&self.key(index))
    }
}
