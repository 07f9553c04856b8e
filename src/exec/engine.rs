//! Runs steps ahead of the consumer, within the depth and the memory budget, and delivers them in
//! order.

use super::run::{Run, StepPermit};
use super::runtime;
use super::stall::{self, Wait};
use crate::error::{Error, Result};
use crate::stats::{Activity, Busy};
use crate::sync::lock;
use futures::channel::{mpsc, oneshot};
use futures::future::{self, BoxFuture, RemoteHandle};
use futures::stream::BoxStream;
use futures::{FutureExt, Stream, StreamExt, TryStreamExt};
use std::pin::{Pin, pin};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};
use std::time::Instant;
use tracing::Instrument;

/// Enough rows under way to hide a second of latency at 4,000 samples a second.
const MAX_ROWS_AHEAD: usize = 4096;

/// One step that has not begun.
pub(crate) struct Job<O> {
    pub permit: Arc<StepPermit>,
    pub rows: usize,
    /// The size of its samples, or 0 if that is unknown.
    pub bytes: u64,
    /// Whether it waits for all earlier steps to be delivered, and so to free their blocks.
    pub starts_alone: bool,
    pub work: BoxFuture<'static, Result<O>>,
}

pub(crate) type Jobs<O> = BoxStream<'static, Result<Job<O>>>;

struct Started<O> {
    permit: Arc<StepPermit>,
    output: RemoteHandle<Result<O>>,
}

type Queue<O> = mpsc::UnboundedSender<Result<Started<O>>>;

/// The consumer's end. Dropping it cancels every step and stops the driver.
pub(crate) struct Engine<O> {
    run: Arc<Run>,
    queue: mpsc::UnboundedReceiver<Result<Started<O>>>,
    head: Option<Started<O>>,
    waiting: Option<Busy>,
    wait: Arc<Mutex<Wait>>,
    _watchdog: RemoteHandle<Result<()>>,
    _alive: oneshot::Sender<()>,
}

impl<O: Send + 'static> Engine<O> {
    pub fn start(run: Arc<Run>, jobs: Jobs<O>) -> Result<Self> {
        let (sender, queue) = mpsc::unbounded();
        let (_alive, dropped) = oneshot::channel();
        let (handle, driven, span) = (runtime::handle()?, run.clone(), tracing::Span::current());
        // A thread of its own, because samplers and foreign streams may compute or block.
        let driver = move || {
            let driving = pin!(async {
                if let Err(error) = runtime::caught(drive(&driven, jobs, &sender)).await {
                    let _ = sender.unbounded_send(Err(error));
                }
            });
            handle.block_on(future::select(dropped, driving).instrument(span));
        };
        (std::thread::Builder::new().name("forebay-plan".into()).spawn(driver))
            .map_err(|error| Error::from(error).context("cannot start a thread"))?;
        let wait = Arc::<Mutex<Wait>>::default();
        let _watchdog = runtime::spawn(stall::watch(wait.clone(), run.settings.stall_warning))?;
        Ok(Self { run, queue, head: None, waiting: None, wait, _watchdog, _alive })
    }

    fn poll_step(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<O>>> {
        let head = match &mut self.head {
            Some(head) => head,
            None => match ready!(self.queue.poll_next_unpin(cx)?) {
                Some(started) => self.head.insert(started),
                None => return Poll::Ready(None),
            },
        };
        let output = ready!(head.output.poll_unpin(cx));
        let hand_over = lock(&head.permit.hand_over).take();
        // Released now, not when the batch is dropped: a consumer may keep all its batches.
        head.permit.release();
        self.head = None;
        Poll::Ready(Some(
            output.and_then(|output| hand_over.map_or(Ok(()), |f| f()).map(|()| output)),
        ))
    }
}

impl<O: Send + 'static> Stream for Engine<O> {
    type Item = Result<O>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<O>>> {
        let polled = self.poll_step(cx);
        let Self { run, head, waiting, wait, .. } = &mut *self;
        if polled.is_pending() {
            let mut wait = lock(wait);
            wait.since.get_or_insert_with(Instant::now);
            wait.step = head.as_ref().map(|head| Arc::downgrade(&head.permit)).unwrap_or_default();
            if !run.nested {
                waiting.get_or_insert_with(|| run.meter().enter(Activity::Waiting));
            }
        } else {
            (*waiting, *lock(wait)) = (None, Wait::default());
            // The second step begins only when the first is done, so both are slow by design.
            let delivered = matches!(polled, Poll::Ready(Some(_)));
            if delivered && !run.nested && run.delivered.count() == 2 {
                run.meter().reset_after_warmup();
            }
        }
        polled
    }
}

impl<O> Drop for Engine<O> {
    fn drop(&mut self) {
        if !self.run.nested {
            self.run.meter().stop();
        }
    }
}

/// Admits steps one by one. Memory is taken in plan order: otherwise step 9 could hold the
/// memory that step 8 waits for.
async fn drive<O: Send + 'static>(
    run: &Arc<Run>,
    mut jobs: Jobs<O>,
    queue: &Queue<O>,
) -> Result<()> {
    let settings = &run.settings;
    let (mut admitted, mut max_lookahead) = (0, 0);
    loop {
        let in_flight = || (admitted - run.delivered.count()) as usize;
        // The first step goes alone, because the memory that it needs is not known before.
        let window = || match run.measured.load(Relaxed) {
            true => run.depth().saturating_add(run.lookahead.load(Relaxed).min(max_lookahead)),
            false => 1,
        };
        while in_flight() >= window() {
            run.changed.notified().await;
        }

        let Some(Job { permit, rows, bytes, starts_alone, work }) = jobs.try_next().await? else {
            return Ok(());
        };
        let input = bytes.saturating_add(settings.sample_bytes.saturating_mul(rows as u64));
        // A step that is only being read ahead has no output yet.
        let output = || run.output_bytes.load(Relaxed);
        let fits = || {
            let (held, held_input) = (run.held.load(Relaxed), run.held_input.load(Relaxed));
            let filling = (in_flight() + 1).min(run.depth()) as u64;
            let outputs = output().saturating_mul(filling).max(held.saturating_sub(held_input));
            let inputs = held_input.saturating_add(input);
            let has_room = match settings.memory_budget {
                Some(budget) => inputs.saturating_add(outputs) <= budget || in_flight() == 0,
                // By default the depth is always allowed, and so is half the budget for reading.
                None => {
                    let budget = settings.budget();
                    inputs <= budget.saturating_sub(outputs).max(budget / 2)
                        || in_flight() < run.depth()
                }
            };
            has_room && !(starts_alone && in_flight() > 0)
        };
        while !fits() {
            let _short = (in_flight() < run.depth()).then(|| run.meter().enter(Activity::Memory));
            run.changed.notified().await;
        }
        permit.admit(input, if in_flight() < run.depth() { output() } else { 0 });
        admitted += 1;
        // The budget cannot restrain samples of unknown size, so fewer of those are read ahead.
        let is_size_known = input > 0;
        let max_rows_ahead =
            if is_size_known { MAX_ROWS_AHEAD } else { settings.concurrency.saturating_mul(2) };
        max_lookahead = (max_rows_ahead / rows.max(1)).max(1);

        let (run, span) = (run.clone(), tracing::debug_span!("step", number = permit.number, rows));
        let step = work.instrument(span).inspect(move |_| {
            if !run.measured.swap(true, Relaxed) {
                run.changed.notify_one();
            }
        });
        let _ = queue.unbounded_send(Ok(Started { permit, output: runtime::spawn(step)? }));
    }
}
