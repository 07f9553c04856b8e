//! Named fields, padding, masks and views; and runs whose batches change.

mod changes;
mod collators;
mod masks;
mod views;

use crate::support::{all, failure};
use forebay::{Collate, Dataset, Error};

fn batches<T: Clone + Send + Sync + 'static, C: Collate<T>>(
    samples: &[T],
    collator: C,
) -> forebay::Batches<C::Output> {
    Dataset::from_vec(samples.to_vec()).seed(1).batch(samples.len()).collate(collator)
}

fn collated<T: Clone + Send + Sync + 'static, C: Collate<T>>(
    samples: &[T],
    collator: C,
) -> C::Output {
    all(batches(samples, collator).blocking()).remove(0).into_inner()
}

#[track_caller]
fn refusal<T: Clone + Send + Sync + 'static>(samples: &[T], collator: impl Collate<T>) -> Error {
    failure(batches(samples, collator).blocking())
}
