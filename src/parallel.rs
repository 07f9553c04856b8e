//! Lets idle workers help with the last part of a step, which begins on one of them.

use crate::sync::lock;
use std::sync::Mutex;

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
pub(crate) fn for_each<T>(
    threads: usize,
    items: impl Iterator<Item = T> + Send,
    work: impl Fn(T) + Sync,
) {
    if threads <= 1 {
        return items.for_each(work);
    }
    let items = Mutex::new(items);
    let drain = || std::iter::from_fn(|| lock(&items).next()).for_each(&work);
    rayon_core::in_place_scope(|scope| {
        (1..threads).for_each(|_| scope.spawn(|_| drain()));
        drain();
    });
}
