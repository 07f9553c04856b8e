//! `Batches`, the stream of batches that carry checkpoints.

use super::assemble::{Assembled, assemble, finish_all};
use super::blocking::Blocking;
use super::corrupt::{Tally, advise};
use super::delivered::{Batch, StepInfo};
use super::lazy::{Lazy, tuning_methods};
use super::recipe::{Recipe, recipe_methods};
use super::sampling::Sampling;
use super::stage::Reader;
use crate::collate::Collate;
use crate::error::{Error, Result, guarded};
use crate::exec::{BlockCache, Job, Jobs, Run};
use crate::plan::{Checkpoint, Cursor, ENDLESS, Planner, Start, Tail};
use crate::row::Rows;
use crate::warning::warn;
use async_stream::try_stream;
use futures::future::BoxFuture;
use futures::{FutureExt, Stream};
use std::any::Any;
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

/// Does all the work of one step.
type Build<B> =
    Arc<dyn Fn(&Recipe, Arc<Rows>) -> BoxFuture<'static, Result<Assembled<B>>> + Send + Sync>;

fn build<T: Send + 'static, C: Collate<T>>(reader: Reader<T>, collator: C) -> Build<C::Output> {
    let collator = Arc::new(collator);
    Arc::new(move |recipe, rows| {
        let (fetch, stand_ins) = (reader(rows.clone()), recipe.stand_ins(&reader));
        assemble(rows, fetch, collator.clone(), stand_ins, finish_all::<T, C>).boxed()
    })
}

/// A stream of [`Batch`]es, made by [`Dataset::batch`](crate::Dataset::batch).
///
/// What step `k` holds depends only on the data, the seed and `k`. Like a dataset, this is a
/// recipe until first polled, and ends after any error. Dropping a pending `next()` loses
/// nothing, and dropping the stream stops its work.
///
/// ```
/// use forebay::{Dataset, Rank};
///
/// let batches = |rank| Dataset::from_vec((0..100).collect()).shuffle(1).rank(rank).batch(5);
/// let step = |rank| batches(rank).start_at_step(7).blocking().next().unwrap();
///
/// let whole: Vec<i32> = step(Rank::default())?.into_inner();
/// assert_eq!(*step(Rank::new(0, 2)?)?, whole[..3]);
/// assert_eq!(*step(Rank::new(1, 2)?)?, whole[3..]);
/// # Ok::<(), forebay::Error>(())
/// ```
#[doc(alias = "DataLoader")]
#[must_use = "batches are not made until the stream is polled"]
pub struct Batches<B> {
    pub(super) lazy: Lazy<Batch<B>>,
    pub(super) recipe: Recipe,
    sampling: Sampling,
    start: Start,
    /// The epochs before this one are skipped.
    pub(super) first_epoch: u64,
    progress: Progress,
    build: Build<B>,
    /// The `Reader<T>` of a `Batches<Vec<T>>`, until a collator takes it.
    reader: Option<Arc<dyn Any + Send + Sync>>,
}

/// What a stream has delivered, which a copy of it does not share.
#[derive(Default)]
struct Progress {
    checkpoint: Option<Checkpoint>,
    tally: Tally,
    is_exhausted: bool,
}

impl<T: Send + 'static> Batches<Vec<T>> {
    pub(super) fn new(
        lazy: Lazy<Batch<Vec<T>>>,
        recipe: Recipe,
        sampling: Sampling,
        reader: Reader<T>,
    ) -> Self {
        let build = build(reader.clone(), |samples: Vec<T>| Ok(samples));
        let (start, progress, reader) =
            (Start::Beginning, Progress::default(), Some(Arc::new(reader) as _));
        Self { lazy, recipe, sampling, start, first_epoch: 0, progress, build, reader }
    }

    /// Has `collator` make each batch, in place of a vector of samples. It runs in the same job
    /// as the source and the maps.
    pub fn collate<C: Collate<T>>(mut self, collator: C) -> Batches<C::Output> {
        match self.reader.take().and_then(|reader| reader.downcast::<Reader<T>>().ok()) {
            Some(reader) => self.rebuild("collate", build(Arc::unwrap_or_clone(reader), collator)),
            None => {
                let misplaced = || {
                    Error::config(
                        "`collate` must come once, and before `map_batches` and `prefetch_to`",
                    )
                };
                self.rebuild(
                    "collate",
                    Arc::new(move |_, _| async move { Err(misplaced()) }.boxed()),
                )
            }
        }
    }
}

