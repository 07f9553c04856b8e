//! Lists the objects below a prefix.

use super::keys;
use super::requester::{Client, Requester};
use super::version::version;
use crate::error::Result;
use crate::exec::runtime;
use crate::store::listing::{Listing, ListingBuilder, Object, is_hidden};
use crate::store::pattern::Scope;
use futures::TryStreamExt;
use futures::stream::FuturesUnordered;
use object_store::ObjectMeta;
use object_store::list::{PaginatedListOptions, PaginatedListResult};
use object_store::path::Path;
use std::collections::{BTreeSet, VecDeque};

const CONCURRENCY: usize = 32;
/// A prefix is split if its first page reaches no more folders than this, so that most are large.
const MAX_FOLDERS_IN_PAGE: usize = 10;
/// A prefix with more pages of folders is not split, since each folder would cost a request.
const MAX_FOLDER_PAGES: usize = 32;

/// The result may hold more than `scope`.
pub(super) async fn list(
    requester: &Requester,
    root: &Path,
    origin: Option<&str>,
    scope: &Scope,
) -> Result<Listing> {
    if requester.client().paginated.is_none() {
        let list_all = |client: Client| async move {
            let mut listing = ListingBuilder::of(origin);
            let mut objects = client.store.list(Some(root));
            while let Some(meta) = requester.with_timeout(objects.try_next()).await? {
                add(&mut listing, root, &meta);
            }
            Ok(listing)
        };
        let listing = requester.with_retry(list_all).await?;
        return runtime::blocking(|| without_folder_markers(listing.finish_sorted()?)).await;
    }
    let prefix = format!("{root}/{}", scope.prefix).trim_start_matches('/').to_owned();
    let (mut listing, mut running) = (ListingBuilder::of(origin), FuturesUnordered::new());
    let mut waiting = VecDeque::from([Cursor { prefix, token: None }]);
    loop {
        let count = waiting.len().min(CONCURRENCY - running.len());
        running.extend(waiting.drain(..count).map(|cursor| cursor.advance(requester)));
        let Some((objects, further)) = running.try_next().await? else {
            return runtime::blocking(|| listing.finish_sorted()).await;
        };
        objects.iter().for_each(|meta| add(&mut listing, root, meta));
        waiting.extend(further);
    }
}

/// A place in the listing of everything below a prefix.
struct Cursor {
    prefix: String,
    token: Option<String>,
}

/// Some objects, and the cursors that will give the rest.
type Advance = (Vec<ObjectMeta>, Vec<Cursor>);

impl Cursor {
    async fn page(&self, requester: &Requester, by_folder: bool) -> Result<PaginatedListResult> {
        let list_page = |client: Client| async move {
            let (page_token, delimiter) = (self.token.clone(), by_folder.then_some("/".into()));
            let options = PaginatedListOptions { page_token, delimiter, ..Default::default() };
            let store = client.paginated.expect("every region lists in pages");
            let prefix = Some(self.prefix.as_str()).filter(|prefix| !prefix.is_empty());
            requester.with_timeout(store.list_paginated(prefix, options)).await
        };
        let mut page = requester.with_retry(list_page).await?;
        page.page_token.take_if(|token| token.is_empty());
        Ok(page)
    }

    async fn advance(self, requester: &Requester) -> Result<Advance> {
        let PaginatedListResult { result, page_token } = self.page(requester, false).await?;
        let Some(token) = page_token else { return Ok((result.objects, vec![])) };
        if self.token.is_none()
            && requester.client().lists_in_parallel
            && self.has_large_folders(&result.objects)
            && let Some(split) = self.split(requester).await?
        {
            return Ok(split);
        }
        Ok((result.objects, vec![Self { token: Some(token), ..self }]))
    }

    fn has_large_folders(&self, first: &[ObjectMeta]) -> bool {
        let folder = |meta: &ObjectMeta| {
            let key = keys::unescape(&meta.location);
            Some(key.strip_prefix(&self.prefix)?.split_once('/')?.0.to_owned())
        };
        let folders: BTreeSet<_> = first.iter().filter_map(folder).collect();
        (1..=MAX_FOLDERS_IN_PAGE).contains(&folders.len())
    }

    /// The objects that are in no folder, and a cursor for each folder.
    async fn split(&self, requester: &Requester) -> Result<Option<Advance>> {
        let (mut objects, mut folders) = (Vec::new(), Vec::new());
        let mut cursor = Self { prefix: self.prefix.clone(), token: None };
        for _ in 0..MAX_FOLDER_PAGES {
            let PaginatedListResult { result, page_token } = cursor.page(requester, true).await?;
            objects.extend(result.objects);
            for folder in result.common_prefixes.iter().map(keys::unescape) {
                // A server that ignores the delimiter's meaning must not cause an endless descent.
                if folder.len() <= self.prefix.len() || !folder.ends_with('/') {
                    return Ok(None);
                }
                folders.push(Self { prefix: folder.into(), token: None });
            }
            cursor.token = page_token;
            if cursor.token.is_none() {
                return Ok(Some((objects, folders)));
            }
        }
        Ok(None)
    }
}

/// Adds an object, unless it is hidden, marks a folder or is not below `root`.
fn add(listing: &mut ListingBuilder, root: &Path, meta: &ObjectMeta) {
    let key = keys::unescape(&meta.location);
    let name = match root.as_ref() {
        "" => Some(&*key),
        root => key.strip_prefix(root).and_then(|rest| rest.strip_prefix('/')),
    };
    let is_hidden = |part: &str| is_hidden(part.as_bytes()) && !matches!(part, "." | "..");
    let is_file = |name: &&str| !name.is_empty() && !name.ends_with('/');
    match name.filter(is_file).filter(|name| !name.split('/').any(is_hidden)) {
        Some(name) if keys::is_addressable(&key) => {
            listing.push(Object { name: name.as_bytes(), size: meta.size, version: version(meta) });
        }
        // An empty one, such as the `Icon\r` of macOS, can hold no sample.
        Some(name) if meta.size > 0 => listing.header.strays.add(name),
        _ => {}
    }
}

/// In a client that forebay has not built, a marker `a/` comes as an empty object `a`.
fn without_folder_markers(mut listing: Listing) -> Result<Listing> {
    let empty = listing.iter().filter(|object| object.size == 0);
    let (empty, mut markers): (BTreeSet<_>, _) = (empty.map(|o| o.name).collect(), BTreeSet::new());
    if empty.is_empty() {
        return Ok(listing);
    }
    for object in listing.iter() {
        let folders = memchr::memchr_iter(b'/', object.name).map(|end| &object.name[..end]);
        markers.extend(folders.filter(|folder| empty.contains(folder)).map(Vec::from));
    }
    listing.retain(|object| !markers.contains(object.name))?;
    Ok(listing)
}
