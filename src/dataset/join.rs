//! What the combinators that join datasets share.

use super::corrupt::Policies;
use super::joined::Chained;
use super::samples::Dataset;
use crate::error::{Error, Result};
use crate::plan::{Child, IndexMap, Rank};
use crate::warning::warn;
use std::sync::Arc;

impl<T: Send + 'static> Dataset<T> {
    pub(super) fn as_child(&mut self, name: &str, offset: u64) -> Result<Child> {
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

    pub(super) fn chained<A: IndexMap + 'static>(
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
        let mut recipe = datasets[0].recipe.joined(Arc::new(base), chained.clone());
        let policies = datasets.iter().map(|dataset| &dataset.recipe.on_corrupt);
        recipe.on_corrupt =
            Policies::chained(policies.zip(chained.starts.windows(2).map(|ends| ends[0]..ends[1])));
        recipe.order.is_held_out =
            datasets.iter().all(|dataset| dataset.recipe.order.is_held_out) && name != "mix";
        recipe.tag = datasets.iter().map(|dataset| dataset.recipe.tag.as_str()).collect();
        datasets[1..].iter().for_each(|dataset| recipe.provenance.join(&dataset.recipe.provenance));
        if datasets.iter().any(|dataset| dataset.recipe.classes != recipe.classes) {
            warn(format!(
                "the datasets given to `{name}` have different classes; each keeps its own labels"
            ));
            recipe.classes = Arc::default();
        }
        Self::from_parts(datasets.swap_remove(0).lazy, recipe, reader, last_stage)
    }
}
