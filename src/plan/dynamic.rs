//! The sampler that draws a shape for each step, and fits the batch size to it.

use super::fixed::{BatchSize, Tail};
use super::order::Epoch;
use super::permutation::Permutation;
use super::pool::Pool;
use super::sampler::{Cursor, Sampler, Step};
use crate::error::{Error, Result};
use std::any::{Any, type_name};
use std::sync::Arc;

/// A sampler that draws a value from each of its pools for every step, such as a resolution
/// and a number of views. One pool sets the batch size. All ranks share a step's values, and an
/// epoch leaves out less than one batch.
///
/// The stream fails at its start if a pool is empty or has a bad weight, if two pools have one type,
/// or if a batch size is missing or 0.
///
/// ```
/// use forebay::{Dataset, DynamicBatches, Resolution};
///
/// struct Views(usize);
///
/// let sampler = DynamicBatches::new()
///     .pool([Resolution::new(224, 224), Resolution::new(168, 224)])
///     .pool([2, 4, 8].map(Views))
///     .size_by_budget(1, 16, |views: &Views| views.0); // 16 images a step
///
/// let scenes = Dataset::from_fn(100, Ok).par_map(|_, row| Ok(row.params::<Views>()?.0));
/// for batch in scenes.shuffle(42).sample(sampler).blocking() {
///     assert_eq!(batch?.iter().sum::<usize>(), 16);
/// }
/// # Ok::<(), forebay::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct DynamicBatches {
    pools: Vec<Pool>,
    /// For each pool, where each value's run ends in an unshuffled cycle.
    ends: Vec<Vec<u64>>,
    sizes: Sizes,
    per_rank: bool,
    tail: Option<Tail>,
    /// The first that a setting has shown.
    fault: Option<Arc<Error>>,
}

#[derive(Clone, Debug, Default)]
struct Sizes {
    /// `None` for a constant size.
    pool: Option<usize>,
    table: Vec<usize>,
}

impl DynamicBatches {
    /// A sampler with no pool and no size yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a pool. Pools are numbered from 0, and each needs a type of its own.
    pub fn pool(mut self, pool: impl Into<Pool>) -> Self {
        let (pool, number) = (pool.into(), self.pools.len());
        if self.pools.iter().any(|other| other.kind == pool.kind) {
            let twice = format!("two pools hold {}, so rows could not tell them apart", pool.name);
            return self
                .failed(Error::config(twice).help("wrap one's values in a type of their own"));
        }
        let add = |end: &mut u64, count| Some(*end + count).inspect(|&sum| *end = sum);
        match pool.counts() {
            Ok(counts) => self.ends.push(counts.into_iter().scan(0, add).collect()),
            Err(error) => return self.failed(error.context(format!("pool {number}"))),
        }
        self.pools.push(pool);
        self
    }

    /// Gives every step this batch size.
    pub fn size(self, size: usize) -> Self {
        Self { sizes: Sizes { pool: None, table: vec![size] }, ..self }
    }

    /// Lets pool number `pool` set the batch size: `sizes` has one for each of its values.
    pub fn size_by_table(self, pool: usize, sizes: impl IntoIterator<Item = usize>) -> Self {
        Self { sizes: Sizes { pool: Some(pool), table: sizes.into_iter().collect() }, ..self }
    }

    /// As [`size_by_table`](Self::size_by_table), with the sizes that `size` gives. The pool must
    /// have been added.
    pub fn size_by<T: Any>(self, pool: usize, size: impl Fn(&T) -> usize) -> Self {
        let table = self.scaling(pool).and_then(|Pool { values, name, .. }| {
            let table: Option<Vec<_>> =
                values.iter().map(|value| value.downcast_ref().map(&size)).collect();
            table.ok_or_else(|| {
                Error::config(format!("pool {pool} holds {name}, not {}", type_name::<T>()))
            })
        });
        match table {
            Ok(table) => self.size_by_table(pool, table),
            Err(error) => self.failed(error),
        }
    }

    /// As [`size_by`](Self::size_by), with as many samples as fit in `budget` when each has the
    /// `cost` of the drawn value, and at least one.
    pub fn size_by_budget<T: Any>(
        self,
        pool: usize,
        budget: usize,
        cost: impl Fn(&T) -> usize,
    ) -> Self {
        self.size_by(pool, |value| {
            budget.checked_div(cost(value)).map_or(0, |size| size.max(1).min(budget))
        })
    }

    /// Makes the sizes count each rank's rows, instead of all ranks'. After a resume on another
    /// rank count the batches then differ, but go on from the same sample.
    pub fn per_rank(self) -> Self {
        Self { per_rank: true, ..self }
    }

    /// Sets what becomes of the samples that do not fill an epoch's last batch.
    pub fn tail(self, tail: Tail) -> Self {
        Self { tail: Some(tail), ..self }
    }

    fn scaling(&self, pool: usize) -> Result<&Pool> {
        let count = self.pools.len();
        (self.pools.get(pool)).ok_or_else(|| {
            Error::config(format!(
                "pool {pool} is to set the batch size, but there are {count} pools"
            ))
        })
    }

    fn failed(mut self, error: Error) -> Self {
        self.fault.get_or_insert_with(|| error.into());
        self
    }

