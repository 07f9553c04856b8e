//! `Dataset::pair`

use super::corrupt::Policies;
use super::joined::Pairs;
use super::samples::Dataset;
use crate::plan::Paired;
use std::sync::Arc;

impl<T: Send + 'static> Dataset<T> {
    /// Pairs each sample with the one at the same place of `other`, which must be as long. Each
    /// side keeps its own order, so shuffle the result to keep pairs together, and the sides to
    /// pair them at random.
    pub fn pair<U: Send + 'static>(mut self, mut other: Dataset<U>) -> Dataset<(T, U)> {
        let catalogs = [self.recipe.catalog.clone(), other.recipe.catalog.clone()];
        let made = (|| {
            let children = [self.as_child("pair", 0)?, other.as_child("pair", 0)?];
            Ok((Paired::new(children, catalogs[1].len())?, Pairs::new(catalogs)?))
        })();
        self.recipe.on_corrupt =
            Policies::merged([&self.recipe.on_corrupt, &other.recipe.on_corrupt]);
        self.recipe.tag += &other.recipe.tag;
        self.recipe.provenance.join(&other.recipe.provenance);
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
}
