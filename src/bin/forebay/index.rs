//! `forebay index`

use super::failure::Outcome;
use super::output;
use super::source::{Images, with_switch};
use super::text::{Text, describe, refuse};
use super::workload::{Job, Kind};
use clap::Args;
use forebay::tokens::Corpus;
use forebay::{Rank, SavedListing, SeekIndex};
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
    /// Index only this share of the text's shards; the host that finishes last joins the shares
    #[arg(long, value_name = "R", requires_all = ["world", "publish"])]
    rank: Option<usize>,
    /// The number of shares
    #[arg(long, value_name = "W", requires = "rank")]
    world: Option<usize>,
    /// Count the text's tokens again, whatever has been saved
    #[arg(long)]
    fresh: bool,
    #[command(flatten)]
    job: Job,
    #[command(flatten)]
    images: Images,
    #[command(flatten)]
    text: Text,
}

impl Index {
    pub fn run(self) -> Outcome {
        if matches!(self.job.workload, Kind::Text | Kind::Tokens) {
            refuse(
                [(self.jpeg, "--jpeg"), (self.out.is_some(), "--out")],
                "does not apply to this workload",
            )?;
        }
        if self.job.workload == Kind::Text {
            return self.count_tokens();
        }
        refuse(
            [(self.rank.is_some(), "--rank"), (self.fresh, "--fresh")],
            "needs --workload text",
        )?;
        if self.job.workload == Kind::Tokens {
            let rows = self.text.token_files(&self.images.place)?.samples();
            return output::line(format_args!("it has {rows} rows, and needs no index"));
        }
        self.text.check_unused().and_then(|()| self.list())?;
        if self.jpeg { self.seek() } else { Ok(()) }
    }

    fn count_tokens(&self) -> Outcome {
        let (corpus, _) = self.text.corpus(&self.images.place, self.images.threads)?;
        let corpus = with_switch(corpus, self.fresh, Corpus::fresh_index);
        let corpus = corpus.progress(output::byte_progress("indexing", true));
        let share = Rank::new(self.rank.unwrap_or(0), self.world.unwrap_or(1))?;
        let (counts, is_whole) = match self.publish {
            true => block_on(corpus.publish_index_share(share))?,
            false => (block_on(corpus.cache_index())?, true),
        };
        drop(corpus);
        output::line(format_args!("indexed {}", describe(&counts)))?;
        match (share.world(), is_whole) {
            (1, _) => Ok(()),
            (_, true) => output::line("all the shares are done, and the whole index is published"),
            (_, false) => {
                output::line("the index will be published when the other shares are done")
            }
        }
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
