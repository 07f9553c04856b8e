//! The native half of the Python package, over forebay's public API.
//!
//! The classes, with their signatures and docstrings, are in python/forebay. Each of their methods
//! passes its name and its arguments to [`call`], and holds the Rust value that it gets in a `Handle`.

#![expect(missing_debug_implementations, reason = "no Rust program uses this library")]

// Each group imports only from the groups above it.
mod error;

mod interpreter;

mod array;
mod value;

mod convert;

mod args;

mod options;
mod outputs;
mod samples;

mod collators;
mod device;
mod row;
mod stream;
mod transform;

mod coroutines;
mod images;
mod kernels;
mod samplers;
mod stack;

mod dataset;

mod batches;
mod prior;
mod sources;

mod tokens;

#[path = "../../src/bin/forebay/main.rs"]
#[expect(dead_code, reason = "its `main` is not this library's")]
mod command;

use args::Args;
use error::{Outcome, Panicked};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use std::ffi::OsString;
use std::panic::{AssertUnwindSafe, catch_unwind};
use value::Value;

fn dispatch(name: &str, args: &Args) -> Outcome<Value> {
    let (group, name) = name.split_once('.').unwrap_or((name, ""));
    let function = match group {
        "batch" => batches::batch,
        "batches" => batches::batches,
        "checkpoint" => options::checkpoint,
        "collator" => stack::collator,
        "dataset" => dataset::dataset,
        "images" => images::images,
        "kernels" => kernels::kernels,
        "options" => options::options,
        "pipeline" => batches::pipeline,
        "prior" => prior::prior,
        "row" => row::row,
        "sample" => samples::sample,
        "sampler" => samplers::sampler,
        "source" => sources::source,
        "stats" => stream::stats,
        "tokens" => tokens::tokens,
        "transform" => transform::transform,
        _ => return error::unknown(group),
    };
    function(name, args)
}

/// Runs the function `name`, such as `dataset.shuffle`, with these arguments.
#[pyfunction]
fn call<'py>(name: &str, arguments: Bound<'py, PyDict>) -> PyResult<Bound<'py, PyAny>> {
    let (py, args) = (arguments.py(), Args::new(arguments));
    let done = catch_unwind(AssertUnwindSafe(|| dispatch(name, &args)));
    interpreter::report_warnings(py)?;
    convert::to_python(py, done.unwrap_or_else(|panic| Err(Panicked::from(panic).into()))?)
}

/// Runs the `forebay` command, and gives its exit status.
#[pyfunction]
fn run_command(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| command::run(arguments))
}

#[pymodule(gil_used = true)]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<array::Buffer>()?;
    module.add_class::<stream::Stream>()?;
    module.add_class::<value::Handle>()?;
    module.add_function(wrap_pyfunction!(call, module)?)?;
    module.add_function(wrap_pyfunction!(run_command, module)?)?;
    module.add_function(wrap_pyfunction!(array::mark_as_bfloat16, module)?)?;
    module.add_function(wrap_pyfunction!(interpreter::stop_callbacks, module)?)
}
