//! The map stages. A synchronous one only wraps the function that makes a row, so that adjacent
//! stages run as one job, with the sample still in the cache.

use crate::error::{Result, guarded};
use crate::exec::runtime::caught;
use crate::exec::{Cost, Laps, TakeCells, scatter};
use crate::row::{Phase, Row, Rows, SOURCE};
use crate::stats::{Activity, Part};
use futures::FutureExt;
use futures::future::{BoxFuture, join_all};
use std::sync::{Arc, OnceLock};
use tokio::sync::Semaphore;
use tracing::Instrument;

/// Makes the sample in a slot, on a worker. It is called once for each.
pub(super) type Take<T> = Box<dyn Fn(usize, &mut Laps) -> Result<T> + Send + Sync>;

/// A step's samples once its async work is done.
pub(super) enum Loaded<T> {
    Ready(Vec<Result<T>>),
    Lazy(Take<T>),
}

pub(super) type Fetch<T> = BoxFuture<'static, Result<Loaded<T>>>;
/// A source and the maps that follow it.
pub(super) type Reader<T> = Arc<dyn Fn(Arc<Rows>) -> Fetch<T> + Send + Sync>;
pub(super) type Stage<T, U> = Arc<dyn Fn(Fetch<T>, Arc<Rows>) -> Fetch<U> + Send + Sync>;

impl<T: Send + 'static> Loaded<T> {
    pub fn lazy(take: impl Fn(usize, &mut Laps) -> Result<T> + Send + Sync + 'static) -> Self {
        Self::Lazy(Box::new(take))
    }

    pub fn into_take(self) -> Take<T> {
        match self {
            Self::Lazy(take) => take,
            Self::Ready(samples) => {
                let cells = TakeCells::new(samples);
                Box::new(move |slot, _| cells.take(slot))
            }
        }
    }

    /// Both samples of each slot.
    pub fn zip<U: Send + 'static>(self, other: Loaded<U>) -> Loaded<(T, U)> {
        let (first, second) = (self.into_take(), other.into_take());
        Loaded::lazy(move |slot, laps| Ok((first(slot, laps)?, second(slot, laps)?)))
    }

    /// Makes all the samples, on the workers if any work is left.
    pub async fn resolve(self, rows: &Arc<Rows>, cost: &Arc<Cost>) -> Result<Vec<Result<T>>> {
        let take = match self {
            Self::Ready(samples) => return Ok(samples),
            Self::Lazy(take) => take,
        };
        let each = move |rows: &Arc<Rows>, slot, laps: &mut Laps| {
            let _mark = rows.mark(slot, Phase::Processing);
            take(slot, laps).map_err(|error| error.about(|| rows.name(slot)))
        };
        scatter(rows.run(), cost, rows.len(), rows.clone(), each, |_, samples| samples).await
    }
}

/// Bounds the calls of one async closure that run at once. Earlier rows go first.
#[derive(Default)]
pub(crate) struct ConcurrencyLimit(OnceLock<Semaphore>);

impl ConcurrencyLimit {
    /// Runs `call` for the row in `slot`, as stage `verb`.
    pub async fn run<T, F: Future<Output = Result<T>>>(
        &self,
        rows: &Rows,
        slot: usize,
        (doing, verb): (Phase, &'static str),
        call: impl FnOnce() -> F,
    ) -> Result<T> {
        let size = rows.run().settings.concurrency.min(Semaphore::MAX_PERMITS);
        let _permit = self.0.get_or_init(|| Semaphore::new(size)).acquire().await;
        let _mark = rows.mark(slot, doing);
        caught(async { call().await }).await.map_err(|error| rows.blame(slot, verb, error))
    }
}

pub(super) fn on_workers<T: Send + 'static, U: Send + 'static>(
    stage: u64,
    map: impl Fn(T, &mut Row) -> Result<U> + Send + Sync + 'static,
) -> Stage<T, U> {
    let map = Arc::new(map);
    let (verb, part) =
        if stage == SOURCE { ("read", Part::Load) } else { ("transform", Part::Map) };
    Arc::new(move |fetch, rows| {
        let map = map.clone();
        async move {
            let take = fetch.await?.into_take();
            Ok(Loaded::lazy(move |slot, laps| {
                let sample = take(slot, laps)?;
                let mapped = guarded(verb, || map(sample, &mut rows.row(slot, stage)));
                laps.lap(part);
                mapped
            }))
        }
        .boxed()
    })
}

pub(super) fn on_runtime<T, U, F>(
    stage: u64,
    map: impl Fn(T, Row) -> F + Send + Sync + 'static,
) -> Stage<T, U>
where
    T: Send + 'static,
    U: Send + 'static,
    F: Future<Output = Result<U>> + Send + 'static,
{
    let shared = Arc::new((map, ConcurrencyLimit::default(), Arc::<Cost>::default()));
    Arc::new(move |fetch, rows| {
        let shared = shared.clone();
        async move {
            let ((map, limit, cost), rows) = (&*shared, &rows);
            let samples = fetch.await?.resolve(rows, cost).await?;
            let mut calls = Vec::with_capacity(samples.len());
            for (slot, sample) in samples.into_iter().enumerate() {
                calls.push(async move {
                    let sample = sample?;
                    let call = || map(sample, rows.row(slot, stage));
                    limit.run(rows, slot, (Phase::Processing, "transform"), call).await
                });
            }
            let calls = join_all(calls).instrument(tracing::debug_span!("map"));
            Ok(Loaded::Ready(rows.permit.awaiting(Activity::AsyncMap, calls).await))
        }
        .boxed()
    })
}
