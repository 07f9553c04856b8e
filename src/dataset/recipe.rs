//! The settings that decide a dataset's output, shared by its unbatched and batched forms.

use super::assemble::StandIns;
use super::corrupt::Policies;
use super::provenance::Provenance;
use super::stage::Reader;
use crate::error::Result;
use crate::plan::{BlockShuffle, IndexMap, Order};
use crate::row::Catalog;
use std::sync::Arc;

#[derive(Clone)]
pub(super) struct Recipe {
    pub order: Order,
    pub catalog: Arc<dyn Catalog>,
    pub classes: Arc<[String]>,
    pub on_corrupt: Policies,
    pub tag: String,
    pub provenance: Provenance,
    /// The shuffle of a source that has lanes of its own, and so shuffles itself.
    pub own_shuffle: Option<BlockShuffle>,
}

impl Recipe {
    pub fn new(base: Arc<dyn IndexMap>, catalog: Arc<dyn Catalog>) -> Self {
        Self {
            order: Order::new(base),
            catalog,
            classes: Arc::default(),
            on_corrupt: Policies::default(),
            tag: String::new(),
            provenance: Provenance::default(),
            own_shuffle: None,
        }
    }

    pub fn set_seed(&mut self, seed: u64) -> Result<()> {
        self.order.seed = seed;
        let own = self.own_shuffle.filter(|_| self.order.base.own_lanes().is_some());
        if let Some(shuffled) = own.and_then(|own| self.catalog.shuffled(own.with_seed(seed))) {
            (self.order.base, self.catalog) = shuffled?;
        }
        Ok(())
    }

    /// The recipe of a dataset that has this one as its first part.
    pub fn joined(&self, base: Arc<dyn IndexMap>, catalog: Arc<dyn Catalog>) -> Self {
        Self { order: Order { seed: self.order.seed, ..Order::new(base) }, catalog, ..self.clone() }
    }

    pub fn stand_ins<T>(&self, reader: &Reader<T>) -> Option<StandIns<T>> {
        self.on_corrupt.replace_any().then(|| StandIns {
            reader: reader.clone(),
            base: self.order.base.clone(),
            policies: self.on_corrupt.clone(),
        })
    }
}

/// The methods that edit a stream's field `recipe`.
macro_rules! recipe_methods {
    () => {
        /// Sets the number of passes over the data. The default is 1. Each has its own order and
        /// augmentations.
        pub fn epochs(mut self, epochs: u64) -> Self {
            self.lazy.edit("epochs");
            self.recipe.order.epochs = Some(epochs);
            self.recipe.order.inherited_epochs = None;
            self
        }

        /// Goes on with new epochs for ever.
        pub fn repeat(mut self) -> Self {
            self.lazy.edit("repeat");
            self.recipe.order.epochs = None;
            self.recipe.order.inherited_epochs = None;
            self
        }

        /// Keeps this rank's share: its slice of each batch, or of unbatched samples every
        /// `world`-th one. Only batches give every rank the same number of steps.
        pub fn rank(mut self, rank: $crate::plan::Rank) -> Self {
            self.lazy.edit("rank");
            self.recipe.order.rank = rank;
            self
        }

        /// The rank that [`rank`](Self::rank) has set.
        pub fn own_rank(&self) -> $crate::plan::Rank {
            self.recipe.order.rank
        }

        /// Sets what happens when a sample's content is bad. The default is to fail.
        ///
        /// On a part of a concatenation or a mixture it holds for that part, and parts with no
        /// policy take the first one's. On the result it holds for all of them.
        pub fn on_corrupt(mut self, policy: super::corrupt::OnCorrupt) -> Self {
            self.lazy.edit("on_corrupt");
            self.recipe.on_corrupt = policy.into();
            self
        }

        /// Names what a checkpoint cannot see, such as the version of your closures or of data in
        /// memory. A checkpoint is refused under another tag.
        pub fn tag(mut self, tag: impl Into<String>) -> Self {
            self.lazy.edit("tag");
            self.recipe.tag = tag.into();
            self
        }

        /// The number of samples in an epoch, over all ranks; `u64::MAX` for an endless mixture.
        pub fn samples(&self) -> u64 {
            self.recipe.order.samples()
        }

        /// Where a person would find the sample with this index in the source, such as one of a
        /// batch's [`indices`](crate::Batch::indices). It may panic if there is no such index.
        pub fn locate(&self, index: u64) -> String {
            self.recipe.catalog.locate(index)
        }

        /// The names of the source's classes, in the order of their labels; empty if it has none.
        pub fn classes(&self) -> &[String] {
            &self.recipe.classes
        }

        /// Whether these are pictures that have no labels, so that each has been given the label 0.
        pub fn is_unlabeled(&self) -> bool {
            self.recipe.provenance.is_unlabeled
        }
    };
}

pub(super) use recipe_methods;
