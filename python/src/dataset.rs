//! Datasets, and their combinators.

use crate::args::{Args, Positive, invalid, native, parsers, with};
use crate::collators::Collator;
use crate::coroutines;
use crate::error::{Outcome, unknown};
use crate::interpreter::blocking;
use crate::kernels::Kernels;
use crate::row::RowFunction;
use crate::samplers::AnySampler;
use crate::samples::FromValue;
use crate::stream;
use crate::transform::Shared;
use crate::value::Value;
use forebay::detection::Detection;
use forebay::scenes::Scene;
use forebay::tokens::{Pack, Sequence};
use forebay::{BlockShuffle, Dataset, LabeledImage, PixelCache, Record, Schedule, SeekIndex};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

/// A built-in source keeps its type of sample for as long as it can. A conversion would be a stage of its own,
/// and so give later stages other random numbers than the same pipeline has in Rust.
#[derive(Clone)]
pub enum AnyDataset {
    Detections(Dataset<Detection>),
    Images(Dataset<LabeledImage>),
    Packs(Dataset<Pack>),
    Records(Dataset<Record>),
    Scenes(Dataset<Scene>),
    Sequences(Dataset<Sequence>),
    Values(Dataset<Value>),
}

parsers! {
    AnyDataset: |value| native(value, "a `Dataset`");
}

/// Evaluates `$body` with `$dataset` as the dataset, whatever its type.
macro_rules! each {
    ($any:expr, $dataset:ident => $body:expr) => {
        each!($any, $dataset => $body; Detections Images Packs Records Scenes Sequences Values)
    };
    ($any:expr, $dataset:ident => $body:expr; $($variant:ident)*) => {
        match $any {
            $($crate::dataset::AnyDataset::$variant($dataset) => $body),*
        }
    };
}

pub(crate) use each;

/// A type of sample that has a variant.
pub trait Variant: Into<Value> + Send + 'static {
    fn wrap(dataset: Dataset<Self>) -> AnyDataset;
    fn unwrap(dataset: AnyDataset) -> Result<Dataset<Self>, Box<AnyDataset>>;
}

macro_rules! variants {
    ($($variant:ident: $type:ty),*) => {$(
        impl Variant for $type {
            fn wrap(dataset: Dataset<Self>) -> AnyDataset {
                AnyDataset::$variant(dataset)
            }

            fn unwrap(dataset: AnyDataset) -> Result<Dataset<Self>, Box<AnyDataset>> {
                if let AnyDataset::$variant(dataset) = dataset { Ok(dataset) } else { Err(dataset.into()) }
            }
        }
    )*};
}

variants!(Detections: Detection, Images: LabeledImage, Packs: Pack, Records: Record, Scenes: Scene, Sequences: Sequence, Values: Value);

impl<T: Variant> From<Dataset<T>> for Value {
    fn from(dataset: Dataset<T>) -> Self {
        Self::native("Dataset", T::wrap(dataset))
    }
}

impl AnyDataset {
    pub fn values(self) -> Dataset<Value> {
        fn converted<T: Variant>(dataset: Dataset<T>) -> Dataset<Value> {
            dataset.par_map(|sample, _| Ok(sample.into()))
        }
        Value::unwrap(self).unwrap_or_else(|other| each!(*other, dataset => converted(dataset)))
    }

    /// Its samples as `T`s. The stream fails at one that is none.
    pub fn typed<T: Variant + FromValue>(self) -> Dataset<T> {
        T::unwrap(self).unwrap_or_else(|other| {
            other.values().par_map(|sample, _| T::from_value(sample.opened()?))
        })
    }
}

/// The settings that datasets, batches and pipelines share.
macro_rules! tuned {
    ($args:expr, $stream:expr) => {{
        let stream = $stream;
        let count = |name| $args.get::<Option<$crate::args::Positive>>(name).map(|count| count.map(|count| count.0));
        let stream = count("threads")?.into_iter().fold(stream, |stream, threads| stream.threads(threads));
        let stream = count("depth")?.into_iter().fold(stream, |stream, depth| stream.prefetch(depth));
        let stream = count("calls")?.into_iter().fold(stream, |stream, calls| stream.concurrency(calls));
        $crate::args::with!($args, stream; memory_budget, sample_bytes, stall_warning)
    }};
}

/// The methods that datasets and batches share. It gives `None` for any other.
macro_rules! shared {
    ($name:expr, $args:expr, $stream:expr) => {
        match $name {
            "set" => Some($crate::args::with!($args, tuned!($args, $stream); epochs, repeat?, rank, tag as String).into()),
            "on_corrupt" => Some($stream.on_corrupt($args.get("replace_up_to")?).into()),
            "samples" => Some($stream.samples().into()),
            "classes" => Some(Value::list($stream.classes())),
            "is_unlabeled" => Some($stream.is_unlabeled().into()),
            _ => None,
        }
    };
}

pub(crate) use {shared, tuned};

