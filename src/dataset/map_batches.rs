//! `Batches::map_batches`

use super::batches::Batches;
use crate::error::{Error, Result, guarded};
use crate::exec::{Settings, StepPermit, on_worker};
use crate::stats::Part;
use futures::FutureExt;
use std::sync::Arc;

impl<B: Send + 'static> Batches<B> {
    /// Transforms each finished batch on a worker thread, ahead of time. The batches keep their steps and
    /// checkpoints. It must come before `prefetch_to`, and an error ends the stream under any policy.
    ///
    /// ```
    /// let batches = forebay::Dataset::from_vec(vec![1, 2, 3, 4]).batch(2);
    /// let sums = batches.map_batches(|rows| Ok(rows.iter().sum::<i32>()));
    /// assert_eq!(*sums.blocking().last().unwrap()?, 7);
    /// # Ok::<(), forebay::Error>(())
    /// ```
    pub fn map_batches<U: Send + 'static>(
        self,
        map: impl Fn(B) -> Result<U> + Send + Sync + 'static,
    ) -> Batches<U> {
        let map = Arc::new(map);
        let stage = move |batch, permit: Arc<StepPermit>| {
            let map = map.clone();
            let work = move || guarded("transform", || map(batch));
            async move { on_worker(&permit.run, Part::Map, work).await }.boxed()
        };
        self.then_last("map_batches", |settings: &mut Settings| match settings.device_depth {
            0 => Ok(Arc::new(stage)),
            // A worker's stream would not wait for the copies.
            _ => Err(Error::config("`map_batches` must come before `prefetch_to`")),
        })
    }
}
