//! `Pipeline`, which puts any stream on forebay's executor.

use super::assemble::{assemble, finish_all};
use super::buffer_shuffle::buffer_shuffle;
use super::lazy::{Lazy, tuning_methods};
use super::stage::{self, Fetch, Loaded, Stage};
use crate::collate::Collate;
use crate::error::{Error, Result};
use crate::exec::{Engine, Job, Jobs, Run};
use crate::plan::{Entry, Rank, Slice};
use crate::row::{Row, Rows, SOURCE};
use crate::stats::Activity;
use async_stream::try_stream;
use futures::stream::{self, BoxStream};
use futures::{FutureExt, Stream, StreamExt, TryStream, TryStreamExt};
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

/// Gives any stream forebay's shuffle buffer, parallel map, collators and prefetch.
///
/// ```
/// use forebay::{PipelineExt, Stack};
///
/// let numbers = async_stream::stream! {
///     for number in 0..10i64 {
///         yield number;
///     }
/// };
/// let batches = numbers.pipeline().buffer_shuffle(4, 42).par_map(|x, _| Ok(x * x)).collate(4, Stack);
/// let sizes: Vec<usize> = batches.blocking().map(|batch| batch.unwrap().shape()[0]).collect();
/// assert_eq!(sizes, [4, 4, 2]);
/// ```
pub trait PipelineExt: Stream + Sized + Send + 'static {
    /// A pipeline of this stream's items.
    fn pipeline(self) -> Pipeline<Self::Item>
    where
        Self::Item: Send,
    {
        self.map(Ok::<_, Error>).try_pipeline()
    }

    /// A pipeline of this stream's `Ok` items, which ends with its first error.
    fn try_pipeline(self) -> Pipeline<Self::Ok>
    where
        Self: TryStream<Ok: Send, Error: Into<Box<dyn std::error::Error + Send + Sync>>>,
    {
        let items = self.map_err(Error::adopt).boxed();
        let feed = Feed::Plain(Box::new(|_, _| items));
        Pipeline::new(Lazy::new(), feed, 0, SOURCE)
    }
}

impl<S: Stream + Send + 'static> PipelineExt for S {}

type Items<T> = BoxStream<'static, Result<T>>;
type Groups<T> = BoxStream<'static, Result<(Arc<Rows>, Fetch<T>)>>;
/// Takes the run, the seed, and the size of the groups if it must be exact.
type OpenGroups<T> = Box<dyn FnOnce(Arc<Run>, u64, Option<usize>) -> Groups<T> + Send>;

enum Feed<T> {
    /// Finished items.
    Plain(Box<dyn FnOnce(Arc<Run>, u64) -> Items<T> + Send>),
    /// Items with maps still to run, in groups of any size.
    Mapped(OpenGroups<T>),
    /// Groups that each become one item.
    Collated(OpenGroups<T>),
}

impl<T: Send + 'static> Feed<T> {
    /// Finishes the items with an engine of their own, on the same threads.
    fn items(self, run: Arc<Run>, seed: u64) -> Items<T> {
        if let Self::Plain(open) = self {
            return open(run, seed);
        }
        let run = run.nest();
        let engine = stream::once(async move { Engine::start(run.clone(), self.jobs(run, seed)) });
        engine.try_flatten().map_ok(|(_, items)| stream::iter(items)).try_flatten().boxed()
    }

    /// Groups that further stages can work on, item by item.
    fn groups(self, run: Arc<Run>, seed: u64, size: Option<usize>) -> Groups<T> {
        match self {
            Self::Mapped(open) => open(run, seed, size),
            finished => group(finished.items(run.clone(), seed), run, seed, size),
        }
    }

    /// Groups that each give one item.
    fn singles(self, run: Arc<Run>, seed: u64) -> Groups<T> {
        match self {
            Self::Collated(open) => open(run, seed, None),
            other => other.groups(run, seed, Some(1)),
        }
    }

    fn jobs(self, run: Arc<Run>, seed: u64) -> Jobs<Output<T>> {
        let groups = match self {
            Self::Mapped(open) => open(run, seed, None),
            other => other.singles(run, seed),
        };
        let job = |(rows, fetch): (Arc<Rows>, Fetch<T>)| {
            let (permit, count) = (rows.permit.clone(), rows.len());
            let work = async move { Ok((count, resolve(&rows, fetch).await?)) }.boxed();
            Job { permit, rows: count, bytes: 0, starts_alone: false, work }
        };
        groups.map_ok(job).boxed()
    }
}

