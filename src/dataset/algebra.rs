//! The combinators that choose a dataset's samples, or join datasets.

use super::joined::{Chained, Pairs};
use super::recipe::Recipe;
use super::samples::Dataset;
use crate::error::{Error, Result};
use crate::plan::{
    Arrange, Child, Concatenated, Mixture, Order, Paired, Rank, Repeated, Resized, Shuffle, Subset,
    Weighted,
};
use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

impl<T: Send + 'static> Dataset<T> {
    /// Replaces the arrangement, or makes the stream fail.
    fn rearranged<A: Arrange + 'static>(
        mut self,
        name: &str,
        arrange: impl FnOnce(&mut Order) -> Result<A>,
    ) -> Self {
        self.lazy.edit(name);
        match arrange(&mut self.recipe.order) {
            Ok(base) => self.recipe.order.base = Arc::new(base),
            Err(error) => self.lazy.fail(error.context(format!("`{name}`"))),
        }
        self
    }

    /// Keeps the samples with these numbers, in this order. They are chosen before any shuffle,
    /// and [`Row::index`](crate::Row::index) and [`Batch::indices`](crate::Batch::indices) still
    /// count in the source.
    pub fn subset(self, numbers: impl IntoIterator<Item = u64>) -> Self {
        self.rearranged("subset", |order| {
            Subset::listed(order.base.clone(), numbers.into_iter().collect())
        })
    }

    /// Splits the samples at random, before any shuffle, into a training set and a validation set
    /// that holds `share` of them. Fails if either would be empty, or if the dataset's samples
    /// change from epoch to epoch, as after `resize`.
    ///
    /// The draws are spread evenly, so data that is sorted by class is split class by class.
    ///
    /// ```
    /// let (train, validation) = forebay::Dataset::from_fn(1000, Ok).holdout(0.1, 42)?;
    /// assert_eq!((train.samples(), validation.samples()), (900, 100));
    /// # Ok::<(), forebay::Error>(())
    /// ```
    pub fn holdout(mut self, share: f64, seed: u64) -> Result<(Self, Self)> {
        self.lazy.edit("holdout");
        self.lazy.check()?;
        let sides = Subset::split(self.recipe.order.base.clone(), share, seed)?;
        Ok(sides.map(|side| self.clone().rearranged("holdout", |_| Ok(side))).into())
    }

    /// Has each sample `times` times, before any shuffle: number `i` is the old `i / times`.
    pub fn repeat_each(self, times: u64) -> Self {
        self.rearranged("repeat_each", |order| Repeated::new(order.base.clone(), times))
    }

    /// Gives each epoch `samples` samples: a new shuffle of the dataset, repeated or cut to that
    /// length. A dataset with no shuffle of its own gets the full one, under its seed. A mixture or
    /// a weighted draw just goes on from epoch to epoch.
    ///
    /// ```
    /// use forebay::Dataset;
    ///
    /// let (large, small) = (Dataset::from_fn(9000, Ok), Dataset::from_fn(10, Ok));
    /// let evened = large.resize(500).append(small.resize(500)).shuffle(42);
    /// assert_eq!(evened.samples(), 1000);
    /// ```
    pub fn resize(self, samples: u64) -> Self {
        self.rearranged("resize", |order| {
            let inner = order.clone();
            order.shuffle = Shuffle::None;
            Resized::new(inner, samples)
        })
    }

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

    /// This dataset's samples, and then `other`'s. See [`concatenate`](Self::concatenate).
    pub fn append(self, other: Self) -> Self {
        Self::concatenate([self, other])
    }

    /// One dataset after another, each in its own order; shuffle the result to mix them.
    ///
    /// Each keeps its own maps. The other settings are the first one's, and epochs and the rank
    /// belong on the result.
    pub fn concatenate(datasets: impl IntoIterator<Item = Self>) -> Self {
        Self::chained("concatenate", datasets.into_iter().collect(), Concatenated::new)
    }

    /// Interleaves datasets by weight. Each goes through its own epochs, under its own shuffle, and
    /// at every point has given within two samples of its share.
    ///
    /// The mixture is one endless epoch, unless [`resize`](Self::resize) gives it a length. The
    /// settings are as for [`concatenate`](Self::concatenate).
    ///
    /// ```
    /// use forebay::Dataset;
    ///
    /// let (web, books) = (Dataset::from_vec(vec!['w'; 1000]), Dataset::from_vec(vec!['b'; 3]));
    /// let mixed = Dataset::mix([(web.shuffle(1), 0.75), (books.shuffle(2), 0.25)]);
    /// assert_eq!(mixed.blocking().take(100).flatten().filter(|&c| c == 'b').count(), 25);
    /// ```
    pub fn mix(weighted: impl IntoIterator<Item = (Self, f64)>) -> Self {
        let (datasets, weights): (_, Vec<_>) = weighted.into_iter().unzip();
        Self::chained("mix", datasets, |children| Mixture::new(children, &weights))
    }

    /// One endless epoch of passes, each under a new shuffle.
    pub(crate) fn endless(self, seed: u64) -> Result<Self> {
        self.lazy.check().and(self.recipe.order.check())?;
        let is_shuffled = self.recipe.order.epoch(0).is_shuffled();
        Ok(Self::mix([(if is_shuffled { self } else { self.shuffle(seed) }, 1.0)]).seed(seed))
    }

    /// Pairs each sample with the one at the same place of `other`, which must be as long. Each
    /// side keeps its own order, so shuffle the result to keep pairs together, and the sides to
    /// pair them at random.
    pub fn pair<U: Send + 'static>(mut self, mut other: Dataset<U>) -> Dataset<(T, U)> {
        let catalogs = [self.recipe.catalog.clone(), other.recipe.catalog.clone()];
        let made = (|| {
            let children = [self.as_child("pair", 0)?, other.as_child("pair", 0)?];
            Ok((Paired::new(children, catalogs[1].len())?, Pairs::new(catalogs)?))
        })();
        self.recipe.tag += &other.recipe.tag;
        let last_stage = self.last_stage.max(other.last_stage);
        match made {
            Err(error) => Dataset::failed(error),
            Ok((base, pairs)) => {
                let recipe = self.recipe.joined(Arc::new(base), pairs.clone());
                Dataset::from_parts(
                    self.lazy.retype("pair"),
                    recipe,
                    pairs.reader(self.reader, other.reader),
                    last_stage,
                )
            }
        }
    }

    fn as_child(&mut self, name: &str, offset: u64) -> Result<Child> {
        self.lazy.edit(name);
        self.lazy.check()?;
        let order = &self.recipe.order;
        if order.rank != Rank::default()
            || order.epochs.is_some_and(|epochs| epochs != 1)
            || order.epochs.is_none() && name != "mix"
        {
            return Err(Error::config(format!(
                "`epochs`, `repeat` and `rank` must come after `{name}`"
            )));
        }
        Child::new(order.clone(), offset)
    }

    fn chained<A: Arrange + 'static>(
        name: &str,
        mut datasets: Vec<Self>,
        arrange: impl FnOnce(Vec<Child>) -> Result<A>,
    ) -> Self {
        let made =
            Chained::new(datasets.iter().map(|dataset| dataset.recipe.catalog.clone()).collect())
                .and_then(|chained| {
                    let child = |(number, dataset): (usize, &mut Self)| {
                        dataset
                            .as_child(name, chained.starts[number])
                            .map_err(|error| error.context(format!("dataset {number}")))
                    };
                    match datasets.iter_mut().enumerate().map(child).collect::<Result<Vec<_>>>()? {
                        children if children.is_empty() => {
                            Err(Error::config("there is no dataset"))
                        }
                        children => Ok((arrange(children)?, chained)),
                    }
                });
        let (base, chained) = match made {
            Ok(made) => made,
            Err(error) => return Self::failed(error.context(format!("`{name}`"))),
        };
        let last_stage = datasets.iter().map(|dataset| dataset.last_stage).max().unwrap_or(0);
        let reader =
            chained.clone().reader(datasets.iter().map(|dataset| dataset.reader.clone()).collect());
        let mut recipe = datasets[0].recipe.joined(Arc::new(base), chained);
        recipe.tag = datasets.iter().map(|dataset| dataset.recipe.tag.as_str()).collect();
        if datasets.iter().any(|dataset| dataset.recipe.classes != recipe.classes) {
            tracing::warn!(
                "the datasets given to `{name}` have different classes; each keeps its own labels"
            );
            recipe.classes = Arc::default();
        }
        Self::from_parts(datasets.swap_remove(0).lazy, recipe, reader, last_stage)
    }
}
