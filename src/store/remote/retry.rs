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
    /// What the server has asked to add to the next delay.
    pause: Duration,
}

impl Backoff {
    pub fn new() -> Self {
        Self { delays: DELAYS.build(), first_failure: None, failures: 0, pause: Duration::ZERO }
    }

    /// Makes the next delay longer by the time that the server has asked for.
    pub fn pause_for(&mut self, pause: Duration) {
        self.pause = pause;
    }

    /// Whether the user should hear of the wait.
    pub fn is_long(&self) -> bool {
        let elapsed = self.first_failure.map_or(Duration::ZERO, |first| first.elapsed());
        elapsed.max(self.pause) > Duration::from_secs(3)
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
        let delay = delay.saturating_add(std::mem::take(&mut self.pause));
        tokio::time::sleep(delay.min(limit - elapsed)).await;
        Ok(())
    }
}

/// Retries a request that has to succeed before there is a store to send it to.
#[cfg(any(feature = "s3", feature = "http"))]
pub(in crate::store) async fn with_retry<T, F>(
    config: RetryConfig,
    request: impl Fn() -> F,
) -> Result<T>
where
    F: Future<Output = Result<T, super::fault::Fault>>,
{
    use super::fault::Fault::*;
    let (mut backoff, mut has_answered) = (Backoff::new(), false);
    loop {
        let error = match request().await {
            Ok(reply) => return Ok(reply),
            Err(Permanent(error) | Redirect(_, error)) => return Err(error),
            Err(Transient(error)) => error,
            Err(Throttled(error, pause)) => {
                has_answered = true;
                backoff.pause_for(pause);
                error
            }
        };
        let limit = config.retry_for(has_answered);
        if backoff.pause > Duration::from_secs(3) {
            crate::warning::warn(format!("{error:#}; retrying for up to {limit:?}"));
        }
        backoff.wait(error, limit).await?;
    }
}
