//! `Dataset::subset`

use super::samples::Dataset;
use crate::array::SharedSlice;
use crate::plan;

impl<T: Send + 'static> Dataset<T> {
    /// Keeps the samples with these numbers, in this order. They are chosen before any shuffle,
    /// and [`Row::index`](crate::Row::index) and [`Batch::indices`](crate::Batch::indices) still
    /// count in the source.
    ///
    /// The numbers are [identities](crate::Epoch::identity). After `weighted`, or after joining
    /// shuffled datasets, they still name the same samples, which are then drawn or shuffled as before.
    #[doc(alias = "select")]
    pub fn subset(self, numbers: impl IntoIterator<Item = u64>) -> Self {
        self.shared_subset(numbers.into_iter().collect())
    }

    pub(crate) fn shared_subset(self, numbers: SharedSlice<u64>) -> Self {
        self.rearranged("subset", |order| plan::subset(&order.base, numbers))
    }
}
