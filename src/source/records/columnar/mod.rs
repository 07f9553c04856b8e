//! Parquet and Arrow shards, whose rows are stored in groups, column by column.

pub(super) mod ipc;
#[cfg(feature = "parquet")]
pub(super) mod parquet;
mod schema;
mod source;

use super::detect::Format;
use super::indexer::Shards;
use crate::error::Result;
use crate::exec::runtime;
use source::Projected;
use std::sync::Arc;

pub(super) struct Columnar {
    format: Format,
    pub shards: Shards,
    groups: Vec<Group>,
}

/// A row group or a record batch that has rows.
#[derive(Clone, Copy)]
struct Group {
    /// The index of its first sample.
    first: u64,
    shard: usize,
    /// Its number in the shard.
    part: usize,
}

impl Columnar {
    pub fn new(format: Format, shards: Shards) -> Self {
        let mut groups = Vec::new();
        for (shard, index) in shards.indexes.iter().enumerate() {
            let mut first = shards.starts[shard];
            for (part, rows) in index.parts.iter().map(|part| part.rows).enumerate() {
                groups.extend((rows > 0).then_some(Group { first, shard, part }));
                first += u64::from(rows);
            }
        }
        Self { format, shards, groups }
    }

    /// The source of the `wanted` columns, which all the shards must agree on.
    pub fn project(self: &Arc<Self>, wanted: Option<&[String]>) -> Result<Projected> {
        let (names, share) = schema::agreed(&self.shards, wanted)?;
        Ok(Projected::new(self.clone(), names, share))
    }

    /// Hugging Face's `ClassLabel` columns, each with the names of its classes.
    pub async fn class_labels(self: &Arc<Self>) -> Result<Vec<(String, Vec<String>)>> {
        let this = self.clone();
        let first = runtime::blocking(move || source::Opened::new(&this, 0, &[])).await?;
        Ok(schema::class_labels(first.schema()))
    }
}
