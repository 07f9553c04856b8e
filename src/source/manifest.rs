//! The files that the rows of a table name.

use super::layout::Link;
use super::read::scan;
use super::settings::Settings;
use crate::dataset::Source;
use crate::error::{Error, Result};
use crate::exec::runtime;
use crate::format::{RowHasher, Table};
use crate::record::{Record, Value};
use crate::row::{Phase, Row, Rows};
use crate::store::{
    Listing, ListingBuilder, Object, Store, StoredListing, TableKey, TableWriter, resolve_path,
};
use bytes::Bytes;
use futures::future::try_join_all;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use unicode_normalization::UnicodeNormalization;
use xxhash_rust::xxh3::Xxh3;

/// The size of a file that no listing has shown.
const UNKNOWN: u64 = u64::MAX;

pub(super) struct Manifest {
    table: Arc<dyn Table>,
    /// Where the rows' files are.
    root: Store,
    /// One for each row. Its name is empty if the row has no file.
    files: Listing,
    pub column: String,
    /// The field that a row's file becomes, if the files are read.
    pub field: Option<&'static str>,
    is_one_of_several: bool,
    fingerprint: u64,
    pub key: TableKey,
}

/// The rows' files, before any has been looked for.
#[derive(Serialize, Deserialize)]
struct Resolved {
    files: StoredListing,
    fingerprint: u64,
    /// The folder below the root that holds all of them, or else nothing.
    common_folder: String,
    is_ascii: bool,
}

/// Turns the values of a column into names below the root.
struct Resolver {
    table: Arc<dyn Table>,
    link: Link,
    settings: Settings,
    roots: Vec<String>,
    files: ListingBuilder,
}

impl Resolver {
    /// Adds the file of the next row, and gives its name.
    fn push(&mut self, value: Option<&Value>) -> Result<String> {
        let (shards, index) = (self.table.shards(), self.files.len() as u64);
        let shard = shards.find(index).0;
        let name = match value.and_then(Link::path_in) {
            None => String::new(),
            Some(path) => {
                self.resolve(&path, &shards.listing.get(shard).key()).map_err(|error| {
                    error.context(format!(
                        "{} in {}",
                        shards.row_name(index),
                        shards.listing.get(shard).key()
                    ))
                })?
            }
        };
        self.files.push(Object { name: name.as_bytes(), size: UNKNOWN, version: 0 });
        Ok(name)
    }

    fn resolve(&self, path: &str, manifest: &str) -> Result<String> {
        let paths = &self.settings.paths;
        let folder =
            manifest.rsplit_once('/').filter(|_| paths.root.is_none()).map_or("", |split| split.0);
        let name = resolve_path(path, folder, &self.roots, paths.allows_outside)?;
        match self.link.pictures.as_ref().map(|files| Link::pictures_of(files, &name)).as_deref() {
            Some([one, other, ..]) => {
                Err(Error::config(format!("`{path}` could be {one} or {other}"))
                    .help("give the extension with `Records::path_suffix`"))
            }
            Some([one]) => Ok(one.clone()),
            _ => Ok(name + paths.suffix.as_deref().unwrap_or("")),
        }
    }

    /// Resolves the rows of text files, and gives their fingerprint. Stored checkpoints hold it.
    fn push_sheets(&mut self) -> Result<u64> {
        let (table, column, mut fingerprint) = (self.table.clone(), self.link.column.clone(), 0);
        for sheet in table.shards().sheets() {
            if !sheet.is_json && sheet.len() > 0 && !sheet.names.contains(&column) {
                let place = table.shards().place(table.shards().find(self.files.len() as u64).0);
                return Err(Error::corrupt(format!(
                    "{place} has no column `{column}`, only {:?}",
                    sheet.names
                )));
            }
            let (hasher, mut hash) =
                (RowHasher::new(sheet, Some(&column)), Xxh3::with_seed(fingerprint));
            for row in 0..sheet.len() {
                let mut fields = sheet.fields(row);
                let place = fields.iter().position(|field| field.0 == column);
                hash.update(
                    self.push(place.map(|place| fields.remove(place).1).as_ref())?.as_bytes(),
                );
                hasher.hash(&fields, &mut hash);
            }
            fingerprint = hash.digest();
        }
        Ok(fingerprint)
    }

