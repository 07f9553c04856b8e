//! `forebay index`

use crate::failure::Outcome;
use crate::output;
use crate::source::Place;
use clap::Args;
use futures::executor::block_on;
use std::path::PathBuf;

#[derive(Args)]
pub struct Index {
    /// Write it beside the data, where every host finds it, instead of in the cache folder
    #[arg(long, conflicts_with = "out")]
    publish: bool,
    /// Write it to this file, for --listing
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    place: Place,
}

impl Index {
    pub fn run(self) -> Outcome {
        let (location, spinner) = (self.place.location(), output::progress("listing", None));
        let saved = match self.out {
            Some(path) => block_on(location.save_listing_to(path)),
            None if self.publish => block_on(location.publish_listing()),
            None => block_on(location.cache_listing()),
        }?;
        spinner.finish_and_clear();
        let megabytes = saved.bytes as f64 / 1e6;
        output::line(format_args!(
            "listed {} files ({megabytes:.1} MB) in {}",
            saved.files, saved.place
        ))
    }
}
