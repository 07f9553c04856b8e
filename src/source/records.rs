//! Datasets as people already have them: shards, tables, manifests, arrays and folders of files.

use super::describe::Description;
use super::features;
use super::image_records::ImageRecords;
use super::layout::{Layout, Tables};
use super::opened::Opened;
use super::settings::{FeatureColumns, Purpose, Settings};
use crate::dataset::Dataset;
use crate::error::{ErrorKind, Result};
use crate::exec::runtime;
use crate::format::{Mode, Opening, Options, SplitChoice, Unpaired};
use crate::record::Record;
use crate::store::{Location, SavedListing};
use crate::warning::warn;
use futures::FutureExt;
use futures::future::BoxFuture;
use std::fmt;
use std::sync::Arc;

/// Opens shards, tables, manifests, arrays or folders in place, as a [`Dataset`] of [`Record`]s: await it, or call
/// [`blocking`](Self::blocking).
///
/// | Format | Files | Feature |
/// |---|---|---|
/// | `tar` | WebDataset shards: `.tar`, `.tgz` | none |
/// | `parquet` | `.parquet` | `parquet` |
/// | `arrow` | `.arrow`, `.feather`, or a Hugging Face `save_to_disk` folder | `arrow` |
/// | `csv` | manifests or plain tables: `.csv`, `.tsv` | none |
/// | `json` | the same as lines or as one array: `.jsonl`, `.json` | none |
/// | `list` | lines of `path label`: `.txt` | none |
/// | `mds` | Mosaic's streaming shards: `.mds` | none |
/// | `npy`, `npz`, `safetensors` | arrays, whose first axis counts the samples | none |
/// | `idx`, `cifar` | MNIST's files and CIFAR's binary batches, with the fields `image` and `label` | none |
/// | `images` | an [image folder](crate::ImageFolder), with the fields `image` and `label`, and any captions | none |
/// | `files` | any files, [joined](Self::files) by their stems | none |
/// | `zip` | the same within `.zip` archives | none |
///
/// A file's bytes decide its format, unless that has no mark of its own. Tars, text, MDS, `.npy` and idx files may be compressed with gzip,
/// zstd, xz or bzip2. [`describe`](Self::describe) shows what was found, and each guess has a
/// setting that overrides it.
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
pub struct Records(pub(super) Settings);

/// What [`Records::cache_index`] or [`Records::publish_index`] has saved.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SavedIndex {
    /// The listing, if the location is a folder.
    pub listing: Option<SavedListing>,
    /// The number of shards that were indexed. Images and manifests have none.
    pub shards: u64,
    /// The number of samples in them.
    pub samples: u64,
}

fn names(names: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    names.into_iter().map(Into::into).collect()
}

impl Records {
    /// The files at `location`: a folder, one file, or a pattern such as `train-{0000..1023}.tar`.
    ///
    /// Opening reads each shard's index, or builds and caches it. It fails if a shard is missing
    /// or truncated, if the shards differ in their columns, or if a setting matches nothing.
    pub fn open(location: impl Into<Location>) -> Self {
        Self(Settings::new(location.into(), Purpose::Records))
    }

    /// Reads the files as one of the formats above. If some have its extension, only those are read.
    pub fn format(mut self, name: impl Into<String>) -> Self {
        self.0.format = Some(name.into());
        self.0.options.is_format_given = true;
        self
    }

    /// Also reads the tables whose file or folder begins with `_`, and `cache-*.arrow`.
    pub fn include_hidden(mut self) -> Self {
        self.0.includes_hidden = true;
        self
    }

    /// Chooses one of the configurations in a Hugging Face dataset's card. Where there are several
    /// and none is the default, opening fails without it.
    pub fn config(mut self, name: impl Into<String>) -> Self {
        self.0.config = Some(name.into());
        self
    }

    /// Chooses a split, such as `train`. Where tables have several, opening fails without it.
    pub fn split(mut self, name: impl Into<String>) -> Self {
        self.0.split = Some(name.into());
        self
    }

    /// Reads all the splits as one dataset.
    pub fn all_splits(mut self) -> Self {
        self.0.takes_all_splits = true;
        self
    }

    /// Sets whether folders such as `label=cat/` become columns. By default they do.
    pub fn hive_partitioning(mut self, is_on: bool) -> Self {
        self.0.hive_partitioning = is_on;
        self
    }

    /// Keeps only these fields. Parquet's other columns, and a manifest's files unless `content` is
    /// among them, are not read. In a file of arrays, the others may be of any length.
    pub fn columns(mut self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.0.columns = Some(names(columns));
        self
    }

