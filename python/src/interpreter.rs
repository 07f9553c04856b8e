//! Living with the interpreter: its lock, its signals, its warnings, its forks and its exit.

use crate::error::{Outcome, Panicked, exception};
use forebay::{Error, Result};
use futures::FutureExt;
use futures::channel::oneshot;
use pyo3::ffi::{PyObject, PyObject_CallObject};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

/// How often a waiting thread looks for signals such as Ctrl-C.
const SIGNAL_PERIOD: Duration = Duration::from_millis(100);
/// How long the exit waits for callbacks that are under way.
const EXIT_GRACE: Duration = Duration::from_millis(500);

/// The process in which forebay has started threads.
static HOME: OnceLock<u32> = OnceLock::new();
static IS_EXITING: AtomicBool = AtomicBool::new(false);
static UNDER_WAY: AtomicU64 = AtomicU64::new(0);
static CALLBACKS: AtomicU64 = AtomicU64::new(0);
static NANOS_WAITED: AtomicU64 = AtomicU64::new(0);
static WARNINGS: Mutex<Vec<String>> = Mutex::new(Vec::new());

pub fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Whether this is a fork of the process that has forebay's threads.
pub fn is_forked() -> bool {
    HOME.get().is_some_and(|&home| home != std::process::id())
}

/// Comes before anything that needs forebay's threads.
pub fn start() -> PyResult<()> {
    HOME.get_or_init(|| {
        let logger = tracing_subscriber::fmt().with_max_level(tracing::Level::WARN);
        let logger =
            logger.with_writer(|| Warnings).without_time().with_target(false).with_level(false);
        // It fails only in the command, which has a logger of its own.
        let _ = logger.try_init();
        std::process::id()
    });
    match is_forked() {
        false => Ok(()),
        true => Err(exception(
            "ForkError",
            "forebay had started before this process was forked, and its threads do not survive a fork\n\
             help: start processes with the method \"spawn\", or fork before forebay's first use; \
             it needs no DataLoader workers"
                .into(),
        )),
    }
}

/// Keeps each line of the log for a thread of Python's to report.
struct Warnings;

impl std::io::Write for Warnings {
    fn write(&mut self, line: &[u8]) -> std::io::Result<usize> {
        lock(&WARNINGS).push(String::from_utf8_lossy(line).trim().to_owned());
        Ok(line.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

pub fn report_warnings(py: Python) -> PyResult<()> {
    // In a fork, a thread that is gone may hold the list.
    let messages = if is_forked() { Vec::new() } else { std::mem::take(&mut *lock(&WARNINGS)) };
    messages.into_iter().try_for_each(|message| {
        py.import("forebay._errors")?.call_method1("warn", (message,)).map(drop)
    })
}

/// Runs Python code from a thread of forebay's.
pub fn attach<T>(work: impl FnOnce(Python) -> Outcome<T>) -> Result<T> {
    struct UnderWay;

    impl Drop for UnderWay {
        fn drop(&mut self) {
            UNDER_WAY.fetch_sub(1, SeqCst);
        }
    }

    UNDER_WAY.fetch_add(1, SeqCst);
    let _under_way = UnderWay;
    if IS_EXITING.load(SeqCst) {
        return Err(Error::other("Python is exiting"));
    }
    Python::attach(|py| work(py).map_err(|fault| fault.into_error(py)))
}

/// As [`attach`], for work on samples, whose wait for the lock counts in the summary.
pub fn callback<T>(work: impl FnOnce(Python) -> Outcome<T>) -> Result<T> {
    let asked = Instant::now();
    attach(|py| {
        CALLBACKS.fetch_add(1, Relaxed);
        NANOS_WAITED.fetch_add(asked.elapsed().as_nanos() as u64, Relaxed);
        work(py)
    })
}

/// Calls the user's code, which may go on for longer than the exit waits.
///
/// Before 3.14, Python then ends the thread by unwinding it, which would abort the process on reaching
/// Rust code. So the thread is stopped here instead, for good, as later versions do themselves.
pub fn run<'py>(
    function: &Bound<'py, PyAny>,
    arguments: &Bound<'py, PyTuple>,
) -> PyResult<Bound<'py, PyAny>> {
    type Plain = unsafe extern "C" fn(*mut PyObject, *mut PyObject) -> *mut PyObject;
    type Unwinding = unsafe extern "C-unwind" fn(*mut PyObject, *mut PyObject) -> *mut PyObject;
    struct Stop;

    impl Drop for Stop {
        fn drop(&mut self) {
            loop {
                thread::park();
            }
        }
    }

    let stop = Stop;
    // SAFETY: the two conventions differ only in that the second may unwind. The thread holds the lock,
    // the arguments are a callable and a tuple, and the result is a new reference or null.
    unsafe {
        let call =
            std::mem::transmute::<Plain, Unwinding>(std::hint::black_box(PyObject_CallObject));
        let returned = call(function.as_ptr(), arguments.as_ptr());
        std::mem::forget(stop);
        Bound::from_owned_ptr_or_err(function.py(), returned)
    }
}

/// The number of callbacks in this process so far, and how long they have waited for the lock.
pub fn lock_waits() -> (u64, Duration) {
    (CALLBACKS.load(Relaxed), Duration::from_nanos(NANOS_WAITED.load(Relaxed)))
}

/// Runs at exit, after which no thread of forebay's may ask for the lock.
#[pyfunction]
pub fn stop_callbacks(py: Python) {
    IS_EXITING.store(true, SeqCst);
    let began = Instant::now();
    py.detach(|| {
        while UNDER_WAY.load(SeqCst) > 0 && began.elapsed() < EXIT_GRACE && !is_forked() {
            thread::sleep(Duration::from_millis(1));
        }
    });
}

/// Polls without the lock until `poll` is ready, or until a signal's handler raises.
pub fn wait<T: Send>(
    py: Python,
    mut poll: impl FnMut(&mut Context) -> Poll<T> + Send,
) -> PyResult<T> {
    struct Unpark(Thread);

    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }

    start()?;
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    loop {
        let polled = py.detach(|| {
            let began = Instant::now();
            loop {
                let polled = poll(&mut Context::from_waker(&waker));
                match SIGNAL_PERIOD.checked_sub(began.elapsed()) {
                    Some(rest) if polled.is_pending() => thread::park_timeout(rest),
                    _ => return polled,
                }
            }
        });
        report_warnings(py)?;
        match polled {
            Poll::Ready(output) => return Ok(output),
            Poll::Pending => py.check_signals()?,
        }
    }
}

/// Runs `work` on a thread of its own, which an interrupt leaves to finish by itself.
pub fn blocking<T: Send + 'static>(
    py: Python,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Outcome<T> {
    start()?;
    let (sender, mut receiver) = oneshot::channel();
    let run = move || drop(sender.send(catch_unwind(AssertUnwindSafe(work))));
    thread::Builder::new().name("forebay-call".into()).spawn(run).map_err(Error::from)?;
    let done = wait(py, |cx| receiver.poll_unpin(cx))?.expect("the thread always answers");
    Ok(done.map_err(Panicked::from)??)
}
