//! What sources, closures and collators are told about the rows that they work on.

use super::single::Row;
use crate::array::{Array, Element, Slots};
use crate::error::{Error, Result};
use crate::exec::{Laps, Outstanding, Run, StepPermit, TakeCells, scatter};
use crate::plan::{Entry, Slice, find_params};
use crate::rng::{Key, Purpose, SampleRng};
use std::any::Any;
use std::fmt;
use std::ops::Range;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::sync::{Arc, Weak};

/// What is known about a dataset's samples without reading them, whatever their type.
pub(crate) trait Catalog: Send + Sync {
    fn len(&self) -> u64;
    fn fingerprint(&self) -> u64;
    fn key(&self, index: u64) -> String;
    fn locate(&self, index: u64) -> String;
    fn bytes(&self, index: u64) -> u64;
    fn label(&self, index: u64) -> Option<i64>;
}

/// The stage numbers that key a row's generators. Maps count up from `SOURCE`.
pub(crate) const SOURCE: u64 = 0;
pub(crate) const COLLATOR: u64 = u64::MAX;

/// What is being done to a row, for the stall warning.
#[derive(Clone, Copy)]
pub(crate) enum Phase {
    Reading = 1,
    Processing = 2,
}

/// Ends a [`Phase`] when dropped.
pub(crate) struct Mark<'a>(&'a AtomicU8);

impl Drop for Mark<'_> {
    fn drop(&mut self) {
        self.0.store(0, Relaxed);
    }
}

/// The rows that one rank works on together: its part of a batch.
pub struct Rows {
    pub(crate) permit: Arc<StepPermit>,
    pub(crate) slice: Slice,
    /// A foreign stream has none.
    catalog: Option<Arc<dyn Catalog>>,
    key: Key,
    /// What has been taken off the plan's indices, in a dataset that is a part of another.
    offset: u64,
    doing: Vec<AtomicU8>,
}

impl Rows {
    pub(crate) fn new(
        permit: Arc<StepPermit>,
        slice: Slice,
        catalog: Option<Arc<dyn Catalog>>,
    ) -> Arc<Self> {
        let key = Key::new(slice.seed, slice.epoch, Purpose::Sample);
        Self::watched(Self { permit, slice, catalog, key, offset: 0, doing: vec![] })
    }

    fn watched(mut self) -> Arc<Self> {
        self.doing = self.slice.entries.iter().map(|_| AtomicU8::new(0)).collect();
        let rows = Arc::new(self);
        rows.permit.watch(Arc::downgrade(&rows) as Weak<dyn Outstanding>);
        rows
    }

    fn sibling(&self, entries: Vec<Entry>) -> Self {
        let Slice { seed, epoch, evaluates, ref params, .. } = self.slice;
        let slice =
            Slice { seed, epoch, real: entries.len(), entries, evaluates, params: params.clone() };
        Self {
            permit: self.permit.clone(),
            slice,
            catalog: self.catalog.clone(),
            doing: vec![],
            ..*self
        }
    }

    /// Other rows of the same step.
    pub(crate) fn with_entries(&self, entries: Vec<Entry>) -> Arc<Self> {
        self.sibling(entries).watched()
    }

    /// The rows in `slots`, as the source whose indices begin at `offset` sees them.
    pub(crate) fn part(
        &self,
        slots: impl Iterator<Item = usize>,
        offset: u64,
        catalog: Arc<dyn Catalog>,
    ) -> Arc<Self> {
        let entries = slots
            .map(|slot| self.slice.entries[slot].clone())
            .map(|e| Entry { index: e.index - offset, ..e });
        Self {
            catalog: Some(catalog),
            offset: self.offset + offset,
            ..self.sibling(entries.collect())
        }
        .watched()
    }

    /// The rows as one side of a pair sees them, with generators of its own.
    pub(crate) fn side(
        &self,
        side: u64,
        index: impl Fn(u64) -> u64,
        catalog: Arc<dyn Catalog>,
    ) -> Arc<Self> {
        let entries = self.slice.entries.iter().map(|e| Entry {
            index: index(e.index),
            position: e.position,
            held: None,
        });
        let key = self.key.with(COLLATOR - 1).with(side);
        Self { catalog: Some(catalog), key, ..self.sibling(entries.collect()) }.watched()
    }

    /// The samples of another source that these rows are made of, with generators of their own.
    pub(crate) fn members(&self, entries: Vec<Entry>, catalog: Arc<dyn Catalog>) -> Arc<Self> {
        let key = self.key.with(COLLATOR - 3);
        Self { catalog: Some(catalog), key, offset: 0, ..self.sibling(entries) }.watched()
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
        self.slice.epoch
    }

    /// The value that the sampler [attached](crate::Step::with_params) to this step. Fails if it
    /// attached none of this type.
    pub fn params<P: Any>(&self) -> Result<&P> {
        find_params(&self.slice.params)
    }

