//! The flags that say where the data is and how to read it.

use crate::failure::Outcome;
use crate::output;
use clap::Args;
use forebay::{Dataset, DecodeOptions, ImageRecords, LabeledImage, Location, Records};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.parse::<f64>().map_err(|error| error.to_string())?;
    Duration::try_from_secs_f64(seconds).map_err(|error| error.to_string())
}

#[derive(Args)]
pub struct SourceArgs {
    /// A folder, a file, a glob or brace pattern, or a URL
    source: PathBuf,
    /// The split of a Hugging Face dataset
    #[arg(long, value_name = "NAME", help_heading = "Records")]
    split: Option<String>,
    /// A manifest's column of paths
    #[arg(long, value_name = "NAME", help_heading = "Records")]
    path_column: Option<String>,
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
    #[arg(long, value_name = "BYTES", help_heading = "Storage")]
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
fn with<T, V>(target: T, value: Option<V>, set: impl FnOnce(T, V) -> T) -> T {
    match value {
        Some(value) => set(target, value),
        None => target,
    }
}

impl SourceArgs {
    fn reach(&self, place: &Path) -> Location {
        let location = with(Location::from(place), self.endpoint.as_ref(), Location::endpoint);
        let location = with(location, self.retry_for, Location::retry_for);
        let location = with(location, self.idle_timeout, Location::idle_timeout);
        let location = with(location, self.cache, Location::cache);
        if self.anonymous { location.anonymous() } else { location }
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
        if self.allow_outside_root { records.allow_outside_root() } else { records }
    }
}

#[derive(Args)]
pub struct Images {
    /// Worker threads [default: this rank's share of the cores]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// The most memory for fetched files and batches [default: 1 GiB]
    #[arg(long, value_name = "BYTES")]
    memory_budget: Option<u64>,
    /// Refuse larger pictures [default: 150000000]
    #[arg(long, value_name = "N")]
    max_pixels: Option<u64>,
    /// Warn when a batch takes this long [default: 30]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    stall_warning: Option<Duration>,
    /// Read no labels; of a folder, take all the images of the tree
    #[arg(long)]
    pub unlabeled: bool,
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
}

impl Images {
    pub fn open(&self) -> Outcome<Dataset<LabeledImage>> {
        let images = self.place.records().images();
        let images = with(images, self.image_field.as_ref(), ImageRecords::image_field);
        let images = with(images, self.label_field.as_ref(), ImageRecords::label_field);
        let images = if self.labels_as_names { images.labels_as_names() } else { images };
        let dataset = if self.unlabeled { images.unlabeled() } else { images }.blocking()?;
        let dataset = with(dataset, self.threads.map(usize::from), Dataset::threads);
        let dataset = with(dataset, self.memory_budget, Dataset::memory_budget);
        Ok(with(dataset, self.stall_warning, Dataset::stall_warning))
    }

    pub fn decode_options(&self) -> DecodeOptions {
        with(DecodeOptions::new(), self.max_pixels, DecodeOptions::max_pixels)
    }
}
