//! The flags that say where the data is and how to read it.

use super::failure::Outcome;
use super::output;
use clap::Args;
use forebay::{Dataset, DecodeOptions, ImageRecords, LabeledImage, Location, Records};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.parse::<f64>().map_err(|error| error.to_string())?;
    Duration::try_from_secs_f64(seconds).map_err(|error| error.to_string())
}

fn character(text: &str) -> Result<char, std::char::ParseCharError> {
    if text == "\\t" { Ok('\t') } else { text.parse() }
}

fn field_and_pattern(text: &str) -> Result<(String, String), &'static str> {
    let (field, pattern) = text.split_once('=').ok_or("it needs the form FIELD=PATTERN")?;
    Ok((field.into(), pattern.into()))
}

#[derive(Args)]
pub struct SourceArgs {
    /// A folder, a file, a glob or brace pattern, or a URL
    source: PathBuf,
    /// images, files, tar, zip, mds, parquet, arrow, csv, json, list, npy, npz, safetensors, idx, cifar, or text for any file as plain text [default: found from the files]
    #[arg(long, value_name = "NAME", help_heading = "Records")]
    format: Option<String>,
    /// Also read tables whose names begin with `_`, and `cache-*.arrow`
    #[arg(long, help_heading = "Records")]
    include_hidden: bool,
    /// Make runs of Parquet pages the blocks of `--shuffle blocks`, rather than row groups
    #[arg(long, help_heading = "Records")]
    page_blocks: bool,
    /// The configuration in a Hugging Face dataset's card
    #[arg(long, value_name = "NAME", help_heading = "Records")]
    config: Option<String>,
    /// Read all the splits as one dataset
    #[arg(long, conflicts_with = "split", help_heading = "Records")]
    all_splits: bool,
    /// The split, such as `train`
    #[arg(long, value_name = "NAME", help_heading = "Records")]
    split: Option<String>,
    /// Whether folders such as `label=cat` are columns [default: true]
    #[arg(long, value_name = "BOOL", help_heading = "Records")]
    hive_partitioning: Option<bool>,
    /// Whether a CSV file's first line is its header [default: found from the rows]
    #[arg(long, value_name = "BOOL", help_heading = "Records")]
    header: Option<bool>,
    /// A CSV file's delimiter; `\t` is a tab [default: found from the rows]
    #[arg(long, value_name = "CHARACTER", value_parser = character, help_heading = "Records")]
    delimiter: Option<char>,
    /// Whether quotes in a CSV file enclose cells [default: found from the rows]
    #[arg(long, value_name = "BOOL", help_heading = "Records")]
    quoting: Option<bool>,
    /// The most that a Parquet page, an Arrow batch, a text file, an array or a zip's member may decompress to [default: 1 GiB]
    #[arg(long, value_name = "BYTES", value_parser = bytes, help_heading = "Records")]
    max_inflated_bytes: Option<u64>,
    /// Take no column for paths
    #[arg(long, conflicts_with_all = ["path_column", "path_suffix", "root"], help_heading = "Records")]
    plain_table: bool,
    /// What to add to each of a manifest's paths, such as `.jpg`
    #[arg(long, value_name = "TEXT", help_heading = "Records")]
    path_suffix: Option<String>,
    /// A manifest's column of paths
    #[arg(long, value_name = "NAME", help_heading = "Records")]
    path_column: Option<String>,
    /// A manifest's columns of paths, where a row names several files
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = "Records")]
    file_columns: Option<Vec<String>>,
    /// Make the files in a folder, or those that match a pattern such as `masks/*_mask`, one field; repeat it for each field
    #[arg(long, value_name = "FIELD=PATTERN", value_parser = field_and_pattern, help_heading = "Records")]
    files: Vec<(String, String)>,
    /// Leave out the samples that lack one of their files
    #[arg(long, help_heading = "Records")]
    skip_unpaired: bool,
    /// Keep the samples that lack one of their files, with a null in that field
    #[arg(long, conflicts_with = "skip_unpaired", help_heading = "Records")]
    keep_unpaired: bool,
    /// The folder or URL that a manifest's paths are relative to [default: the manifest's own]
    #[arg(long, value_name = "FOLDER", help_heading = "Records")]
    root: Option<PathBuf>,
    /// Let a manifest's paths lead out of the root
    #[arg(long, help_heading = "Records")]
    allow_outside_root: bool,
    /// Take the list of files from one that `index --out` wrote
    #[arg(long, value_name = "FILE", help_heading = "Storage")]
    listing: Option<PathBuf>,
    /// Keep up to this much remote data in the cache folder
    #[arg(long, value_name = "BYTES", value_parser = bytes, help_heading = "Storage")]
    cache: Option<u64>,
    /// The server that holds the bucket, if it is not the cloud's own
    #[arg(long, value_name = "URL", help_heading = "Storage")]
    endpoint: Option<String>,
    /// Send unsigned requests
    #[arg(long, help_heading = "Storage")]
    anonymous: bool,
    /// How long a request may keep failing [default: 600, or 30 if the server never answers]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, help_heading = "Storage")]
    retry_for: Option<Duration>,
    /// How long a request may receive nothing before it is sent again [default: 15]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, help_heading = "Storage")]
    idle_timeout: Option<Duration>,
}

/// Applies `set` if the flag was given.
pub fn with<T, V>(target: T, value: Option<V>, set: impl FnOnce(T, V) -> T) -> T {
    match value {
        Some(value) => set(target, value),
        None => target,
    }
}

/// Applies `set` if the switch was given.
pub fn with_switch<T>(target: T, is_on: bool, set: impl FnOnce(T) -> T) -> T {
    if is_on { set(target) } else { target }
}

