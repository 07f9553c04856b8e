//! An adaptive concurrency limit for the requests to one store.

use crate::sync::lock;
use std::sync::Mutex;
use tokio::sync::Semaphore;
use tokio::time::Instant;

/// It works like TCP congestion control. In slow start, the limit doubles with each round trip
/// while requests queue. After the first throttled request, it falls by 30% in each round trip
/// that is throttled, and otherwise rises by its square root.
/// Requests start in the order in which they asked, which is the plan's.
pub(super) struct Limiter {
    permits: Semaphore,
    state: Mutex<LimiterState>,
}

struct LimiterState {
    limit: f64,
    max: f64,
    /// The permits that exist, in use or not. It follows the limit as they come back.
    issued: usize,
    last_decrease: Option<Instant>,
}

pub(super) struct RequestPermit<'a>(&'a Limiter);

impl Limiter {
    const INITIAL_LIMIT: usize = 64;

    pub fn new(max: usize) -> Self {
        let issued = max.min(Self::INITIAL_LIMIT);
        let state =
            LimiterState { limit: issued as f64, max: max as f64, issued, last_decrease: None };
        Self { permits: Semaphore::new(issued), state: Mutex::new(state) }
    }

    pub async fn acquire(&self) -> RequestPermit<'_> {
        self.permits.acquire().await.expect("the semaphore is never closed").forget();
        RequestPermit(self)
    }

    pub fn succeeded(&self) {
        let mut state = lock(&self.state);
        if self.permits.available_permits() == 0 {
            let gain = if state.last_decrease.is_none() { 1.0 } else { state.limit.sqrt().recip() };
            state.limit = (state.limit + gain).min(state.max);
        }
    }

    /// Requests sent before the last decrease say nothing about the present limit.
    pub fn throttled(&self, sent: Instant) {
        let mut state = lock(&self.state);
        if state.last_decrease.is_none_or(|decrease| sent > decrease) {
            state.limit = (state.limit * 0.7).max(1.0);
            state.last_decrease = Some(Instant::now());
            state.issued -=
                self.permits.forget_permits(state.issued.saturating_sub(state.limit as usize));
        }
    }
}

impl Drop for RequestPermit<'_> {
    fn drop(&mut self) {
        let mut state = lock(&self.0.state);
        let returned = (state.limit as usize + 1).saturating_sub(state.issued);
        state.issued = state.issued + returned - 1;
        self.0.permits.add_permits(returned);
    }
}
