//! `Dataset::resize`

use super::samples::Dataset;
use crate::plan::{Resized, Shuffle};
use std::sync::Arc;

impl<T: Send + 'static> Dataset<T> {
    /// Gives each epoch `samples` samples: a new shuffle of the dataset, repeated or cut to that
    /// length. A dataset with no shuffle of its own gets the full one, under its seed. A mixture or
    /// a weighted draw just goes on from epoch to epoch.
    ///
    /// ```
    /// use forebay::Dataset;
    ///
    /// let (large, small) = (Dataset::from_fn(9000, Ok), Dataset::from_fn(10, Ok));
    /// let evened = large.resize(500).append(small.resize(500)).shuffle(42);
    /// assert_eq!(evened.samples(), 1000);
    /// ```
    pub fn resize(mut self, samples: u64) -> Self {
        let order = &self.recipe.order;
        if order.base.own_lanes().is_some_and(|lanes| lanes.shuffle.is_none()) {
            let seed = order.seed;
            self = self.shuffle(seed);
        }
        self.rearranged("resize", |order| {
            let inner = order.clone();
            order.shuffle = Shuffle::None;
            order.is_held_out = false;
            Ok(Arc::new(Resized::new(inner, samples)?))
        })
    }
}
