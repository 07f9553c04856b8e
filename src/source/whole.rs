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
    /// Gives nothing for local files, which the workers read.
    pub async fn fetch(&self, rows: &Rows) -> Result<Vec<Bytes>> {
        let Store::Remote(remote) = &self.store else { return Ok(vec![]) };
        let read = |(slot, index): (usize, u64)| async move {
            let _mark = rows.mark(slot, Phase::Reading);
            let object = self.listing.get(index as usize);
            let read = remote.read(object, 0..object.size, rows.run().meter());
            read.await.map_err(|error| rows.blame(slot, "read", error))
        };
        try_join_all(rows.indices().enumerate().map(read)).await
    }

    pub fn load(&self, fetched: &[Bytes], row: &Row) -> Result<Bytes> {
        let object = self.listing.get(row.index() as usize);
        match &self.store {
            Store::Local(local) => local.read(object, 0..object.size),
            Store::Remote(_) => Ok(fetched[row.slot()].clone()),
        }
    }

    pub fn key(&self, index: u64) -> String {
        self.listing.get(index as usize).key().into_owned()
    }

    pub fn locate(&self, index: u64) -> String {
        self.store.locate(&self.key(index))
    }
}
