//! Fills one batch on the workers, and refills the rows of corrupt samples with stand-ins.

use super::corrupt::{Policies, Replacement};
use super::stage::{Fetch, Reader, Take};
use crate::collate::Collate;
use crate::error::{Error, ErrorKind, Result, guarded};
use crate::exec::{Cost, Laps, scatter};
use crate::plan::{Entry, IndexMap};
use crate::row::{COLLATOR, Phase, Rows};
use crate::stats::Part;
use std::collections::BTreeSet;
use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::{Arc, OnceLock};

/// After this many corrupt stand-ins for one row, the dataset is taken to be beyond use.
const MAX_ATTEMPTS: u64 = 100;

pub(super) struct Assembled<O> {
    pub value: O,
    /// The sample that each row holds in the end.
    pub indices: Vec<u64>,
    /// In the order of the rows, leaving out padding.
    pub replaced: Vec<Replacement>,
}

/// Where stand-ins come from.
pub(super) struct StandIns<T> {
    pub reader: Reader<T>,
    pub base: Arc<dyn IndexMap>,
    pub policies: Policies,
}

impl<T> StandIns<T> {
    /// The next one for the row in `slot`, unless its policy is to fail or there are no more.
    fn find(&self, batch: &Rows, slot: usize, attempt: u64) -> Option<Entry> {
        // A padding row repeats a sample that has its own row elsewhere, where its policy is met.
        let is_allowed = slot >= batch.slice.real
            || self.policies.limit(batch.slice.entries[slot].index).is_some();
        let may_try = is_allowed && attempt < self.base.len().min(MAX_ATTEMPTS);
        may_try.then(|| batch.slice.stand_in(slot, attempt, &*self.base))?
    }
}

/// The last thing done with a batch's rows, each of which may have failed.
pub(super) type Finish<T, C, O> =
    fn(&C, <C as Collate<T>>::Buffer, Vec<Result<<C as Collate<T>>::Part>>, &Rows) -> Result<O>;

/// Finishes the batch, or gives the error of its first failed row.
pub(super) fn finish_all<T, C: Collate<T>>(
    collator: &C,
    buffer: C::Buffer,
    results: Vec<Result<C::Part>>,
    rows: &Rows,
) -> Result<C::Output> {
    let mut parts = Vec::with_capacity(results.len());
    for result in results {
        parts.push(result?);
    }
    guarded("collate", || collator.finish(buffer, parts, rows))
}

/// What the workers share during one pass over some of the batch's rows.
struct Pass<T, C: Collate<T>> {
    batch: Arc<Rows>,
    collator: Arc<C>,
    /// Made by the first worker to need it.
    buffer: OnceLock<Result<C::Buffer>>,
    /// The rows of this pass, and their slots in the batch. The first pass has them all.
    rows: Arc<Rows>,
    slots: Option<Vec<usize>>,
    take: Take<T>,
}

impl<T: 'static, C: Collate<T>> Pass<T, C> {
    fn write(&self, slot: usize, laps: &mut Laps) -> Result<C::Part> {
        let _mark = self.rows.mark(slot, Phase::Processing);
        let written = (self.take)(slot, laps).and_then(|sample| {
            let start = || guarded("collate", || self.collator.start(&self.batch));
            let Ok(buffer) = self.buffer.get_or_init(start) else {
                return Err(Error::config("the batch has no buffer")); // `start` has the cause.
            };
            let mut row = self.rows.row(slot, COLLATOR);
            row.slot = self.slots.as_ref().map_or(slot, |slots| slots[slot]);
            guarded("collate", || self.collator.write(buffer, sample, &mut row))
        });
        laps.lap(Part::Collate);
        written.map_err(|error| error.about(|| self.rows.name(slot)))
    }
}

/// What is known about the batch's rows between passes.
struct Progress<P> {
    results: Vec<Result<P>>,
    indices: Vec<u64>,
    replaced: Vec<Replacement>,
    /// The slots for which a stand-in was corrupt too.
    tried: BTreeSet<usize>,
}

fn is_corrupt<P>(result: &Result<P>) -> bool {
    result.as_ref().is_err_and(|error| error.kind() == ErrorKind::Corrupt)
}