impl<B: Send + 'static> Batches<B> {
    fn rebuild<U>(self, name: &str, build: Build<U>) -> Batches<U> {
        let Self { lazy, recipe, sampling, start, first_epoch, progress, .. } = self;
        let lazy = lazy.retype(name);
        Batches { lazy, recipe, sampling, start, first_epoch, progress, build, reader: None }
    }

    /// The plan of the steps that have not been delivered.
    pub(super) fn planner(&self) -> Result<Planner> {
        self.lazy.check()?;
        let start =
            self.progress.checkpoint.clone().map_or_else(|| self.start.clone(), Start::Checkpoint);
        self.sampling.planner(&self.recipe, &start)?.skip_to(self.first_epoch)
    }

    /// Adds a last stage to each step, set up by `connect`.
    pub(crate) fn then_last<U: Send + 'static>(
        mut self,
        name: &str,
        connect: impl FnOnce(&mut crate::exec::Settings) -> Result<super::lazy::FinalStage<B, U>>,
    ) -> Batches<U> {
        let (before, last) = (self.build.clone(), self.lazy.connect(name, connect));
        let build = move |recipe: &Recipe, rows: Arc<Rows>| {
            let (last, made) = (last.clone(), before(recipe, rows.clone()));
            async move {
                let Assembled { value, indices, replaced } = made.await?;
                let value = last(value, rows.permit.clone())
                    .await
                    .map_err(|e| e.about(|| rows.name_all()))?;
                Ok(Assembled { value, indices, replaced })
            }
            .boxed()
        };
        self.rebuild(name, Arc::new(build))
    }

    /// Sets what becomes of the samples that do not fill an epoch's last batch. A
    /// [`Sampler`](crate::Sampler) decides that itself, so after [`sample`](crate::Dataset::sample)
    /// it is an error.
    pub fn tail(mut self, tail: Tail) -> Self {
        self.lazy.edit("tail");
        match &mut self.sampling {
            Sampling::Fixed { tail: chosen, .. } => *chosen = Some(tail),
            Sampling::Custom(_) => {
                self.lazy.fail(Error::config("`tail` does not apply to a sampler"))
            }
        }
        self
    }

    /// Begins with the step that follows `checkpoint`; `None` changes nothing. No earlier sample
    /// is read, and any position costs the same.
    ///
    /// The threads, ranks, epoch count and the data's location may have changed, and so may the rows
    /// for each rank if their total has not. If the data, the seed, the batching or the tag has, the
    /// stream yields an error that says which.
    pub fn resume(self, checkpoint: impl Into<Option<Checkpoint>>) -> Self {
        self.start_from("resume", checkpoint.into().map(Start::Checkpoint))
    }

    /// Lets [`resume`](Self::resume) take a checkpoint of another batch size or [`Tail`]. The run goes
    /// on from the next sample, so none is repeated or skipped, and step numbers count on.
    ///
    /// Any other change is still refused, and so is this one under a [`Schedule`](crate::Schedule). After [`sample`](crate::Dataset::sample) it is an error.
    pub fn allow_changes(mut self) -> Self {
        self.lazy.edit("allow_changes");
        match &mut self.sampling {
            Sampling::Fixed { allows_changes, .. } => *allows_changes = true,
            Sampling::Custom(_) => {
                self.lazy.fail(Error::config("`allow_changes` does not apply to a sampler"))
            }
        }
        self
    }

    /// Begins with step number `step`, counted across epochs: it replays a step with no
    /// checkpoint. It cannot be combined with one.
    pub fn start_at_step(self, step: u64) -> Self {
        self.start_from("start_at_step", Some(Start::Step(step)))
    }

    fn start_from(mut self, name: &str, start: Option<Start>) -> Self {
        self.lazy.edit(name);
        match (&self.start, start) {
            (_, None) => {}
            (Start::Beginning, Some(start)) => self.start = start,
            _ => self
                .lazy
                .fail(Error::config(format!("`{name}` gave the stream a second starting point"))),
        }
        self
    }

    /// The number of steps in the first epoch, which is the same on all ranks. With a fixed batch
    /// size, every epoch has as many. Fails if the stream could not start, or is an endless mixture.
    pub fn steps_per_epoch(&self) -> Result<u64> {
        self.lazy.check().and(self.recipe.order.check())?;
        if self.recipe.order.samples() == ENDLESS {
            return Err(Error::config("an endless mixture has no number of steps in an epoch")
                .help("give it a length with `resize`"));
        }
        guarded("plan", || {
            let order = self.sampling.order(&self.recipe, &self.start);
            self.sampling.sampler(&order).steps(&order.epoch(0), Cursor::default())
        })
    }

    /// The number of steps still to come, or `None` if the stream repeats for ever. Fails if the
    /// stream could not start.
    pub fn steps_left(&self) -> Result<Option<u64>> {
        let steps = guarded("plan", || self.planner()?.steps_left())?;
        Ok(steps.map(|steps| *self.lazy.left.get_or_init(|| steps)))
    }

    /// As [`steps_left`](Self::steps_left), but it counts this rank's rows, less the padding. It plans
    /// every step to do so.
    pub fn samples_left(&self) -> Result<Option<u64>> {
        guarded("plan", || self.planner()?.samples_left())
    }

    recipe_methods!();
    tuning_methods!();

    fn deliver(&mut self, batch: Batch<B>) -> Result<Batch<B>> {
        let meter = &self.lazy.settings.meter;
        for replacement in batch.replaced() {
            self.progress.tally.admit(
                &self.recipe.on_corrupt,
                batch.epoch(),
                replacement,
                meter,
            )?;
        }
        meter.delivered(batch.padding().iter().filter(|&&padding| !padding).count() as u64);
        self.progress.checkpoint = Some(batch.checkpoint().clone());
        self.lazy.count_down();
        Ok(batch)
    }
}

