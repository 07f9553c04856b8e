//! Spreads one step's rows over the worker threads.

use super::run::Run;
use crate::error::{Error, ErrorKind, Result};
use crate::stats::{Activity, Part};
use crate::sync::{into_inner, lock};
use futures::channel::oneshot;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// The measured time of a stage, from which its scheduling follows. All zero until measured.
#[derive(Default)]
pub(crate) struct Cost {
    rows: AtomicU64,
    row_nanos: AtomicU64,
    /// The part of a step that runs on one thread, after its rows.
    serial_nanos: AtomicU64,
}

impl Cost {
    /// Work worth one visit to the shared counter.
    const GRAIN_NANOS: u64 = 20_000;
    /// Work worth waking another thread for.
    const THREAD_NANOS: u64 = 100_000;
    /// Work that should be queued, to cover the delay of waking threads.
    const QUEUE_NANOS: u64 = 2_000_000;

    fn record(&self, rows: usize, parallel: Duration, serial: Duration) {
        let blend = |cell: &AtomicU64, nanos: u64| {
            let old = cell.load(Relaxed);
            cell.store(if old == 0 { nanos } else { (old + nanos) / 2 }.max(1), Relaxed);
        };
        self.rows.store(rows as u64, Relaxed);
        blend(&self.row_nanos, parallel.as_nanos() as u64 / rows.max(1) as u64);
        blend(&self.serial_nanos, serial.as_nanos() as u64);
    }

    /// How many threads should share `rows`, and how many rows each should take at a time.
    fn split(&self, rows: usize, threads: usize) -> (usize, usize) {
        let most = threads.min(rows).max(1);
        match self.row_nanos.load(Relaxed) {
            0 => (most, 1),
            nanos => (
                ((nanos * rows as u64 / Self::THREAD_NANOS) as usize).clamp(1, most),
                (Self::GRAIN_NANOS / nanos).max(1) as usize,
            ),
        }
    }

    /// The fewest steps in flight that keep every thread busy.
    pub(super) fn depth(&self, threads: usize) -> usize {
        let (rows, threads) = (self.rows.load(Relaxed), threads as u64);
        if rows == 0 {
            return 2;
        }
        let (row, serial) = (self.row_nanos.load(Relaxed), self.serial_nanos.load(Relaxed));
        let total = (rows * row + serial).max(1);
        let shortest = row * rows.div_ceil(threads) + serial;
        let side_by_side = (threads * shortest + total / 2) / total;
        (side_by_side + 1).max((Self::QUEUE_NANOS / total).clamp(2, 32)) as usize
    }

    /// How many rows make a step that is worth its overhead.
    pub(super) fn group_size(&self, threads: usize) -> usize {
        match self.row_nanos.load(Relaxed) {
            0 => threads,
            nanos => threads * (Self::THREAD_NANOS / nanos).clamp(1, 64) as usize,
        }
    }
}

/// Splits a row's time among its stages. Reading the clock costs as much as a cheap row, so only
/// the first of each run of rows is timed.
pub(crate) struct Laps {
    last: Option<Instant>,
    parts: [Duration; 3],
}

impl Laps {
    /// Charges the time since the last lap to `part`.
    #[inline]
    pub fn lap(&mut self, part: Part) {
        if let Some(last) = &mut self.last {
            let now = Instant::now();
            self.parts[part as usize] += now - std::mem::replace(last, now);
        }
    }
}

/// Runs of results, each with its first row.
type Runs<R> = Vec<(usize, Vec<R>)>;

struct Shared<S, R, O, Each, Then> {
    state: S,
    each: Each,
    then: Mutex<Then>,
    next: AtomicUsize,
    /// With the time that they took.
    done: Mutex<(Runs<R>, Duration)>,
    sender: oneshot::Sender<O>,
}

/// Runs `each` for every row on the workers, and then `then` on the one that finishes last.
///
/// No worker ever waits for another, and jobs start in the order given, so an earlier step is
/// never stuck behind a later one. Dropping the future stops the work between two rows.
pub(crate) async fn scatter<S, R, O>(
    run: &Run,
    cost: &Arc<Cost>,
    rows: usize,
    state: S,
    each: impl Fn(&S, usize, &mut Laps) -> R + Send + Sync + 'static,
    then: impl FnOnce(S, Vec<R>) -> O + Send + 'static,
) -> Result<O>
where
    S: Send + Sync + 'static,
    R: Send + 'static,
    O: Send + 'static,
{
    let (jobs, grain) = cost.split(rows, run.threads());
    let (sender, receiver) = oneshot::channel();
    let (then, next, done) = (Mutex::new(then), AtomicUsize::new(0), Mutex::default());
    let shared = Arc::new(Shared { state, each, then, next, done, sender });
    for shared in std::iter::repeat_n(shared, jobs) {
        let (meter, cost, span) = (run.meter().clone(), cost.clone(), tracing::debug_span!("work"));
        run.pool.spawn_fifo(move || {
            let (_span, _busy) = (span.entered(), meter.enter(Activity::Work));
            meter.worked(shared.work(rows, grain));
            let Some(Shared { state, then, done, sender, .. }) = Arc::into_inner(shared) else {
                return;
            };
            if sender.is_canceled() {
                return;
            }
            let began = Instant::now();
            let (mut runs, parallel) = into_inner(done);
            runs.sort_unstable_by_key(|run| run.0);
            let mut results = Vec::with_capacity(rows);
            runs.into_iter().for_each(|mut run| results.append(&mut run.1));
            let output = into_inner(then)(state, results);
            let serial = began.elapsed();
            cost.record(rows, parallel, serial);
            meter.worked([Duration::ZERO, Duration::ZERO, serial]);
            let _ = sender.send(output);
        });
    }
    receiver.await.map_err(|_| Error::new(ErrorKind::Panic, "a worker thread panicked"))
}

impl<S, R, O, Each: Fn(&S, usize, &mut Laps) -> R, Then> Shared<S, R, O, Each, Then> {
    /// Takes rows until none is left, and returns the time spent in each [`Part`].
    fn work(&self, rows: usize, grain: usize) -> [Duration; 3] {
        let began = Instant::now();
        let mut laps = Laps { last: None, parts: Default::default() };
        let mut runs = Vec::new();
        while !self.sender.is_canceled() {
            let first = self.next.fetch_add(grain, Relaxed);
            if first >= rows {
                break;
            }
            laps.last = Some(Instant::now());
            let row = |row| {
                let result = (self.each)(&self.state, row, &mut laps);
                laps.last = None;
                result
            };
            runs.push((first, (first..rows.min(first + grain)).map(row).collect()));
        }
        let took = began.elapsed();
        let mut done = lock(&self.done);
        done.0.append(&mut runs);
        done.1 += took;
        let timed = laps.parts.iter().sum::<Duration>().as_secs_f64().max(f64::MIN_POSITIVE);
        laps.parts.map(|part| took.mul_f64(part.as_secs_f64() / timed))
    }
}
