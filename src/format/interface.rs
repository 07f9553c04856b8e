//! What a format has to provide.

use super::index::{Column, ShardIndex};
use super::input::Input;
use super::shards::Shards;
use crate::dataset::Dataset;
use crate::error::Result;
use crate::record::Record;
use std::sync::Arc;

/// Which files are a folder's data, where it has several kinds: those that come first here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Precedence {
    /// A binary format.
    Shards,
    /// Text whose extension says that it is a table.
    Tables,
    /// `.json`, which as often holds settings.
    Json,
    /// `.txt`, which as often holds prose.
    Text,
    /// Arrays, MDS and zip archives, which as often are what a table's rows name, or a download of it.
    Containers,
}

/// A way to store records in files. Its methods block the calling thread.
pub(crate) trait Format: Sync {
    /// As `Records::format` takes it. Shard indexes store it.
    fn name(&self) -> &'static str;

    /// The endings of its files' names, before any suffix of a compression.
    fn extensions(&self) -> &'static [(&'static str, Precedence)];

    /// Whether a file whose decompressed content begins with `head` has this format.
    fn recognises(&self, head: &[u8]) -> bool;

    /// Finds a file's samples.
    fn index(&self, input: Input) -> Result<ShardIndex>;

    /// Makes one table of indexed files.
    fn read(&self, shards: Shards) -> Result<Arc<dyn Table>>;

    /// Whether its files are parsed whole at each opening. Such formats can be read together.
    fn is_text(&self) -> bool {
        !matches!(self.extensions()[0].1, Precedence::Shards | Precedence::Containers)
    }
}

/// The records of some files.
pub(crate) trait Table: Send + Sync {
    fn shards(&self) -> &Shards;

    fn columns(&self) -> Vec<Column>;

    /// Whether the fields are files of their own, which have no types and name no other files.
    fn has_members(&self) -> bool {
        false
    }

    /// Whether no record has a field that `columns` leaves out.
    fn knows_all_columns(&self) -> bool {
        true
    }

    /// The records, with only the fields that the `wanted` paths lead into.
    fn records(self: Arc<Self>, wanted: Option<&[String]>) -> Result<Dataset<Record>>;

    /// The columns of one shard that number classes, each with the classes' names. It blocks.
    fn class_names(&self, _shard: usize) -> Result<Vec<(String, Vec<String>)>> {
        Ok(vec![])
    }
}
