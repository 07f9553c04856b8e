//! `Dataset::mix` and `Batches::mix`

use super::batches::Batches;
use super::samples::Dataset;
use crate::error::Result;
use crate::plan::{Mixture, Schedule, Scheduled};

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

impl<T: Send + 'static> Batches<Vec<T>> {
    /// Endless batches of `size` rows over all ranks, which are drawn from `datasets` by weights that
    /// follow a schedule. Each dataset goes through its own epochs, as in [`Dataset::mix`].
    ///
    /// A checkpoint resumes under any schedule that has the same weights up to its step, and each
    /// dataset goes on from its place. List a dataset that will come in later with the weight 0.
    ///
    /// ```
    /// use forebay::{Batches, Dataset, Schedule};
    ///
    /// let sources = || [Dataset::from_fn(100, Ok), Dataset::from_fn(100, |n| Ok(500 + n))];
    /// let planned = Schedule::new([1.0, 0.0]);
    /// let first = Batches::mix(sources(), &planned, 2).blocking().next().unwrap()?;
    /// assert_eq!(*first, [0, 1]);
    ///
    /// let annealed = planned.switch(1, [0.5, 0.5]);
    /// let resumed = Batches::mix(sources(), &annealed, 2).resume(first.checkpoint().clone());
    /// assert_eq!(*resumed.blocking().next().unwrap()?, [2, 500]);
    /// # Ok::<(), forebay::Error>(())
    /// ```
    pub fn mix(
        datasets: impl IntoIterator<Item = Dataset<T>>,
        schedule: &Schedule,
        size: usize,
    ) -> Self {
        let arrange = |children| Scheduled::new(children, schedule, size as u64);
        Dataset::chained("mix", datasets.into_iter().collect(), arrange).batch(size)
    }
}
