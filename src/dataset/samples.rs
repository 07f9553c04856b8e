//! `Dataset`, the stream of single samples.

use super::assemble::{Assembled, assemble};
use super::corrupt::{Replacement, Tally, advise};
use super::lazy::{Lazy, tuning_methods};
use super::provenance::Provenance;
use super::recipe::{Recipe, recipe_methods};
use super::source::{self, Source};
use super::stage::Reader;
use crate::error::{Error, Result};
use crate::exec::{BlockCache, Job, Jobs, Run};
use crate::plan::{BlockLayout, Order, SharedMap, Strider, Whole};
use crate::row::{Rows, SOURCE};
use async_stream::try_stream;
use futures::{FutureExt, Stream};
use std::collections::VecDeque;
use std::fmt;
use std::iter::Enumerate;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

/// Samples that were made together, with their epoch.
pub(super) type Group<T> = (u64, Assembled<Vec<Result<T>>>);

/// A stream of samples, and the recipe for it.
///
/// It does nothing until first polled. Before that its combinators rewrite the recipe; one that
/// is applied later makes the stream yield an error. The stream ends after any error.
///
/// All of `StreamExt` works on it too, but gives a plain stream, with no ranks or checkpoints.
///
/// ```
/// use forebay::Dataset;
/// use futures::TryStreamExt;
///
/// # futures::executor::block_on(async {
/// let dataset = Dataset::from_vec(vec![1, 2, 3]).shuffle(42).epochs(2).par_map(|x, _| Ok(x * 10));
/// let samples: Vec<i32> = dataset.try_collect().await?;
/// assert_eq!(samples.iter().sum::<i32>(), 120);
/// # Ok::<(), forebay::Error>(()) }).unwrap();
/// ```
#[must_use = "a dataset does nothing until it is polled"]
pub struct Dataset<T> {
    pub(super) lazy: Lazy<Group<T>>,
    pub(super) recipe: Recipe,
    pub(super) reader: Reader<T>,
    pub(super) last_stage: u64,
    /// What is left of the group being delivered.
    ready: Enumerate<std::vec::IntoIter<Result<T>>>,
    replaced: VecDeque<Replacement>,
    epoch: u64,
    delivered: u64,
    tally: Tally,
}

impl<T> Unpin for Dataset<T> {}

impl<T: Send + 'static> Dataset<T> {
    pub(crate) fn source_fingerprint(&self) -> u64 {
        self.recipe.catalog.fingerprint() ^ self.recipe.catalog.len()
    }

    /// One pass over `source`, in order.
    pub fn new(source: impl Source<Sample = T>) -> Self {
        Self::shared(Arc::new(source))
    }

    pub(crate) fn shared(source: Arc<impl Source<Sample = T>>) -> Self {
        let layout = BlockLayout::new(source.blocks(), Some(0.0));
        Self::in_blocks(source, layout)
    }

    /// `layout` takes the place of the source's own blocks.
    pub(crate) fn in_blocks(
        source: Arc<impl Source<Sample = T>>,
        layout: Option<Arc<BlockLayout>>,
    ) -> Self {
        let (len, mut lazy) = (source.len(), Lazy::new());
        if let Some(covered) =
            layout.as_ref().map(|l| l.samples()).filter(|&samples| samples != len)
        {
            lazy.fail(Error::config(format!(
                "the source has {len} samples, but its blocks {covered}"
            )));
        }
        let recipe = Recipe::new(Arc::new(Whole { len, layout }), source.clone());
        let recipe = Recipe { classes: source.classes().into(), ..recipe };
        Self::from_parts(lazy, recipe, source::reader(source), SOURCE)
    }

    /// A dataset whose only item is `error`.
    pub(super) fn failed(error: Error) -> Self {
        let mut dataset = Self::new(source::Empty(std::marker::PhantomData));
        dataset.lazy.fail(error);
        dataset
    }

    pub(super) fn from_parts(
        lazy: Lazy<Group<T>>,
        recipe: Recipe,
        reader: Reader<T>,
        last_stage: u64,
    ) -> Self {
        let (ready, replaced, tally) =
            (vec![].into_iter().enumerate(), VecDeque::new(), Tally::default());
        Self { lazy, recipe, reader, last_stage, ready, replaced, epoch: 0, delivered: 0, tally }
    }

    pub(crate) fn with_provenance(mut self, provenance: Provenance) -> Self {
        self.recipe.provenance = provenance;
        self
    }

    /// Has checkpoints hold a tokenizer's fingerprint.
    #[cfg(feature = "tokenizer")]
    pub(crate) fn tokenized_by(mut self, fingerprint: u64) -> Self {
        self.recipe.provenance.tokenizer = Some(fingerprint);
        self
    }

    /// Gives the key of each of the source's indices.
    pub(crate) fn keys(&self) -> impl Fn(u64) -> String + Send + Sync + use<T> {
        let catalog = self.recipe.catalog.clone();
        move |index| catalog.key(index)
    }

    /// Replaces the index map, or makes the stream fail.
    pub(super) fn rearranged(
        mut self,
        name: &str,
        arrange: impl FnOnce(&mut Order) -> Result<SharedMap>,
    ) -> Self {
        self.lazy.edit(name);
        match arrange(&mut self.recipe.order) {
            Ok(base) => self.recipe.order.base = base,
            Err(error) => self.lazy.fail(error.context(format!("`{name}`"))),
        }
        self
    }

    /// Sets the seed of all randomness, without shuffling. The default is 0.
    pub fn seed(mut self, seed: u64) -> Self {
        self.lazy.edit("seed");
        if let Err(error) = self.recipe.set_seed(seed) {
            self.lazy.fail(error);
        }
        self
    }

    recipe_methods!();
    tuning_methods!();

    /// The next sample of the current group, unless it is a stand-in beyond the limit.
    fn next_ready(&mut self) -> Option<Result<T>> {
        let (row, sample) = self.ready.next().filter(|_| !self.lazy.is_failed())?;
        if self.replaced.front().is_some_and(|replacement| replacement.row == row) {
            let (replacement, meter) = (self.replaced.pop_front()?, &self.lazy.settings.meter);
            return Some(
                self.tally
                    .admit(&self.recipe.on_corrupt, self.epoch, &replacement, meter)
                    .and(sample),
            );
        }
        Some(sample)
    }
}

