//! The flags that say where the data is and how to read it.

use crate::failure::Outcome;
use crate::output;
use clap::Args;
use forebay::{Dataset, DecodeOptions, ImageFolder, LabeledImage, Location};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.parse::<f64>().map_err(|error| error.to_string())?;
    Duration::try_from_secs_f64(seconds).map_err(|error| error.to_string())
}

#[derive(Args)]
pub struct Place {
    /// A folder or a URL
    source: PathBuf,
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

impl Place {
    pub fn location(&self) -> Location {
        let location =
            with(Location::from(&self.source), self.endpoint.as_ref(), Location::endpoint);
        let location = with(location, self.retry_for, Location::retry_for);
        let location = with(location, self.idle_timeout, Location::idle_timeout);
        if self.anonymous { location.anonymous() } else { location }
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
    /// Take all the images of the tree, and no classes from its folders
    #[arg(long)]
    pub unlabeled: bool,
    #[command(flatten)]
    place: Place,
    /// Take the list of files from one that `index --out` wrote
    #[arg(long, value_name = "FILE", help_heading = "Storage")]
    listing: Option<PathBuf>,
}

impl Images {
    pub fn open(&self) -> Outcome<Dataset<LabeledImage>> {
        let _spinner = output::progress("opening", None);
        let folder = ImageFolder::open(with(
            self.place.location(),
            self.listing.as_ref(),
            Location::listing,
        ));
        let dataset = if self.unlabeled { folder.unlabeled() } else { folder }.blocking()?;
        let dataset = with(dataset, self.threads.map(usize::from), Dataset::threads);
        let dataset = with(dataset, self.memory_budget, Dataset::memory_budget);
        Ok(with(dataset, self.stall_warning, Dataset::stall_warning))
    }

    pub fn decode_options(&self) -> DecodeOptions {
        with(DecodeOptions::default(), self.max_pixels, DecodeOptions::max_pixels)
    }
}