    /// Replaces these numeric columns by one field, `features`: an array of their values, in this
    /// order. A blank or a null is NaN, and a boolean is 0 or 1.
    ///
    /// ```no_run
    /// use forebay::{Array, Records};
    ///
    /// let houses = Records::open("houses.csv").features(["rooms", "area"]).blocking()?;
    /// let pairs = houses.par_map(|house, _| {
    ///     Ok((house.get::<Array<f32>>("features")?, house.get::<f32>("price")?))
    /// });
    /// # Ok::<(), forebay::Error>(())
    /// ```
    pub fn features(mut self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.0.features = Some(FeatureColumns::Only(names(columns)));
        self
    }

    /// As [`features`](Self::features), for all the columns but these, in the table's order.
    pub fn features_except(mut self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.0.features = Some(FeatureColumns::Except(names(columns)));
        self
    }

    /// Makes the files that match `pattern` the field `field`. Files with one stem are one sample.
    ///
    /// The pattern is a folder, or a path in which one `*` stands for the stem, subfolders included.
    /// It may leave out the extension. A file that matches several patterns goes to the longest. A file
    /// with no partner is an error.
    ///
    /// ```no_run
    /// // Joins images/7.jpg with masks/7_mask.png.
    /// let pairs = forebay::Records::open("roads").files("image", "images").files("mask", "masks/*_mask");
    /// ```
    pub fn files(mut self, field: impl Into<String>, pattern: impl Into<String>) -> Self {
        self.0.options.grouping.patterns.push((field.into(), pattern.into()));
        self
    }

    /// Leaves out the samples that lack one of their [files](Self::files).
    pub fn skip_unpaired(mut self) -> Self {
        self.0.options.grouping.unpaired = Unpaired::Skip;
        self
    }

    /// Keeps the samples that lack one of their [files](Self::files). That field is null.
    pub fn keep_unpaired(mut self) -> Self {
        self.0.options.grouping.unpaired = Unpaired::Keep;
        self
    }

    /// Keeps the records for which `keep` is true. It sees the key and these `fields`, which are
    /// read once while opening, so the length is exact before any shuffle.
    pub fn filter(
        mut self,
        fields: impl IntoIterator<Item = impl Into<String>>,
        keep: impl Fn(&Record) -> Result<bool> + Send + Sync + 'static,
    ) -> Self {
        self.0.filters.push((names(fields), Arc::new(keep)));
        self
    }

    /// Saves which records the [filters](Self::filter) keep in the cache folder, under `tag`. One
    /// process of a host then runs them; the others, and later runs, map its result.
    ///
    /// They run again if the shards, the manifest or the listing changes. Change the tag whenever you
    /// change their closures, or rewrite pictures or other linked files that they read.
    pub fn filter_tag(mut self, tag: impl Into<String>) -> Self {
        self.0.filter_tag = Some(tag.into());
        self
    }

    /// Makes runs of Parquet pages the blocks of a [block shuffle](Dataset::shuffle_blocks), rather
    /// than whole row groups. Sorted data is then mixed better, and a rank holds less.
    ///
    /// The first opening reads the header of each page. The setting changes the order, so a checkpoint
    /// is refused without it.
    pub fn page_blocks(mut self) -> Self {
        self.0.options.has_page_blocks = true;
        self
    }

    /// Says whether the first line of a CSV file is its header. No other line is then skipped.
    /// Without a header the columns are `column_1`, `column_2` and so on, or `path` and `label`.
    pub fn header(mut self, has_header: bool) -> Self {
        self.0.options.header = Some(has_header);
        self
    }

    /// Sets a CSV file's delimiter, which must be ASCII.
    pub fn delimiter(mut self, delimiter: char) -> Self {
        self.0.options.delimiter = Some(delimiter);
        self
    }

    /// Says whether quotes in a CSV file enclose cells, or are ordinary text.
    pub fn quoting(mut self, is_on: bool) -> Self {
        self.0.options.quoting = Some(is_on);
        self
    }

    /// Names the manifest's column of paths. By default it is found by its name or its values.
    pub fn path_column(mut self, name: impl Into<String>) -> Self {
        self.0.options.path_column = Some(name.into());
        self
    }

    /// Names several columns of paths, such as a picture's and its mask's. Each then gives its file's
    /// bytes, and `NAME.path` its path.
    pub fn file_columns(mut self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.0.paths.file_columns = names(columns);
        self
    }

    /// Adds `suffix`, such as `.jpg`, to each of a manifest's paths.
    pub fn path_suffix(mut self, suffix: impl Into<String>) -> Self {
        self.0.paths.suffix = Some(suffix.into());
        self
    }

    /// Says that the table is no manifest: no column is taken for paths, and no other file is read.
    pub fn plain_table(mut self) -> Self {
        self.0.paths.is_plain_table = true;
        self
    }

    /// Sets the folder that a manifest's paths are relative to. The default is the manifest's own.
    pub fn root(mut self, root: impl Into<Location>) -> Self {
        self.0.paths.root = Some(root.into());
        self
    }