impl<P> Progress<P> {
    /// Takes in what became of the stand-ins in `slots`. A corrupt one leaves its row as it was.
    fn merge(&mut self, batch: &Rows, stand_ins: &Rows, slots: &[usize], results: Vec<Result<P>>) {
        for ((&row, stand_in), result) in slots.iter().zip(stand_ins.indices()).zip(results) {
            if is_corrupt(&result) {
                self.tried.insert(row);
                continue;
            }
            let index = std::mem::replace(&mut self.indices[row], stand_in);
            if let Err(error) = std::mem::replace(&mut self.results[row], result)
                && row < batch.slice.real
            {
                self.replaced.push(Replacement { row, index, error });
            }
        }
        self.replaced.sort_unstable_by_key(|replacement| replacement.row);
    }
}

/// The batch, or else its buffer, its progress and the next stand-in for each slot that needs one.
type Outcome<O, B, P> =
    ControlFlow<Result<Assembled<O>>, (OnceLock<Result<B>>, Progress<P>, Vec<(usize, Entry)>)>;

pub(super) async fn assemble<T: Send + 'static, C: Collate<T>, O: Send + 'static>(
    batch: Arc<Rows>,
    mut fetch: Fetch<T>,
    collator: Arc<C>,
    stand_ins: Option<StandIns<T>>,
    finish: Finish<T, C, O>,
) -> Result<Assembled<O>> {
    let stand_ins = stand_ins.map(Arc::new);
    let mut progress = Progress {
        results: vec![],
        indices: batch.indices().collect(),
        replaced: vec![],
        tried: BTreeSet::new(),
    };
    let (mut rows, mut slots, mut buffer) = (batch.clone(), None, OnceLock::new());
    let (mut cost, mut attempt) = (batch.run().cost.clone(), 0);
    loop {
        let take = fetch.await?.into_take();
        batch.permit.turn().await;
        let count = rows.len();
        let pass =
            Pass { batch: batch.clone(), collator: collator.clone(), buffer, rows, slots, take };
        let (from, step) = (stand_ins.clone(), batch.clone());
        let then = move |pass, results| {
            conclude(
                pass,
                results,
                progress,
                |slot| from.as_ref()?.find(&step, slot, attempt),
                finish,
            )
        };
        let failed;
        (buffer, progress, failed) =
            match scatter(batch.run(), &cost, count, pass, Pass::write, then).await? {
                Break(done) => return done.map_err(|error| error.about(|| batch.name_all())),
                Continue(unfinished) => unfinished,
            };

        let from = stand_ins.as_ref().expect("without stand-ins there is no second attempt");
        let (failed, entries) = failed.into_iter().unzip();
        rows = batch.with_entries(entries);
        fetch = (from.reader)(rows.clone());
        // A pass over a few rows says nothing about the cost of a step.
        (slots, cost, attempt) = (Some(failed), Arc::<Cost>::default(), attempt + 1);
    }
}

/// Ends a pass, on the worker that wrote its last row.
fn conclude<T, C: Collate<T>, O>(
    pass: Pass<T, C>,
    results: Vec<Result<C::Part>>,
    mut progress: Progress<C::Part>,
    stand_in: impl Fn(usize) -> Option<Entry>,
    finish: Finish<T, C, O>,
) -> Outcome<O, C::Buffer, C::Part> {
    let Pass { batch, collator, buffer, rows, slots, .. } = pass;
    match &slots {
        None => progress.results = results,
        Some(slots) => progress.merge(&batch, &rows, slots, results),
    }
    let corrupt = (0..batch.len()).filter(|&slot| is_corrupt(&progress.results[slot]));
    let next: Vec<_> = corrupt.filter_map(|slot| Some((slot, stand_in(slot)?))).collect();
    if !next.is_empty() {
        return Continue((buffer, progress, next));
    }
    let Progress { results, indices, replaced, tried } = progress;
    let hopeless = "every sample tried as a stand-in is corrupt too; `forebay scan` lists them";
    let advised = |(slot, result): (usize, Result<C::Part>)| match is_corrupt(&result)
        && tried.contains(&slot)
    {
        true => result.map_err(|error| error.help(hopeless)),
        false => result,
    };
    let results = if tried.is_empty() {
        results
    } else {
        results.into_iter().enumerate().map(advised).collect()
    };
    let buffer =
        buffer.into_inner().unwrap_or_else(|| guarded("collate", || collator.start(&batch)));
    let value = buffer.and_then(|buffer| finish(&collator, buffer, results, &batch));
    Break(value.map(|value| Assembled { value, indices, replaced }))
}
