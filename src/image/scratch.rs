//! Each thread's memory for decoding, and the budget that a stream's threads share for it.

use super::codec::Scratch;
use crate::error::Result;
use crate::sync::lock;
use std::cell::{Cell, OnceCell};
use std::sync::{Arc, Condvar, Mutex, PoisonError};

/// A picture that needs less is decoded without asking, and its memory is always kept.
const SMALL_BYTES: u64 = 16 << 20;
/// What an unusually large picture needed beyond this is freed.
const MAX_KEPT_BYTES: u64 = 128 << 20;

type Memory = Box<(Scratch, Vec<u8>)>;

thread_local! {
    static MEMORY: Cell<Option<Memory>> = const { Cell::new(None) };
    static BUDGET: OnceCell<Arc<ScratchBudget>> = const { OnceCell::new() };
}

/// Bounds the memory of the large pictures that are decoded at once. One that needs more than all
/// of it is decoded alone.
pub(crate) struct ScratchBudget {
    limit: u64,
    /// What each thread may keep between pictures.
    share: u64,
    in_use: Mutex<u64>,
    freed: Condvar,
}

struct Reservation(Arc<ScratchBudget>, u64);

impl ScratchBudget {
    pub fn new(limit: u64, threads: usize) -> Arc<Self> {
        let share = (limit / threads.max(1) as u64).clamp(SMALL_BYTES, MAX_KEPT_BYTES);
        Arc::new(Self { limit, share, in_use: Mutex::new(0), freed: Condvar::new() })
    }

    /// Makes the calling thread draw on this budget.
    pub fn attach(self: &Arc<Self>) {
        BUDGET.with(|budget| _ = budget.set(self.clone()));
    }

    /// Waits only for threads that are decoding, so it cannot wait for ever.
    fn reserve(self: Arc<Self>, bytes: u64) -> Reservation {
        let bytes = bytes.min(self.limit);
        let is_full = |in_use: &mut u64| *in_use > self.limit - bytes;
        *self
            .freed
            .wait_while(lock(&self.in_use), is_full)
            .unwrap_or_else(PoisonError::into_inner) += bytes;
        Reservation(self, bytes)
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        *lock(&self.0.in_use) -= self.1;
        self.0.freed.notify_all();
    }
}

/// Lends out the thread's memory for decoding, and a buffer for what is made of the result.
/// `needed` is about how many bytes that will take. `work` must not call this again.
pub(crate) fn with_scratch<T>(
    needed: u64,
    work: impl FnOnce(&mut Scratch, &mut Vec<u8>) -> Result<T>,
) -> Result<T> {
    let budget = BUDGET.with(|budget| budget.get().filter(|_| needed > SMALL_BYTES).cloned());
    let max_kept = budget.as_ref().map_or(MAX_KEPT_BYTES, |budget| budget.share);
    // It is declared first, so that it is released after the memory has been freed.
    let _reservation = budget.map(|budget| budget.reserve(needed));
    let mut memory = MEMORY.take().unwrap_or_default();
    let done = work(&mut memory.0, &mut memory.1)?;
    if memory.0.bytes() <= max_kept {
        MEMORY.set(Some(memory));
    }
    Ok(done)
}
