//! What the parts of one running stream share, and what each of its steps carries.

use super::cost::Cost;
use super::gate::Gate;
use crate::array::{Allocator, BufferPool, Memory};
use crate::error::{Error, ErrorKind, Result};
use crate::image::ScratchBudget;
use crate::plan::Rank;
use crate::stats::{Activity, Meter};
use crate::sync::lock;
use futures::FutureExt;
use rayon_core::{ThreadPool, ThreadPoolBuilder};
use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;
use tokio::sync::{Notify, Semaphore, SemaphorePermit};

/// The settings that change speed and memory, and never the output.
#[derive(Clone)]
pub(crate) struct Settings {
    pub threads: Option<usize>,
    pub prefetch: Option<usize>,
    /// The depth of `prefetch_to`; 0 without it.
    pub device_depth: usize,
    pub memory_budget: Option<u64>,
    pub sample_bytes: u64,
    pub concurrency: usize,
    pub stall_warning: Duration,
    pub allocator: Arc<dyn Allocator>,
    pub meter: Arc<Meter>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            threads: None,
            prefetch: None,
            device_depth: 0,
            memory_budget: None,
            sample_bytes: 0,
            concurrency: 256,
            stall_warning: Duration::from_secs(30),
            allocator: Arc::new(BufferPool::default()),
            meter: Arc::default(),
        }
    }
}

impl Settings {
    pub fn budget(&self) -> u64 {
        self.memory_budget.unwrap_or(1 << 30)
    }
}

pub(crate) struct Run {
    pub settings: Settings,
    pub(super) pool: Arc<ThreadPool>,
    /// Whether this feeds another run of the same stream, and not the consumer.
    pub(super) nested: bool,
    /// The time that the last stage on the workers takes.
    pub cost: Arc<Cost>,
    pub(super) delivered: Gate,
    /// Tells the driver that it may have room for another step.
    pub(super) changed: Notify,
    issued: AtomicU64,
    /// Set once a step has finished, so that its size and time are known.
    pub(super) measured: AtomicBool,
    /// How many steps beyond the depth may be fetching.
    pub(super) lookahead: AtomicUsize,
    pub(super) held: AtomicU64,
    /// The part of `held` that is samples, rather than batches.
    pub(super) held_input: AtomicU64,
    /// The most array memory that a step has needed.
    pub(super) output_bytes: AtomicU64,
    /// The KiB that are free for [`Self::transient`].
    transient_kib: Semaphore,
    locals: Mutex<HashMap<(usize, TypeId), Arc<dyn Any + Send + Sync>>>,
}

fn max_transient_kib(settings: &Settings) -> u64 {
    (settings.budget() / 4 / 1024).clamp(1, 1 << 28)
}

impl Run {
    pub fn new(settings: Settings, rank: Rank) -> Result<Arc<Self>> {
        let threads = settings.threads.unwrap_or_else(|| super::cores::share(rank));
        // By default every thread can at least decode a camera's photo.
        let for_photos = (threads as u64).saturating_mul(96 << 20).max(settings.budget());
        let scratch = ScratchBudget::new(settings.memory_budget.unwrap_or(for_photos), threads);
        let pool = ThreadPoolBuilder::new()
            .start_handler(move |_| scratch.attach())
            .num_threads(threads)
            .thread_name(|number| format!("forebay-{number}"))
            .panic_handler(drop) // The job's waiter sees it vanish, and reports that.
            .build()
            .map_err(|cause| {
                Error::new(ErrorKind::Io, format!("cannot start {threads} threads: {cause}"))
            })?;
        settings.meter.start(threads);
        Ok(Self::on(settings, Arc::new(pool), false))
    }

    /// A run for an earlier part of the same stream, on the same threads.
    pub fn nest(&self) -> Arc<Self> {
        Self::on(self.settings.clone(), self.pool.clone(), true)
    }

    fn on(settings: Settings, pool: Arc<ThreadPool>, nested: bool) -> Arc<Self> {
        Arc::new(Self {
            transient_kib: Semaphore::new(max_transient_kib(&settings) as usize),
            locals: Mutex::default(),
            settings,
            pool,
            nested,
            cost: Arc::default(),
            delivered: Gate::default(),
            changed: Notify::new(),
            issued: AtomicU64::new(0),
            measured: AtomicBool::new(false),
            lookahead: AtomicUsize::new(0),
            held: AtomicU64::new(0),
            held_input: AtomicU64::new(0),
            output_bytes: AtomicU64::new(0),
        })
    }

