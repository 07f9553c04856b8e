//! Python's coroutine functions as forebay's async closures.

use crate::args::{Args, Function};
use crate::interpreter::attach;
use crate::row::RowFunction;
use crate::value::Value;
use forebay::{Error, Result, Row};
use futures::FutureExt;
use futures::future::BoxFuture;
use pyo3::prelude::*;

/// Calls a function that waits for a coroutine on Python's event loop. The I/O threads must not wait, for that or
/// for the interpreter's lock.
pub fn awaited(function: &Function, arguments: Vec<Value>) -> BoxFuture<'static, Result<Value>> {
    let function = function.clone();
    let call = move || attach(|py| Ok(Value::returned(function.call_attached(py, arguments)?)));
    async move { tokio::task::spawn_blocking(call).await.map_err(Error::other)? }.boxed()
}

/// The closure of a `par_map_async`.
pub fn map<T: Into<Value>>(
    args: &Args,
) -> PyResult<impl Fn(T, Row) -> BoxFuture<'static, Result<Value>> + use<T>> {
    let own = RowFunction::new(args)?;
    Ok(move |sample: T, mut row: Row| awaited(&own.function, own.arguments(sample, &mut row)))
}
