//! Listings that are made once and read by every rank.

use super::backend::Store;
use super::files;
use super::listing::{Listing, Versions};
use super::location::{ListingSource, Location};
use super::pattern::Scope;
use super::spill::SpillVec;
use super::stored_file::StoredFile;
use super::tables::{StoredListing, TableKey, TableWriter, shared_while_listing};
use crate::array::SharedSlice;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::runtime;
use crate::image::is_image;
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
            ListingSource::Fresh => return store.list(scope).await,
            ListingSource::File(path) => Some(read_file(path.clone()).await?),
            ListingSource::SavedIfAny => find(store).await?,
        };
        let Some((listing, others)) = saved else {
            let listing = shared_while_listing(store, scope).await?;
            if listing.len() >= 1_000_000 {
                let (root, files) = (store.locate(""), listing.len());
                warn(format!(
                    "{root}: its {files} files are listed at each opening; `forebay index` saves the listing"
                ));
            }
            return Ok(listing);
        };
        match store.clone() {
            // It describes a copy of the files, whose versions are others.
            _ if listing.header.origin.is_none()
                || listing.header.origin.as_deref() != store.origin() =>
            {
                Ok(Listing { versions: Versions::None, ..listing })
            }
            Store::Local(local) => {
                runtime::blocking(move || local.refreshed(listing, &others)).await
            }
            Store::Remote(_) => Ok(listing),
        }
    }
}

/// A saved listing, and the places in it of the files that are not pictures.
type Loaded = (Listing, SharedSlice<u64>);

async fn load(place: Option<&str>, file: StoredFile) -> Result<Loaded> {
    let build = async {
        let bytes = file.read().await?;
        runtime::blocking(|| {
            let (listing, mut table) = (Listing::decode(bytes)?, TableWriter::default());
            let others = (0..).zip(listing.iter()).filter(|(_, file)| !is_image(file.name));
            let others = SpillVec::<u64>::from_iter(others.map(|(index, _)| index)).finish()?;
            Ok(((StoredListing::new(&listing, &mut table), table.add(&others)), table))
        })
        .await
    };
    let key = place
        .map(|place| TableKey::of_file(place, &file))
        .unwrap_or_default()
        .named("saved-listing-1", &());
    let ((listing, others), table) = key.get_or_await(build).await?;
    Ok((listing.load(&table)?, table.get(others)?))
}

fn cache_path(store: &Store) -> Option<PathBuf> {
    let name = format!("{:032x}", xxh3_128(store.origin()?.as_bytes()));
    Some(files::cache_folder()?.join("listings").join(name))
}

async fn read_file(path: PathBuf) -> Result<Loaded> {
    let place = std::path::absolute(&path).unwrap_or_default().display().to_string();
    let loaded = async { load(Some(&place), StoredFile::at(path.clone()).await?).await }.await;
    loaded.map_err(|error| error.context(format!("cannot load the listing {}", path.display())))
}

/// The newer of the cached and the published listing, if one exists and is not stale.
async fn find(store: &Store) -> Result<Option<Loaded>> {
    let cached = match cache_path(store) {
        Some(path) => Some(read_file(path).await),
        None => None,
    };
    let published = match StoredFile::in_store(store, PUBLISHED).await {
        // The server is unreachable, and listing it would only repeat the same retries.
        Err(error) if error.kind() == ErrorKind::Io && matches!(store, Store::Remote(_)) => {
            return Err(error.context(format!("cannot open {}", store.locate(""))));
        }
        Err(error) => Err(error),
        // In a store of the user's own, another file may have the same name and state.
        Ok(file) => load(store.origin(), file).await,
    };
    let published = published.map_err(|error| error.context(store.locate(PUBLISHED)));
    let usable = |found: Result<Loaded>| {
        let is_worth_a_warning =
            |error: &Error| matches!(error.kind(), ErrorKind::Index | ErrorKind::Io);
        found
            .map_err(|error| {
                is_worth_a_warning(&error).then(|| warn(format!("ignoring a listing: {error:#}")))
            })
            .ok()
    };
    let found = cached.into_iter().chain([published]).filter_map(usable);
    let Some(listing) = found.max_by_key(|listing| listing.0.header.listed_at) else {
        return Ok(None);
    };
    let listing = match store.clone() {
        Store::Remote(_) => Some(listing),
        Store::Local(local) => {
            runtime::blocking(move || Ok(local.still_matches(&listing.0).then_some(listing)))
                .await?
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
    listing.header.strays.warn(&store.locate(""));
    let whole = listing.clone();
    let encoded = runtime::blocking(move || whole.encode()).await?;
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
        None => store.write(PUBLISHED, encoded).await?,
        Some(path) => (runtime::blocking(move || Ok(files::replace(&path, &encoded)?)).await)
            .map_err(|error| error.context(format!("cannot write {place}")))?,
    }
    let bytes = listing.iter().map(|object| object.size).sum();
    Ok(SavedListing { files: listing.len() as u64, bytes, place })
}
