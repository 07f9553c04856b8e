//! How long, and how often, a failing request is repeated.

use super::files::entropy;
use crate::error::{Error, Result};
use std::time::Duration;
use tokio::time::Instant;

/// The network settings of a [`Location`](super::Location).
#[derive(Clone, Copy, Debug)]
pub(super) struct Patience {
    pub retry_for: Option<Duration>,
    pub idle_timeout: Duration,
    pub max_requests: Option<usize>,
}

impl Default for Patience {
    fn default() -> Self {
        Self { retry_for: None, idle_timeout: Duration::from_secs(15), max_requests: None }
    }
}

impl Patience {
    /// A server that has never answered more likely has a mistyped address than an outage.
    pub fn retry_for(&self, has_answered: bool) -> Duration {
        self.retry_for.unwrap_or(Duration::from_secs(if has_answered { 600 } else { 30 }))
    }
}

/// The failures of one request since it last made progress.
#[derive(Default)]
pub(super) struct Backoff {
    first_failure: Option<Instant>,
    failures: u32,
}

impl Backoff {
    const FIRST: Duration = Duration::from_millis(40);
    const LONGEST: Duration = Duration::from_secs(5);

    pub fn failing_for(&self) -> Duration {
        self.first_failure.map_or(Duration::ZERO, |first| first.elapsed())
    }

    /// Waits before the next attempt, or gives `error` back once `limit` is spent. The wait is
    /// random, so that 512 ranks do not all come back at once.
    pub async fn wait(&mut self, error: Error, limit: Duration) -> Result<()> {
        let spent = self.first_failure.get_or_insert_with(Instant::now).elapsed();
        self.failures += 1;
        if spent >= limit {
            let gave_up = format!("gave up after {} attempts in {spent:.1?}", self.failures);
            return Err(error
                .context(gave_up)
                .help("check the address; `Location::retry_for` sets the time"));
        }
        let ceiling =
            Self::FIRST.saturating_mul(1 << (self.failures - 1).min(16)).min(Self::LONGEST);
        let pause = ceiling.mul_f64(0.25 + 0.75 * (entropy() as f64 / u64::MAX as f64));
        tokio::time::sleep(pause.min(limit - spent)).await;
        Ok(())
    }
}
