//! Streams of batches, and the pipelines of Python's iterables.

use crate::args::{Arg, Args, Function, Positive, with};
use crate::collators::Collator;
use crate::coroutines;
use crate::dataset::{shared, tuned};
use crate::device::PyTorch;
use crate::error::{Outcome, unknown};
use crate::interpreter::{blocking, callback};
use crate::row::{RowFunction, params};
use crate::stream;
use crate::value::{Object, Value, fields};
use forebay::{Array, Batch, Batches, Checkpoint, Pipeline, PipelineExt, Replacement};
use futures::TryStreamExt;
use pyo3::exceptions::PyStopIteration;
use pyo3::prelude::*;
use std::sync::Arc;

impl From<Batches<Value>> for Value {
    fn from(batches: Batches<Value>) -> Self {
        Self::handle(batches)
    }
}

fn backend(args: &Args) -> PyResult<(PyTorch, usize)> {
    Ok((PyTorch::new(args.get("upload")?), args.get::<Positive>("depth")?.0))
}

pub fn batches(name: &str, args: &Args) -> Outcome<Value> {
    let (py, batches): (_, Batches<Value>) = (args.py(), args.own()?);
    if let Some(result) = shared!(name, args, batches.clone()) {
        return Ok(result);
    }
    Ok(match name {
        "plan" => with!(args, batches; tail, allow_changes?, resume as Checkpoint, start_at_step, start_at_epoch).into(),
        "epoch" => batches.epoch(args.get("epoch")?).into(),
        "map_batches" => {
            let function: Function = args.get("function")?;
            batches.map_batches(move |batch| function.map(vec![batch])).into()
        }
        "prefetch_to" => backend(args).map(|(backend, depth)| batches.prefetch_to(backend, depth))?.into(),
        "steps_per_epoch" => blocking(py, move || batches.steps_per_epoch())?.into(),
        "steps_left" => blocking(py, move || batches.steps_left())?.into(),
        "next_epoch" => blocking(py, move || Ok(batches.repeat().each_epoch()?.next().map(|epoch| epoch.0)))?.into(),
        "start" => {
            let parts = |batch: Batch<Value>| {
                let (data, rest) = batch.into_parts();
                Value::from([data, rest.checkpoint().clone().into(), Value::handle(Arc::new(rest))])
            };
            stream::start(py, batches.stats(), batches.map_ok(parts))?
        }
        _ => return unknown(name),
    })
}

/// What is known about a delivered batch.
pub fn batch(name: &str, args: &Args) -> Outcome<Value> {
    let batch: Arc<Batch<()>> = args.own()?;
    let replacement =
        |own: &Replacement| fields!("Replacement", own => row, index; error: own.error.to_string());
    Ok(match name {
        "ends_epoch" => batch.ends_epoch().into(),
        "indices" => Value::list(batch.indices().iter().copied()),
        "keys" => Value::list(batch.keys()),
        "padding" => {
            Array::from(Vec::from_iter(batch.padding().iter().map(|&flag| u8::from(flag)))).into()
        }
        "replaced" => Value::list(batch.replaced().iter().map(replacement)),
        "params" => params!(batch),
        _ => return unknown(name),
    })
}

/// Builds a pipeline from its `steps` and starts it, since one cannot be copied.
pub fn pipeline(_: &str, args: &Args) -> Outcome<Value> {
    let advance = Function::parse(&args.object("iterable")?.try_iter()?.getattr("__next__")?)?;
    let next = move || {
        let item = callback(|py| match advance.call_attached(py, vec![]) {
            Err(end) if end.is_instance_of::<PyStopIteration>(py) => Ok(None),
            item => Ok(Some(Value::returned(item?))),
        });
        item.transpose()
    };
    let mut pipeline: Pipeline<Value> =
        futures::stream::iter(std::iter::from_fn(next)).try_pipeline();
    // The first epoch has the seeds themselves, as in Rust.
    let shift = args.get::<u64>("epoch")?.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    for (name, arguments) in args.get::<Vec<(String, Object)>>("steps")? {
        let args = &Args::new(arguments.bind(args.py()).clone().cast_into().map_err(PyErr::from)?);
        let size = || args.get::<Positive>("size").map(|size| size.0);
        pipeline = match name.as_str() {
            "set" => match args.get::<Option<u64>>("seed")? {
                Some(seed) => pipeline.seed(seed ^ shift),
                None => tuned!(args, pipeline),
            },
            "buffer_shuffle" => pipeline.buffer_shuffle(size()?, args.get::<u64>("seed")? ^ shift),
            "par_map" => {
                let function = RowFunction::new(args)?;
                pipeline.par_map(move |item, row| function.map(item, row))
            }
            "par_map_async" => pipeline.par_map_async(coroutines::map(args)?),
            "collate" => pipeline.collate(size()?, args.get::<Collator>("collator")?),
            "prefetch_to" => {
                backend(args).map(|(backend, depth)| pipeline.prefetch_to(backend, depth))?
            }
            _ => return unknown(&name),
        };
    }
    stream::start(args.py(), pipeline.stats(), pipeline)
}
