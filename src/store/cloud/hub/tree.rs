//! Lists a repository's files.

use super::session::{Session, quote};
use crate::error::ErrorKind;
use crate::store::remote::{Fault, keys};
use async_trait::async_trait;
use object_store::list::{PaginatedListOptions, PaginatedListResult, PaginatedListStore};
use object_store::path::Path;
use object_store::{ListResult, ObjectMeta};
use serde::Deserialize;

pub(super) struct Tree {
    pub session: Session,
    pub url: String,
    pub commit: String,
}

#[derive(Deserialize)]
struct Entry {
    r#type: String,
    path: String,
    #[serde(default)]
    size: u64,
}

#[async_trait]
impl PaginatedListStore for Tree {
    /// The Hub lists whole folders, so this may give more than `prefix`.
    async fn list_paginated(
        &self,
        prefix: Option<&str>,
        options: PaginatedListOptions,
    ) -> object_store::Result<PaginatedListResult> {
        let folder = prefix.and_then(|prefix| prefix.rsplit_once('/'));
        let folder = folder.map_or(String::new(), |split| format!("/{}", quote(split.0)));
        let first = format!("{}{folder}?recursive=true&expand=false", self.url);
        let page =
            self.session.json::<Vec<Entry>>(options.page_token.as_ref().unwrap_or(&first)).await;
        let (entries, page_token) = match page.map_err(|error| Fault::of(error, false)) {
            Ok(page) => page,
            // As in a bucket, a folder that does not exist is empty.
            Err(Fault::Permanent(error))
                if error.kind() == ErrorKind::NotFound && options.page_token.is_none() =>
            {
                (vec![], None)
            }
            Err(fault) => {
                return Err(object_store::Error::Generic { store: "Hub", source: fault.into() });
            }
        };
        let object = |Entry { path, size, .. }| {
            let location = Path::parse(keys::escape(&path).unwrap_or(path))?;
            let (last_modified, e_tag) = (Default::default(), Some(self.commit.clone()));
            Ok(ObjectMeta { location, last_modified, size, e_tag, version: None })
        };
        let files = entries.into_iter().filter(|entry| entry.r#type == "file");
        let objects = files.map(object).collect::<object_store::Result<_>>()?;
        let result =
            ListResult { objects, common_prefixes: vec![], extensions: Default::default() };
        Ok(PaginatedListResult { result, page_token })
    }
}
