//! One rank's rows of a step.

use super::catalog::Catalog;
use super::single::Row;
use crate::error::Result;
use crate::exec::{BlockCache, BlockCell, Outstanding, Run, StepPermit};
use crate::plan::{Slice, find_params};
use crate::rng::{Key, Purpose, SampleRng};
use std::any::Any;
use std::fmt;
use std::sync::atomic::AtomicU8;
use std::sync::{Arc, Weak};

/// The stage numbers that key a row's generators. Maps count up from `SOURCE`.
pub(crate) const SOURCE: u64 = 0;
pub(crate) const COLLATOR: u64 = u64::MAX;

/// The rows that one rank works on together: its part of a batch.
pub struct Rows {
    pub(crate) permit: Arc<StepPermit>,
    pub(crate) slice: Slice,
    /// A foreign stream has none.
    pub(super) catalog: Option<Arc<dyn Catalog>>,
    pub(super) key: Key,
    /// What has been taken off the plan's indices, in a dataset that is a part of another.
    pub(super) offset: u64,
    /// Each row's block. It is empty if the order does not stay in blocks.
    pub(super) cells: Vec<Option<Arc<BlockCell>>>,
    /// Each row's `Phase`, or 0.
    pub(super) doing: Vec<AtomicU8>,
}

impl Rows {
    pub(crate) fn new(
        permit: Arc<StepPermit>,
        slice: Slice,
        catalog: Option<Arc<dyn Catalog>>,
        cache: &mut BlockCache,
    ) -> Arc<Self> {
        let key = Key::new(slice.seed, slice.pass.epoch, Purpose::Sample);
        let cells = cache.cells(&slice);
        Self::watched(Self { permit, slice, catalog, key, offset: 0, cells, doing: vec![] })
    }

    /// Lets the stall warning see these rows.
    pub(super) fn watched(mut self) -> Arc<Self> {
        self.doing = self.slice.entries.iter().map(|_| AtomicU8::new(0)).collect();
        let rows = Arc::new(self);
        rows.permit.watch(Arc::downgrade(&rows) as Weak<dyn Outstanding>);
        rows
    }

    /// How many rows there are. It is never 0.
    #[expect(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.slice.entries.len()
    }

    /// The index of each row's sample. An index may come twice.
    pub fn indices(&self) -> impl ExactSizeIterator<Item = u64> + Send + '_ {
        self.slice.entries.iter().map(|entry| entry.index)
    }

    /// The epoch, from 0.
    pub fn epoch(&self) -> u64 {
        self.slice.pass.epoch
    }

    /// The value that the sampler [attached](crate::Step::with_params) to this step. Fails if it
    /// attached none of this type.
    pub fn params<P: Any>(&self) -> Result<&P> {
        find_params(&self.slice.params)
    }

    /// A generator for the batch as a whole. It follows from the first row, so it differs from rank
    /// to rank.
    pub fn rng(&self) -> SampleRng {
        self.key.with(COLLATOR - 2).with(self.slice.entries[0].position).rng()
    }

    /// The row in `slot`, with the generator of stage number `stage`.
    #[inline]
    pub(crate) fn row(&self, slot: usize, stage: u64) -> Row {
        Row::new(&self.slice, slot, self.key.with(stage))
    }

    /// Rows with the same position and key have the same generators.
    pub(crate) fn sample_key(&self) -> u64 {
        self.key.bits()
    }

    pub(crate) fn run(&self) -> &Arc<Run> {
        &self.permit.run
    }

    pub(crate) fn bytes(&self) -> u64 {
        let Some(catalog) = &self.catalog else { return 0 };
        self.indices().fold(0, |sum, index| sum.saturating_add(catalog.bytes(index)))
    }
}

impl fmt::Debug for Rows {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rows")
            .field("epoch", &self.epoch())
            .field("indices", &self.indices().collect::<Vec<_>>())
            .finish()
    }
}
