//! CSV, TSV and JSON Lines files whose rows name other files.

mod delimited;

mod sheet;
mod text;

use super::Records;
use super::detect::ends_with;
use super::table::is_wanted;
use crate::dataset::Source;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::runtime;
use crate::record::{Record, Value};
use crate::row::{Phase, Row, Rows};
use crate::stats::Meter;
use crate::store::{Listing, Location, Object, Store, resolve_path};
use bytes::Bytes;
use futures::future::try_join_all;
use sheet::Sheet;
use std::collections::HashMap;
use std::sync::Arc;
use unicode_normalization::UnicodeNormalization;
use xxhash_rust::xxh3::Xxh3;

/// The field that holds the bytes of a row's file.
pub(super) const CONTENT: &str = "content";
/// The size of a file that no listing has shown.
const UNKNOWN: u64 = u64::MAX;

#[derive(Clone, Default)]
pub(super) struct Settings {
    pub path_column: Option<String>,
    pub root: Option<Location>,
    pub allow_outside: bool,
}

pub(super) struct Manifest {
    sheets: Vec<Named>,
    /// Where the rows' files are.
    root: Store,
    /// One for each row, or none in a table with no paths.
    files: Listing,
    pub path_column: Option<String>,
    fingerprint: u64,
}

struct Named {
    name: String,
    place: String,
    /// The index of its first row.
    first: u64,
    sheet: Sheet,
}

impl Manifest {
    /// Needs the I/O runtime.
    pub async fn open(records: &Records, store: Store, listing: Listing) -> Result<Self> {
        let settings = &records.manifest;
        let root = match &settings.root {
            Some(root) => root.connect().await?,
            None => store.clone(),
        };
        let mut manifest = Self {
            sheets: vec![],
            root,
            files: Listing::default(),
            path_column: None,
            fingerprint: 0,
        };
        for shard in 0..listing.len() {
            let object = listing.get(shard);
            let (name, place, settings) =
                (object.key().into_owned(), store.locate(&object.key()), settings.clone());
            let in_place = |error: Error| {
                error.context(format!("cannot open {}", store.locate(&object.key())))
            };
            let bytes =
                store.read(object, 0..object.size, &Meter::default()).await.map_err(in_place)?;
            let add = move || manifest.add(name, place, &bytes, &settings).map(|()| manifest);
            manifest = runtime::blocking(add).await.map_err(in_place)?;
        }
        if manifest.len() == 0 {
            return Err(Error::new(
                ErrorKind::NotFound,
                format!("{} has no rows", records.location),
            ));
        }
        match manifest.path_column {
            Some(_) => {
                manifest.find_files(settings.root.as_ref().unwrap_or(&records.location)).await
            }
            None => Ok(manifest),
        }
    }

    fn add(
        &mut self,
        name: String,
        place: String,
        bytes: &[u8],
        settings: &Settings,
    ) -> Result<()> {
        let (text, given) = (text::decode(bytes, &place)?, settings.path_column.as_deref());
        let mut sheet = match name.as_bytes() {
            name if ends_with(name, &[".jsonl", ".ndjson"]) => Sheet::of_json_lines(&text)?,
            name => delimited::parse(
                &text,
                if ends_with(name, &[".tsv"]) { b'\t' } else { b',' },
                given,
            )?,
        };
        drop(text);
        sheet.shrink();
        let column = sheet.path_column(given)?;
        match self.sheets.first() {
            None => self.path_column = column,
            Some(first) if column != self.path_column => {
                return Err(Error::corrupt(format!(
                    "its columns are {:?}, but those of {} are {:?}",
                    sheet.names, first.place, first.sheet.names
                )));
            }
            Some(_) => {}
        }

        let folder =
            name.rsplit_once('/').filter(|_| settings.root.is_none()).map_or("", |split| split.0);
        let (roots, mut hash) = (self.root.full_names(), Xxh3::with_seed(self.fingerprint));
        for (row, line) in sheet.lines.iter().enumerate() {
            let mut fields = sheet.fields(row);
            if let Some(column) = &self.path_column {
                let path = fields
                    .iter()
                    .position(|field| field.0 == *column)
                    .map(|place| fields.remove(place).1);
                let path = path.as_ref().and_then(Value::text).unwrap_or("");
                let path = resolve_path(path, folder, &roots, settings.allow_outside)
                    .map_err(|e| e.context(format!("line {line}")))?;
                self.files.push(Object { name: path.as_bytes(), size: UNKNOWN, version: 0 });
                hash.update(path.as_bytes());
            }
            // The values, not the text: saving the file another way keeps its checkpoints.
            Value::Struct(fields).hash(&mut hash);
        }
        self.fingerprint = hash.digest();
        self.sheets.push(Named { name, place, first: self.len(), sheet });
        Ok(())
    }

