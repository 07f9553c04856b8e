//! What Parquet and Arrow share: rows that are stored in groups, column by column.

mod groups;
mod schema;
mod source;

pub(super) use groups::GroupReader;
pub(super) use schema::{class_names_hash, columns, places};

use super::index::Column;
use super::interface::Table;
use super::shards::Shards;
use crate::array::SharedSlice;
use crate::dataset::Dataset;
use crate::error::Result;
use crate::record::Record;
use groups::Groups;
use source::Projected;
use std::marker::PhantomData;
use std::sync::Arc;

pub(super) struct Columnar<R>(Arc<Groups>, PhantomData<R>);

impl<R: GroupReader> Columnar<R> {
    /// `cuts` are the samples within groups at which a block may begin.
    pub fn table(shards: Arc<Shards>, cuts: SharedSlice<u64>) -> Arc<dyn Table> {
        Arc::new(Self(Groups::new(shards, cuts).into(), PhantomData))
    }
}

impl<R: GroupReader> Table for Columnar<R> {
    fn shards(&self) -> &Shards {
        &self.0.shards
    }

    fn columns(&self) -> Vec<Column> {
        schema::unified(&self.0.shards)
    }

    fn records(self: Arc<Self>, wanted: Option<&[String]>) -> Result<Dataset<Record>> {
        let projection = schema::project(&self.0.shards, wanted)?;
        let source = Projected::<R>::new(self.0.clone(), projection);
        let layout = source.layout();
        Ok(Dataset::in_blocks(source.into(), layout))
    }

    fn class_names(&self, shard: usize) -> Result<Vec<(String, Vec<String>)>> {
        Ok(schema::class_names(self.0.shards.open::<R>(shard, &[])?.schema()))
    }
}
