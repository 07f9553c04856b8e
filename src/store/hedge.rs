//! Decides when a slow request gets a twin.

use crate::sync::lock;
use std::sync::Mutex;
use std::time::Duration;

/// A request straggles once it has taken three times as long as nine in ten recent ones of its
/// size. At most one request in twenty is hedged, so a slow server is not swamped.
pub(super) struct Hedger(Mutex<State>);

struct State {
    /// Seconds for each unit of [`weight`].
    recent: Vec<f64>,
    patience: f64,
    credit: f64,
}

/// A request's expected duration relative to an empty one: a megabyte takes about a round trip.
fn weight(bytes: u64) -> f64 {
    1.0 + bytes as f64 / 1e6
}

impl Hedger {
    const WINDOW: usize = 48;
    const MOST_CREDIT: f64 = 10.0;
    /// Shorter delays are the scheduler's noise.
    const LEAST_PATIENCE: f64 = 0.1;

    pub fn new() -> Self {
        Self(Mutex::new(State { recent: vec![], patience: 2.0, credit: Self::MOST_CREDIT }))
    }

    pub fn patience(&self, bytes: u64) -> Duration {
        Duration::try_from_secs_f64(lock(&self.0).patience * weight(bytes)).unwrap_or(Duration::MAX)
    }

    pub fn record(&self, bytes: u64, took: Duration) {
        let state = &mut *lock(&self.0);
        state.credit = (state.credit + 0.05).min(Self::MOST_CREDIT);
        state.recent.push(took.as_secs_f64() / weight(bytes));
        if state.recent.len() == Self::WINDOW {
            let (_, slow, _) =
                state.recent.select_nth_unstable_by(Self::WINDOW * 9 / 10, f64::total_cmp);
            state.patience = (3.0 * *slow).max(Self::LEAST_PATIENCE);
            state.recent.clear();
        }
    }

    /// Whether another twin may be sent.
    pub fn spend(&self) -> bool {
        let credit = &mut lock(&self.0).credit;
        let allowed = *credit >= 1.0;
        *credit -= f64::from(allowed);
        allowed
    }
}