    /// Takes a bucket's sizes and versions from its listing, and gives each name with accents the
    /// Unicode form that its file has: macOS and other systems differ in that.
    async fn find_files(mut self, location: &Location) -> Result<Self> {
        let mut listed = Listing::default();
        if let Store::Remote(_) = self.root {
            let top = |file: Object| {
                String::from_utf8_lossy(file.top_folder().unwrap_or(b"")).into_owned()
            };
            let first = top(self.files.get(0));
            let is_common = first.is_ascii() && self.files.iter().all(|file| top(file) == first);
            let prefix = if is_common { first } else { String::new() };
            listed = location.list_below(&self.root, prefix).await.unwrap_or_default();
        }
        runtime::blocking(move || {
            self.files.shrink();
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

    fn len(&self) -> u64 {
        self.sheets.last().map_or(0, |last| last.first + last.sheet.lines.len() as u64)
    }

    fn row(&self, index: u64) -> (&Named, usize) {
        let named = &self.sheets[self.sheets.partition_point(|named| named.first <= index) - 1];
        (named, (index - named.first) as usize)
    }

    fn locate(&self, index: u64) -> String {
        let (named, row) = self.row(index);
        let line = format!("line {} of {}", named.sheet.lines[row], named.place);
        match self.path_column {
            Some(_) => {
                format!("{}, from {line}", self.root.locate(&self.files.get(index as usize).key()))
            }
            None => line,
        }
    }

    /// Each field's name and type.
    pub fn fields(&self) -> impl Iterator<Item = (&str, &str)> {
        let names = self.sheets[0]
            .sheet
            .names
            .iter()
            .filter(|name| self.path_column.is_none() || *name != CONTENT);
        names
            .map(|name| (name.as_str(), "text"))
            .chain(self.path_column.as_ref().map(|_| (CONTENT, "binary")))
    }

    pub fn project(self: &Arc<Self>, wanted: Option<Vec<String>>) -> Projected {
        let reads_files = self.path_column.is_some() && is_wanted(wanted.as_deref(), CONTENT);
        Projected { manifest: self.clone(), wanted, reads_files }
    }
}

pub(super) struct Projected {
    manifest: Arc<Manifest>,
    wanted: Option<Vec<String>>,
    reads_files: bool,
}

impl Source for Projected {
    type Sample = Record;
    /// Empty for local files, which the workers read.
    type Fetched = Vec<Bytes>;

    fn len(&self) -> u64 {
        self.manifest.len()
    }

    async fn fetch(&self, rows: &Rows) -> Result<Vec<Bytes>> {
        let Manifest { root, files, .. } = &*self.manifest;
        if !self.reads_files || matches!(root, Store::Local(_)) {
            return Ok(vec![]);
        }
        let read = |(slot, index): (usize, u64)| async move {
            let (_mark, listed) = (rows.mark(slot, Phase::Reading), files.get(index as usize));
            let (name, blame) = (listed.key(), |error| rows.blame(slot, "read", error));
            match listed.size {
                UNKNOWN => root.read_named(&name, rows.run().meter()).await.map_err(blame),
                size => root.read(listed, 0..size, rows.run().meter()).await.map_err(blame),
            }
        };
        try_join_all(rows.indices().enumerate().map(read)).await
    }

    fn load(&self, fetched: &Vec<Bytes>, row: &mut Row) -> Result<Record> {
        let (key, (named, number)) = (self.key(row.index()), self.manifest.row(row.index()));
        let mut fields = named.sheet.fields(number);
        fields.retain(|field| is_wanted(self.wanted.as_deref(), &field.0));
        if self.reads_files {
            let content = match &self.manifest.root {
                Store::Local(local) => {
                    local.stat(&key).and_then(|file| local.read(file, 0..file.size))?
                }
                Store::Remote(_) => fetched[row.slot()].clone(),
            };
            fields.retain(|field| field.0 != CONTENT);
            fields.push((CONTENT.into(), Value::Bytes(content)));
        }
        Ok(Record::new(key, fields))
    }

    fn fingerprint(&self) -> u64 {
        self.manifest.fingerprint
    }

    fn key(&self, index: u64) -> String {
        match (&self.manifest.path_column, self.manifest.row(index)) {
            (Some(_), _) => self.manifest.files.get(index as usize).key().into_owned(),
            (None, (named, row)) => format!("{}#{row}", named.name),
        }
    }

    fn locate(&self, index: u64) -> String {
        self.manifest.locate(index)
    }

    fn bytes(&self, index: u64) -> u64 {
        let size = self.reads_files.then(|| self.manifest.files.get(index as usize).size);
        size.filter(|&size| size != UNKNOWN).unwrap_or(0)
    }
}
