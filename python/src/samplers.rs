//! The built-in samplers.

use crate::args::{Args, Positive, native, parsers, with};
use crate::error::{Outcome, unknown};
use crate::row::pool;
use crate::value::{Object, Value};
use forebay::tokens::{LengthGrouped, TokenBudget};
use forebay::{AspectBuckets, Batches, Dataset, DynamicBatches, RepeatedAugmentation, Resolution};

/// Not a trait object, since one could not pass on the hidden methods that checkpoints depend on.
#[derive(Clone)]
#[expect(clippy::large_enum_variant, reason = "it is kept in a box")]
pub enum AnySampler {
    Aspect(AspectBuckets),
    Budget(TokenBudget),
    Dynamic(DynamicBatches),
    Grouped(LengthGrouped),
    Repeated(RepeatedAugmentation),
}

impl AnySampler {
    pub fn sample<T: Send + 'static>(self, dataset: Dataset<T>) -> Batches<Vec<T>> {
        match self {
            Self::Aspect(sampler) => dataset.sample(sampler),
            Self::Budget(sampler) => dataset.sample(sampler),
            Self::Dynamic(sampler) => dataset.sample(sampler),
            Self::Grouped(sampler) => dataset.sample(sampler),
            Self::Repeated(sampler) => dataset.sample(sampler),
        }
    }
}

parsers! {
    AnySampler: |value| native(value, "one of forebay's samplers");
}

fn dynamic(args: &Args) -> Outcome<DynamicBatches> {
    type Weights = Option<Vec<f64>>;
    let mut sampler = DynamicBatches::new();
    let pools: Vec<((String, Object), Weights)> = args.get("pools")?;
    for (number, ((class, values), weights)) in pools.into_iter().enumerate() {
        let pool = pool(number, &class, values.bind(args.py()))?;
        sampler = sampler.pool(weights.into_iter().fold(pool, forebay::Pool::weights));
    }
    let sampler = match args.get::<Positive>("size") {
        Ok(Positive(size)) => sampler.size(size),
        Err(_) => sampler.size_by_table(
            args.get("size_pool")?,
            args.get::<Vec<Positive>>("size")?.iter().map(|size| size.0),
        ),
    };
    Ok(with!(args, sampler; per_rank?, tail))
}

pub fn sampler(name: &str, args: &Args) -> Outcome<Value> {
    let size = || args.get::<Positive>("size").map(|size| size.0);
    let sizes = |name| args.get::<Vec<Resolution>>(name);
    Ok(Value::handle(match name {
        "AspectBuckets" => AnySampler::Aspect(
            with!(args, AspectBuckets::new(sizes("buckets")?, sizes("pictures")?, size()?)?; per_rank?),
        ),
        "DynamicBatches" => AnySampler::Dynamic(dynamic(args)?),
        "LengthGrouped" => AnySampler::Grouped(
            with!(args, LengthGrouped::new(args.get("lengths")?, size()?); per_rank?, tail),
        ),
        "RepeatedAugmentation" => {
            AnySampler::Repeated(RepeatedAugmentation::new(size()?, args.get("repeats")?))
        }
        "TokenBudget" => AnySampler::Budget(
            with!(args, TokenBudget::new(args.get("lengths")?, args.get("tokens")?); per_rank?, multiple_of, window),
        ),
        _ => return unknown(name),
    }))
}
