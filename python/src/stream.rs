//! A running stream, and its statistics.

use crate::args::{Args, Function};
use crate::convert::to_python;
use crate::error::{Fault, Outcome};
use crate::interpreter::{self, attach, is_forked, lock, lock_waits, wait};
use crate::value::{Value, fields, from};
use forebay::{Bottleneck, Result, StageTimes, Stats};
use futures::stream::BoxStream;
use futures::{StreamExt, stream};
use pyo3::prelude::*;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

/// Its items come as tuples of one, since an item may be `None`. The empty tuple is its end.
#[pyclass(frozen, module = "forebay._native")]
pub struct Stream(Mutex<BoxStream<'static, Result<Value>>>);

/// A stream's statistics, and what [`lock_waits`] gave when it began.
#[derive(Clone)]
struct Watched(Stats, (u64, Duration));

/// A `Stream` and its `Stats`.
pub fn start(
    py: Python,
    stats: Stats,
    items: impl futures::Stream<Item = Result<Value>> + Send + 'static,
) -> Outcome<Value> {
    interpreter::start()?;
    let stream = Bound::new(py, Stream(Mutex::new(items.boxed())))?;
    Ok((Value::returned(stream.into_any()), Value::native("Stats", Watched(stats, lock_waits())))
        .into())
}

fn item(py: Python<'_>, item: Option<Result<Value>>) -> PyResult<Bound<'_, PyAny>> {
    to_python(py, Value::Tuple(item.transpose().map_err(Fault::from)?.into_iter().collect(), None))
}

impl Wake for Function {
    fn wake(self: Arc<Self>) {
        // It fails if the event loop has closed, and then nobody is waiting.
        let _ = attach(|py| Ok(self.call_attached(py, vec![]).map(drop)?));
    }
}

#[pymethods]
impl Stream {
    /// Waits for the next item, without the interpreter's lock.
    fn next<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        item(py, wait(py, |cx| lock(&self.0).poll_next_unpin(cx))?)
    }

    /// The next item if it is ready. Otherwise it gives `None`, and some thread calls `wake` later.
    fn poll<'py>(&self, wake: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let (py, waker) =
            (wake.py(), Waker::from(Arc::new(<Function as crate::args::Arg>::parse(wake)?)));
        match wait(py, |_| {
            Poll::Ready(lock(&self.0).poll_next_unpin(&mut Context::from_waker(&waker)))
        })? {
            Poll::Ready(ready) => item(py, ready).map(Some),
            Poll::Pending => Ok(None),
        }
    }

    /// Stops the work.
    fn close(&self, py: Python) {
        if !is_forked() {
            py.detach(|| *lock(&self.0) = stream::empty().boxed());
        }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // In a fork, threads that are gone may hold the locks that dropping it would take.
        if let (true, Ok(items)) = (is_forked(), self.0.get_mut()) {
            std::mem::forget(std::mem::replace(items, stream::empty().boxed()));
        }
    }
}

from! {
    StageTimes: |times| fields!("StageTimes", times => busy, starved, blocked);
}

pub fn stats(_: &str, args: &Args) -> Outcome<Value> {
    interpreter::start()?;
    let Watched(stats, (calls_before, waited_before)) = args.own()?;
    let (summary, (calls, waited)) = (stats.summary(), lock_waits());
    let (calls, waited) = (calls - calls_before, waited - waited_before);
    // A callback that computes for long is interrupted for others and then waits unseen. But those
    // others have each waited for Python's switch interval first.
    let is_contended = waited * 5 > summary.loading + summary.mapping + summary.collating
        || waited > Duration::from_millis(calls);
    let (mut text, mut bottleneck) =
        (summary.to_string(), format!("{:?}", summary.bottleneck).to_lowercase());
    if is_contended && summary.bottleneck != Bottleneck::Consumer {
        text.truncate(text.rfind("bottleneck: ").unwrap_or(text.len()));
        text += &format!(
            "bottleneck: Python's interpreter lock, for which {calls} callbacks waited {waited:.2?}. More threads \
             will not help: use forebay's own sources and collators, or libraries that release the lock"
        );
        bottleneck = "interpreter".into();
    }
    Ok(
        fields!("Summary", summary => elapsed, first_batch, batches, samples, replaced, threads, read, work, upload,
        consumer, loading, mapping, collating, requests, retries, hedges, fetched_bytes, held_bytes, peak_held_bytes;
        lock_wait: waited, bottleneck: bottleneck, text: text),
    )
}
