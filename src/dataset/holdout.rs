//! `Dataset::holdout`

use super::samples::Dataset;
use crate::error::Result;
use crate::plan::Subset;

impl<T: Send + 'static> Dataset<T> {
    /// Splits the samples at random, before any shuffle, into a training set and a validation set
    /// that holds `share` of them. Fails if either would be empty, or if the dataset's samples
    /// change from epoch to epoch, as after `resize`.
    ///
    /// The draws are spread evenly, so data that is sorted by class is split class by class.
    ///
    /// ```
    /// let (train, validation) = forebay::Dataset::from_fn(1000, Ok).holdout(0.1, 42)?;
    /// assert_eq!((train.samples(), validation.samples()), (900, 100));
    /// # Ok::<(), forebay::Error>(())
    /// ```
    pub fn holdout(mut self, share: f64, seed: u64) -> Result<(Self, Self)> {
        self.lazy.edit("holdout");
        self.lazy.check()?;
        let sides = Subset::split(self.recipe.order.base.clone(), share, seed)?;
        Ok(sides.map(|side| self.clone().rearranged("holdout", |_| Ok(side))).into())
    }
}
