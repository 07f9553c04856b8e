//! What all the stream types share: they are recipes until first polled, and have the same
//! settings for speed and memory.

use crate::error::{Error, Result};
use crate::exec::{Engine, Jobs, Run, Settings};
use crate::plan::Rank;
use futures::StreamExt;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, ready};

enum State<O> {
    Recipe,
    Running(Engine<O>),
    /// The next poll yields this.
    Failed(Error),
    Ended,
}

/// A stage that follows the collator, such as the copy to a device.
pub(crate) type FinalStage<B, U> = Arc<
    dyn Fn(B, Arc<crate::exec::StepPermit>) -> futures::future::BoxFuture<'static, Result<U>>
        + Send
        + Sync,
>;

pub(super) struct Lazy<O> {
    pub settings: Settings,
    state: State<O>,
    /// Why the recipe cannot run. A copy keeps it, even after the stream has yielded it.
    refusal: Option<Error>,
    /// The number of items to come, once they have been counted.
    pub left: OnceLock<u64>,
}

impl<O> Lazy<O> {
    fn of(settings: Settings, failure: Option<Error>) -> Self {
        let refusal = failure.as_ref().map(Error::duplicate);
        let state = failure.map_or(State::Recipe, State::Failed);
        Self { settings, state, refusal, left: OnceLock::new() }
    }
}

impl<O: Send + 'static> Lazy<O> {
    pub fn new() -> Self {
        Self::of(Settings::default(), None)
    }

    /// The same settings, with statistics of their own and nothing started.
    pub fn fresh_copy(&self) -> Self {
        let settings = Settings { meter: Arc::default(), ..self.settings.clone() };
        Self::of(settings, self.refusal.as_ref().map(Error::duplicate))
    }

    /// The error that the stream would yield at once, if there is one.
    pub fn check(&self) -> Result<()> {
        match &self.state {
            State::Failed(error) => Err(error.duplicate()),
            _ => Ok(()),
        }
    }

    pub fn is_failed(&self) -> bool {
        matches!(self.state, State::Failed(_))
    }

    /// Stops the work, and makes `error` the next item unless there is one already.
    pub fn fail(&mut self, error: Error) {
        if let State::Recipe = self.state {
            self.refusal = Some(error.duplicate());
        }
        if !self.is_failed() {
            self.state = State::Failed(error);
        }
    }

    pub fn end(&mut self) {
        self.state = State::Ended;
    }

    /// Notes that an item has been delivered.
    pub fn count_down(&mut self) {
        if let Some(left) = self.left.get_mut() {
            *left = left.saturating_sub(1);
        }
    }

    /// The stream's size hint. `count` gives the number of items to come, if that is known.
    pub fn size_hint(&self, count: impl FnOnce() -> Option<u64>) -> (usize, Option<usize>) {
        let left = match self.state {
            State::Ended => Some(0),
            State::Failed(_) => Some(1),
            _ => self.left.get().copied().or_else(|| count().map(|n| *self.left.get_or_init(|| n))),
        };
        let left = left.and_then(|left| usize::try_from(left).ok());
        (left.unwrap_or(0), left)
    }

    /// Notes that combinator `name` is being applied, which only a recipe allows.
    pub fn edit(&mut self, name: &str) -> &mut Settings {
        if !matches!(self.state, State::Recipe) {
            let error = Error::config(format!("`{name}` was applied after the stream had started"));
            let error =
                error.help("apply every combinator before the first poll, or to a `clone()`");
            self.refusal.get_or_insert_with(|| error.duplicate());
            self.fail(error);
        }
        self.left.take();
        &mut self.settings
    }

    /// As `edit`, for a combinator whose argument must not be 0.
    pub fn edit_count(&mut self, name: &str, count: usize) -> &mut Settings {
        if count == 0 {
            self.fail(Error::config(format!("`{name}` needs at least 1, and was given 0")));
        }
        self.edit(name)
    }

    /// As `edit`, for a combinator that sets up a last stage and may fail to.
    pub fn connect<B, U: 'static>(
        &mut self,
        name: &str,
        connect: impl FnOnce(&mut Settings) -> Result<FinalStage<B, U>>,
    ) -> FinalStage<B, U> {
        connect(self.edit(name)).unwrap_or_else(|error| {
            self.fail(error);
            Arc::new(|_, _| {
                Box::pin(async { unreachable!("a stream that has failed never starts") })
            })
        })
    }

    /// As `edit`, for a combinator that changes the item type.
    pub fn retype<U>(mut self, name: &str) -> Lazy<U> {
        self.edit(name);
        let failure = if let State::Failed(error) = self.state { Some(error) } else { None };
        Lazy::of(self.settings, failure)
    }

    /// The next step's output. The first call gets the jobs from `plan`, and starts them.
    pub fn poll(
        &mut self,
        cx: &mut Context<'_>,
        rank: Rank,
        plan: impl FnOnce(Arc<Run>) -> Jobs<O>,
    ) -> Poll<Option<Result<O>>> {
        if let State::Recipe = self.state {
            let run = Run::new(self.settings.clone(), rank);
            let engine = run.and_then(|run| Engine::start(run.clone(), plan(run)));
            self.state = engine.map_or_else(State::Failed, State::Running);
        }
        let item = match &mut self.state {
            State::Running(engine) => ready!(engine.poll_next_unpin(cx)),
            state => match std::mem::replace(state, State::Ended) {
                State::Failed(error) => Some(Err(error)),
                _ => None,
            },
        };
        if !matches!(item, Some(Ok(_))) {
            self.end();
        }
        Poll::Ready(item)
    }
}

