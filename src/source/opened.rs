//! A location whose layout has been decided, and whose files are ready to read.

use super::layout::{CONTENT, Findings, Layout, Link, Partitions, Tables};
use super::manifest::{LinkedFiles, Manifest};
use super::pictures::Pictures;
use super::read::scan;
use super::settings::{Purpose, Settings};
use crate::array::SharedSlice;
use crate::dataset::{Dataset, Provenance, Source};
use crate::error::{Error, ErrorKind, Result};
use crate::exec::runtime;
use crate::format::{Column, Mode, Opening, Table};
use crate::record::{Record, Value, first_step, is_wanted, missing};
use crate::store::{Selection, SpillVec, Store, TableKey, TableWriter};
use std::sync::Arc;

/// A table, with the fields that its folders and its paths add.
#[derive(Clone)]
pub(super) struct Tabular {
    pub format: &'static str,
    pub table: Arc<dyn Table>,
    pub manifest: Option<Arc<Manifest>>,
    partitions: Arc<Partitions>,
    /// The pictures that a metadata file describes, if their folders give the field `label`.
    pub labeled_by: Option<Arc<Pictures>>,
}

pub(super) enum Data {
    Pictures(Arc<Pictures>),
    Table(Tabular),
}

pub(super) struct Opened {
    pub data: Data,
    pub findings: Findings,
    /// For a metadata file, the reading of its folder without it.
    pub without_metadata: Option<Box<Result<Opened>>>,
}

impl Tabular {
    async fn open(
        store: Store,
        tables: Tables,
        is_metadata: bool,
        settings: &Settings,
        findings: &mut Findings,
    ) -> Result<Self> {
        let Settings { options, progress, location, .. } = settings;
        let (Tables { listing, formats }, options, progress) =
            (tables, options.clone(), &**progress);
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
            .or(settings.manifest_setting().filter(|_| format.name() == "tar"))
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

        let root = match &settings.paths.root {
            Some(root) => root.connect().await?,
            None => store,
        };
        let link = match format.name() {
            "tar" => None,
            _ => Link::find(&table, &root, is_metadata, settings, findings)
                .await
                .map_err(in_place)?,
        };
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
            partitions: partitions.into(),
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
        partitions
            .chain(file)
            .chain(self.labeled_by.as_ref().map(|_| Column::new("label", "integer")))
            .collect()
    }

