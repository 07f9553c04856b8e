//! `Dataset::batch`, `batch_per_rank` and `sample`

use super::batches::Batches;
use super::samples::Dataset;
use super::sampling::Sampling;
use crate::plan::{BatchSize, Sampler};
use std::sync::Arc;

impl<T: Send + 'static> Dataset<T> {
    /// Groups the samples into batches of `size` rows **over all ranks**. The ranks' slices differ
    /// by at most one row, and every rank count gives the same batches.
    ///
    /// An epoch's last, partial batch is dropped if the dataset is shuffled and short if it is
    /// not; [`Batches::tail`] changes that.
    pub fn batch(self, size: usize) -> Batches<Vec<T>> {
        self.batched("batch", Sampling::of_size(BatchSize::Global(size)))
    }

    /// Groups the samples into batches of `size` rows **on each rank**. After a resume on another
    /// rank count the batches differ, but go on from the same sample. They are the same if `size` is changed
    /// to keep their total.
    pub fn batch_per_rank(self, size: usize) -> Batches<Vec<T>> {
        self.batched("batch_per_rank", Sampling::of_size(BatchSize::PerRank(size)))
    }

    /// Groups the samples into the batches that `sampler` plans.
    pub fn sample(self, sampler: impl Sampler) -> Batches<Vec<T>> {
        self.batched("sample", Sampling::Custom(Arc::new(sampler)))
    }

    fn batched(self, name: &str, sampling: Sampling) -> Batches<Vec<T>> {
        Batches::new(self.lazy.retype(name), self.recipe, sampling, self.reader)
    }
}