/// The methods that tune a stream with a field `lazy`.
macro_rules! tuning_methods {
    () => {
        /// Sets the number of worker threads. The default is this rank's share of the host's
        /// cores, within any CPU quota.
        pub fn threads(mut self, threads: usize) -> Self {
            self.lazy.edit_count("threads", threads).threads = Some(threads);
            self
        }

        /// Sets how many batches are made ahead of the consumer. They are made while nobody polls.
        ///
        /// The default is the fewest that keep the workers busy, which for images is 2. Remote
        /// reads run further ahead by themselves. Unbatched samples are made in small groups, and
        /// then the depth counts groups.
        pub fn prefetch(mut self, depth: usize) -> Self {
            self.lazy.edit_count("prefetch", depth).prefetch = Some(depth);
            self
        }

        /// Bounds the bytes of fetched samples and batch arrays that the stream holds, however
        /// slow the consumer. A batch larger than the budget is made alone.
        ///
        /// The default is 1 GiB, or what the prefetch depth needs if that is more.
        pub fn memory_budget(mut self, bytes: u64) -> Self {
            self.lazy.edit("memory_budget").memory_budget = Some(bytes);
            self
        }

        /// Charges the memory budget this much more for each sample, for memory that your own
        /// closures allocate and forebay cannot see.
        pub fn sample_bytes(mut self, bytes: u64) -> Self {
            // No sample is this large, and sums of such sizes cannot overflow.
            self.lazy.edit("sample_bytes").sample_bytes = bytes.min(1 << 40);
            self
        }

        /// Sets how many calls of each async closure may be under way. The default is 256.
        pub fn concurrency(mut self, calls: usize) -> Self {
            self.lazy.edit_count("concurrency", calls).concurrency = calls;
            self
        }

        /// Sets how long the consumer may wait before a `tracing` warning names the samples that
        /// hold it up. The default is 30 seconds.
        pub fn stall_warning(mut self, after: std::time::Duration) -> Self {
            self.lazy.edit("stall_warning").stall_warning = after;
            self
        }

        /// A handle to this stream's statistics. It stays valid through later combinators, and
        /// after the stream is dropped.
        pub fn stats(&self) -> $crate::stats::Stats {
            $crate::stats::Stats(self.lazy.settings.meter.clone())
        }

        /// Turns the stream into an iterator, for programs that have no async runtime.
        pub fn blocking(self) -> super::blocking::Blocking<Self> {
            super::blocking::Blocking::new(self)
        }
    };
}

pub(super) use tuning_methods;
