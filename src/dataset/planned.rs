//! A source that has an order of its own, and sees the steps as they are planned.

use super::lazy::Lazy;
use super::recipe::Recipe;
use super::samples::Dataset;
use super::source::fetched;
use super::stage::Reader;
use crate::error::Result;
use crate::row::{Reordered, Row, Rows, SOURCE};
use std::sync::Arc;

impl<T: Send + 'static> Dataset<T> {
    /// As [`new`](Self::new), but `fetch` is called for one step after another, in their order. Only
    /// the futures that it gives run side by side.
    pub(crate) fn planned<F: Send + Sync + 'static, W>(
        (base, catalog): Reordered,
        fetch: impl Fn(&Arc<Rows>) -> W + Send + Sync + 'static,
        load: fn(&F, &mut Row) -> Result<T>,
    ) -> Self
    where
        W: Future<Output = Result<F>> + Send + 'static,
    {
        let reader: Reader<T> = Arc::new(move |rows| fetched(fetch(&rows), rows, load));
        Self::from_parts(Lazy::new(), Recipe::new(base, catalog), reader, SOURCE)
    }
}
