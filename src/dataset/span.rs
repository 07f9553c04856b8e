//! Reading a range of a source, block by block.

use super::samples::Dataset;
use crate::plan::{BlockLayout, Order, Span};
use std::ops::Range;
use std::sync::Arc;

impl<T: Send + 'static> Dataset<T> {
    /// The blocks of a dataset that has all of its source.
    pub(crate) fn layout(&self) -> Option<Arc<BlockLayout>> {
        self.recipe.order.base.layout().cloned()
    }

    /// Some samples, in order, of a dataset that has all of its source. `indices` is not empty.
    pub(crate) fn span(&self, indices: Range<u64>) -> Self {
        let mut span = self.clone();
        span.recipe.order = Order::new(Arc::new(Span::new(indices, self.layout().as_ref())));
        span
    }
}
