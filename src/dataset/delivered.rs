//! One delivered batch.

use super::assemble::Assembled;
use super::corrupt::Replacement;
use crate::error::Result;
use crate::plan::{Checkpoint, Params, find_params};
use crate::row::Catalog;
use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

/// One rank's part of a step: the collator's output, which it dereferences to, and what is known
/// about its rows.
pub struct Batch<B> {
    data: B,
    indices: Vec<u64>,
    padding: Vec<bool>,
    replaced: Vec<Replacement>,
    info: StepInfo,
}

/// What the plan says about a batch.
pub(super) struct StepInfo {
    pub checkpoint: Checkpoint,
    pub ends_epoch: bool,
    /// The rows from here on are padding.
    pub real: usize,
    pub evaluates: bool,
    pub params: Params,
    pub catalog: Arc<dyn Catalog>,
}

impl<B> Batch<B> {
    pub(super) fn new(
        Assembled { value, indices, replaced }: Assembled<B>,
        info: StepInfo,
    ) -> Self {
        let mut padding: Vec<_> = (0..indices.len()).map(|row| row >= info.real).collect();
        replaced.iter().for_each(|replacement| padding[replacement.row] = info.evaluates);
        Self { data: value, indices, padding, replaced, info }
    }

    /// The place that follows this batch. A run resumed from it begins with the next one.
    pub fn checkpoint(&self) -> &Checkpoint {
        &self.info.checkpoint
    }

    /// The step's number, from 0, counted on across epochs and restarts.
    pub fn step(&self) -> u64 {
        self.checkpoint().step() - 1
    }

    /// The epoch, from 0.
    pub fn epoch(&self) -> u64 {
        self.checkpoint().epoch()
    }

    /// Whether this is the last step of its epoch.
    pub fn ends_epoch(&self) -> bool {
        self.info.ends_epoch
    }

    /// The source's index of the sample in each row.
    pub fn indices(&self) -> &[u64] {
        &self.indices
    }

    /// The key of the sample in each row, such as its path within an image folder.
    pub fn keys(&self) -> impl ExactSizeIterator<Item = String> + '_ {
        let catalog = &self.info.catalog;
        self.indices.iter().map(|&index| catalog.key(index))
    }

    /// For each row, whether it only fills the batch. Such a row holds a real sample that is also
    /// delivered elsewhere, so an evaluation must leave it out.
    pub fn padding(&self) -> &[bool] {
        &self.padding
    }

    /// The corrupt samples that this batch holds stand-ins for.
    pub fn replaced(&self) -> &[Replacement] {
        &self.replaced
    }

    /// The value that the sampler [attached](crate::Step::with_params) to this step. Fails if it
    /// attached none of this type.
    pub fn params<P: std::any::Any>(&self) -> Result<&P> {
        find_params(&self.info.params)
    }

    /// The collator's output alone.
    pub fn into_inner(self) -> B {
        self.data
    }

    /// The collator's output, and a batch that holds everything else.
    pub fn into_parts(self) -> (B, Batch<()>) {
        let Self { data, indices, padding, replaced, info } = self;
        (data, Batch { data: (), indices, padding, replaced, info })
    }
}

impl<B> Deref for Batch<B> {
    type Target = B;

    fn deref(&self) -> &B {
        &self.data
    }
}

impl<B> DerefMut for Batch<B> {
    fn deref_mut(&mut self) -> &mut B {
        &mut self.data
    }
}

impl<B: fmt::Debug> fmt::Debug for Batch<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_struct("Batch");
        out.field("epoch", &self.epoch()).field("step", &self.step()).field("data", &self.data);
        out.finish_non_exhaustive()
    }
}