    fn records(&self, wanted: Option<&[String]>) -> Result<Dataset<Record>> {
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
        let Some(manifest) = self.manifest.clone() else { return Ok(records) };
        let field = manifest.field.filter(|field| is_wanted(wanted, field));
        let pictures = self.labeled_by.clone().filter(|_| is_wanted(wanted, "label"));
        let classes =
            pictures.as_ref().map(|pictures| pictures.classes().to_vec()).unwrap_or_default();
        let files = LinkedFiles { manifest: manifest.clone(), is_read: field.is_some() };
        Ok(records.beside(files).converted(classes, move |(mut record, file), index| {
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

impl Opened {
    /// Needs the I/O runtime.
    pub async fn open(settings: &Settings) -> Result<Self> {
        Self::of_layout(Layout::of(settings).await?, settings).await
    }

    /// Needs the I/O runtime.
    pub async fn of_layout(layout: Layout, settings: &Settings) -> Result<Self> {
        let Layout { store, is_folder, tables, pictures, mut findings } = layout;
        let folder = match pictures {
            None => None,
            Some(listing) => {
                let selection =
                    Selection { store: store.clone(), listing, is_folder, is_named: false };
                let (settings, findings) = (settings.clone(), findings.clone());
                Some(
                    runtime::blocking(move || Self::of_pictures(selection, &settings, findings))
                        .await,
                )
            }
        };
        let Some(tables) = tables else { return folder.expect("a layout has tables or pictures") };
        let metadata = tables.listing.get(0).key().into_owned();
        let table = Tabular::open(store, tables, folder.is_some(), settings, &mut findings).await;
        let Some(folder) = folder else {
            return Ok(Self { data: Data::Table(table?), findings, without_metadata: None });
        };

        let remedy = match settings.purpose {
            Purpose::ImageFolder => "mend it, or open the folder as unlabeled",
            _ => "mend it; the format \"images\" in `Records::format` passes it over",
        };
        let mut table = table.map_err(|error| error.help(remedy))?;
        if table.file_field().is_none() {
            let mut folder = folder?;
            folder.findings.warn(format!("{metadata} is passed over, since it names no pictures"));
            return Ok(folder);
        }
        findings.correct(format!("the pictures are read through {metadata}, unless `Records::format` is \"images\" or they are unlabeled"));
        let pictures = match &folder {
            Ok(Self { data: Data::Pictures(pictures), .. }) => Some(pictures),
            _ => None,
        };
        let (listed, all) =
            (table.table.shards().samples(), pictures.map_or(0, |pictures| pictures.len()));
        if listed < all {
            findings.warn(format!(
                "the metadata has {listed} rows for {all} pictures, and the others are left out"
            ));
        }
        if pictures.is_some_and(|pictures| pictures.folders.look_like_splits())
            && findings.splits.is_empty()
        {
            findings.warn(format!("its folders look like splits, but {metadata} lists them together; `Records::filter` can choose by key"));
        }
        let has_label =
            table.table.columns().iter().any(|column| column.name.eq_ignore_ascii_case("label"));
        table.labeled_by = pictures.filter(|_| !has_label).cloned();
        Ok(Self { data: Data::Table(table), findings, without_metadata: Some(folder.into()) })
    }

    fn of_pictures(
        selection: Selection,
        settings: &Settings,
        mut findings: Findings,
    ) -> Result<Self> {
        if let Some(setting) =
            settings.manifest_setting().or(settings.csv_setting()).or(settings.parquet_setting())
        {
            let location = &settings.location;
            return Err(Error::config(format!(
                "{setting} does not apply to the pictures in {location}"
            )));
        }
        let pictures = Pictures::new(selection, settings, &mut findings)?;
        Ok(Self { data: Data::Pictures(pictures.into()), findings, without_metadata: None })
    }

    /// Stands for the records' keys and fields.
    pub fn key(&self) -> TableKey {
        let Tabular { table, manifest, partitions, labeled_by, .. } = match &self.data {
            Data::Pictures(pictures) => return pictures.key.clone(),
            Data::Table(table) => table,
        };
        let key = manifest.as_ref().map_or(&table.shards().key, |manifest| &manifest.key);
        let key = key.named(
            "records-1",
            &(manifest.as_ref().map(|manifest| manifest.field), partitions.columns.len()),
        );
        labeled_by.iter().fold(key, |key, pictures| key.and(&pictures.key))
    }

    pub fn format(&self) -> &'static str {
        match &self.data {
            Data::Pictures(_) => "images",
            Data::Table(table) => table.format,
        }
    }

    pub fn columns(&self) -> Vec<Column> {
        let Data::Table(table) = &self.data else {
            return vec![Column::new("image", "binary"), Column::new("label", "integer")];
        };
        let (mut columns, added) = (table.table.columns(), table.added_columns());
        columns.retain(|column| added.iter().all(|added| added.name != column.name));
        columns.extend(added);
        columns
    }

    /// Fails unless each of `paths` leads into a field that a record may have.
    pub fn check_fields(&self, paths: &[String]) -> Result<()> {
        if matches!(&self.data, Data::Table(table) if !table.table.knows_all_columns()) {
            return Ok(());
        }
        let columns = self.columns();
        let names = || columns.iter().map(|column| column.name.as_str());
        match paths.iter().find(|path| first_step(path, names()).is_none()) {
            Some(path) => Err(Error::config(missing(path, names()))),
            None => Ok(()),
        }
    }

    /// The records, with only the fields that the `wanted` paths lead into.
    pub fn records(&self, wanted: Option<&[String]>) -> Result<Dataset<Record>> {
        self.check_fields(wanted.unwrap_or_default())?;
        let pictures = match &self.data {
            Data::Table(table) => return table.records(wanted),
            Data::Pictures(pictures) => pictures.clone(),
        };
        let (wanted, classes) = (wanted.map(<[_]>::to_vec), pictures.classes().to_vec());
        Ok(Dataset::shared(pictures.clone()).converted(classes, move |sample, index| {
            let image = Value::Bytes(sample.image.into_bytes());
            let mut fields = vec![
                ("image".to_owned(), image),
                ("label".into(), Value::Integer(sample.label.into())),
            ];
            fields.retain(|field| is_wanted(wanted.as_deref(), &field.0));
            Ok(Record::new(pictures.key(index), fields))
        }))
    }

    /// As `records`, but if there are no `fields`, the keys come without reading anything.
    pub fn only(&self, fields: &[String]) -> Result<Dataset<Record>> {
        let records = self.records(Some(fields))?;
        let keys = records.keys();
        Ok(match fields {
            [] => Dataset::from_fn(records.samples(), move |index| {
                Ok(Record::new(keys(index), vec![]))
            }),
            _ => records,
        })
    }

    /// The indices of the records that the filters keep, if there are any filters.
    pub async fn kept(&self, settings: &Settings) -> Result<Option<SharedSlice<u64>>> {
        if settings.filters.is_empty() {
            return Ok(None);
        }
        let fields: Vec<_> = settings.filters.iter().flat_map(|filter| filter.0.clone()).collect();
        let (filters, records) = (settings.filters.clone(), self.only(&fields)?);
        let count = records.samples();
        let passes = move |record, _| {
            filters.iter().try_fold(true, |all, filter| Ok(all && filter.1(&record)?))
        };
        let build = async {
            let mut kept = SpillVec::default();
            let keep = |index: u64, passes: bool| {
                passes.then(|| kept.push(index));
                Ok(())
            };
            scan(records, passes, keep).await?;
            Ok(TableWriter::of(&kept.finish()?))
        };
        let each: Vec<_> = settings.filters.iter().map(|filter| &filter.0).collect();
        let key = self.key().named("filter-1", &(&settings.filter_tag, each));
        let (kept, table) =
            key.shared_if(settings.filter_tag.is_some()).get_or_await(build).await?;
        let kept = table.get::<u64>(kept)?;
        match kept.is_empty() {
            true => Err(Error::new(
                ErrorKind::NotFound,
                format!("the filter keeps none of the {count} records of {}", settings.location),
            )),
            false => Ok(Some(kept)),
        }
    }

    /// Filters a dataset of these records, and tells the user what was guessed.
    pub async fn finish<T: Send + 'static>(
        self,
        dataset: Dataset<T>,
        settings: &Settings,
    ) -> Result<Dataset<T>> {
        let dataset = match self.kept(settings).await? {
            Some(kept) => dataset.shared_subset(kept),
            None => dataset,
        };
        let tables = self.key();
        Ok(dataset
            .with_provenance(Provenance { tables, ..self.findings.announce(&settings.location) }))
    }
}