    /// Reserves the memory that reading a block takes besides its result. A quarter of the budget
    /// bounds that of all the reads that are under way.
    #[cfg_attr(not(feature = "arrow"), expect(dead_code))]
    pub async fn transient(&self, bytes: u64) -> Option<SemaphorePermit<'_>> {
        let kib = (bytes >> 10).min(max_transient_kib(&self.settings));
        self.transient_kib.acquire_many(kib as u32).await.ok()
    }

    /// What a stage keeps for the length of this run. `stage` tells it from the others.
    pub fn local<S: Any + Default + Send + Sync>(&self, stage: usize) -> Arc<S> {
        let mut locals = lock(&self.locals);
        let local =
            locals.entry((stage, TypeId::of::<S>())).or_insert_with(|| Arc::new(S::default()));
        local.clone().downcast().expect("its type is a part of its key")
    }

    pub fn meter(&self) -> &Arc<Meter> {
        &self.settings.meter
    }

    pub fn threads(&self) -> usize {
        self.pool.current_num_threads()
    }

    /// How many steps may be ready or in the workers' hands.
    pub(super) fn depth(&self) -> usize {
        let fitting = || self.settings.budget() / self.output_bytes.load(Relaxed).max(1);
        let automatic = || self.cost.depth(self.threads(), fitting());
        self.settings.prefetch.unwrap_or_else(automatic).max(self.settings.device_depth)
    }

    /// How many rows a stream of single samples should put in its next step.
    pub fn group_size(&self) -> usize {
        let fitting = match (self.settings.memory_budget, self.settings.sample_bytes) {
            (Some(budget), bytes @ 1..) => (budget / bytes / 2).max(1) as usize,
            _ => usize::MAX,
        };
        self.cost.group_size(self.threads()).min(fitting)
    }

    /// The next step's permit. Every permit must go into a job, in order.
    pub fn permit(self: &Arc<Self>) -> Arc<StepPermit> {
        Arc::new(StepPermit {
            run: self.clone(),
            number: self.issued.fetch_add(1, Relaxed),
            reserved: AtomicU64::new(0),
            input: AtomicU64::new(0),
            expected_output: AtomicU64::new(0),
            output: AtomicU64::new(0),
            outstanding: Mutex::new(None),
            hand_over: Mutex::new(None),
        })
    }
}

/// The part of a step that can say what it is still working on.
pub(crate) trait Outstanding: Send + Sync {
    /// A phrase such as `reading sample 7 (s3://photos/7.jpg)`.
    fn describe(&self) -> String;
}

type HandOver = Box<dyn FnOnce() -> Result<()> + Send>;

/// One step's claim on the run.
pub(crate) struct StepPermit {
    pub run: Arc<Run>,
    pub(super) number: u64,
    reserved: AtomicU64,
    input: AtomicU64,
    expected_output: AtomicU64,
    output: AtomicU64,
    pub(super) outstanding: Mutex<Option<Weak<dyn Outstanding>>>,
    /// What to do on the consumer's thread, just before it gets the step.
    pub hand_over: Mutex<Option<HandOver>>,
}

impl StepPermit {
    /// Waits until this is one of the next `depth` steps to be delivered.
    pub async fn within(&self, depth: usize) {
        self.run.delivered.reach((self.number + 1).saturating_sub(depth as u64)).await;
    }

    /// Waits until this step may fill its batch.
    pub async fn turn(&self) {
        self.within(self.run.depth()).await;
    }

    /// Awaits an async stage. One that ends after the step's turn has come kept the workers
    /// waiting, so later steps start earlier: the lookahead doubles with each such round trip.
    pub async fn awaiting<T>(&self, activity: Activity, stage: impl Future<Output = T>) -> T {
        let mut stage = pin!(stage);
        if let Some(output) = stage.as_mut().now_or_never() {
            return output;
        }
        let _busy = self.run.meter().enter(activity);
        let output = stage.await;
        if self.number - self.run.delivered.count() < self.run.depth() as u64 {
            self.run.lookahead.fetch_add(1, Relaxed);
            self.run.changed.notify_one();
        }
        output
    }

    /// Names what a warning should list if this step stalls.
    pub fn watch(&self, outstanding: Weak<dyn Outstanding>) {
        *lock(&self.outstanding) = Some(outstanding);
    }

    pub(super) fn admit(&self, input_bytes: u64, output_bytes: u64) {
        self.input.store(input_bytes, Relaxed);
        self.run.held_input.fetch_add(input_bytes, Relaxed);
        self.expected_output.store(output_bytes, Relaxed);
        self.reserve(input_bytes.saturating_add(output_bytes));
    }

    fn reserve(&self, bytes: u64) {
        self.reserved.fetch_add(bytes, Relaxed);
        self.run.held.fetch_add(bytes, Relaxed);
        self.run.meter().reserve(bytes);
    }

    /// Gives up the step's memory and its place in the queue.
    pub(super) fn release(&self) {
        let bytes = self.reserved.swap(0, Relaxed);
        self.run.held.fetch_sub(bytes, Relaxed);
        self.run.held_input.fetch_sub(self.input.swap(0, Relaxed), Relaxed);
        self.run.meter().release(bytes);
        self.run.delivered.advance();
        self.run.changed.notify_one();
    }
}

// SAFETY: the memory is another allocator's, unchanged.
unsafe impl Allocator for StepPermit {
    /// Never waits: memory beyond the estimate is a debt, which holds back later steps.
    fn allocate(&self, bytes: usize) -> Result<Memory> {
        let memory = self.run.settings.allocator.allocate(bytes)?;
        let before = self.output.fetch_add(bytes as u64, Relaxed);
        let total = before + bytes as u64;
        self.reserve(total.saturating_sub(before.max(self.expected_output.load(Relaxed))));
        self.run.output_bytes.fetch_max(total, Relaxed);
        Ok(memory)
    }
}
