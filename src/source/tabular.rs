//! A table, with the fields that its folders and its paths add.

use super::archived::InnerSplit;
use super::layout::{ARRAYS_BESIDE_DATA, CONTENT, Findings, Link, Partitions, Tables};
use super::manifest::{LinkedFiles, Manifest};
use super::pictures::Pictures;
use super::settings::Settings;
use crate::dataset::{Dataset, Source};
use crate::error::{Error, ErrorKind, Result};
use crate::exec::runtime;
use crate::format::{Column, Mode, Opening, Options, SplitChoice, Table, file_groups, plain_name};
use crate::record::{Record, Value, is_wanted, missing};
use crate::store::{Listing, Store, TableKey};
use std::sync::Arc;

#[derive(Clone)]
pub(super) struct Tabular {
    pub format: &'static str,
    pub table: Arc<dyn Table>,
    pub manifest: Option<Arc<Manifest>>,
    /// For each column whose paths are replaced by their files.
    pub file_columns: Vec<Arc<Manifest>>,
    pub partitions: Arc<Partitions>,
    /// The chosen split, if that is a part of the table.
    pub inner_split: Option<InnerSplit>,
    /// The pictures that a metadata file describes, if their folders give the field `label`.
    pub labeled_by: Option<Arc<Pictures>>,
}

impl Tabular {
    /// The groups of `files` that have one stem. Needs the I/O runtime.
    pub async fn of_groups(store: Store, files: Listing, settings: &Settings) -> Result<Self> {
        let Settings { location, options, .. } = settings;
        if let Some(setting) = settings.table_setting() {
            return Err(Error::config(format!(
                "{setting} does not apply to the files in {location}"
            )));
        }
        let (key, options) = (TableKey::of_listing(location, &store, &files), options.clone());
        let table = runtime::blocking(move || file_groups(store, files, options, key)).await?;
        let partitions = Partitions { columns: vec![] }.into();
        Ok(Self {
            format: "files",
            table,
            manifest: None,
            file_columns: vec![],
            partitions,
            inner_split: None,
            labeled_by: None,
        })
    }

    /// Needs the I/O runtime.
    pub async fn open(
        store: Store,
        tables: Tables,
        is_metadata: bool,
        settings: &Settings,
        findings: &mut Findings,
    ) -> Result<Self> {
        let Settings { options, progress, location, .. } = settings;
        let has_outer_splits = !findings.splits.is_empty();
        let split = if has_outer_splits { SplitChoice::None } else { settings.split_choice() };
        let options = Options { arrays: settings.named_fields(), split, ..options.clone() };
        let (Tables { listing, formats }, progress) = (tables, &**progress);
        let opening = Opening {
            location,
            store: store.clone(),
            listing,
            formats,
            options,
            mode: Mode::Open,
            progress,
        };
        let (format, table) = opening.open().await?;
        let (shards, in_place) =
            (table.shards(), |error: Error| error.context(format!("cannot open {location}")));
        let is_delimited = shards.sheets().any(|sheet| !sheet.is_json);
        let unusable = settings
            .csv_setting()
            .filter(|_| !is_delimited)
            .or(settings.manifest_setting().filter(|_| table.has_members()))
            .or(settings.group_setting().filter(|_| format.name() != "zip"))
            .or(settings.parquet_setting().filter(|_| format.name() != "parquet"));
        if let Some(setting) = unusable {
            return Err(in_place(Error::config(format!(
                "{setting} does not apply to the format {}",
                format.name()
            ))));
        } else if format.is_text() && shards.samples() == 0 {
            return Err(Error::new(ErrorKind::NotFound, format!("{location} has no rows")));
        }
        for (sheet, file) in shards
            .sheets()
            .zip(shards.listing.iter())
            .filter(|sheet| !sheet.0.guesses.is_empty())
            .take(3)
        {
            for guess in sheet.guesses.iter().map(|guess| format!("in {}, {guess}", file.key())) {
                findings.warn(&guess);
                findings.correct(guess);
            }
        }
        if is_delimited {
            findings.correct("a header is no longer found by one cell's word alone, and a row of data is no longer taken for it; `Records::header` says whether there is one");
        }
        if shards.details().flatten().any(|details| details.has_dot_folders) {
            findings.correct("a tar's members in dot-folders are samples now");
        }
        findings.provenance.content = shards.content_hash();
        let inner_split = match format.name() == "zip" && !has_outer_splits {
            true => tokio::task::block_in_place(|| InnerSplit::of(&table, settings, findings))
                .map_err(in_place)?,
            false => None,
        };

        let root = match &settings.paths.root {
            Some(root) => root.connect().await?,
            None => store,
        };
        let link = match table.has_members() {
            true => None,
            false => Link::find(&table, &root, is_metadata, settings, findings)
                .await
                .map_err(in_place)?,
        };
        let mut file_columns = Vec::new();
        for given in &settings.paths.file_columns {
            let names = Vec::from_iter(table.columns().into_iter().map(|column| column.name));
            let name = names.iter().find(|name| plain_name(name) == plain_name(given));
            let link = Link::to(
                name.ok_or_else(|| in_place(Error::config(missing(given, names.iter()))))?,
            );
            let files = Manifest::open(table.clone(), root.clone(), link, CONTENT, settings).await;
            file_columns.push(files.map_err(in_place)?.into());
        }
        if link.is_none() && file_columns.is_empty() {
            findings.mind(ARRAYS_BESIDE_DATA, "a pattern can choose them");
        }
        let manifest = match link {
            None => None,
            Some(link) => {
                let (has_content, field) =
                    (link.has_content, if is_metadata { "image" } else { CONTENT });
                match Manifest::open(table.clone(), root, link, field, settings).await {
                    Err(_) if !has_content => None,
                    opened => Some(opened.map_err(in_place)?.into()),
                }
            }
        };
        let mut partitions = Partitions::of(&shards.listing, &table.columns());
        partitions.columns.retain(|_| settings.hive_partitioning);
        Ok(Self {
            format: format.name(),
            table,
            manifest,
            file_columns,
            partitions: partitions.into(),
            inner_split,
            labeled_by: None,
        })
    }

