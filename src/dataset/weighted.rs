//! `Dataset::weighted`, and `balanced`, which finds its weights from labels.

use super::recipe::Recipe;
use super::samples::Dataset;
use crate::plan::{self, Pass, unmoved};
use std::collections::HashMap;
use std::hash::Hash;

/// For each of `labels`, the sum of the `amounts` of its class.
fn class_totals<L: Hash + Eq>(
    labels: &[L],
    amounts: impl Iterator<Item = f64>,
) -> impl Iterator<Item = f64> {
    let mut totals = HashMap::new();
    labels
        .iter()
        .zip(amounts)
        .for_each(|(label, amount)| *totals.entry(label).or_insert(0.0) += amount);
    labels.iter().map(move |label| totals[label])
}

impl<T: Send + 'static> Dataset<T> {
    /// Draws each epoch's samples with replacement, each as often as its weight says. Only the
    /// weights are stored.
    ///
    /// There is a weight for each [identity](crate::Epoch::identity). If the dataset is already
    /// weighted or mixed, it multiplies the share that the sample has there.
    pub fn weighted(self, weights: impl IntoIterator<Item = f64>, seed: u64) -> Self {
        let product = |weights: &[f64], shares: Vec<f64>| {
            shares.into_iter().zip(weights).map(|(share, weight)| share * weight).collect()
        };
        self.drawn(weights.into_iter().collect(), product, seed)
    }

    /// As [`weighted`](Self::weighted), so that all classes are equally likely. `labels` has each
    /// sample's, as [`labels`](Self::labels) gives them.
    pub fn balanced<L: Hash + Eq>(self, labels: &[L], seed: u64) -> Self {
        let within_class = |_: &[f64], shares: Vec<f64>| {
            let totals = class_totals(labels, shares.iter().copied());
            shares
                .iter()
                .zip(totals)
                .map(|(&share, total)| if share > 0.0 { share / total } else { 0.0 })
                .collect()
        };
        let weights = class_totals(labels, std::iter::repeat(1.0)).map(f64::recip).collect();
        self.drawn(weights, within_class, seed)
    }

    fn drawn(
        mut self,
        weights: Vec<f64>,
        by_identity: impl FnOnce(&[f64], Vec<f64>) -> Vec<f64>,
        seed: u64,
    ) -> Self {
        self.recipe.order.is_held_out = false;
        self.rearranged("weighted", |order| plan::weighted(&order.base, weights, by_identity, seed))
            .seed(seed)
    }

    /// Each sample's label, by [identity](crate::Epoch::identity), if the source knows them without
    /// reading any, as an image folder does.
    pub fn labels(&self) -> Option<Vec<i64>> {
        let Recipe { order, catalog, .. } = &self.recipe;
        let map = unmoved(&order.base).ok()?;
        (0..map.len())
            .map(|number| catalog.label(map.pick(Pass::default(), number).index))
            .collect()
    }
}
