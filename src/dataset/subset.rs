//! `Dataset::subset`

use super::samples::Dataset;
use crate::plan::Subset;

impl<T: Send + 'static> Dataset<T> {
    /// Keeps the samples with these numbers, in this order. They are chosen before any shuffle,
    /// and [`Row::index`](crate::Row::index) and [`Batch::indices`](crate::Batch::indices) still
    /// count in the source.
    pub fn subset(self, numbers: impl IntoIterator<Item = u64>) -> Self {
        self.rearranged("subset", |order| {
            Subset::listed(order.base.clone(), numbers.into_iter().collect())
        })
    }
}