    /// The field that holds a row's file, in a manifest.
    pub fn file_field(&self) -> Option<&'static str> {
        self.manifest.as_ref()?.field
    }

    /// The fields that do not come from the table's files.
    pub fn added_columns(&self) -> Vec<Column> {
        let partitions = self.partitions.columns.iter().map(|column| column.0.clone());
        let file = self.file_field().map(|name| Column::new(name, "binary"));
        let linked = self
            .file_columns
            .iter()
            .map(|files| Column::new(&files.column, "{bytes: binary, path: text}"));
        partitions
            .chain(linked)
            .chain(file)
            .chain(self.labeled_by.as_ref().map(|_| Column::new("label", "integer")))
            .collect()
    }

    pub fn records(&self, wanted: Option<&[String]>) -> Result<Dataset<Record>> {
        let mut records = self.table.clone().records(wanted)?;
        let (table, partitions) = (self.table.clone(), self.partitions.clone());
        let kept: Vec<_> = (0..partitions.columns.len())
            .filter(|&place| is_wanted(wanted, &partitions.columns[place].0.name))
            .collect();
        if !kept.is_empty() {
            records = records.converted(vec![], move |mut record, index| {
                let shard = table.shards().find(index).0;
                for (column, values) in kept.iter().map(|&place| &partitions.columns[place]) {
                    record.push(&column.name, values[shard].clone());
                }
                Ok(record)
            });
        }
        // The first column names the samples.
        for manifest in self.file_columns.iter().rev().cloned() {
            let is_read = is_wanted(wanted, &manifest.column);
            let files = LinkedFiles { manifest: manifest.clone(), is_read };
            records =
                records.beside(files.into()).converted(vec![], move |(mut record, file), index| {
                    let key = manifest.key(index);
                    if is_read {
                        let value = match file {
                            Value::Null => Value::Null,
                            file => Value::Struct(vec![
                                ("bytes".into(), file),
                                ("path".into(), Value::Text(key.clone())),
                            ]),
                        };
                        record.push(&manifest.column, value);
                    }
                    record.set_key(key);
                    Ok(record)
                });
        }
        let Some(manifest) = self.manifest.clone() else { return Ok(records) };
        let field = manifest.field.filter(|field| is_wanted(wanted, field));
        let pictures = self.labeled_by.clone().filter(|_| is_wanted(wanted, "label"));
        let classes =
            pictures.as_ref().map(|pictures| pictures.classes().to_vec()).unwrap_or_default();
        let files = LinkedFiles { manifest: manifest.clone(), is_read: field.is_some() };
        Ok(records.beside(files.into()).converted(classes, move |(mut record, file), index| {
            let key = manifest.key(index);
            if let Some(field) = field {
                record.push(field, file);
            }
            if let Some(pictures) = &pictures {
                record.push("label", Value::Integer(pictures.folders.label(key.as_bytes()).into()));
            }
            record.set_key(key);
            Ok(record)
        }))
    }
}
