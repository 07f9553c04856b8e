//! Finds how many requests a server should get at once.

use crate::sync::lock;
use std::sync::Mutex;
use tokio::sync::Semaphore;
use tokio::time::Instant;

/// The limit doubles with each round trip while requests queue. Once the server has pushed back,
/// it falls by 30% a round trip that meets SlowDown, and otherwise rises by its square root.
/// Requests start in the order in which they asked, which is the plan's.
pub(super) struct Limiter {
    permits: Semaphore,
    state: Mutex<State>,
}

struct State {
    limit: f64,
    most: f64,
    /// The permits that exist, in use or not. It follows the limit as they come back.
    issued: usize,
    last_cut: Option<Instant>,
}

pub(super) struct Permit<'a>(&'a Limiter);

impl Limiter {
    const FIRST: usize = 64;

    pub fn new(most: usize) -> Self {
        let issued = most.min(Self::FIRST);
        let state = State { limit: issued as f64, most: most as f64, issued, last_cut: None };
        Self { permits: Semaphore::new(issued), state: Mutex::new(state) }
    }

    /// A quarter of the open-file limit, since each request holds a connection.
    pub fn default_most() -> usize {
        #[cfg(unix)]
        {
            let mut files = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
            // SAFETY: the call only fills in the struct.
            if unsafe { libc::getrlimit(libc::RLIMIT_NOFILE, &mut files) } == 0 {
                return (files.rlim_cur / 4).clamp(4, 512) as usize;
            }
        }
        256
    }

    pub async fn acquire(&self) -> Permit<'_> {
        self.permits.acquire().await.expect("the semaphore is never closed").forget();
        Permit(self)
    }

    pub fn succeeded(&self) {
        let mut state = lock(&self.state);
        if self.permits.available_permits() == 0 {
            let gain = if state.last_cut.is_none() { 1.0 } else { state.limit.sqrt().recip() };
            state.limit = (state.limit + gain).min(state.most);
        }
    }

    /// Requests sent before the last cut say nothing about the present limit.
    pub fn throttled(&self, sent: Instant) {
        let mut state = lock(&self.state);
        if state.last_cut.is_none_or(|cut| sent > cut) {
            state.limit = (state.limit * 0.7).max(1.0);
            state.last_cut = Some(Instant::now());
            state.issued -=
                self.permits.forget_permits(state.issued.saturating_sub(state.limit as usize));
        }
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        let mut state = lock(&self.0.state);
        let returned = (state.limit as usize + 1).saturating_sub(state.issued);
        state.issued = state.issued + returned - 1;
        self.0.permits.add_permits(returned);
    }
}
