//! The process's share of file descriptors for reading, which all of its sources divide.

use std::sync::LazyLock;
use tokio::sync::{Semaphore, SemaphorePermit};

/// A quarter of the limit on open files. Reads in flight may take that many, and idle connections
/// as many again.
pub(super) fn share() -> usize {
    #[cfg(unix)]
    {
        let mut files = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: the call only fills in the struct.
        if unsafe { libc::getrlimit(libc::RLIMIT_NOFILE, &mut files) } == 0 {
            return (files.rlim_cur / 4).clamp(4, 1 << 20) as usize;
        }
    }
    256
}

/// Waits until one more read may hold a descriptor.
pub(super) async fn acquire() -> SemaphorePermit<'static> {
    static PERMITS: LazyLock<Semaphore> = LazyLock::new(|| Semaphore::new(share()));
    PERMITS.acquire().await.expect("the semaphore is never closed")
}
