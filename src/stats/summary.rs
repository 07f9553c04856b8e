//! A snapshot of the statistics, and its printed form.

use std::fmt;
use std::time::Duration;

/// How one stage spent the stream's time. The three parts add up to [`Summary::elapsed`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct StageTimes {
    /// At work. For the workers this is the mean over their threads.
    pub busy: Duration,
    /// Idle for want of input: something before this stage is slow.
    pub starved: Duration,
    /// Idle because enough is ready: something after this stage is slow.
    pub blocked: Duration,
}

impl StageTimes {
    pub(super) fn add(&mut self, time: Duration, busy: Duration, starved: bool) {
        self.busy += busy;
        *(if starved { &mut self.starved } else { &mut self.blocked }) += time - busy;
    }
}

/// What limits the rate of batches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Bottleneck {
    /// Reading samples: the disk, the bucket, or the program's own source or stream.
    Source,
    /// The closures given to `par_map` and `par_map_async`.
    Transform,
    /// The collator, which for images includes decoding.
    Collate,
    /// Copies to the device.
    Upload,
    /// The memory budget, which leaves workers idle.
    Memory,
    /// The program that takes the batches. It waits for less than a tenth of the time.
    Consumer,
}

/// A stream's statistics at one moment. Print it for a table, the bottleneck and what to change.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// Time since the first poll.
    pub elapsed: Duration,
    /// Time from the first poll to the first batch.
    pub first_batch: Option<Duration>,
    /// Batches delivered. A stream of single samples counts the groups that it works in.
    pub batches: u64,
    /// Samples delivered on this rank, without padding rows.
    pub samples: u64,
    /// Corrupt samples that were replaced.
    pub replaced: u64,
    /// Worker threads.
    pub threads: usize,
    /// The async stages: remote reads and async closures.
    pub read: StageTimes,
    /// The worker threads.
    pub work: StageTimes,
    /// The thread that copies batches to the device.
    pub upload: StageTimes,
    /// The program. Its `starved` is the time that it waited for data.
    pub consumer: StageTimes,
    /// Worker time spent loading samples (reading local files), summed over the threads.
    pub loading: Duration,
    /// Worker time spent in `par_map` closures, summed over the threads.
    pub mapping: Duration,
    /// Worker time spent in the collator, summed over the threads.
    pub collating: Duration,
    /// Requests sent for samples, with retries and hedges.
    pub requests: u64,
    /// Requests that were repeated after a failure.
    pub retries: u64,
    /// Requests that were duplicated because the first one straggled.
    pub hedges: u64,
    /// Bytes received for samples.
    pub fetched_bytes: u64,
    /// Bytes of the memory budget in use.
    pub held_bytes: u64,
    /// The most that `held_bytes` has been.
    pub peak_held_bytes: u64,
    /// What the consumer has mostly waited for, once the stream had started up.
    pub bottleneck: Bottleneck,
}

impl Summary {
    fn advice(&self) -> &'static str {
        let on_workers = self.work.busy > self.work.starved;
        match self.bottleneck {
            Bottleneck::Source if on_workers => {
                "the source. Workers wait for it; raise `.threads(..)` to read more at once, \
                 or move the data to a faster disk"
            }
            Bottleneck::Source => {
                "the source. Raise `.memory_budget(..)` to read further ahead, and \
                 `Location::max_requests` (for a closure, `.concurrency(..)`), or move the data closer"
            }
            Bottleneck::Transform if on_workers => {
                "the transform. Raise `.threads(..)`, or make the `par_map` closure or the tokenizer cheaper"
            }
            Bottleneck::Transform => {
                "the transform. Raise `.concurrency(..)` to run more async closures at once"
            }
            Bottleneck::Collate => {
                "the collator (for images, decoding). Raise `.threads(..)`, or give this rank more cores"
            }
            Bottleneck::Upload => {
                "the copy to the device. Send fewer bytes, with `.normalize_on_device(..)` or a 16-bit type"
            }
            Bottleneck::Memory => "the memory budget. Raise `.memory_budget(..)`",
            Bottleneck::Consumer => {
                "the consumer. Data is ready when it asks; `.threads(..)` could be lowered"
            }
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let percent = |part: Duration, whole: Duration| {
            100.0 * part.as_secs_f64() / whole.as_secs_f64().max(f64::MIN_POSITIVE)
        };
        let megabytes = |bytes: u64| bytes as f64 / 1e6;
        let Self { samples, batches, elapsed, threads, .. } = *self;
        writeln!(f, "{samples} samples in {batches} batches, {elapsed:.2?}, {threads} threads")?;
        writeln!(f, "stage       busy  starved  blocked")?;
        let upload = (!self.upload.busy.is_zero()).then_some(("upload", self.upload));
        let stages = [("read", self.read), ("workers", self.work)].into_iter().chain(upload);
        for (name, times) in stages.chain([("consumer", self.consumer)]) {
            let [busy, starved, blocked] =
                [times.busy, times.starved, times.blocked].map(|time| percent(time, elapsed));
            writeln!(f, "{name:<9} {busy:>5.0}% {starved:>7.0}% {blocked:>7.0}%")?;
        }
        let parts = [self.loading, self.mapping, self.collating];
        let [load, map, collate] = parts.map(|part| percent(part, parts.iter().sum()));
        writeln!(f, "worker time: load {load:.0}%, map {map:.0}%, collate {collate:.0}%")?;
        writeln!(f, "memory budget: at most {:.0} MB in use", megabytes(self.peak_held_bytes))?;
        if self.requests > 0 {
            let Self { requests, retries, hedges, .. } = self;
            let fetched = megabytes(self.fetched_bytes);
            writeln!(
                f,
                "requests: {requests} for {fetched:.0} MB; {retries} retried, {hedges} hedged"
            )?;
        }
        if self.replaced > 0 {
            writeln!(f, "corrupt samples replaced: {}", self.replaced)?;
        }
        if matches!(env!("FOREBAY_OPT_LEVEL"), "0" | "1") {
            writeln!(
                f,
                "forebay is not optimised, and so many times slower: build with `--release`, \
                 or set `opt-level = 3` under `[profile.dev.package.\"*\"]`"
            )?;
        }
        write!(f, "bottleneck: {}", self.advice())
    }
}
