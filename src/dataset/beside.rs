//! A second source with the same indices as a dataset's own.

use super::samples::Dataset;
use super::source::{self, Source};
use super::stage::Reader;
use crate::row::Rows;
use futures::FutureExt;
use futures::future::try_join;
use std::sync::Arc;

impl<T: Send + 'static> Dataset<T> {
    /// Gives each sample with that of `other`, which then names the samples and has the fingerprint.
    pub(crate) fn beside<S: Source>(mut self, other: Arc<S>) -> Dataset<(T, S::Sample)> {
        self.recipe.catalog = other.clone();
        let (first, second) = (self.reader, source::reader(other));
        let reader: Reader<_> = Arc::new(move |rows: Arc<Rows>| {
            let fetches = try_join(first(rows.clone()), second(rows));
            async move {
                let (first, second) = fetches.await?;
                Ok(first.zip(second))
            }
            .boxed()
        });
        Dataset::from_parts(self.lazy.retype("beside"), self.recipe, reader, self.last_stage)
    }
}