fn jobs<B: Send + 'static>(
    run: Arc<Run>,
    recipe: Recipe,
    sampling: Sampling,
    (start, first_epoch): (Start, u64),
    build: Build<B>,
) -> Jobs<Batch<B>> {
    Box::pin(try_stream! {
        let mut planner = sampling.planner(&recipe, &start)?.skip_to(first_epoch)?;
        planner.warn_of_rereads();
        let (has_large_windows, mut begins_epoch) = (recipe.order.has_large_windows(), false);
        let mut blocks = BlockCache::default();
        while let Some(planned) = planner.next()? {
            let info = StepInfo {
                checkpoint: planned.checkpoint,
                ends_epoch: planned.ends_epoch,
                real: planned.slice.real,
                evaluates: planned.slice.evaluates,
                params: planned.slice.params.clone(),
                catalog: recipe.catalog.clone(),
            };
            let starts_alone = std::mem::replace(&mut begins_epoch, planned.ends_epoch) && has_large_windows;
            let permit = run.permit();
            let rows = Rows::new(permit.clone(), planned.slice, Some(recipe.catalog.clone()), &mut blocks);
            let (count, bytes) = (rows.len(), rows.bytes());
            let work = build(&recipe, rows).map(|made| Ok(Batch::new(made?, info))).boxed();
            yield Job { permit, rows: count, bytes, starts_alone, work };
        }
    })
}

impl<B: Send + 'static> Stream for Batches<B> {
    type Item = Result<Batch<B>>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let this = self.get_mut();
        let Self { lazy, recipe, sampling, start, first_epoch, build, .. } = this;
        let from = || (start.clone(), *first_epoch);
        let plan = |run| jobs(run, recipe.clone(), sampling.clone(), from(), build.clone());
        let item = ready!(lazy.poll(cx, recipe.order.rank, plan));
        let item = item.map(|batch| batch.and_then(|batch| this.deliver(batch)).map_err(advise));
        match item {
            Some(Ok(_)) => {}
            Some(Err(_)) => this.lazy.end(),
            None if this.progress.is_exhausted => warn(
                "a stream of batches was used again after its end, and gave nothing; \
                 to run it more than once, loop over `&batches` or poll a `clone()` of it",
            ),
            None => this.progress.is_exhausted = true,
        }
        Poll::Ready(item)
    }

    /// It is exact unless the stream is endless, or an error ends it early. The steps of a
    /// [`Sampler`](crate::Sampler) may take long to count, so they are known only after a call of
    /// [`steps_left`](Self::steps_left).
    fn size_hint(&self) -> (usize, Option<usize>) {
        let is_fixed = matches!(self.sampling, Sampling::Fixed { .. });
        self.lazy.size_hint(|| is_fixed.then(|| self.steps_left().ok()?)?)
    }
}

/// Copies the recipe and shares the source. The copy begins where this stream began, and has
/// statistics of its own.
impl<B: Send + 'static> Clone for Batches<B> {
    fn clone(&self) -> Self {
        Self {
            lazy: self.lazy.fresh_copy(),
            recipe: self.recipe.clone(),
            sampling: self.sampling.clone(),
            start: self.start.clone(),
            first_epoch: self.first_epoch,
            progress: Progress::default(),
            build: self.build.clone(),
            reader: self.reader.clone(),
        }
    }
}

/// `for batch in &batches` runs a copy, as often as you like.
impl<B: Send + 'static> IntoIterator for &Batches<B> {
    type Item = Result<Batch<B>>;
    type IntoIter = Blocking<Batches<B>>;

    fn into_iter(self) -> Self::IntoIter {
        self.clone().blocking()
    }
}

impl<B> Unpin for Batches<B> {}

impl<B> fmt::Debug for Batches<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sampler = self.sampling.sampler(&self.recipe.order).settings();
        let mut out = f.debug_struct("Batches");
        out.field("order", &self.recipe.order).field("sampler", &sampler).finish_non_exhaustive()
    }
}
