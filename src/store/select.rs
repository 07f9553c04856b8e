//! The files that a location names: a folder's, a pattern's, or one.

use super::Store;
use super::listing::{Listing, ListingBuilder};
use super::location::Location;
use super::pattern::{self, Scope, Wanted};
use crate::error::{Error, ErrorKind, Result};
use crate::exec::runtime;
use futures::{StreamExt, TryStreamExt, stream};
use std::collections::HashSet;

#[derive(Clone)]
pub(crate) struct Selection {
    /// For a pattern or a file, the folder above it.
    pub store: Store,
    pub listing: Listing,
    pub is_folder: bool,
    /// Whether each file was asked for by name.
    pub is_named: bool,
}

impl Location {
    /// `is_file` says whether a URL that ends in this name is worth asking for as one object.
    /// Needs the I/O runtime.
    pub(crate) async fn select(&self, is_file: fn(&str) -> bool) -> Result<Selection> {
        let mut unmatched = None;
        if let Some((root, name, is_pattern)) = self.split(is_file) {
            let wanted = if is_pattern {
                pattern::parse(&name)
            } else {
                Ok(vec![Wanted::Name(name.clone())])
            };
            let is_named = wanted.iter().flatten().all(|wanted| matches!(wanted, Wanted::Name(_)));
            let store = root.connect().await?;
            let found = async { root.matching(&store, &wanted?, Scope::of(&name)).await }.await;
            match found.map_err(|error| error.context(format!("cannot open {self}"))) {
                Ok(listing) => return Ok(Selection { store, listing, is_folder: false, is_named }),
                // A bucket's prefix may only look like a file or a pattern.
                Err(error)
                    if matches!(store, Store::Remote(_)) && error.kind() != ErrorKind::Io =>
                {
                    unmatched = Some(error);
                }
                Err(error) => return Err(error),
            }
        }
        let folder = async {
            let store = self.connect().await?;
            Ok(Selection {
                listing: self.list(&store, Scope::ALL).await?,
                store,
                is_folder: true,
                is_named: false,
            })
        };
        match (folder.await, unmatched) {
            (Ok(folder), _) if folder.listing.len() > 0 => Ok(folder),
            (folder, unmatched) => unmatched.map_or(folder, Err),
        }
    }

    /// As `select`, but a name that was taken for an empty prefix is then tried as an object.
    pub(crate) async fn select_any(&self, is_file: fn(&str) -> bool) -> Result<Selection> {
        let selection = self.select(is_file).await?;
        match selection.listing.len() {
            0 => Ok(self.select(|_| true).await.unwrap_or(selection)),
            _ => Ok(selection),
        }
    }

    /// The one file that this names, and its full name. Needs the I/O runtime.
    pub(crate) async fn one_file(&self, max_bytes: u64) -> Result<(String, Selection)> {
        let selection = self.select(|_| true).await?;
        let Selection { store, listing, is_folder, .. } = &selection;
        if *is_folder || listing.len() != 1 {
            let kind = if listing.len() == 0 { ErrorKind::NotFound } else { ErrorKind::Config };
            return Err(Error::new(kind, format!("{self} is not one file")));
        }
        let name = store.locate(&listing.get(0).key());
        match listing.get(0).size <= max_bytes {
            true => Ok((name, selection)),
            false => Err(Error::corrupt(format!(
                "{name} is larger than the limit of {} MiB",
                max_bytes >> 20
            ))),
        }
    }

    /// The full name and the bytes of the one file that this names.
    pub(crate) fn read_file_blocking(self, max_bytes: u64) -> Result<(String, bytes::Bytes)> {
        let read = async move {
            let (name, Selection { store, listing, .. }) = self.one_file(max_bytes).await?;
            match store.read_whole(listing.get(0), &Default::default()).await {
                Ok(bytes) => Ok((name, bytes)),
                Err(error) => Err(error.context(format!("cannot read {name}"))),
            }
        };
        runtime::block_on(runtime::spawn(read)?)
    }

    /// At least the files of `store`, where this location led, whose names begin with `prefix`.
    pub(crate) async fn list_below(&self, store: &Store, prefix: String) -> Result<Listing> {
        self.list(store, Scope { prefix, ..Scope::ALL }).await
    }

    /// The files in the order of `wanted`, and sorted within each glob.
    async fn matching(&self, store: &Store, wanted: &[Wanted], scope: Scope) -> Result<Listing> {
        let has_glob = wanted.iter().any(|wanted| matches!(wanted, Wanted::Glob(_)));
        let listed = match store {
            _ if has_glob => self.list(store, scope).await?,
            // One listing answers for a thousand names, where it is allowed.
            Store::Remote(_) if wanted.len() > 8 => {
                self.list(store, scope).await.unwrap_or_default()
            }
            _ => Listing::default(),
        };
        let lookups = (0..wanted.len()).map(async |place| match &wanted[place] {
            Wanted::Glob(_) => Ok(None),
            Wanted::Name(name) => match listed.find(name.as_bytes()) {
                None => store.stat(name).await.map(Some).map_err(|e| e.context(name)),
                found => Ok(found),
            },
        });
        let named: Vec<_> = stream::iter(lookups).buffered(32).try_collect().await?;

        let (mut listing, mut seen) = (ListingBuilder::of(store.origin()), HashSet::new());
        for (one, named) in wanted.iter().zip(named) {
            let glob = if let Wanted::Glob(glob) = one { Some(glob) } else { None };
            let matches =
                |glob| listed.iter().filter(move |file| pattern::matches(glob, &file.key()));
            for file in glob.into_iter().flat_map(matches).chain(named) {
                if wanted.len() == 1 || seen.insert(file.name) {
                    listing.push(file);
                }
            }
        }
        match listing.len() {
            0 => Err(Error::new(ErrorKind::NotFound, "no file matches it")),
            _ => listing.finish(),
        }
    }
}
