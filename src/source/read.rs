//! Reading records while a dataset is being opened.

use crate::dataset::Dataset;
use crate::error::{Error, Result};
use crate::record::Record;
use futures::{StreamExt, TryStreamExt};

/// How many records show what a field holds.
const GLANCE: u64 = 8;

/// The first records. Errors are left for the run to report, under its own policy.
pub(super) async fn glance(records: Dataset<Record>) -> Vec<Record> {
    let count = records.samples().min(GLANCE);
    records.subset(0..count).filter_map(|record| std::future::ready(record.ok())).collect().await
}

/// Gives `take` what `look` makes of each record and its index, in order.
pub(super) async fn scan<T: Send + 'static>(
    records: Dataset<Record>,
    look: impl Fn(Record, u64) -> Result<T> + Send + Sync + 'static,
    mut take: impl FnMut(u64, T) -> Result<()>,
) -> Result<()> {
    let (mut looked, mut index) = (records.converted(vec![], look), 0);
    let remedy = |error: Error| {
        error.help_instead("these fields are read while opening; an `Option` takes a missing one")
    };
    while let Some(value) = looked.try_next().await.map_err(remedy)? {
        take(index, value)?;
        index += 1;
    }
    Ok(())
}
