//! `Dataset::filter`, which exists to say what to use instead.
//!
//! It hides the `filter` of every extension trait, so it takes all that they do: the closure of
//! `futures`, which gives a future, and that of `tokio-stream`, which gives a `bool`.

use super::batches::Batches;
use super::samples::Dataset;
use crate::error::Result;
use futures::stream::Filter;
use futures::{Stream, StreamExt};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

impl<T: Send + 'static> Dataset<T> {
    /// Leaves out items as they arrive, which gives **a plain stream that cannot be batched**: nobody
    /// could tell what step `k` holds without reading every sample before it. `keep` gives a `bool`,
    /// or a future of one.
    ///
    /// To train on a part of the data, choose it beforehand, with [`subset`](Self::subset) or
    /// [`Records::filter`](crate::Records::filter).
    pub fn filter<A, F, Kind>(self, keep: F) -> A::Stream<T, F>
    where
        F: FnMut(&Result<T>) -> A,
        A: Answer<Kind>,
    {
        A::filter(self, keep)
    }
}

/// What a predicate gives. `Kind` only keeps the two implementations from overlapping.
pub trait Answer<Kind>: Sized {
    type Stream<T: Send + 'static, F>;

    fn filter<T: Send + 'static, F>(dataset: Dataset<T>, keep: F) -> Self::Stream<T, F>
    where
        F: FnMut(&Result<T>) -> Self;
}

impl<A: Future<Output = bool>> Answer<()> for A {
    type Stream<T: Send + 'static, F> = Filter<Dataset<T>, A, F>;

    fn filter<T: Send + 'static, F>(dataset: Dataset<T>, keep: F) -> Self::Stream<T, F>
    where
        F: FnMut(&Result<T>) -> A,
    {
        StreamExt::filter(dataset, keep)
    }
}

impl Answer<bool> for bool {
    type Stream<T: Send + 'static, F> = Filtered<T, F>;

    fn filter<T: Send + 'static, F>(dataset: Dataset<T>, keep: F) -> Filtered<T, F> {
        Filtered { dataset, keep }
    }
}

#[must_use = "streams do nothing unless polled"]
pub struct Filtered<T, F> {
    dataset: Dataset<T>,
    keep: F,
}

impl<T, F> Unpin for Filtered<T, F> {}

impl<T, F> std::fmt::Debug for Filtered<T, F> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Filtered").field(&self.dataset).finish()
    }
}

impl<T: Send + 'static, F: FnMut(&Result<T>) -> bool> Stream for Filtered<T, F> {
    type Item = Result<T>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<T>>> {
        loop {
            match ready!(self.dataset.poll_next_unpin(cx)) {
                Some(item) if !(self.keep)(&item) => {}
                item => return Poll::Ready(item),
            }
        }
    }
}

/// Nothing implements it, so the methods that ask for it fail to compile with its message.
#[diagnostic::on_unimplemented(
    message = "`filter` gives a plain stream, which has no order, ranks or checkpoints",
    label = "this needs a dataset whose samples are known beforehand",
    note = "choose the samples with `Dataset::subset(indices)`, or with `Records::open(..).filter(fields, keep)`",
    note = "to batch a plain stream without ranks or checkpoints, use `.try_pipeline().collate(size, collator)`"
)]
pub trait Planned {
    fn never<R>(self) -> R;
}

macro_rules! refused {
    ($($name:ident -> $output:ty),*) => {
        impl<T, F> Filtered<T, F> {$(
            pub fn $name(self, argument: impl Planned) -> $output {
                argument.never()
            }
        )*}
    };
}

refused!(
    batch -> Batches<Vec<T>>, batch_per_rank -> Batches<Vec<T>>, sample -> Batches<Vec<T>>,
    epochs -> Dataset<T>, par_map -> Dataset<T>, rank -> Dataset<T>, shuffle -> Dataset<T>
);
