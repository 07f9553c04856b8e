//! A location whose layout has been decided, and whose files are ready to read.

use super::layout::{Findings, Layout};
use super::pictures::Pictures;
use super::read::scan;
use super::settings::{Purpose, Settings};
use super::tabular::Tabular;
use crate::array::SharedSlice;
use crate::dataset::{Dataset, Provenance, Source};
use crate::error::{Error, ErrorKind, Result};
use crate::exec::runtime;
use crate::format::Column;
use crate::record::{Record, Value, first_step, is_wanted, missing};
use crate::store::{Selection, SpillVec, TableKey, TableWriter};
use std::sync::Arc;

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

impl Opened {
    /// Needs the I/O runtime.
    pub async fn open(settings: &Settings) -> Result<Self> {
        Self::of_layout(Layout::of(settings).await?, settings).await
    }

    /// Needs the I/O runtime.
    pub async fn of_layout(layout: Layout, settings: &Settings) -> Result<Self> {
        let Layout { store, is_folder, tables, pictures, groups, mut findings } = layout;
        if let Some(files) = groups {
            let data = Data::Table(Tabular::of_groups(store, files, settings).await?);
            return Ok(Self { data, findings, without_metadata: None });
        }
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
        if let Some(setting) = settings.table_setting().or(settings.group_setting()) {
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
        let Tabular { table, manifest, file_columns, partitions, labeled_by, .. } = match &self.data
        {
            Data::Pictures(pictures) => return pictures.key.clone(),
            Data::Table(table) => table,
        };
        let key = manifest.as_ref().map_or(&table.shards().key, |manifest| &manifest.key);
        let key = key.named(
            "records-1",
            &(manifest.as_ref().map(|manifest| manifest.field), partitions.columns.len()),
        );
        let key = file_columns.iter().fold(key, |key, files| key.and(&files.key));
        labeled_by.iter().fold(key, |key, pictures| key.and(&pictures.key))
    }

    pub fn format(&self) -> &'static str {
        match &self.data {
            Data::Pictures(_) => "images",
            Data::Table(table) => table.format,
        }
    }

    pub fn columns(&self) -> Vec<Column> {
        let table = match &self.data {
            Data::Table(table) => table,
            Data::Pictures(pictures) => {
                let own = [Column::new("image", "binary"), Column::new("label", "integer")];
                let sidecars = pictures.sidecars.iter().flat_map(|sidecars| &sidecars.fields);
                return own
                    .into_iter()
                    .chain(sidecars.map(|name| Column::new(name, "binary")))
                    .collect();
            }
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
        let sidecars = pictures.sidecars.as_ref().map(|all| all.only(wanted.as_deref()));
        let names = sidecars.as_ref().map_or(vec![], |sidecars| sidecars.fields.clone());
        let samples = match sidecars {
            Some(sidecars) => Dataset::new(sidecars).beside(pictures.clone()),
            None => Dataset::shared(pictures.clone())
                .converted(vec![], |sample, _| Ok((vec![], sample))),
        };
        Ok(samples.converted(classes, move |(others, sample), index| {
            let image = Value::Bytes(sample.image.into_bytes());
            let mut fields = vec![
                ("image".to_owned(), image),
                ("label".into(), Value::Integer(sample.label.into())),
            ];
            fields.retain(|field| is_wanted(wanted.as_deref(), &field.0));
            fields.extend(names.iter().cloned().zip(others));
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

    /// The indices of the records of the chosen split that the filters keep, unless that is all.
    pub async fn kept(&self, settings: &Settings) -> Result<Option<SharedSlice<u64>>> {
        let in_split = match &self.data {
            Data::Table(table) => table.inner_split.as_ref().map(|split| split.samples.clone()),
            Data::Pictures(_) => None,
        };
        Ok(match (self.filtered(settings).await?, in_split) {
            (Some(passed), Some(in_split)) => Some(
                passed
                    .iter()
                    .copied()
                    .filter(|index| in_split.binary_search(index).is_ok())
                    .collect(),
            ),
            (passed, in_split) => passed.or(in_split),
        })
    }

    /// The indices of the records that the filters keep, if there are any filters.
    async fn filtered(&self, settings: &Settings) -> Result<Option<SharedSlice<u64>>> {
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
