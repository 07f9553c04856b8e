//! `Dataset::weighted`, and `balanced`, which finds its weights from labels.

use super::recipe::Recipe;
use super::samples::Dataset;
use crate::plan::Weighted;
use std::collections::HashMap;
use std::hash::Hash;

impl<T: Send + 'static> Dataset<T> {
    /// Draws each epoch's samples with replacement, each as often as its weight says. Only the
    /// weights are stored.
    pub fn weighted(self, weights: impl IntoIterator<Item = f64>, seed: u64) -> Self {
        let weights = weights.into_iter().collect();
        self.rearranged("weighted", |order| Weighted::new(order.base.clone(), weights, seed))
            .seed(seed)
    }

    /// As [`weighted`](Self::weighted), so that all classes are equally likely. `labels` has each
    /// sample's, as [`labels`](Self::labels) gives them.
    pub fn balanced<L: Hash + Eq>(self, labels: &[L], seed: u64) -> Self {
        let mut counts = HashMap::new();
        labels.iter().for_each(|label| *counts.entry(label).or_insert(0.0) += 1.0);
        self.weighted(labels.iter().map(|label| 1.0 / counts[label]), seed)
    }

    /// Each sample's label, before any shuffle, if the source knows them without reading any, as
    /// an image folder does.
    pub fn labels(&self) -> Option<Vec<i64>> {
        let Recipe { order, catalog, .. } = &self.recipe;
        order.base.is_fixed().then_some(())?;
        (0..order.samples()).map(|number| catalog.label(order.base.pick(0, number).index)).collect()
    }
}