    /// Lets a manifest's paths lead out of the root, by `..` or by being absolute.
    pub fn allow_outside_root(mut self) -> Self {
        self.0.paths.allows_outside = true;
        self
    }

    /// Limits what a Parquet page, an Arrow batch, a text file, an array or a zip archive's member may
    /// decompress to. A larger one is
    /// an error of kind [`Limit`](crate::ErrorKind::Limit). The default is 1 GiB.
    pub fn max_inflated_bytes(mut self, bytes: u64) -> Self {
        self.0.options.max_inflated_bytes = bytes;
        self
    }

    /// Calls `report` with the shards done and the shards in all, while they are being indexed.
    pub fn progress(mut self, report: impl Fn(u64, u64) + Send + Sync + 'static) -> Self {
        self.0.progress = Arc::new(report);
        self
    }

    /// Gives each record's image and label, which it finds by itself, for
    /// [`ImageBatch`](crate::ImageBatch).
    pub fn images(self) -> ImageRecords {
        ImageRecords(Settings { purpose: Purpose::Images, columns: None, features: None, ..self.0 })
    }

    /// Opens the files without an async runtime.
    pub fn blocking(self) -> Result<Dataset<Record>> {
        runtime::block_on(self.into_future())
    }

    /// Says how the location is read: its files, splits, fields and classes. It reads every label.
    /// Where a split or a configuration would have to be chosen, it describes `train` or the first.
    pub async fn describe(&self) -> Result<Description> {
        self.clone().images().describe().await
    }

    /// Saves what opening needs in the cache folder: a folder's
    /// [listing](Location::cache_listing), each shard's index, built afresh, and the tables of a large
    /// manifest, of [`page_blocks`](Self::page_blocks) and of a [`filter_tag`](Self::filter_tag).
    pub async fn cache_index(&self) -> Result<SavedIndex> {
        runtime::spawn(self.clone().save_index(Mode::Rebuild))?.await
    }

    /// As [`cache_index`](Self::cache_index), but also writes `.forebay/` beside the data, where
    /// every host finds it.
    pub async fn publish_index(&self) -> Result<SavedIndex> {
        runtime::spawn(self.clone().save_index(Mode::Publish))?.await
    }

    async fn save_index(self, mode: Mode) -> Result<SavedIndex> {
        // An index mixes nothing, so it needs no choice of a split.
        let location = self.0.location.clone().fresh_listing();
        let settings = Settings { location, takes_all_splits: true, ..self.0.clone() };
        let Layout { store, is_folder, tables, .. } = Layout::of(&settings).await?;
        let (mut shards, mut samples, mut has_tables) = (0, 0, tables.is_some());
        if let Some(Tables { listing, formats }) =
            tables.filter(|tables| !tables.formats[0].is_text())
        {
            let Settings { location, options, progress, .. } = &settings;
            let (options, progress) = (
                Options {
                    has_page_blocks: false,
                    arrays: settings.named_fields(),
                    split: SplitChoice::All,
                    ..options.clone()
                },
                &**progress,
            );
            let (_, table) = Opening { location, store, listing, formats, options, mode, progress }
                .open()
                .await?;
            (shards, samples) = (table.shards().indexes.len() as u64, table.shards().samples());
            has_tables = settings.options.has_page_blocks || settings.filter_tag.is_some();
        }
        let listing = match mode {
            _ if !is_folder => None,
            Mode::Publish => Some(settings.location.publish_listing().await?),
            _ => Some(settings.location.cache_listing().await?),
        };
        // The rest is saved by being opened. A choice that opening needs is no reason to fail.
        if has_tables {
            let mut records = self;
            if mode == Mode::Publish {
                records.0.location = records.0.location.publish_tables();
            }
            records.0.filters.retain(|_| settings.filter_tag.is_some());
            match records.await.map(drop) {
                Err(error) if matches!(error.kind(), ErrorKind::Io | ErrorKind::Denied) => {
                    return Err(error);
                }
                Err(error) => warn(format!("its tables were not saved: {error:#}")),
                Ok(()) => {}
            }
        }
        Ok(SavedIndex { listing, shards, samples })
    }
}

impl IntoFuture for Records {
    type Output = Result<Dataset<Record>>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let open = async move {
            let opened = Opened::open(&self.0).await?;
            let records = match &self.0.features {
                Some(chosen) => features::records(&opened, chosen, self.0.columns.as_deref())?,
                None => opened.records(self.0.columns.as_deref())?,
            };
            opened.finish(records, &self.0).await
        };
        async { runtime::spawn(open)?.await }.boxed()
    }
}

impl fmt::Debug for Records {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Settings { location, columns, .. } = &self.0;
        f.debug_struct("Records")
            .field("location", location)
            .field("columns", columns)
            .finish_non_exhaustive()
    }
}
