//! What a location means: its files, splits, fields and labels, as docs/layouts.md says.

mod files;
mod labels;
mod reports;
mod tables;

use crate::columnar::{parquet, table};
use crate::support::pictures::jpeg;
use crate::support::write;
use arrow_array::Int64Array;
use forebay::{ImageRecords, Records, Result};
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A folder that is filled file by file.
struct Tree(tempfile::TempDir);

impl Tree {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn with(self, name: &str, bytes: impl AsRef<[u8]>) -> Self {
        write(self.root(), name, bytes);
        self
    }

    /// `names` has spaces between them.
    fn with_pictures(self, names: &str) -> Self {
        names.split(' ').zip(0..).fold(self, |tree, (name, seed)| tree.with(name, jpeg(seed)))
    }

    /// A Parquet file with the column `x`.
    fn with_numbers(self, name: &str, numbers: &[i64]) -> Self {
        self.with(name, parquet(&table([("x", Arc::new(Int64Array::from(numbers.to_vec())))])))
    }

    fn root(&self) -> &Path {
        self.0.path()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root().join(name)
    }

    fn records(&self) -> Records {
        Records::open(self.root())
    }

    fn file(&self, name: &str) -> Records {
        Records::open(self.path(name))
    }
}

/// The records, as a JSON array.
fn rows(records: Records) -> Result<Value> {
    let records = records.blocking()?.blocking();
    records.map(|record| Ok(serde_json::from_str::<Value>(&record?.to_json()?).unwrap())).collect()
}

fn numbers(records: Records) -> Result<Vec<i64>> {
    records.blocking()?.blocking().map(|record| record?.get("x")).collect()
}

fn labels(images: ImageRecords) -> Result<Vec<i64>> {
    images.blocking()?.blocking().map(|sample| Ok(sample?.label)).collect()
}
