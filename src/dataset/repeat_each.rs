//! `Dataset::repeat_each`

use super::samples::Dataset;
use crate::plan::Repeated;
use std::sync::Arc;

impl<T: Send + 'static> Dataset<T> {
    /// Has each sample `times` times, before any shuffle: number `i` is the old `i / times`.
    pub fn repeat_each(self, times: u64) -> Self {
        self.rearranged("repeat_each", |order| {
            Ok(Arc::new(Repeated::new(order.base.clone(), times)?))
        })
    }
}
