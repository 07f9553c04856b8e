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
use crate::store::{Listing, Object, Store, resolve_path};
use bytes::Bytes;
use futures::future::try_join_all;
use std::collections::HashMap;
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
    fingerprint: u64,
}

/// Turns the values of a column into names below the root.
struct Resolver {
    table: Arc<dyn Table>,
    link: Link,
    settings: Settings,
    roots: Vec<String>,
    files: Listing,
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
        match self
            .link
            .pictures
            .as_ref()
            .and_then(|pictures| pictures.get(&name))
            .map(Vec::as_slice)
        {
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
            if !sheet.is_json && !sheet.lines.is_empty() && !sheet.names.contains(&column) {
                let place = table.shards().place(table.shards().find(self.files.len() as u64).0);
                return Err(Error::corrupt(format!(
                    "{place} has no column `{column}`, only {:?}",
                    sheet.names
                )));
            }
            let (hasher, mut hash) =
                (RowHasher::new(sheet, Some(&column)), Xxh3::with_seed(fingerprint));
            for row in 0..sheet.lines.len() {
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
        let mut resolver = Resolver {
            table: table.clone(),
            link,
            settings: settings.clone(),
            roots: root.full_names(),
            files: Listing::default(),
        };
        let (mut files, fingerprint) = if table.shards().sheets().next().is_some() {
            runtime::blocking(move || {
                resolver.push_sheets().map(|fingerprint| (resolver.files, fingerprint))
            })
            .await?
        } else {
            resolver.push_columnar().await?;
            (resolver.files, table.shards().fingerprint)
        };
        files.shrink();
        let manifest = Self { table, root, files, column, field, fingerprint };
        if field.is_some() { manifest.find_files(settings).await } else { Ok(manifest) }
    }

    /// Takes a bucket's sizes and versions from its listing, and gives each name with accents the
    /// Unicode form that its file has: macOS and other systems differ in that.
    async fn find_files(mut self, settings: &Settings) -> Result<Self> {
        let mut listed = Listing::default();
        if let Store::Remote(_) = self.root {
            let top = |file: Object| {
                String::from_utf8_lossy(file.top_folder().unwrap_or(b"")).into_owned()
            };
            let first = top(self.files.get(0));
            let is_common = first.is_ascii() && self.files.iter().all(|file| top(file) == first);
            let prefix = if is_common { first } else { String::new() };
            let location = settings.paths.root.as_ref().unwrap_or(&settings.location);
            listed = location.list_below(&self.root, prefix).await.unwrap_or_default();
        } else if self.files.iter().all(|file| file.name.is_ascii()) {
            return Ok(self);
        }
        runtime::blocking(move || {
            let places: HashMap<_, _> =
                listed.iter().map(|file| file.name).zip(0..listed.len()).collect();
            let by_name = |name: &[u8]| places.get(name).map(|&place| listed.get(place));
            let mut files = Listing::default();
            for file in self.files.iter() {
                let key = file.key();
                let forms: Vec<String> = match key.is_ascii() {
                    true => vec![],
                    false => vec![key.to_string(), key.nfc().collect(), key.nfd().collect()],
                };
                let find = |name| -> Option<Object> {
                    match &self.root {
                        Store::Local(local) => {
                            local.stat(name).ok().map(|found| Object { name: found.name, ..file })
                        }
                        Store::Remote(_) => by_name(str::as_bytes(name)),
                    }
                };
                let found =
                    by_name(file.name).or_else(|| forms.iter().map(String::as_str).find_map(find));
                files.push(found.unwrap_or(file));
            }
            files.shrink();
            self.files = files;
            Ok(self)
        })
        .await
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
            let (name, blame) = (listed.key(), |error| rows.blame(slot, "read", error));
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
                local.stat(&file.key()).and_then(|file| local.read(file, 0..file.size))?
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
