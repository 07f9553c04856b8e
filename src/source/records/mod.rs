//! Datasets as people already have them: tar shards, Parquet, Arrow and manifests.

#[cfg(feature = "arrow")]
mod columnar;
mod detect;
mod images;
mod index;
mod indexer;
mod manifest;
mod recent;
mod splits;
mod table;
mod tar;

pub use images::ImageRecords;
pub use indexer::SavedIndex;

use crate::dataset::Dataset;
use crate::error::Result;
use crate::exec::runtime;
use crate::record::Record;
use crate::store::Location;
use futures::FutureExt;
use futures::future::BoxFuture;
use indexer::Mode;
use std::fmt;
use std::sync::Arc;
use table::Table;

type Keep = Arc<dyn Fn(&Record) -> Result<bool> + Send + Sync>;

/// Opens shards, tables or manifests in place, as a [`Dataset`] of [`Record`]s: await it, or call
/// [`blocking`](Self::blocking).
///
/// | Files | Are | Feature |
/// |---|---|---|
/// | `.tar`, `.tar.gz`, `.tgz` | WebDataset shards | none |
/// | `.parquet` | Parquet | `parquet` |
/// | `.arrow`, `.arrows`, `.feather`, `.ipc` | Arrow IPC, or a Hugging Face `save_to_disk` folder | `arrow` |
/// | `.csv`, `.tsv`, `.jsonl`, `.ndjson` | manifests, or plain tables | none |
/// | images | an [image folder](crate::ImageFolder), with the fields `image` and `label` | none |
///
/// ```no_run
/// use forebay::{ImageBatch, Records};
///
/// # async fn train() -> forebay::Result<()> {
/// let photos = Records::open("s3://my-bucket/data/*.parquet")
///     .split("train")
///     .filter(["width"], |record| Ok(record.get::<u32>("width")? >= 256))
///     .images()
///     .await?;
/// let (train, validation) = photos.holdout(0.01, 0)?;
/// let batches = train.shuffle_blocks(42).batch(256).collate(ImageBatch::train(224));
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use = "the files are opened when this is awaited"]
pub struct Records {
    location: Location,
    columns: Option<Vec<String>>,
    split: Option<String>,
    filters: Vec<(Vec<String>, Keep)>,
    manifest: manifest::Settings,
    progress: Arc<dyn Fn(u64, u64) + Send + Sync>,
}

fn names(names: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    names.into_iter().map(Into::into).collect()
}

impl Records {
    /// The files at `location`: a folder, one file, or a pattern such as `train-{0000..1023}.tar`.
    ///
    /// Opening reads each shard's index, or builds and caches it. It fails if a shard is missing
    /// or truncated, or if the shards differ in their columns.
    pub fn open(location: impl Into<Location>) -> Self {
        Self {
            location: location.into(),
            columns: None,
            split: None,
            filters: vec![],
            manifest: Default::default(),
            progress: Arc::new(|_, _| ()),
        }
    }

    /// Keeps only these fields. Parquet's other columns, and a manifest's files unless `content` is
    /// among them, are not read.
    pub fn columns(self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { columns: Some(names(columns)), ..self }
    }

    /// Chooses one of a Hugging Face dataset's splits, such as `train`. Where there are several,
    /// opening fails without it.
    pub fn split(self, name: impl Into<String>) -> Self {
        Self { split: Some(name.into()), ..self }
    }

    /// Keeps the records for which `keep` is true. It sees the key and these `fields`, which are
    /// read once while opening, so the length is exact before any shuffle.
    pub fn filter(
        mut self,
        fields: impl IntoIterator<Item = impl Into<String>>,
        keep: impl Fn(&Record) -> Result<bool> + Send + Sync + 'static,
    ) -> Self {
        self.filters.push((names(fields), Arc::new(keep)));
        self
    }

    /// Names the manifest's column of paths. By default it is found by its name or its values.
    pub fn path_column(mut self, name: impl Into<String>) -> Self {
        self.manifest.path_column = Some(name.into());
        self
    }

    /// Sets the folder that a manifest's paths are relative to. The default is the manifest's own.
    pub fn root(mut self, root: impl Into<Location>) -> Self {
        self.manifest.root = Some(root.into());
        self
    }

    /// Lets a manifest's paths lead out of the root, by `..` or by being absolute.
    pub fn allow_outside_root(mut self) -> Self {
        self.manifest.allow_outside = true;
        self
    }

    /// Calls `report` with the shards done and the shards in all, while they are being indexed.
    pub fn progress(self, report: impl Fn(u64, u64) + Send + Sync + 'static) -> Self {
        Self { progress: Arc::new(report), ..self }
    }

    /// Gives each record's image and label, which it finds by itself, for
    /// [`ImageBatch`](crate::ImageBatch).
    pub fn images(self) -> ImageRecords {
        ImageRecords::new(self)
    }

    /// Opens the files without an async runtime.
    pub fn blocking(self) -> Result<Dataset<Record>> {
        runtime::block_on(self.into_future())
    }

    /// Saves what opening needs in the cache folder: a folder's
    /// [listing](Location::cache_listing), and each shard's index, built afresh.
    pub async fn cache_index(&self) -> Result<SavedIndex> {
        runtime::spawn(indexer::save(self.clone(), Mode::Rebuild))?.await
    }

    /// As [`cache_index`](Self::cache_index), but also writes `.forebay/` beside the data, where
    /// every host finds it.
    pub async fn publish_index(&self) -> Result<SavedIndex> {
        runtime::spawn(indexer::save(self.clone(), Mode::Publish))?.await
    }

    /// Applies the filters to a dataset of `table`'s records.
    async fn filtered<T: Send + 'static>(
        &self,
        table: &Table,
        dataset: Dataset<T>,
    ) -> Result<Dataset<T>> {
        if self.filters.is_empty() {
            return Ok(dataset);
        }
        let fields: Vec<_> = self.filters.iter().flat_map(|filter| filter.0.clone()).collect();
        let (filters, mut kept) = (self.filters.clone(), Vec::new());
        let passes = move |record| {
            filters.iter().try_fold(true, |all, filter| Ok(all && filter.1(&record)?))
        };
        table.scan(&fields, passes, |index, passes| kept.extend(passes.then_some(index))).await?;
        match kept.is_empty() {
            true => Err(crate::error::Error::new(
                crate::error::ErrorKind::NotFound,
                format!(
                    "the filter keeps none of the {} records of {}",
                    dataset.samples(),
                    self.location
                ),
            )),
            false => Ok(dataset.subset(kept)),
        }
    }
}

impl IntoFuture for Records {
    type Output = Result<Dataset<Record>>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let open = async move {
            let table = Table::open(&self, true).await?;
            self.filtered(&table, table.records(self.columns.as_deref())?).await
        };
        async { runtime::spawn(open)?.await }.boxed()
    }
}

impl fmt::Debug for Records {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_struct("Records");
        out.field("location", &self.location)
            .field("columns", &self.columns)
            .finish_non_exhaustive()
    }
}
