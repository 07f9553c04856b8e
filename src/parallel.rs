//! Lets idle workers help with the last part of a step, which begins on one of them.

use crate::sync::{into_inner, lock};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex, PoisonError, RwLock};

/// Copying less than this is not worth waking a thread.
const MIN_BYTES: usize = 256 << 10;

/// How many threads could share work on this many bytes. It is 1 on any thread but a worker.
pub(crate) fn threads_for(bytes: usize) -> usize {
    match rayon_core::current_thread_index() {
        Some(_) => (bytes / MIN_BYTES).clamp(1, rayon_core::current_num_threads()),
        None => 1,
    }
}

/// Does `work` for each item, on this thread and on as many of the others as are idle meanwhile.
///
/// It waits only for items that have been begun. A rayon scope would run a later step's job while it waits.
pub(crate) fn for_each<T>(
    threads: usize,
    items: impl Iterator<Item = T> + Send,
    work: impl Fn(T) + Sync,
) {
    if threads <= 1 {
        return items.for_each(work);
    }
    let (items, panicked) = (Mutex::new(items), Mutex::new(None));
    let drain = || {
        let all = || std::iter::from_fn(|| lock(&items).next()).for_each(&work);
        if let Err(panic) = catch_unwind(AssertUnwindSafe(all)) {
            *lock(&panicked) = Some(panic);
        }
    };
    // SAFETY: helpers use it only under the read lock, and it is taken back below, before which nothing
    // unwinds.
    let lent =
        unsafe { std::mem::transmute::<&(dyn Fn() + Sync), &'static (dyn Fn() + Sync)>(&drain) };
    let lent = Arc::new(RwLock::new(Some(lent)));
    for lent in std::iter::repeat_n(lent.clone(), threads - 1) {
        rayon_core::spawn(move || {
            let lent = lent.read().unwrap_or_else(PoisonError::into_inner);
            if let Some(drain) = *lent {
                drain();
            }
        });
    }
    drain();
    *lent.write().unwrap_or_else(PoisonError::into_inner) = None;
    if let Some(panic) = into_inner(panicked) {
        resume_unwind(panic);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::Barrier;

    #[test]
    fn items_run_side_by_side_and_a_helpers_panic_is_passed_on() {
        let pool = rayon_core::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
        let outcome = pool.install(|| {
            let (caller, barrier) = (rayon_core::current_thread_index(), Barrier::new(3));
            catch_unwind(|| {
                for_each(threads_for(1 << 30), 0..3, |_| {
                    barrier.wait();
                    assert_eq!(rayon_core::current_thread_index(), caller);
                })
            })
        });
        assert!(outcome.is_err());
    }
}
