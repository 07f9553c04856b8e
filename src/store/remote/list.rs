//! Lists the objects below a prefix.

use super::requester::{Client, Requester};
use super::version::version;
use crate::error::Result;
use crate::store::listing::{Listing, Object, is_hidden};
use crate::store::pattern::Scope;
use futures::TryStreamExt;
use object_store::ObjectMeta;
use object_store::list::PaginatedListOptions;
use object_store::path::Path;

/// The result may hold more than `scope`.
pub(super) async fn list(
    requester: &Requester,
    root: &Path,
    origin: Option<&str>,
    scope: &Scope,
) -> Result<Listing> {
    if requester.client().paginated.is_none() {
        let list_all = |client: Client| async move {
            let mut listing = Listing::begin(origin);
            let mut objects = client.store.list(Some(root));
            while let Some(meta) = requester.with_timeout(objects.try_next()).await? {
                add(&mut listing, root, &meta);
            }
            Ok(listing.sorted())
        };
        return requester.with_retry(list_all).await;
    }
    let prefix = format!("{root}/{}", scope.prefix);
    let prefix = Some(prefix.trim_start_matches('/')).filter(|prefix| !prefix.is_empty());
    let (mut listing, mut page_token) = (Listing::begin(origin), None);
    loop {
        let token = &page_token;
        let list_page = |client: Client| async move {
            let options = PaginatedListOptions { page_token: token.clone(), ..Default::default() };
            let store = client.paginated.expect("every region lists in pages");
            requester.with_timeout(store.list_paginated(prefix, options)).await
        };
        let page = requester.with_retry(list_page).await?;
        page.result.objects.iter().for_each(|meta| add(&mut listing, root, meta));
        page_token = page.page_token.filter(|token| !token.is_empty());
        if page_token.is_none() {
            return Ok(listing.sorted());
        }
    }
}

/// Adds an object, unless it is hidden or is not below `root`.
fn add(listing: &mut Listing, root: &Path, meta: &ObjectMeta) {
    let key = meta.location.as_ref();
    let name = match root.as_ref() {
        "" => Some(key),
        root => key.strip_prefix(root).and_then(|rest| rest.strip_prefix('/')),
    };
    let is_visible = |part: &str| !part.is_empty() && !is_hidden(part.as_bytes());
    if let Some(name) = name.filter(|name| name.split('/').all(is_visible)) {
        listing.push(Object { name: name.as_bytes(), size: meta.size, version: version(meta) });
    }
}
