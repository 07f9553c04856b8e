//! Token sequences.

mod packing;
mod padding;
mod samplers;
mod tasks;
mod vocabulary;

use forebay::tokens::Sequence;
use forebay::{Array, Collate, Dataset, Element, Result};

/// All of `samples` as one batch.
fn collated<C: Collate<Sequence>>(samples: Dataset<Sequence>, collator: C) -> Result<C::Output> {
    let size = samples.samples() as usize;
    Ok(samples.batch(size).collate(collator).blocking().next().unwrap()?.into_inner())
}

fn rows<E: Element + Into<i64>>(array: &Array<E>) -> Vec<Vec<i64>> {
    (0..array.shape()[0])
        .map(|row| array.row(row).iter().map(|&value| value.into()).collect())
        .collect()
}
