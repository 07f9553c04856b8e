//! `Dataset::shuffle` and `shuffle_blocks`

use super::samples::Dataset;
use crate::plan::{BlockShuffle, Shuffle};

impl<T: Send + 'static> Dataset<T> {
    /// Visits the samples in a new random order in each epoch. The seed also keys the
    /// augmentations. The order is computed, not stored, so any length costs the same.
    pub fn shuffle(mut self, seed: u64) -> Self {
        self.lazy.edit("shuffle");
        self.recipe.order.shuffle = Shuffle::Full;
        self.recipe.order.is_held_out = false;
        self.seed(seed)
    }

    /// As [`shuffle`](Self::shuffle), but trades a little mixing for far fewer reads, by shuffling
    /// within a window of the source's blocks at a time. Give it a seed or a [`BlockShuffle`].
    ///
    /// On a source with no blocks, such as an image folder, it is the full shuffle.
    pub fn shuffle_blocks(mut self, settings: impl Into<BlockShuffle>) -> Self {
        let settings = settings.into();
        self.lazy.edit("shuffle_blocks");
        self.recipe.order.shuffle = Shuffle::Blocks(settings);
        self.recipe.order.is_held_out = false;
        self.seed(settings.seed)
    }
}
