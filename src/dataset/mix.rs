//! `Dataset::mix`

use super::samples::Dataset;
use crate::error::Result;
use crate::plan::Mixture;

impl<T: Send + 'static> Dataset<T> {
    /// Interleaves datasets by weight. Each goes through its own epochs, under its own shuffle, and
    /// at every point has given within two samples of its share.
    ///
    /// The mixture is one endless epoch, unless [`resize`](Self::resize) gives it a length. The
    /// settings are as for [`concatenate`](Self::concatenate).
    ///
    /// ```
    /// use forebay::Dataset;
    ///
    /// let (web, books) = (Dataset::from_vec(vec!['w'; 1000]), Dataset::from_vec(vec!['b'; 3]));
    /// let mixed = Dataset::mix([(web.shuffle(1), 0.75), (books.shuffle(2), 0.25)]);
    /// assert_eq!(mixed.blocking().take(100).flatten().filter(|&c| c == 'b').count(), 25);
    /// ```
    pub fn mix(weighted: impl IntoIterator<Item = (Self, f64)>) -> Self {
        let (datasets, weights): (_, Vec<_>) = weighted.into_iter().unzip();
        Self::chained("mix", datasets, |children| Mixture::new(children, &weights))
    }

    /// One endless epoch of passes, each under a new shuffle.
    pub(crate) fn endless(self, seed: u64) -> Result<Self> {
        self.lazy.check().and(self.recipe.order.check())?;
        let is_shuffled = self.recipe.order.epoch(0).is_shuffled();
        Ok(Self::mix([(if is_shuffled { self } else { self.shuffle(seed) }, 1.0)]).seed(seed))
    }
}
