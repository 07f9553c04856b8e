//! The recorder: it counts what is going on, and charges the time between changes to the stages.

use super::summary::{Bottleneck, StageTimes, Summary};
use super::work_clock::{Reading, WorkClock};
use crate::sync::lock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// Something that takes time. Several of each may be under way.
#[derive(Clone, Copy)]
pub(crate) enum Activity {
    /// A foreign stream is producing its next item.
    Upstream,
    Fetch,
    AsyncMap,
    /// One worker thread is running. This alone is counted without the lock.
    Work,
    Upload,
    /// The memory budget holds back a step that the prefetch depth has room for.
    Memory,
    /// The consumer is waiting.
    Waiting,
}

/// A part of a worker's time.
#[derive(Clone, Copy)]
pub(crate) enum Part {
    Load,
    Map,
    Collate,
}

#[derive(Clone, Copy)]
pub(crate) enum Counter {
    Requests,
    Retries,
    Hedges,
    FetchedBytes,
    Replaced,
}

/// The consumer counts as the bottleneck while it waits for less than this share of the time.
const KEEPING_UP: f64 = 0.1;

#[derive(Default)]
pub(crate) struct Meter {
    state: Mutex<State>,
    work: WorkClock,
    counters: [AtomicU64; 5],
    part_nanos: [AtomicU64; 3],
}

#[derive(Default)]
struct State {
    /// When time was last charged; none before the start and after the end.
    charged: Option<Instant>,
    worked: Reading,
    threads: usize,
    active: [u32; 7],
    elapsed: Duration,
    first_batch: Option<Duration>,
    read: StageTimes,
    work: StageTimes,
    upload: StageTimes,
    consumer: StageTimes,
    /// The consumer's waiting, by the activity that it waited for. Starting up is left out.
    blame: [Duration; 7],
    start_up: Duration,
    batches: u64,
    samples: u64,
    held: u64,
    peak_held: u64,
}

/// An activity that lasts until this is dropped.
pub(crate) struct Busy(Arc<Meter>, Activity);

impl Drop for Busy {
    fn drop(&mut self) {
        match self.1 {
            Activity::Work => self.0.work.end(Instant::now()),
            other => self.0.update(|state| state.active[other as usize] -= 1),
        }
    }
}

impl State {
    fn is(&self, activity: Activity) -> bool {
        self.active[activity as usize] > 0
    }

    fn charge(&mut self, work: &WorkClock) {
        use Activity::*;
        let Some(charged) = &mut self.charged else { return };
        let now = Instant::now();
        let time = now - std::mem::replace(charged, now);
        self.elapsed += time;

        let reading = self.is(Fetch) || self.is(AsyncMap);
        let (upstream, uploading, waiting) = (self.is(Upstream), self.is(Upload), self.is(Waiting));
        let working = work.worked_since(&mut self.worked, now) / self.threads.max(1) as u32;
        let working = working.min(time);
        let all_if = |condition| if condition { time } else { Duration::ZERO };
        self.read.add(time, all_if(reading), upstream);
        self.work.add(time, working, waiting || reading || upstream);
        self.upload.add(time, all_if(uploading), waiting || reading || !working.is_zero());
        self.consumer.add(time, all_if(!waiting), true);

        if waiting {
            let causes = [Memory, Upload, Fetch, AsyncMap, Upstream];
            let idle_cause = causes.into_iter().find(|&cause| self.is(cause)).unwrap_or(Work);
            self.blame[Work as usize] += working;
            self.blame[idle_cause as usize] += time - working;
        }
    }

    fn bottleneck(&self, [load, map, collate]: [Duration; 3]) -> Bottleneck {
        if self.blame.iter().sum::<Duration>() < (self.elapsed - self.start_up).mul_f64(KEEPING_UP)
        {
            return Bottleneck::Consumer;
        }
        let blame = |activity: Activity| self.blame[activity as usize];
        let working = (load + map + collate).as_secs_f64().max(f64::MIN_POSITIVE);
        let share = |part: Duration| blame(Activity::Work).mul_f64(part.as_secs_f64() / working);
        let suspects = [
            (blame(Activity::Fetch) + blame(Activity::Upstream) + share(load), Bottleneck::Source),
            (blame(Activity::AsyncMap) + share(map), Bottleneck::Transform),
            (share(collate), Bottleneck::Collate),
            (blame(Activity::Upload), Bottleneck::Upload),
            (blame(Activity::Memory), Bottleneck::Memory),
        ];
        suspects.into_iter().max_by_key(|suspect| suspect.0).map_or(Bottleneck::Source, |s| s.1)
    }
}

impl Meter {
    fn update<R>(&self, change: impl FnOnce(&mut State) -> R) -> R {
        let mut state = lock(&self.state);
        state.charge(&self.work);
        change(&mut state)
    }

    pub fn start(&self, threads: usize) {
        self.update(|state| (state.charged, state.threads) = (Some(Instant::now()), threads));
    }

    pub fn stop(&self) {
        self.update(|state| (state.charged, state.held) = (None, 0));
    }

    pub fn enter(self: &Arc<Self>, activity: Activity) -> Busy {
        match activity {
            Activity::Work => self.work.begin(Instant::now()),
            other => self.update(|state| state.active[other as usize] += 1),
        }
        Busy(self.clone(), activity)
    }

    pub fn count(&self, counter: Counter, amount: u64) {
        self.counters[counter as usize].fetch_add(amount, Relaxed);
    }

    pub fn worked(&self, parts: [Duration; 3]) {
        for (total, part) in self.part_nanos.iter().zip(parts) {
            total.fetch_add(part.as_nanos() as u64, Relaxed);
        }
    }

    pub fn reserve(&self, bytes: u64) {
        let mut state = lock(&self.state);
        state.held = state.held.saturating_add(bytes);
        state.peak_held = state.peak_held.max(state.held);
    }

    pub fn release(&self, bytes: u64) {
        let mut state = lock(&self.state);
        state.held = state.held.saturating_sub(bytes);
    }

    pub fn delivered(&self, samples: u64) {
        self.update(|state| {
            state.batches += 1;
            state.samples += samples;
            state.first_batch.get_or_insert(state.elapsed);
        });
    }

    /// Forgets the waits so far, which were for the stream to start.
    pub fn reset_after_warmup(&self) {
        self.update(|state| (state.blame, state.start_up) = (Default::default(), state.elapsed));
    }

    pub fn summary(&self) -> Summary {
        let parts =
            self.part_nanos.each_ref().map(|nanos| Duration::from_nanos(nanos.load(Relaxed)));
        let counter = |counter: Counter| self.counters[counter as usize].load(Relaxed);
        self.update(|state| Summary {
            elapsed: state.elapsed,
            first_batch: state.first_batch,
            batches: state.batches,
            samples: state.samples,
            replaced: counter(Counter::Replaced),
            threads: state.threads,
            read: state.read,
            work: state.work,
            upload: state.upload,
            consumer: state.consumer,
            loading: parts[Part::Load as usize],
            mapping: parts[Part::Map as usize],
            collating: parts[Part::Collate as usize],
            requests: counter(Counter::Requests),
            retries: counter(Counter::Retries),
            hedges: counter(Counter::Hedges),
            fetched_bytes: counter(Counter::FetchedBytes),
            held_bytes: state.held,
            peak_held_bytes: state.peak_held,
            bottleneck: state.bottleneck(parts),
        })
    }
}
