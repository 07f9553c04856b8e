//! The standard jobs: two for images, and two for language models.

use super::failure::{Failure, Outcome};
use super::source::{Images, bytes, with, with_switch};
use super::text::{Text, refuse};
use clap::{Args, ValueEnum};
use forebay::tokens::{Corpus, PackedTokens, TokenBatch};
use forebay::{
    Batches, BlockShuffle, Dataset, IMAGENET, ImageBatch, LabeledImage, LabeledImages, PixelCache,
    SeekIndex,
};

pub const SIDE: usize = 224;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Kind {
    /// Images: shuffled, random resized crop and flip, tail dropped
    Train,
    /// Images: in order, shorter side to 256 and centre crop, every sample once
    Eval,
    /// Raw text, tokenised and cut into rows
    Text,
    /// Files of token ids, cut into rows
    Tokens,
}

#[derive(Clone, Copy, ValueEnum)]
enum Shuffle {
    /// Any sample can come anywhere
    Full,
    /// Within windows of blocks: far fewer reads of shards
    Blocks,
    /// In the order of the files
    None,
}

/// What is done with the data, and in which order.
#[derive(Args)]
pub struct Job {
    /// What to do with the data
    #[arg(long, value_enum, default_value = "train")]
    pub workload: Kind,
    /// How to shuffle, unless it is `eval` [default: full, or for `text` blocks]
    #[arg(long, value_enum)]
    shuffle: Option<Shuffle>,
    /// The lanes of `--shuffle blocks` [default: up to 64]
    #[arg(long, value_name = "N")]
    lanes: Option<usize>,
    /// The seed of the order and the augmentations
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

#[derive(Args)]
pub struct Workload {
    #[command(flatten)]
    job: Job,
    /// Jump to each JPEG's crop through an index in the cache folder, adding to it as needed
    #[arg(long)]
    seek_index: bool,
    /// Keep up to this much of decoded pixels in memory that a host's ranks share, such as 32GB or 512MiB
    #[arg(long, value_name = "BYTES", value_parser = bytes)]
    pixel_cache: Option<u64>,
    /// Decode large JPEGs at a fraction of their size, which changes their pixels a little
    #[arg(long)]
    reduced_scale: bool,
}

impl Job {
    fn ordered<T: Send + 'static>(&self, dataset: Dataset<T>) -> Outcome<Dataset<T>> {
        match (self.workload, self.shuffle) {
            (Kind::Text, Some(Shuffle::Full)) => Err(Failure::Usage(
                "raw text is shuffled in blocks: give --shuffle blocks or none".into(),
            )),
            (Kind::Text, None)
            | (Kind::Train | Kind::Text | Kind::Tokens, Some(Shuffle::Blocks)) => Ok(dataset
                .shuffle_blocks(with(
                    BlockShuffle::new(self.seed),
                    self.lanes,
                    BlockShuffle::lanes,
                ))),
            _ if self.lanes.is_some() => {
                Err(Failure::Usage("--lanes needs --shuffle blocks".into()))
            }
            (Kind::Eval, _) => Ok(dataset),
            (_, Some(Shuffle::None)) => Ok(dataset.seed(self.seed)),
            _ => Ok(dataset.shuffle(self.seed)),
        }
    }
}

impl Workload {
    pub fn seed(&self) -> u64 {
        self.job.seed
    }

    pub fn has_tokens(&self) -> bool {
        matches!(self.job.workload, Kind::Text | Kind::Tokens)
    }

    /// The dataset in the workload's order, and the collator for its geometry.
    pub fn apply(
        &self,
        dataset: Dataset<LabeledImage>,
        images: &Images,
    ) -> Outcome<(Dataset<LabeledImage>, ImageBatch)> {
        let collator = match self.job.workload {
            Kind::Train => ImageBatch::train(SIDE),
            Kind::Eval => ImageBatch::eval(SIDE),
            Kind::Text | Kind::Tokens => {
                return Err(Failure::Usage("this command takes only images".into()));
            }
        };
        let dataset = self.job.ordered(dataset)?;
        let collator = collator.decode_options(if self.reduced_scale {
            images.decode_options().reduced_scale()
        } else {
            images.decode_options()
        });
        let collator =
            if self.seek_index { collator.seek_index(SeekIndex::of(&dataset)?) } else { collator };
        let cache = self.pixel_cache.map(|bytes| PixelCache::of(&dataset, bytes)).transpose()?;
        Ok((dataset, with(collator, cache, ImageBatch::pixel_cache)))
    }

    /// Normalised float32 NCHW batches of `size` rows over all ranks.
    pub fn image_batches(
        &self,
        images: &Images,
        text: &Text,
        size: usize,
    ) -> Outcome<Batches<LabeledImages>> {
        text.check_unused()?;
        let (dataset, collator) = self.apply(images.open()?, images)?;
        Ok(dataset.batch(size).collate(collator.normalize(IMAGENET)))
    }

    /// Packed batches of `size` rows over all ranks.
    pub fn token_batches(
        &self,
        source: &Images,
        text: &Text,
        size: usize,
        skips_bad: bool,
    ) -> Outcome<Batches<PackedTokens>> {
        let for_images = [
            (self.seek_index, "--seek-index"),
            (self.pixel_cache.is_some(), "--pixel-cache"),
            (self.reduced_scale, "--reduced-scale"),
        ];
        refuse(for_images, "applies only to images").and(text.length())?;
        let (rows, pad_id) = match self.job.workload {
            Kind::Tokens => (text.token_files(&source.place)?, 0),
            _ => {
                let (corpus, pad_id) = text.corpus(&source.place, source.threads)?;
                (with_switch(corpus, skips_bad, Corpus::skip_bad_documents).blocking()?, pad_id)
            }
        };
        let rows = self.job.ordered(source.tuned(rows))?;
        Ok(rows.batch(size).collate(TokenBatch::with_pad_id(pad_id.into())))
    }
}
