//! `forebay index`

use crate::failure::Outcome;
use crate::output;
use crate::source::Place;
use clap::Args;
use forebay::SavedListing;
use futures::executor::block_on;
use std::path::PathBuf;

#[derive(Args)]
pub struct Index {
    /// Write it beside the data, where every host finds it, instead of in the cache folder
    #[arg(long, conflicts_with = "out")]
    publish: bool,
    /// Write only the listing, to this file, for --listing
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    place: Place,
}

impl Index {
    pub fn run(self) -> Outcome {
        let (listing, shards) = match self.out {
            Some(path) => {
                let _spinner = output::progress("listing", None);
                (Some(block_on(self.place.location().save_listing_to(path))?), None)
            }
            None => {
                let records = self.place.records();
                let saved = match self.publish {
                    true => block_on(records.publish_index()),
                    false => block_on(records.cache_index()),
                }?;
                (saved.listing, (saved.shards > 0).then_some((saved.shards, saved.samples)))
            }
        };
        if let Some(SavedListing { files, bytes, place, .. }) = &listing {
            let megabytes = *bytes as f64 / 1e6;
            output::line(format_args!("listed {files} files ({megabytes:.1} MB) in {place}"))?;
        }
        match shards {
            Some((shards, samples)) => {
                output::line(format_args!("indexed {samples} samples in {shards} shards"))
            }
            None if listing.is_none() => output::line("it needs no index"),
            None => Ok(()),
        }
    }
}
