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
    pub fn resize(self, samples: u64) -> Self {
        self.rearranged("resize", |order| {
            let inner = order.clone();
            order.shuffle = Shuffle::None;
            order.is_held_out = false;
            Ok(Arc::new(Resized::new(inner, samples)?))
        })
    }
}
