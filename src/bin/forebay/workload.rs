//! The two standard image jobs.

use crate::failure::Outcome;
use crate::source::Images;
use clap::{Args, ValueEnum};
use forebay::{Batches, Dataset, IMAGENET, ImageBatch, LabeledImage, LabeledImages, SeekIndex};

pub const SIDE: usize = 224;

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    /// Shuffled, random resized crop and flip, tail dropped
    Train,
    /// In order, shorter side to 256 and centre crop, every sample once
    Eval,
}

#[derive(Clone, Copy, ValueEnum)]
enum Shuffle {
    /// Any sample can come anywhere
    Full,
    /// Within windows of blocks: far fewer reads of shards
    Blocks,
}

#[derive(Args)]
pub struct Workload {
    /// What to do with the images
    #[arg(long, value_enum, default_value = "train")]
    workload: Kind,
    /// How `train` shuffles
    #[arg(long, value_enum, default_value = "full")]
    shuffle: Shuffle,
    /// The seed of the order and the augmentations
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Jump to each JPEG's crop through an index in the cache folder, adding to it as needed
    #[arg(long)]
    seek_index: bool,
    /// Decode large JPEGs at a fraction of their size, which changes their pixels a little
    #[arg(long)]
    reduced_scale: bool,
}

impl Workload {
    /// The dataset in the workload's order, and the collator for its geometry.
    pub fn apply(
        &self,
        dataset: Dataset<LabeledImage>,
        images: &Images,
    ) -> Outcome<(Dataset<LabeledImage>, ImageBatch)> {
        let (dataset, collator) = match (self.workload, self.shuffle) {
            (Kind::Train, Shuffle::Full) => (dataset.shuffle(self.seed), ImageBatch::train(SIDE)),
            (Kind::Train, Shuffle::Blocks) => {
                (dataset.shuffle_blocks(self.seed), ImageBatch::train(SIDE))
            }
            (Kind::Eval, _) => (dataset, ImageBatch::eval(SIDE)),
        };
        let collator = collator.decode_options(if self.reduced_scale {
            images.decode_options().reduced_scale()
        } else {
            images.decode_options()
        });
        let collator =
            if self.seek_index { collator.seek_index(SeekIndex::of(&dataset)?) } else { collator };
        Ok((dataset, collator))
    }

    /// Normalised float32 NCHW batches of `size` rows over all ranks.
    pub fn batches(
        &self,
        dataset: Dataset<LabeledImage>,
        images: &Images,
        size: usize,
    ) -> Outcome<Batches<LabeledImages>> {
        let (dataset, collator) = self.apply(dataset, images)?;
        Ok(dataset.batch(size).collate(collator.normalize(IMAGENET)))
    }
}
