//! Listings that are made once and read by every rank.

use super::backend::Store;
use super::files;
use super::listing::Listing;
use super::location::{ListingSource, Location};
use super::pattern::Scope;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::runtime;
use crate::warning::warn;
use std::path::PathBuf;
use xxhash_rust::xxh3::xxh3_128;

const PUBLISHED_FOLDER: &str = ".forebay";
const PUBLISHED: &str = ".forebay/listing";

/// A listing that has been written.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SavedListing {
    /// The number of files in it.
    pub files: u64,
    /// The sum of their sizes.
    pub bytes: u64,
    /// Where it is.
    pub place: String,
}

enum Destination {
    Cache,
    BesideData,
    File(PathBuf),
}

impl Location {
    /// Lists the files now and keeps the result in the cache folder, which is `FOREBAY_CACHE_DIR`
    /// or else the platform's. Opening this location then needs no listing.
    ///
    /// A bucket's saved listing is a snapshot: objects added later are not seen until it is saved
    /// again. A local folder's is ignored once files have been added or removed.
    pub async fn cache_listing(&self) -> Result<SavedListing> {
        runtime::spawn(save(self.clone(), Destination::Cache))?.await
    }

    /// As [`cache_listing`](Self::cache_listing), but writes `.forebay/listing` beside the data,
    /// where every host finds it.
    pub async fn publish_listing(&self) -> Result<SavedListing> {
        runtime::spawn(save(self.clone(), Destination::BesideData))?.await
    }

    /// As [`cache_listing`](Self::cache_listing), but writes a file to give to
    /// [`listing`](Self::listing).
    pub async fn save_listing_to(&self, path: impl Into<PathBuf>) -> Result<SavedListing> {
        runtime::spawn(save(self.clone(), Destination::File(path.into())))?.await
    }

    /// Gets the list of files, or at least of those in `scope`, in the cheapest way allowed.
    pub(super) async fn list(&self, store: &Store, scope: Scope) -> Result<Listing> {
        let listing = self.saved_or_fresh(store, scope).await?;
        listing.header.strays.warn(&store.locate(""));
        Ok(listing)
    }

    async fn saved_or_fresh(&self, store: &Store, scope: Scope) -> Result<Listing> {
        let saved = match &self.listing {
            ListingSource::Fresh => None,
            ListingSource::File(path) => Some(read_file(path.clone()).await?),
            ListingSource::SavedIfAny => find(store).await?,
        };
        let Some(mut listing) = saved else { return store.list(scope).await };
        if listing.header.origin.is_none() || listing.header.origin.as_deref() != store.origin() {
            listing.forget_versions();
        } else if let Store::Local(local) = store.clone() {
            return runtime::blocking(move || Ok(local.refreshed(listing))).await;
        }
        Ok(listing)
    }
}

fn cache_path(store: &Store) -> Option<PathBuf> {
    let name = format!("{:032x}", xxh3_128(store.origin()?.as_bytes()));
    Some(files::cache_folder()?.join("listings").join(name))
}

async fn read_file(path: PathBuf) -> Result<Listing> {
    runtime::blocking(move || {
        let listing = std::fs::read(&path).map_err(Error::from).and_then(Listing::decode);
        listing
            .map_err(|error| error.context(format!("cannot load the listing {}", path.display())))
    })
    .await
}

/// The newer of the cached and the published listing, if one exists and is not stale.
async fn find(store: &Store) -> Result<Option<Listing>> {
    let cached = match cache_path(store) {
        Some(path) => Some(read_file(path).await),
        None => None,
    };
    let published = match store.read_unlisted(PUBLISHED).await {
        // The server is unreachable, and listing it would only repeat the same retries.
        Err(error) if error.kind() == ErrorKind::Io && matches!(store, Store::Remote(_)) => {
            return Err(error.context(format!("cannot open {}", store.locate(""))));
        }
        read => read.and_then(|bytes| Listing::decode(bytes.into())),
    };
    let published = published.map_err(|error| error.context(store.locate(PUBLISHED)));
    let usable = |found: Result<Listing>| {
        let is_worth_a_warning =
            |error: &Error| matches!(error.kind(), ErrorKind::Index | ErrorKind::Io);
        found
            .map_err(|error| {
                is_worth_a_warning(&error).then(|| warn(format!("ignoring a listing: {error:#}")))
            })
            .ok()
    };
    let found = cached.into_iter().chain([published]).filter_map(usable);
    let Some(listing) = found.max_by_key(|listing| listing.header.listed_at) else {
        return Ok(None);
    };
    let listing = match store.clone() {
        Store::Remote(_) => Some(listing),
        Store::Local(local) => {
            runtime::blocking(move || Ok(local.still_matches(&listing).then_some(listing))).await?
        }
    };
    let outcome =
        if listing.is_some() { "using its saved listing" } else { "its saved listing is stale" };
    tracing::info!("{}: {outcome}", store.locate(""));
    Ok(listing)
}

async fn save(location: Location, destination: Destination) -> Result<SavedListing> {
    let store = location.connect().await?;
    if let (Store::Local(local), Destination::BesideData) = (&store, &destination) {
        // Made afterwards, this folder would change the root, and so outdate the listing. If it
        // cannot be made, the write below says why.
        let _ = std::fs::create_dir(local.root().join(PUBLISHED_FOLDER));
    }
    let listing = store.list(Scope::ALL).await?;
    if listing.len() == 0 {
        return Err(Error::new(ErrorKind::NotFound, format!("{location} holds no files")));
    }
    let encoded = listing.encode();
    let path = match destination {
        Destination::BesideData => None,
        Destination::File(path) => Some(path),
        Destination::Cache => Some(cache_path(&store).ok_or_else(|| {
            Error::config(format!("there is no cache folder for the listing of {location}"))
                .help("set FOREBAY_CACHE_DIR; for a store of your own, use `save_listing_to`")
        })?),
    };
    let place =
        path.as_ref().map_or_else(|| store.locate(PUBLISHED), |path| path.display().to_string());
    match path {
        None => store.write(PUBLISHED, encoded.into()).await?,
        Some(path) => (runtime::blocking(move || Ok(files::replace(&path, &encoded)?)).await)
            .map_err(|error| error.context(format!("cannot write {place}")))?,
    }
    let bytes = listing.iter().map(|object| object.size).sum();
    Ok(SavedListing { files: listing.len() as u64, bytes, place })
}