async fn resolve<T: Send + 'static>(rows: &Arc<Rows>, fetch: Fetch<T>) -> Result<Vec<Result<T>>> {
    let loaded = fetch.await?;
    rows.permit.turn().await;
    loaded.resolve(rows, &rows.run().cost).await
}

/// Cuts `items` into groups of `size`, or else of as many as are at hand and worth one job.
fn group<T: Send + 'static>(
    items: Items<T>,
    run: Arc<Run>,
    seed: u64,
    size: Option<usize>,
) -> Groups<T> {
    let mut items = items.fuse();
    Box::pin(try_stream! {
        let (mut position, mut failure) = (0, None);
        while failure.is_none() && !items.is_done() {
            let (mut group, wanted) = (Vec::new(), size.unwrap_or_else(|| run.group_size()));
            let busy = run.meter().enter(Activity::Upstream);
            while group.len() < wanted && failure.is_none() {
                let must_wait = size.is_some() || group.is_empty();
                match if must_wait { items.next().await } else { items.next().now_or_never().flatten() } {
                    Some(Ok(item)) => group.push(Ok(item)),
                    Some(Err(error)) => failure = Some(error),
                    None => break,
                }
            }
            drop(busy);
            // A batch that an error cut short is not delivered: it would look like the last one.
            if !group.is_empty() && (size.is_none() || failure.is_none()) {
                let places = position..position + group.len() as u64;
                position = places.end;
                let entries = places.map(|position| Entry { index: position, position, block: None }).collect();
                let slice = Slice { seed, entries, real: group.len(), ..Slice::default() };
                yield (Rows::new(run.permit(), slice, None, &mut Default::default()), async { Ok(Loaded::Ready(group)) }.boxed());
            }
        }
        failure.map_or(Ok(()), Err)?;
    })
}

/// The number of input rows in a group, and its items.
type Output<T> = (usize, Vec<Result<T>>);

/// A foreign stream on forebay's executor, made by [`PipelineExt`].
///
/// Its output does not depend on the threads, but it has no ranks and no checkpoints, because the
/// stream cannot be read by index. The stream is polled on a thread of its own, within a tokio
/// runtime, and runs ahead while nobody polls the pipeline.
#[must_use = "a pipeline does nothing until it is polled"]
pub struct Pipeline<T> {
    lazy: Lazy<Output<T>>,
    feed: Feed<T>,
    seed: u64,
    last_stage: u64,
    ready: std::vec::IntoIter<Result<T>>,
}

