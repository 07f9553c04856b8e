//! How a dataset is cut into steps, and which plan a checkpoint goes on with.

use super::provenance::folded;
use super::recipe::Recipe;
use crate::error::Result;
use crate::plan::{BatchSize, FixedSize, Identity, Order, Planner, Sampler, Start, Tail};
use crate::warning::warn;
use std::sync::Arc;

#[derive(Clone)]
pub(super) enum Sampling {
    Fixed(BatchSize, Option<Tail>),
    Custom(Arc<dyn Sampler>),
}

impl Sampling {
    pub fn sampler(&self, order: &Order) -> Arc<dyn Sampler> {
        let usual = Tail::usual(&order.epoch(0));
        match self {
            &Self::Fixed(size, tail) => Arc::new(FixedSize { size, tail: tail.unwrap_or(usual) }),
            Self::Custom(sampler) => sampler.clone(),
        }
    }

    fn identity(&self, recipe: &Recipe, order: &Order) -> Identity {
        let Recipe { catalog, tag, provenance, .. } = recipe;
        let fingerprint = folded(catalog.fingerprint(), provenance.salt);
        Identity::new(order, fingerprint, &*self.sampler(order), tag)
            .with_content(provenance.content)
            .with_tokenizer(provenance.tokenizer)
    }

    /// The recipe's order, or the first release's if the run began with that.
    pub fn order(&self, recipe: &Recipe, start: &Start) -> Order {
        let mut order = recipe.order.clone();
        let Start::Checkpoint(checkpoint) = start else { return order };
        let (legacy, identity) =
            (Order { is_legacy: true, ..order.clone() }, self.identity(recipe, &order));
        if let Some(revisions) = checkpoint.predates(&identity)
            && checkpoint.place_for(&self.identity(recipe, &legacy)).is_ok()
        {
            warn(format!(
                "the checkpoint is from an earlier forebay, so the run keeps that order and lacks a correction \
                 ({revisions}); start without the checkpoint to get it"
            ));
            order = legacy;
        }
        if let Some(epochs) =
            order.inherited_epochs.filter(|_| order.is_legacy || checkpoint.epoch() > 0)
        {
            order.epochs = epochs;
        }
        order
    }

    pub fn planner(&self, recipe: &Recipe, start: &Start) -> Result<Planner> {
        let order = self.order(recipe, start);
        let (identity, corrections) =
            (self.identity(recipe, &order), &recipe.provenance.corrections);
        let planner = Planner::new(order.clone(), self.sampler(&order), identity.clone(), start);
        match start {
            Start::Checkpoint(checkpoint)
                if checkpoint.has_other_data(&identity) && !corrections.is_empty() =>
            {
                let causes = corrections.join("; ");
                let cause =
                    format!("an earlier forebay may have read this data otherwise: {causes}");
                planner.map_err(|error| error.because(cause))
            }
            _ => planner,
        }
    }
}
