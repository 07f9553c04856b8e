//! The library's own I/O runtime, which a blocking training step cannot starve.

use crate::error::{Error, Result};
use futures::FutureExt;
use futures::future::RemoteHandle;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use tokio::runtime::{Builder, Handle, Runtime};

pub(crate) fn handle() -> Result<&'static Handle> {
    static RUNTIME: OnceLock<Runtime> = OnceLock::new();
    if let Some(runtime) = RUNTIME.get() {
        return Ok(runtime.handle());
    }
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let runtime = Builder::new_multi_thread()
        .worker_threads((cores / 4).clamp(2, 32))
        // A blocking call may wait for a read, which needs a blocking thread of its own.
        .max_blocking_threads(4096)
        .thread_name("forebay-io")
        .enable_all()
        .build()
        .map_err(|error| Error::from(error).context("cannot start the I/O threads"))?;
    if let Err(surplus) = RUNTIME.set(runtime) {
        surplus.shutdown_background();
    }
    handle()
}

/// Awaits code that may be the user's, and turns its panic into an error.
pub(crate) async fn caught<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    AssertUnwindSafe(work).catch_unwind().await.unwrap_or_else(|panic| Err(Error::panic(panic)))
}

/// Starts `work` on the I/O runtime. Any executor can await the handle; dropping it cancels.
pub(crate) fn spawn<T: Send + 'static>(
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<RemoteHandle<Result<T>>> {
    let (task, result) = caught(work).remote_handle();
    handle()?.spawn(task);
    Ok(result)
}

/// Waits for `work` on this thread. Unlike the `futures` executor, it may be called within another.
pub(crate) fn block_on<T>(work: impl Future<Output = T>) -> T {
    struct Unpark(Thread);

    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }

    thread_local!(static WAKER: Waker = Arc::new(Unpark(thread::current())).into());
    let (mut work, mut has_parked) = (std::pin::pin!(work), false);
    loop {
        if let Poll::Ready(output) =
            WAKER.with(|waker| work.as_mut().poll(&mut Context::from_waker(waker)))
        {
            if has_parked {
                // The wake-up that was used may have been meant for an executor further up the stack.
                thread::current().unpark();
            }
            return output;
        }
        thread::park();
        has_parked = true;
    }
}

/// Runs `work`, which may block, off the I/O threads.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    handle()?
        .spawn_blocking(work)
        .await
        .unwrap_or_else(|error| Err(error.try_into_panic().map_or_else(Error::other, Error::panic)))
}