fn jobs<T: Send + 'static>(run: Arc<Run>, recipe: Recipe, reader: Reader<T>) -> Jobs<Group<T>> {
    let collator = Arc::new(|samples: Vec<T>| Ok(samples));
    Box::pin(try_stream! {
            let mut strider = Strider::new(recipe.order.clone())?;
            let (has_large_windows, mut last_epoch) = (recipe.order.has_large_windows(), None);
            let mut blocks = BlockCache::default();
            while let Some(slice) = strider.next(run.group_size()) {
                let (epoch, permit) = (slice.pass.epoch, run.permit());
    let starts_alone = has_large_windows && last_epoch.replace(epoch) != Some(epoch);
                let rows = Rows::new(permit.clone(), slice, Some(recipe.catalog.clone()), &mut blocks);
                let (count, bytes, fetch) = (rows.len(), rows.bytes(), reader(rows.clone()));
                let stand_ins = recipe.stand_ins(&reader);
                let group = assemble(rows, fetch, collator.clone(), stand_ins, |_, (), each, _| Ok(each));
                yield Job { permit, rows: count, bytes, starts_alone, work: group.map(move |g| Ok((epoch, g?))).boxed() };
            }
        })
}

impl<T: Send + 'static> Stream for Dataset<T> {
    type Item = Result<T>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<T>>> {
        let this = self.get_mut();
        loop {
            match this.next_ready() {
                Some(Ok(sample)) => {
                    this.delivered += 1;
                    this.lazy.count_down();
                    return Poll::Ready(Some(Ok(sample)));
                }
                Some(Err(error)) => this.lazy.fail(advise(error)),
                None => {}
            }
            this.ready = vec![].into_iter().enumerate();
            let plan = |run| jobs(run, this.recipe.clone(), this.reader.clone());
            let Some((epoch, group)) = ready!(this.lazy.poll(cx, this.recipe.order.rank, plan)?)
            else {
                return Poll::Ready(None);
            };
            this.lazy.settings.meter.delivered(group.value.len() as u64);
            this.ready = group.value.into_iter().enumerate();
            (this.epoch, this.replaced) = (epoch, group.replaced.into());
        }
    }

    /// It is exact unless the stream is endless, or an error ends it early.
    fn size_hint(&self) -> (usize, Option<usize>) {
        let total = || Strider::new(self.recipe.order.clone()).ok()?.len();
        self.lazy.size_hint(|| total()?.checked_sub(self.delivered))
    }
}

/// Copies the recipe and shares the source. The copy starts from the beginning.
impl<T: Send + 'static> Clone for Dataset<T> {
    fn clone(&self) -> Self {
        Self::from_parts(
            self.lazy.fresh_copy(),
            self.recipe.clone(),
            self.reader.clone(),
            self.last_stage,
        )
    }
}

impl<T> fmt::Debug for Dataset<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Dataset").field("order", &self.recipe.order).finish_non_exhaustive()
    }
}
