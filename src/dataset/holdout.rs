//! `Dataset::holdout`

use super::samples::Dataset;
use crate::error::Result;
use crate::plan::{self, Shuffle};

impl<T: Send + 'static> Dataset<T> {
    /// Splits the samples at random, before any shuffle, into a training set and a validation set
    /// that holds `share` of them. Fails if either would be empty, or if the dataset's samples
    /// change from epoch to epoch, as after `resize`.
    ///
    /// The draws are spread evenly, so data that is sorted by class is split class by class.
    ///
    /// The validation set counts each sample once: it has one epoch, and keeps its
    /// [tail](crate::Tail) even if the dataset is shuffled.
    ///
    /// ```
    /// let (train, validation) = forebay::Dataset::from_fn(1000, Ok).holdout(0.1, 42)?;
    /// assert_eq!((train.samples(), validation.samples()), (900, 100));
    /// # Ok::<(), forebay::Error>(())
    /// ```
    pub fn holdout(mut self, share: f64, seed: u64) -> Result<(Self, Self)> {
        self.lazy.edit("holdout");
        self.lazy.check()?;
        let sides = plan::split(&self.recipe.order.base, share, seed)?;
        let [train, mut validation] =
            sides.map(|side| self.clone().rearranged("holdout", |_| Ok(side)));
        let order = &mut validation.recipe.order;
        order.is_held_out = order.shuffle != Shuffle::None || !order.base.is_fixed();
        order.inherited_epochs = order.inherited_epochs.or(Some(order.epochs));
        order.epochs = Some(1);
        Ok((train, validation))
    }
}
