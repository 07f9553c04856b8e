//! The two standard image jobs.

use crate::source::Images;
use clap::{Args, ValueEnum};
use forebay::{Batches, Dataset, IMAGENET, ImageBatch, LabeledImage, LabeledImages};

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
}

impl Workload {
    /// The dataset in the workload's order, and the collator for its geometry.
    pub fn apply(
        &self,
        dataset: Dataset<LabeledImage>,
        images: &Images,
    ) -> (Dataset<LabeledImage>, ImageBatch) {
        let (dataset, collator) = match (self.workload, self.shuffle) {
            (Kind::Train, Shuffle::Full) => (dataset.shuffle(self.seed), ImageBatch::train(SIDE)),
            (Kind::Train, Shuffle::Blocks) => {
                (dataset.shuffle_blocks(self.seed), ImageBatch::train(SIDE))
            }
            (Kind::Eval, _) => (dataset, ImageBatch::eval(SIDE)),
        };
        (dataset, collator.decode_options(images.decode_options()))
    }

    /// Normalised float32 NCHW batches of `size` rows over all ranks.
    pub fn batches(
        &self,
        dataset: Dataset<LabeledImage>,
        images: &Images,
        size: usize,
    ) -> Batches<LabeledImages> {
        let (dataset, collator) = self.apply(dataset, images);
        dataset.batch(size).collate(collator.normalize(IMAGENET))
    }
}
