//! `Dataset::repeat_each`

use super::samples::Dataset;
use crate::plan::Repeated;

impl<T: Send + 'static> Dataset<T> {
    /// Has each sample `times` times, before any shuffle: number `i` is the old `i / times`.
    pub fn repeat_each(self, times: u64) -> Self {
        self.rearranged("repeat_each", |order| Repeated::new(order.base.clone(), times))
    }
}
