//! TabPFN's batches on two threads. The time is a dataset's.

use crate::Times;
use forebay::Result;
use forebay::prior::{Classification, Gp, PriorLoader, Scm, Split};
use std::time::Instant;

const BATCH: usize = 64;

pub fn run() -> Result<Times> {
    // The SCM's cost varies a hundredfold with its hyperparameters, so it needs many steps.
    let cases = [
        ("scm", PriorLoader::new(Classification::new(Scm::new())), 200),
        ("gp", PriorLoader::new(Gp::new()), 8),
    ];
    let time = |(name, loader, steps): (&str, PriorLoader, u64)| {
        let loader = loader.rows(1152).features(100).batch(BATCH).split(Split::uniform(1..1000));
        let (began, batches) = (Instant::now(), loader.steps_per_epoch(steps).build()?.threads(2));
        batches.blocking().try_for_each(|batch| batch.map(drop))?;
        Ok((name.to_owned(), began.elapsed().as_secs_f64() / (steps as f64 * BATCH as f64)))
    };
    cases.into_iter().map(time).collect()
}
