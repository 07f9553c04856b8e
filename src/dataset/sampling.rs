//! How a dataset is cut into steps, and which plan a checkpoint goes on with.

use super::provenance::folded;
use super::recipe::Recipe;
use crate::error::Result;
use crate::plan::{
    BatchSize, Checkpoint, FixedSize, Identity, Order, Planner, Sampler, Start, Tail,
};
use crate::warning::warn;
use std::sync::Arc;

#[derive(Clone)]
pub(super) enum Sampling {
    Fixed { size: BatchSize, tail: Option<Tail>, allows_changes: bool },
    Custom(Arc<dyn Sampler>),
}

impl Sampling {
    pub fn of_size(size: BatchSize) -> Self {
        Self::Fixed { size, tail: None, allows_changes: false }
    }

    fn fixed(&self, order: &Order) -> Option<FixedSize> {
        let &Self::Fixed { size, tail, .. } = self else { return None };
        Some(FixedSize { size, tail: tail.unwrap_or(Tail::usual(&order.epoch(0))) })
    }

    pub fn sampler(&self, order: &Order) -> Arc<dyn Sampler> {
        match self {
            Self::Custom(sampler) => sampler.clone(),
            Self::Fixed { .. } => Arc::new(self.fixed(order).expect("it is fixed")),
        }
    }

    /// `checkpoint` under this batching, if that gives the same batches as its own or the user allows
    /// others. Both take the epoch's order from the cursor's offset on, so no sample is missed.
    fn adopt(&self, checkpoint: &Checkpoint, order: &Order) -> Checkpoint {
        // A schedule counts steps, which would no longer be its rows over the batch size.
        let is_scheduled = order.base.history(0).is_some();
        let may_change = matches!(self, Self::Fixed { allows_changes: true, .. }) && !is_scheduled;
        match self.fixed(order).zip(checkpoint.fixed_batches()) {
            Some((now, (rows, tail)))
                if may_change
                    || rows.is_some()
                        && (rows, tail) == (now.rows(&order.epoch(0)).ok(), now.tail) =>
            {
                checkpoint.rebatched(&now)
            }
            _ => checkpoint.clone(),
        }
    }

    fn identity(&self, recipe: &Recipe, order: &Order) -> Identity {
        let Recipe { catalog, tag, provenance, .. } = recipe;
        let fingerprint = folded(catalog.fingerprint(), provenance.salt);
        let per_rank =
            self.fixed(order).filter(|fixed| matches!(fixed.size, BatchSize::PerRank(_)));
        Identity::new(order, fingerprint, &*self.sampler(order), tag)
            .with_rows(per_rank.and_then(|fixed| fixed.rows(&order.epoch(0)).ok()))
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
            && self.adopt(checkpoint, &legacy).place_for(&self.identity(recipe, &legacy)).is_ok()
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
        let start = &match start {
            Start::Checkpoint(checkpoint) => Start::Checkpoint(self.adopt(checkpoint, &order)),
            other => other.clone(),
        };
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
