//! Listings within tables.

use super::file::{MappedTable, Span, TableWriter};
use super::slot::Slot;
use crate::error::Result;
use crate::exec::runtime;
use crate::store::backend::Store;
use crate::store::build_lock::Turn;
use crate::store::listing::{Listing, ListingHeader, Versions};
use crate::store::pattern::Scope;
use serde::{Deserialize, Serialize};
use std::time::{Duration, SystemTime};
use xxhash_rust::xxh3::xxh3_128;

/// Some files of another listing, in another order.
#[derive(Serialize, Deserialize)]
pub(crate) struct StoredSubset {
    starts: Span,
    hash: u128,
}

impl StoredSubset {
    pub fn new(subset: &Listing, table: &mut TableWriter) -> Self {
        Self { starts: table.add(&subset.starts), hash: subset.hash }
    }

    /// `whole` must have the id of the listing that the subset was made from.
    pub fn load(self, whole: Listing, table: &MappedTable) -> Result<Listing> {
        Ok(Listing { starts: table.get(self.starts)?, hash: self.hash, ..whole })
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoredListing {
    header: ListingHeader,
    records: Span,
    files: StoredSubset,
}

impl StoredListing {
    pub fn new(listing: &Listing, table: &mut TableWriter) -> Self {
        debug_assert!(listing.versions == Versions::All);
        let (header, records) = ((*listing.header).clone(), table.add(&listing.records));
        Self { header, records, files: StoredSubset::new(listing, table) }
    }

    pub fn load(self, table: &MappedTable) -> Result<Listing> {
        let records = table.bytes(self.records)?;
        self.files
            .load(Listing { header: self.header.into(), records, ..Listing::default() }, table)
    }
}

/// How long before a process asks another may have begun the listing that it gets.
const MAX_HEAD_START: Duration = Duration::from_secs(10);

/// Lists a store, or takes the result of a process that has just begun to. An earlier result will not
/// do: nothing shows whether files have been added since.
pub(in crate::store) async fn shared_while_listing(store: &Store, scope: Scope) -> Result<Listing> {
    let name = |origin| {
        xxh3_128(format!("listing-1 {origin} {} {}", scope.depth, scope.prefix).as_bytes())
    };
    let Some(slot) = store.origin().map(name).and_then(Slot::new) else {
        return store.list(scope).await;
    };
    let load = |table: MappedTable| {
        let (stored, table) = table.with_about::<StoredListing>()?;
        stored.load(&table)
    };
    let (waiting, job) = (slot.clone(), format!("listing {}", store.locate("")));
    let asked = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let is_recent = move |listing: &Listing| {
        Duration::from_millis(listing.header.listed_at) + MAX_HEAD_START >= asked
    };
    let (_lock, theirs) = runtime::blocking(move || {
        loop {
            let earlier = waiting.keys();
            if let Turn::Mine(lock) = waiting.lock(&job) {
                return Ok((lock, None));
            }
            let mut new = waiting.keys().into_iter().filter(|key| !earlier.contains(key));
            let theirs = new.find_map(|key| load(waiting.open(key)?).ok());
            if theirs.as_ref().is_none_or(is_recent) {
                return Ok((None, theirs));
            }
        }
    })
    .await?;
    if let Some(listing) = theirs {
        return Ok(listing);
    }
    let listing = store.list(scope).await?;
    if !listing.is_large() {
        return Ok(listing);
    }
    runtime::blocking(move || {
        let (mut table, key) =
            (TableWriter::default(), listing.hash ^ u128::from(listing.header.listed_at));
        let stored = StoredListing::new(&listing, &mut table);
        load(slot.save(table.finish(&stored, key)?)?)
    })
    .await
}