    async fn push_columnar(&mut self) -> Result<()> {
        let column = self.link.column.clone();
        let records = self.table.clone().records(Some(std::slice::from_ref(&column)))?;
        let path = move |record: Record, _| {
            let holds_file = column
                .strip_suffix(".path")
                .is_some_and(|outer| record.get::<Bytes>(outer).is_ok());
            Ok(record.find(&column)?.ok().filter(|_| !holds_file).map(|path| path.into_owned()))
        };
        scan(records, path, |_, path| self.push(path.as_ref()).map(drop)).await
    }

    async fn resolve_all(mut self) -> Result<(Resolved, TableWriter)> {
        let is_text = self.table.shards().sheets().next().is_some();
        if !is_text {
            self.push_columnar().await?;
        }
        runtime::blocking(move || {
            let fingerprint =
                if is_text { self.push_sheets()? } else { self.table.shards().fingerprint };
            let (files, mut table) = (self.files.finish()?, TableWriter::default());
            let first = files.get(0).top_folder().filter(|first| first.is_ascii());
            let common = first.filter(|_| files.iter().all(|file| file.top_folder() == first));
            let resolved = Resolved {
                files: StoredListing::new(&files, &mut table),
                fingerprint,
                common_folder: String::from_utf8_lossy(common.unwrap_or_default()).into(),
                is_ascii: files.iter().all(|file| file.name.is_ascii()),
            };
            Ok((resolved, table))
        })
        .await
    }
}

/// Gives each file the size and version that `find` knows for it, and a name with accents the Unicode
/// form that `find` knows it by: macOS and other systems differ in that.
fn found(files: &Listing, find: impl Fn(&str) -> Option<(u64, u64)>) -> Result<Listing> {
    let mut found = ListingBuilder::default();
    for file in files.iter() {
        let key = file.key();
        let accented = (!key.is_ascii())
            .then(|| [key.nfc().collect::<String>().into(), key.nfd().collect::<String>().into()]);
        let mut forms = [key.clone()].into_iter().chain(accented.into_iter().flatten());
        match forms.find_map(|name| Some((find(&name)?, name))) {
            Some(((size, version), name)) => {
                found.push(Object { name: name.as_bytes(), size, version })
            }
            None => found.push(file),
        }
    }
    found.finish()
}

impl Manifest {
    /// Needs the I/O runtime.
    pub async fn open(
        table: Arc<dyn Table>,
        root: Store,
        link: Link,
        field: &'static str,
        settings: &Settings,
    ) -> Result<Self> {
        let (column, field) = (link.column.clone(), link.has_content.then_some(field));
        let roots = root.full_names();
        let key = table.shards().key.named("manifest-1", &(&column, &settings.paths, &roots));
        let mut key = key.at(&link.pictures.as_ref().map(Listing::id));
        let resolver = Resolver {
            table: table.clone(),
            link,
            settings: settings.clone(),
            roots,
            files: Default::default(),
        };
        let (resolved, mapped) = key.get_or_await(resolver.resolve_all()).await?;
        let Resolved { files, fingerprint, common_folder, is_ascii } = resolved;
        let named = files.load(&mapped)?;

        let files = match root.clone() {
            Store::Remote(_) if field.is_some() => {
                let location = settings.paths.root.as_ref().unwrap_or(&settings.location);
                let listed = location.list_below(&root, common_folder).await.unwrap_or_default();
                key = key.named("manifest-files-1", &()).at(&listed.id());
                let build = runtime::blocking(move || {
                    let find = |name: &str| {
                        listed.find(name.as_bytes()).map(|file| (file.size, file.version))
                    };
                    let mut table = TableWriter::default();
                    Ok((StoredListing::new(&found(&named, find)?, &mut table), table))
                });
                let (files, mapped) = key.get_or_await(build).await?;
                files.load(&mapped)?
            }
            Store::Local(local) if field.is_some() && !is_ascii => {
                let find = move |name: &str| {
                    (name.is_ascii() || local.stat(name).is_ok()).then_some((UNKNOWN, 0))
                };
                runtime::blocking(move || found(&named, find)).await?
            }
            _ => named,
        };
        let is_one_of_several = !settings.paths.file_columns.is_empty();
        Ok(Self { table, root, files, column, field, is_one_of_several, fingerprint, key })
    }