/// Joins `parts` of one type as they are, and any others as values.
fn join(name: &str, args: &Args) -> Outcome<Value> {
    fn joined<T: Variant>(name: &str, args: &Args, parts: Vec<Dataset<T>>) -> Outcome<Value> {
        Ok(match name {
            "concatenate" => Dataset::concatenate(parts).into(),
            "mix" => Dataset::mix(parts.into_iter().zip(args.get::<Vec<f64>>("weights")?)).into(),
            _ => {
                let (schedule, Positive(size)): (Schedule, _) =
                    (args.get("schedule")?, args.get("size")?);
                Value::handle(
                    forebay::Batches::mix(parts, &schedule, size).collate(collator(args)?),
                )
            }
        })
    }
    fn alike<T: Variant>(_: &Dataset<T>, parts: &[AnyDataset]) -> Option<Vec<Dataset<T>>> {
        parts.iter().map(|part| T::unwrap(part.clone()).ok()).collect()
    }
    let parts: Vec<AnyDataset> = args.get("datasets")?;
    let first = parts.first().ok_or_else(|| invalid("argument `datasets`: it is empty"))?;
    each!(first, first => match alike(first, &parts) {
        Some(parts) => joined(name, args, parts),
        None => joined(name, args, parts.iter().cloned().map(AnyDataset::values).collect()),
    })
}

fn collator(args: &Args) -> PyResult<Collator> {
    Ok(args.get::<Option<Collator>>("collator")?.unwrap_or_else(Collator::list))
}

/// The methods that work on any type of sample.
fn method<T: Variant>(name: &str, args: &Args, dataset: Dataset<T>) -> Outcome<Value> {
    if let Some(result) = shared!(name, args, dataset.clone()) {
        return Ok(result);
    }
    let (py, size) = (args.py(), || args.get::<Positive>("size").map(|size| size.0));
    Ok(match name {
        "seed" => dataset.seed(args.get("seed")?).into(),
        "shuffle" => dataset.shuffle(args.get("seed")?).into(),
        "shuffle_blocks" => dataset
            .shuffle_blocks(with!(args, BlockShuffle::new(args.get("seed")?); lanes, window_bytes))
            .into(),
        "subset" => dataset.subset(args.get::<Vec<u64>>("numbers")?).into(),
        "holdout" => dataset.holdout(args.get("share")?, args.get("seed")?)?.into(),
        "repeat_each" => dataset.repeat_each(args.get("times")?).into(),
        "resize" => dataset.resize(args.get("samples")?).into(),
        "weighted" => dataset.weighted(args.get::<Vec<f64>>("weights")?, args.get("seed")?).into(),
        "balanced" => dataset.balanced(&args.get::<Vec<i64>>("labels")?, args.get("seed")?).into(),
        "labels" => blocking(py, move || Ok(dataset.labels()))?.map(forebay::Array::from).into(),
        "par_map" => {
            let function = RowFunction::new(args)?;
            dataset.par_map(move |sample, row| function.map(sample, row)).into()
        }
        "par_map_async" => dataset.par_map_async(coroutines::map(args)?).into(),
        "batch" => Value::handle(dataset.batch(size()?).collate(collator(args)?)),
        "batch_per_rank" => Value::handle(dataset.batch_per_rank(size()?).collate(collator(args)?)),
        "sample" => Value::handle(
            args.get::<AnySampler>("sampler")?.sample(dataset).collate(collator(args)?),
        ),
        "pixel_cache" => {
            let bytes = args.get("bytes")?;
            Value::native("PixelCache", blocking(py, move || PixelCache::of(&dataset, bytes))?)
        }
        "seek_index" => Value::native("SeekIndex", blocking(py, move || SeekIndex::of(&dataset))?),
        _ => return unknown(name),
    })
}

fn transform(args: &Args, dataset: AnyDataset) -> Outcome<Value> {
    let (transform, kernels): (Shared, Kernels) = (args.get("transform")?, args.get("registry")?);
    match dataset {
        AnyDataset::Detections(dataset) => Ok(dataset.transform(transform).into()),
        AnyDataset::Values(dataset) => Ok(dataset.par_map(move |sample, row| kernels.apply(&transform, sample, row.rng())).into()),
        _ => Err(PyTypeError::new_err(
            "`transform` needs decoded samples\nhelp: give the transform to `ImageBatch.transform`, \
             or decode first, with `Image.decode` in a `par_map`",
        )
        .into()),
    }
}

pub fn dataset(name: &str, args: &Args) -> Outcome<Value> {
    let own = || args.own::<AnyDataset>();
    match name {
        "concatenate" | "mix" | "schedule" => join(name, args),
        "pair" => Ok(own()?
            .values()
            .pair(args.get::<AnyDataset>("other")?.values())
            .par_map(|pair, _| Ok(Value::from(pair)))
            .into()),
        "transform" => transform(args, own()?),
        "start" => {
            let samples = own()?.values();
            stream::start(args.py(), samples.stats(), samples)
        }
        _ => each!(own()?, dataset => method(name, args, dataset)),
    }
}