    fn check(&self) -> Result<()> {
        let Sizes { pool, table } = &self.sizes;
        if let Some(fault) = &self.fault {
            return Err(fault.duplicate());
        }
        if let Some(pool) = *pool
            && let (values, given) = (self.scaling(pool)?.values.len(), table.len())
            && values != given
        {
            return Err(Error::config(format!(
                "pool {pool} has {values} values, but there are {given} batch sizes"
            )));
        }
        match table.iter().position(|&size| size == 0) {
            _ if table.is_empty() => Err(Error::config("the sampler has no batch size")),
            Some(place) => {
                Err(Error::config(format!("batch size {place} of {table:?} must be at least 1")))
            }
            None => Ok(()),
        }
    }

    /// Which of a pool's values a step draws.
    fn drawn(&self, pool: usize, epoch: &Epoch, step: u64) -> usize {
        let ends = &self.ends[pool];
        let cycle = ends[ends.len() - 1];
        let place =
            Permutation::new(cycle, epoch.key(pool as u64).with(step / cycle)).get(step % cycle);
        ends.partition_point(|&end| end <= place)
    }

    fn tail_in(&self, epoch: &Epoch) -> Tail {
        self.tail.unwrap_or(Tail::usual(epoch))
    }

    /// The global size that goes with value number `value` of the scaling pool.
    fn rows(&self, epoch: &Epoch, value: usize) -> Result<u64> {
        let size = if self.per_rank { BatchSize::PerRank } else { BatchSize::Global };
        size(self.sizes.table[value]).rows(epoch, self.tail_in(epoch))
    }

    fn rows_at(&self, epoch: &Epoch, step: u64) -> Result<u64> {
        self.rows(epoch, self.sizes.pool.map_or(0, |pool| self.drawn(pool, epoch, step)))
    }

    /// The steps and the rows of one cycle. It checks every size that can be drawn.
    fn cycle(&self, epoch: &Epoch) -> Result<(u64, u64)> {
        let ends = self.sizes.pool.map_or(&[1][..], |pool| &self.ends[pool]);
        ends.iter().enumerate().try_fold((0, 0u64), |(start, rows), (value, &end)| {
            let each = if end > start { self.rows(epoch, value)? } else { 0 };
            Ok((end, rows.saturating_add(each.saturating_mul(end - start))))
        })
    }

    /// The cursor after `most` more steps, or at the end of the epoch. Whole cycles are jumped.
    fn advance(&self, epoch: &Epoch, cursor: Cursor, most: u64) -> Result<Cursor> {
        self.check()?;
        let (cycle_steps, cycle_rows) = self.cycle(epoch)?;
        let (mut step, mut offset) = (cursor.epoch_step(), cursor.offset());
        let last = step.saturating_add(most);
        loop {
            if step % cycle_steps == 0 {
                let cycles = (epoch.samples().saturating_sub(offset) / cycle_rows)
                    .min((last - step) / cycle_steps);
                (step, offset) = (step + cycles * cycle_steps, offset + cycles * cycle_rows);
            }
            let next = self.tail_in(epoch).step(self.rows_at(epoch, step)?, epoch, offset);
            match next.filter(|_| step < last) {
                Some(next) => (step, offset) = (step + 1, offset.saturating_add(next.rows())),
                None => return Ok(Cursor::new(epoch.number(), step, offset)),
            }
        }
    }
}

impl Sampler for DynamicBatches {
    // Stored checkpoints hold this text.
    fn settings(&self) -> String {
        let Self { ends, sizes: Sizes { pool, table }, per_rank, tail, .. } = self;
        let (each, tail) =
            (if *per_rank { " per rank" } else { "" }, tail.map_or("usual", Tail::name));
        let by = pool.map_or(String::new(), |pool| format!(" by pool {pool}"));
        format!("batch sizes {table:?}{each}{by}, cycles {ends:?}, tail {tail}")
    }

    fn step(&self, epoch: &Epoch, cursor: Cursor) -> Result<Option<Step>> {
        self.check()?;
        if cursor.epoch_step() == 0 {
            self.cycle(epoch)?;
        }
        let (mut size, mut values) = (0, Vec::with_capacity(self.pools.len()));
        for (number, pool) in self.pools.iter().enumerate() {
            let value = self.drawn(number, epoch, cursor.epoch_step());
            values.push(pool.values[value].clone());
            if self.sizes.pool == Some(number) {
                size = value;
            }
        }
        let step = self.tail_in(epoch).step(self.rows(epoch, size)?, epoch, cursor.offset());
        Ok(step.map(|step| step.with_all_params(values)))
    }

    fn steps(&self, epoch: &Epoch, cursor: Cursor) -> Result<u64> {
        Ok(self.advance(epoch, cursor, u64::MAX)?.epoch_step() - cursor.epoch_step())
    }

    /// Epochs differ in the order of their last cycle, and so perhaps in length. Each costs the
    /// same, whatever its size.
    fn seek(&self, first: &Epoch, mut step: u64) -> Result<Option<Cursor>> {
        let mut epoch = first.clone();
        loop {
            let cursor = self.advance(&epoch, Cursor::new(epoch.number(), 0, 0), step)?;
            step -= cursor.epoch_step();
            match epoch.following().filter(|_| step > 0) {
                Some(next) => epoch = next,
                None => return Ok(Some(cursor)),
            }
        }
    }
}