    pub fn file(&self, index: u64) -> Option<Object<'_>> {
        Some(self.files.get(index as usize)).filter(|file| !file.name.is_empty())
    }

    pub fn key(&self, index: u64) -> String {
        self.file(index)
            .map_or_else(|| self.table.shards().row_key(index), |file| file.key().into_owned())
    }
}

/// The source of each row's file, or of a null.
pub(super) struct LinkedFiles {
    pub manifest: Arc<Manifest>,
    pub is_read: bool,
}

impl LinkedFiles {
    /// Of a row's several files, only the first is in its name.
    fn about(&self, file: Object, error: Error) -> Error {
        if self.manifest.is_one_of_several { error.context(file.key()) } else { error }
    }

    fn file_to_read(&self, index: u64) -> Option<Object<'_>> {
        self.manifest.file(index).filter(|_| self.is_read)
    }
}

impl Source for LinkedFiles {
    type Sample = Value;
    /// Empty if the workers are to read the files.
    type Fetched = Vec<Bytes>;

    fn len(&self) -> u64 {
        self.manifest.files.len() as u64
    }

    async fn fetch(&self, rows: &Rows) -> Result<Vec<Bytes>> {
        let root = &self.manifest.root;
        if !self.is_read || !root.is_read_ahead() {
            return Ok(vec![]);
        }
        let read = |(slot, index): (usize, u64)| async move {
            let Some(listed) = self.file_to_read(index) else { return Ok(Bytes::new()) };
            let _mark = rows.mark(slot, Phase::Reading);
            let (name, blame) =
                (listed.key(), |error| rows.blame(slot, "read", self.about(listed, error)));
            match listed.size {
                UNKNOWN => root.read_named(&name, rows.run().meter()).await.map_err(blame),
                _ => root.read_whole(listed, rows.run().meter()).await.map_err(blame),
            }
        };
        try_join_all(rows.indices().enumerate().map(read)).await
    }

    fn load(&self, fetched: &Vec<Bytes>, row: &mut Row) -> Result<Value> {
        let Some(file) = self.file_to_read(row.index()) else { return Ok(Value::Null) };
        Ok(Value::Bytes(match &self.manifest.root {
            Store::Local(local) if fetched.is_empty() => {
                let read = local.stat(&file.key()).and_then(|file| local.read(file, 0..file.size));
                read.map_err(|error| self.about(file, error))?
            }
            _ => fetched[row.slot()].clone(),
        }))
    }

    fn fingerprint(&self) -> u64 {
        self.manifest.fingerprint
    }

    fn key(&self, index: u64) -> String {
        self.manifest.key(index)
    }

    fn locate(&self, index: u64) -> String {
        let row = self.manifest.table.shards().locate_row(index);
        match self.manifest.file(index).filter(|_| self.manifest.field.is_some()) {
            Some(file) => format!("{}, from {row}", self.manifest.root.locate(&file.key())),
            None => row,
        }
    }

    fn bytes(&self, index: u64) -> u64 {
        self.file_to_read(index).map(|file| file.size).filter(|&size| size != UNKNOWN).unwrap_or(0)
    }
}
