//! Spreads one step's rows over the worker threads.

use super::cost::Cost;
use super::run::Run;
use super::take_cells::TakeCells;
use crate::error::{Error, ErrorKind, Result, guarded};
use crate::stats::{Activity, Part};
use crate::sync::{into_inner, lock};
use futures::channel::oneshot;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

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

/// Runs one piece of work on a worker, and charges its time to `part`.
pub(crate) async fn on_worker<T: Send + 'static>(
    run: &Run,
    part: Part,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let each = move |work: &TakeCells<_>, _, laps: &mut Laps| {
        let output = guarded("decode", work.take(0)?);
        laps.lap(part);
        output
    };
    let work = TakeCells::new(vec![Ok(work)]);
    scatter(run, &Arc::default(), 1, work, each, |_, mut outputs| outputs.remove(0)).await?
}