impl SourceArgs {
    pub fn reach(&self, place: &Path) -> Location {
        let location = with(Location::from(place), self.endpoint.as_ref(), Location::endpoint);
        let location = with(location, self.retry_for, Location::retry_for);
        let location = with(location, self.idle_timeout, Location::idle_timeout);
        let location = with(location, self.cache, Location::cache);
        with_switch(location, self.anonymous, Location::anonymous)
    }

    /// Whether a flag gives each sample several files.
    pub fn joins_files(&self) -> bool {
        !self.files.is_empty() || self.file_columns.is_some()
    }

    pub fn location(&self) -> Location {
        with(self.reach(&self.source), self.listing.as_ref(), Location::listing)
    }

    /// The progress bar lasts as long as the value.
    pub fn records(&self) -> Records {
        let bar = output::progress("opening", None);
        let records = Records::open(self.location()).progress(move |done, total| {
            if done == 0 {
                output::restart(&bar, "indexing", Some(total));
            }
            bar.set_position(done);
        });
        let records = with(records, self.split.as_ref(), Records::split);
        let records = with(records, self.path_column.as_ref(), Records::path_column);
        let records = with(records, self.root.as_ref().map(|root| self.reach(root)), Records::root);
        let records = with(records, self.format.as_ref(), Records::format);
        let records = with(records, self.config.as_ref(), Records::config);
        let records = with(records, self.path_suffix.as_ref(), Records::path_suffix);
        let records = with(records, self.hive_partitioning, Records::hive_partitioning);
        let records = with(records, self.header, Records::header);
        let records = with(records, self.delimiter, Records::delimiter);
        let records = with(records, self.quoting, Records::quoting);
        let records = with(records, self.max_inflated_bytes, Records::max_inflated_bytes);
        let records = with(records, self.file_columns.as_ref(), Records::file_columns);
        let records = self
            .files
            .iter()
            .fold(records, |records, (field, pattern)| records.files(field, pattern));
        let records = with_switch(records, self.skip_unpaired, Records::skip_unpaired);
        let records = with_switch(records, self.keep_unpaired, Records::keep_unpaired);
        let records = with_switch(records, self.page_blocks, Records::page_blocks);
        let records = with_switch(records, self.include_hidden, Records::include_hidden);
        let records = with_switch(records, self.all_splits, Records::all_splits);
        let records = with_switch(records, self.plain_table, Records::plain_table);
        with_switch(records, self.allow_outside_root, Records::allow_outside_root)
    }
}

#[derive(Args)]
pub struct Images {
    /// Worker threads [default: this rank's share of the cores]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
    /// The most memory for fetched files and batches [default: 1 GiB]
    #[arg(long, value_name = "BYTES", value_parser = bytes)]
    memory_budget: Option<u64>,
    /// Refuse larger pictures [default: 150000000]
    #[arg(long, value_name = "N")]
    max_pixels: Option<u64>,
    /// Warn when a batch takes this long [default: 30]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    stall_warning: Option<Duration>,
    /// Read no labels; of a folder, take all the images of the tree
    #[arg(long)]
    unlabeled: bool,
    #[command(flatten)]
    pub place: SourceArgs,
    /// The field that holds the image [default: found by its name and type]
    #[arg(long, value_name = "NAME", help_heading = "Records")]
    image_field: Option<String>,
    /// The field that holds the label [default: found by its name]
    #[arg(long, value_name = "NAME", help_heading = "Records")]
    label_field: Option<String>,
    /// Take labels as the names of classes, even those that look like numbers
    #[arg(long, help_heading = "Records")]
    labels_as_names: bool,
    /// Take labels as the integers that are stored, whatever the shards call them
    #[arg(long, conflicts_with = "labels_as_names", help_heading = "Records")]
    labels_as_numbers: bool,
    /// Take each sample's class from its folder
    #[arg(long, conflicts_with = "label_field", help_heading = "Records")]
    labels_from_folders: bool,
    /// The classes, in the order of their labels [default: those that occur, sorted]
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = "Records")]
    classes: Option<Vec<String>>,
}

impl Images {
    pub fn records(&self) -> ImageRecords {
        let images = self.place.records().images();
        let images = with(images, self.image_field.as_ref(), ImageRecords::image_field);
        let images = with(images, self.label_field.as_ref(), ImageRecords::label_field);
        let images = with(images, self.classes.as_ref(), ImageRecords::classes);
        let images = with_switch(images, self.labels_as_names, ImageRecords::labels_as_names);
        let images = with_switch(images, self.labels_as_numbers, ImageRecords::labels_as_numbers);
        let images =
            with_switch(images, self.labels_from_folders, ImageRecords::labels_from_folders);
        with_switch(images, self.unlabeled, ImageRecords::unlabeled)
    }

    /// Whether a flag names the picture's or the label's field.
    pub fn names_a_field(&self) -> bool {
        self.image_field.is_some() || self.label_field.is_some()
    }

    pub fn open(&self) -> Outcome<Dataset<LabeledImage>> {
        Ok(self.tuned(self.records().blocking()?))
    }

    pub fn tuned<T: Send + 'static>(&self, dataset: Dataset<T>) -> Dataset<T> {
        let dataset = with(dataset, self.threads.map(usize::from), Dataset::threads);
        let dataset = with(dataset, self.memory_budget, Dataset::memory_budget);
        with(dataset, self.stall_warning, Dataset::stall_warning)
    }

    pub fn decode_options(&self) -> DecodeOptions {
        with(DecodeOptions::new(), self.max_pixels, DecodeOptions::max_pixels)
    }
}

/// A number of bytes, which may have a unit such as GB or MiB.
pub fn bytes(text: &str) -> Result<u64, parse_size::Error> {
    parse_size::parse_size(text.strip_prefix('+').unwrap_or(text))
}
