//! Rows of 784 numbers and a label, each read by its name, from the CSV file that the baseline writes.

use crate::{Times, pace};
use forebay::{Records, Result};
use std::path::Path;

const BATCH: usize = 256;

pub fn run(folder: &Path) -> Result<Times> {
    let names: Vec<_> = (0..784).map(|number| format!("pixel{number}")).collect();
    let rows = Records::open(folder.join("wide.csv")).blocking()?.par_map(move |record, _| {
        let pixels = names.iter().map(|name| record.get::<f32>(name));
        Ok((pixels.collect::<Result<Vec<_>>>()?, record.get::<i64>("label")?))
    });
    let time = |(name, threads): (&str, _)| {
        let batches = rows.clone().shuffle(0).repeat().batch(BATCH).threads(threads);
        Ok((name.to_owned(), pace(batches.blocking(), 4)? / BATCH as f64))
    };
    [("one thread", 1), ("two threads", 2)].into_iter().map(time).collect()
}