impl<T: Send + 'static> Pipeline<T> {
    fn new(lazy: Lazy<Output<T>>, feed: Feed<T>, seed: u64, last_stage: u64) -> Self {
        Self { lazy, feed, seed, last_stage, ready: Default::default() }
    }

    fn refeed<U: Send + 'static>(
        self,
        name: &str,
        wrap: impl FnOnce(Feed<T>) -> Feed<U>,
    ) -> Pipeline<U> {
        Pipeline::new(self.lazy.retype(name), wrap(self.feed), self.seed, self.last_stage + 1)
    }

    /// Sets the seed of the generators that closures and collators get. The default is 0.
    pub fn seed(mut self, seed: u64) -> Self {
        self.lazy.edit("seed");
        Self { seed, ..self }
    }

    /// Holds `size` items and gives out a random one of them at a time. It also sets the
    /// [seed](Self::seed).
    pub fn buffer_shuffle(mut self, size: usize, seed: u64) -> Self {
        self.lazy.edit_count("buffer_shuffle", size);
        self.seed(seed).refeed("buffer_shuffle", |feed| {
            Feed::Plain(Box::new(move |run, run_seed| {
                buffer_shuffle(feed.items(run, run_seed), size, seed)
            }))
        })
    }

    /// As [`Dataset::par_map`](crate::Dataset::par_map).
    pub fn par_map<U: Send + 'static>(
        self,
        map: impl Fn(T, &mut Row) -> Result<U> + Send + Sync + 'static,
    ) -> Pipeline<U> {
        let stage = stage::on_workers(self.last_stage + 1, map);
        self.then_stage("par_map", stage)
    }

    /// As [`Dataset::par_map_async`](crate::Dataset::par_map_async).
    pub fn par_map_async<U, F>(
        self,
        map: impl Fn(T, Row) -> F + Send + Sync + 'static,
    ) -> Pipeline<U>
    where
        U: Send + 'static,
        F: Future<Output = Result<U>> + Send + 'static,
    {
        let stage = stage::on_runtime(self.last_stage + 1, map);
        self.then_stage("par_map_async", stage)
    }

    fn then_stage<U: Send + 'static>(self, name: &str, stage: Stage<T, U>) -> Pipeline<U> {
        self.refeed(name, |feed| {
            Feed::Mapped(Box::new(|run, seed, size| through(feed.groups(run, seed, size), stage)))
        })
    }

    /// Has `collator` make a batch of each `size` items, and of those left at the end.
    pub fn collate<C: Collate<T>>(mut self, size: usize, collator: C) -> Pipeline<C::Output> {
        self.lazy.edit_count("collate", size);
        let collator = Arc::new(collator);
        let stage: Stage<T, C::Output> = Arc::new(move |fetch, rows| {
            let batch = assemble(rows, fetch, collator.clone(), None, finish_all::<T, C>);
            batch.map(|batch| Ok(Loaded::Ready(vec![Ok(batch?.value)]))).boxed()
        });
        self.refeed("collate", |feed| {
            Feed::Collated(Box::new(move |run, seed, _| {
                through(feed.groups(run, seed, Some(size)), stage)
            }))
        })
    }

    /// Adds a last stage for each item, set up by `connect`.
    pub(crate) fn then_last<U: Send + 'static>(
        mut self,
        name: &str,
        connect: impl FnOnce(&mut crate::exec::Settings) -> Result<super::lazy::FinalStage<T, U>>,
    ) -> Pipeline<U> {
        let last = self.lazy.connect(name, connect);
        let stage: Stage<T, U> = Arc::new(move |fetch, rows| {
            let last = last.clone();
            async move {
                let item = resolve(&rows, fetch).await?.remove(0)?;
                let item =
                    last(item, rows.permit.clone()).await.map_err(|e| e.about(|| rows.name_all()));
                Ok(Loaded::Ready(vec![item]))
            }
            .boxed()
        });
        self.refeed(name, |feed| {
            Feed::Collated(Box::new(|run, seed, _| through(feed.singles(run, seed), stage)))
        })
    }

    tuning_methods!();
}

fn through<T: 'static, U: 'static>(groups: Groups<T>, stage: Stage<T, U>) -> Groups<U> {
    groups.map_ok(move |(rows, fetch)| (rows.clone(), stage(fetch, rows))).boxed()
}

impl<T: Send + 'static> Stream for Pipeline<T> {
    type Item = Result<T>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<T>>> {
        let Self { lazy, feed, seed, ready, .. } = self.get_mut();
        loop {
            match ready.next().filter(|_| !lazy.is_failed()) {
                Some(Ok(item)) => return Poll::Ready(Some(Ok(item))),
                Some(Err(error)) => lazy.fail(error),
                None => {}
            }
            *ready = Default::default();
            let spent = || Feed::Plain(Box::new(|_, _| stream::empty().boxed()));
            let plan = |run| std::mem::replace(feed, spent()).jobs(run, *seed);
            let Some((rows, items)) = ready!(lazy.poll(cx, Rank::default(), plan)?) else {
                return Poll::Ready(None);
            };
            lazy.settings.meter.delivered(rows as u64);
            *ready = items.into_iter();
        }
    }
}

impl<T> Unpin for Pipeline<T> {}

impl<T> fmt::Debug for Pipeline<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pipeline").field("seed", &self.seed).finish_non_exhaustive()
    }
}
