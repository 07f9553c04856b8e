//! `Dataset::shuffle` and `shuffle_blocks`

use super::samples::Dataset;
use crate::plan::{BlockShuffle, Shuffle};

impl<T: Send + 'static> Dataset<T> {
    /// Visits the samples in a new random order in each epoch. The seed also keys the
    /// augmentations. The order is computed, not stored, so any length costs the same.
    ///
    /// The rows of a [`Corpus`](crate::tokens::Corpus) cannot be read one by one, so there it is the
    /// same as [`shuffle_blocks`](Self::shuffle_blocks).
    pub fn shuffle(self, seed: u64) -> Self {
        self.shuffled("shuffle", Shuffle::Full, seed.into())
    }

    /// As [`shuffle`](Self::shuffle), but trades a little mixing for far fewer reads, by shuffling
    /// within a window of the source's blocks at a time. Give it a seed or a [`BlockShuffle`].
    ///
    /// On a source with no blocks, such as an image folder, it is the full shuffle.
    pub fn shuffle_blocks(self, settings: impl Into<BlockShuffle>) -> Self {
        let settings = settings.into();
        self.shuffled("shuffle_blocks", Shuffle::Blocks(settings), settings)
    }

    fn shuffled(mut self, name: &str, shuffle: Shuffle, settings: BlockShuffle) -> Self {
        self.lazy.edit(name);
        self.recipe.order.is_held_out = false;
        match self.recipe.order.base.own_lanes() {
            Some(_) => self.recipe.own_shuffle = Some(settings),
            None => self.recipe.order.shuffle = shuffle,
        }
        self.seed(settings.seed)
    }
}
