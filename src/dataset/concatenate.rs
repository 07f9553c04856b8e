//! `Dataset::concatenate` and `append`

use super::samples::Dataset;
use crate::plan::Concatenated;

impl<T: Send + 'static> Dataset<T> {
    /// This dataset's samples, and then `other`'s. See [`concatenate`](Self::concatenate).
    pub fn append(self, other: Self) -> Self {
        Self::concatenate([self, other])
    }

    /// One dataset after another, each in its own order; shuffle the result to mix them.
    ///
    /// Each keeps its own maps and its [policy](Self::on_corrupt) for corrupt samples. The other
    /// settings are the first one's, and epochs and the rank belong on the result.
    pub fn concatenate(datasets: impl IntoIterator<Item = Self>) -> Self {
        Self::chained("concatenate", datasets.into_iter().collect(), Concatenated::new)
    }
}
