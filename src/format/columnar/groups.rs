//! The row groups or record batches of some shards.

use crate::array::SharedSlice;
use crate::error::{Result, guarded};
use crate::format::index::Part;
use crate::format::input::Input;
use crate::format::shards::Shards;
use crate::row::Rows;
use crate::store::TableKey;
use arrow_array::RecordBatch;
use arrow_schema::Schema;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::Arc;

/// Reads some columns of one shard.
pub(in crate::format) trait GroupReader: Sized + Send + Sync + 'static {
    /// How many shards are kept open.
    const MAX_OPEN: NonZeroUsize;
    /// Whether a local shard may turn out to be mapped.
    const MAPS: bool = false;

    /// `key` stands for the shard's content. It blocks.
    fn open(input: Input, parts: &[Part], names: &[String], key: &TableKey) -> Result<Self>;

    fn schema(&self) -> &Schema;

    /// Reads the rows in `runs` of the part with this number.
    fn read(
        &self,
        input: Input<'_>,
        part: (usize, Part),
        runs: Vec<Range<usize>>,
        rows: &Rows,
    ) -> impl Future<Output = Result<RecordBatch>> + Send;

    fn is_mapped(&self) -> bool {
        false
    }

    /// A whole part of a shard that is mapped.
    fn mapped(&self, _number: usize, _part: Part) -> Result<Arc<RecordBatch>> {
        unreachable!("the shard is not mapped")
    }
}

/// A row group or a record batch that has rows.
#[derive(Clone, Copy)]
pub(super) struct Group {
    /// The index of its first sample.
    pub first: u64,
    pub shard: usize,
    /// Its number in the shard.
    pub part: usize,
}

pub(super) struct Groups {
    pub shards: Arc<Shards>,
    pub groups: Vec<Group>,
    /// The samples within groups at which a block may begin, in order.
    pub cuts: SharedSlice<u64>,
}

impl Groups {
    pub fn new(shards: Arc<Shards>, cuts: SharedSlice<u64>) -> Self {
        let mut groups = Vec::new();
        for (shard, index) in shards.indexes.iter().enumerate() {
            let mut first = shards.starts[shard];
            for (part, rows) in index.parts.iter().map(|part| part.rows).enumerate() {
                groups.extend((rows > 0).then_some(Group { first, shard, part }));
                first += u64::from(rows);
            }
        }
        Self { shards, groups, cuts }
    }
}

impl Shards {
    pub(in crate::format) fn input(&self, shard: usize) -> Input<'_> {
        Input { store: &self.store, object: self.listing.get(shard), options: &self.options }
    }

    /// It blocks.
    pub(in crate::format) fn open<R: GroupReader>(
        &self,
        shard: usize,
        names: &[String],
    ) -> Result<R> {
        let key = self.key.named("shard", &self.listing.get(shard).key());
        guarded("decode", || R::open(self.input(shard), &self.indexes[shard].parts, names, &key))
            .map_err(|error| error.context(self.place(shard)))
    }
}
