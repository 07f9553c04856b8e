//! What a dataset knows of its samples without reading them.

use crate::error::Result;
use crate::plan::{BlockShuffle, SharedMap};
use std::any::Any;
use std::sync::Arc;

/// A source's map and catalog under a shuffle of its own.
pub(crate) type Reordered = (SharedMap, Arc<dyn Catalog>);

/// What is known about a dataset's samples without reading them, whatever their type.
pub(crate) trait Catalog: Any + Send + Sync {
    fn len(&self) -> u64;
    fn fingerprint(&self) -> u64;
    fn key(&self, index: u64) -> String;
    fn locate(&self, index: u64) -> String;
    fn bytes(&self, index: u64) -> u64;
    fn label(&self, index: u64) -> Option<i64>;

    /// For a source that has lanes of its own: the same data under a shuffle.
    fn shuffled(&self, _settings: BlockShuffle) -> Option<Result<Reordered>> {
        None
    }
}

/// A sample, as messages call it.
pub(crate) fn name_of(catalog: &dyn Catalog, index: u64) -> String {
    match catalog.locate(index) {
        place if place == index.to_string() => format!("sample {index}"),
        place => format!("sample {index} ({place})"),
    }
}
