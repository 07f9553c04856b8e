//! How long, and how often, a failing request is retried.

use crate::error::{Error, Result};
use backon::{BackoffBuilder, ExponentialBuilder};
use std::time::Duration;
use tokio::time::Instant;

/// The network settings of a [`Location`](crate::Location).
#[derive(Clone, Copy, Debug)]
pub(in crate::store) struct RetryConfig {
    pub retry_for: Option<Duration>,
    pub idle_timeout: Duration,
    pub max_requests: Option<usize>,
}

impl Default for RetryConfig {
    fn default() -> Self {
        Self { retry_for: None, idle_timeout: Duration::from_secs(15), max_requests: None }
    }
}

impl RetryConfig {
    /// A server that has never answered more likely has a mistyped address than an outage.
    pub fn retry_for(&self, has_answered: bool) -> Duration {
        self.retry_for.unwrap_or(Duration::from_secs(if has_answered { 600 } else { 30 }))
    }
}

/// Jitter up to doubles each delay, so that 512 ranks do not all retry at once.
const DELAYS: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(16))
    .with_max_delay(Duration::from_millis(2500))
    .with_jitter()
    .without_max_times();

/// The exponential backoff of one request, since it last made progress.
///
/// The deadline is kept here because backon's counts only the delays, and not the attempts' time.
pub(in crate::store) struct Backoff {
    delays: <ExponentialBuilder as BackoffBuilder>::Backoff,
    first_failure: Option<Instant>,
    failures: u32,
}

impl Backoff {
    pub fn new() -> Self {
        Self { delays: DELAYS.build(), first_failure: None, failures: 0 }
    }

    pub fn failing_for(&self) -> Duration {
        self.first_failure.map_or(Duration::ZERO, |first| first.elapsed())
    }

    /// Waits before the next attempt, or returns `error` if the failures have lasted for `limit`.
    pub async fn wait(&mut self, error: Error, limit: Duration) -> Result<()> {
        let elapsed = self.first_failure.get_or_insert_with(Instant::now).elapsed();
        self.failures += 1;
        let Some(delay) = self.delays.next().filter(|_| elapsed < limit) else {
            let gave_up = format!("gave up after {} attempts in {elapsed:.1?}", self.failures);
            return Err(error
                .context(gave_up)
                .help("check the address; `Location::retry_for` sets the time"));
        };
        tokio::time::sleep(delay.min(limit - elapsed)).await;
        Ok(())
    }
}
