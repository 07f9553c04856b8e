//! Decides when to hedge a slow request: to send a duplicate, and take the first reply.

use crate::sync::lock;
use std::sync::Mutex;
use std::time::Duration;

/// A request is hedged once it has taken three times the recent 90th-percentile latency for its
/// size. A token bucket limits hedges to one request in twenty, so a slow server is not swamped.
pub(super) struct Hedger(Mutex<HedgerState>);

struct HedgerState {
    /// Recent latencies in seconds, each divided by its request's [`weight`].
    latencies: Vec<f64>,
    /// The seconds after which a request of weight 1 is hedged.
    delay: f64,
    tokens: f64,
}

/// A request's expected duration relative to an empty one: a megabyte takes about a round trip.
fn weight(bytes: u64) -> f64 {
    1.0 + bytes as f64 / 1e6
}

impl Hedger {
    const WINDOW: usize = 48;
    const MAX_TOKENS: f64 = 10.0;
    /// A shorter delay would react to the noise of the operating system's scheduler.
    const MIN_DELAY: f64 = 0.1;

    pub fn new() -> Self {
        Self(Mutex::new(HedgerState { latencies: vec![], delay: 2.0, tokens: Self::MAX_TOKENS }))
    }

    /// How long a request for `bytes` may take before it is hedged.
    pub fn delay(&self, bytes: u64) -> Duration {
        Duration::try_from_secs_f64(lock(&self.0).delay * weight(bytes)).unwrap_or(Duration::MAX)
    }

    pub fn record(&self, bytes: u64, latency: Duration) {
        let state = &mut *lock(&self.0);
        state.tokens = (state.tokens + 0.05).min(Self::MAX_TOKENS);
        state.latencies.push(latency.as_secs_f64() / weight(bytes));
        if state.latencies.len() == Self::WINDOW {
            let (_, p90, _) =
                state.latencies.select_nth_unstable_by(Self::WINDOW * 9 / 10, f64::total_cmp);
            state.delay = (3.0 * *p90).max(Self::MIN_DELAY);
            state.latencies.clear();
        }
    }

    /// Takes the token that a hedged request costs, if there is one.
    pub fn try_acquire(&self) -> bool {
        let tokens = &mut lock(&self.0).tokens;
        let allowed = *tokens >= 1.0;
        *tokens -= f64::from(allowed);
        allowed
    }
}
