//! `forebay index`

use crate::failure::Outcome;
use crate::output;
use crate::source::Images;
use clap::Args;
use forebay::{SavedListing, SeekIndex};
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
    /// Also read every image, and record in the cache folder what --seek-index needs
    #[arg(long)]
    jpeg: bool,
    #[command(flatten)]
    images: Images,
}

impl Index {
    pub fn run(self) -> Outcome {
        self.list()?;
        if self.jpeg { self.seek() } else { Ok(()) }
    }

    fn seek(&self) -> Outcome {
        let dataset = self.images.open()?;
        let (index, total) = (SeekIndex::of(&dataset)?, dataset.samples());
        let (path, bar, mut entries) =
            (index.path().to_owned(), output::progress("reading", Some(total)), 0);
        for has_entry in dataset.par_map(move |sample, _| index.add(&sample.image)).blocking() {
            entries += u64::from(has_entry?);
            bar.inc(1);
        }
        bar.finish_and_clear();
        output::line(format_args!(
            "{entries} of {total} images have seek points in {}",
            path.display()
        ))
    }

    fn list(&self) -> Outcome {
        let (listing, shards) = match &self.out {
            Some(path) => {
                let _spinner = output::progress("listing", None);
                (Some(block_on(self.images.place.location().save_listing_to(path))?), None)
            }
            None => {
                let records = self.images.place.records();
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
            None if listing.is_none() && !self.jpeg => output::line("it needs no index"),
            None => Ok(()),
        }
    }
}