    /// The [block](crate::Source::blocks) that holds the sample in `slot`, or `None` if the order
    /// does not stay in blocks and the sample should be read alone.
    ///
    /// For the first row that needs a block, `read` is called with the indices to read: the
    /// block's, or a part of them. The result is kept until the order has moved on.
    pub async fn block<B: Any + Send + Sync, F: Future<Output = Result<B>>>(
        &self,
        slot: usize,
        read: impl FnOnce(Range<u64>) -> F,
    ) -> Result<Option<Arc<B>>> {
        let Some(held) = &self.slice.entries[slot].held else { return Ok(None) };
        let mut content = held.content.lock().await;
        let block = match content.clone() {
            Some(block) => block,
            None => {
                let piece = held.piece.start - self.offset..held.piece.end - self.offset;
                content.insert(Arc::new(read(piece).await?)).clone()
            }
        };
        block.downcast().map(Some).map_err(|_| Error::config("a block was read as two types"))
    }

    /// An array with one row of `row_shape` for each of these rows.
    ///
    /// Its memory is reused from earlier batches, counts against the memory budget, and is pinned
    /// if the batch is bound for a GPU. Fails if there is not enough of it.
    pub fn slots<E: Element>(&self, row_shape: &[usize]) -> Result<Slots<E>> {
        self.allocate().slots(row_shape)
    }

    /// As `slots`, for one thread that will set every value.
    pub(crate) fn unwritten<E: Element>(&self, row_shape: &[usize]) -> Result<Array<E>> {
        self.allocate().unwritten(row_shape)
    }

    /// As `unwritten`, of any shape.
    pub(crate) fn array<E: Element>(&self, shape: &[usize]) -> Result<Array<E>> {
        Array::allocate(shape, &*self.permit)
    }

    /// A generator for the batch as a whole. It follows from the first row, so it differs from rank
    /// to rank.
    pub fn rng(&self) -> SampleRng {
        self.key.with(COLLATOR - 2).with(self.slice.entries[0].position).rng()
    }

    /// For a collator that learns its shapes only from the first sample.
    pub(crate) fn allocate(&self) -> BatchAllocator {
        BatchAllocator { permit: self.permit.clone(), rows: self.len() }
    }

    /// Runs the part of a fetch that decodes on a worker.
    pub(crate) async fn decode<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let each = |work: &TakeCells<_>, _, laps: &mut Laps| {
            let output = crate::error::decoding(work.take(0)?);
            laps.lap(crate::stats::Part::Load);
            output
        };
        let work = TakeCells::new(vec![Ok(work)]);
        scatter(self.run(), &Arc::default(), 1, work, each, |_, mut outputs| outputs.remove(0))
            .await?
    }

    /// The row in `slot`, with the generator of stage number `stage`.
    #[inline]
    pub(crate) fn row(&self, slot: usize, stage: u64) -> Row {
        Row::new(&self.slice, slot, self.key.with(stage))
    }

    pub(crate) fn run(&self) -> &Arc<Run> {
        &self.permit.run
    }

    pub(crate) fn bytes(&self) -> u64 {
        let Some(catalog) = &self.catalog else { return 0 };
        self.indices().fold(0, |sum, index| sum.saturating_add(catalog.bytes(index)))
    }

    #[inline]
    pub(crate) fn mark(&self, slot: usize, doing: Phase) -> Mark<'_> {
        self.doing[slot].store(doing as u8, Relaxed);
        Mark(&self.doing[slot])
    }

    /// The sample in `slot`, as messages call it.
    pub(crate) fn name(&self, slot: usize) -> String {
        let index = self.slice.entries[slot].index;
        match self.catalog.as_ref().map(|catalog| catalog.locate(index)) {
            None => format!("item {index} of the stream"),
            Some(place) if place == index.to_string() => format!("sample {index}"),
            Some(place) => format!("sample {index} ({place})"),
        }
    }

    /// All the rows, as messages call them.
    pub(crate) fn name_all(&self) -> String {
        format!("the batch that begins with {}", self.name(0))
    }

    /// Names the sample in `slot` in an error of stage `verb`.
    pub(crate) fn blame(&self, slot: usize, verb: &'static str, error: Error) -> Error {
        error.in_stage(verb).about(|| self.name(slot))
    }
}

/// Makes a batch's arrays.
pub(crate) struct BatchAllocator {
    permit: Arc<StepPermit>,
    rows: usize,
}

impl BatchAllocator {
    fn unwritten<E: Element>(&self, row_shape: &[usize]) -> Result<Array<E>> {
        Array::allocate(&[&[self.rows], row_shape].concat(), &*self.permit)
    }

    pub fn slots<E: Element>(&self, row_shape: &[usize]) -> Result<Slots<E>> {
        self.unwritten(row_shape).map(Slots::new)
    }
}

impl fmt::Debug for BatchAllocator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "BatchAllocator({} rows)", self.rows)
    }
}

impl Outstanding for Rows {
    fn describe(&self) -> String {
        for (doing, verb) in [(Phase::Reading, "reading"), (Phase::Processing, "processing")] {
            let mut slots = (0..self.len()).filter(|&s| self.doing[s].load(Relaxed) == doing as u8);
            let named: Vec<_> = slots.by_ref().take(3).map(|slot| self.name(slot)).collect();
            match (named.join(", "), slots.count()) {
                (names, _) if names.is_empty() => {}
                (names, 0) => return format!("{verb} {names}"),
                (names, more) => return format!("{verb} {names} and {more} more"),
            }
        }
        format!("working on {}", self.name_all())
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
