//! The `Source` of some columns of Parquet or Arrow shards.

use super::{Columnar, Group, ipc};
use crate::dataset::Source;
use crate::error::{Result, guarded};
use crate::exec::runtime;
use crate::plan::Block;
use crate::record::Record;
use crate::row::{Phase, Row, Rows};
use crate::source::records::detect::Format;
use crate::source::records::index::Part;
use crate::source::records::indexer::stale;
use crate::source::records::recent::Recent;
use crate::store::Store;
use arrow_array::RecordBatch;
use futures::future::try_join_all;
use std::ops::Range;
use std::sync::{Arc, Once, OnceLock};
use tokio::sync::{OnceCell, Semaphore};

/// What is needed to read a shard's groups.
pub(super) enum Opened {
    Ipc(ipc::Shard),
    #[cfg(feature = "parquet")]
    Parquet(super::parquet::Shard),
}

impl Opened {
    /// Blocks.
    pub fn new(table: &Columnar, shard: usize, names: &[String]) -> Result<Self> {
        let (store, object) = (&table.shards.store, table.shards.listing.get(shard));
        let parts = &table.shards.indexes[shard].parts;
        let opened = guarded("decode", || match table.format {
            #[cfg(feature = "parquet")]
            Format::Parquet => {
                super::parquet::Shard::open(store, object, parts, names).map(Self::Parquet)
            }
            _ => ipc::Shard::open(store, object, parts, names).map(Self::Ipc),
        });
        opened.map_err(|error| error.context(table.shards.place(shard)))
    }

    fn mapped(&self, number: usize, part: Part) -> Result<Arc<RecordBatch>> {
        match self {
            Self::Ipc(shard) => shard.mapped(number, part),
            #[cfg(feature = "parquet")]
            Self::Parquet(_) => unreachable!("only Arrow is mapped"),
        }
    }

    pub fn schema(&self) -> &arrow_schema::Schema {
        match self {
            Self::Ipc(shard) => &shard.schema,
            #[cfg(feature = "parquet")]
            Self::Parquet(shard) => shard.schema(),
        }
    }
}

/// Where a row is once it has been fetched.
pub(in crate::source::records) struct Place {
    shard_name: Arc<str>,
    group: Group,
    content: Content,
}

#[derive(Clone)]
enum Content {
    Mapped(Arc<Opened>),
    Read(Arc<RecordBatch>, usize),
}

pub(in crate::source::records) struct Projected {
    table: Arc<Columnar>,
    names: Arc<[String]>,
    /// The share of a group's bytes that these columns have.
    share: f64,
    open: Recent<OnceCell<Arc<Opened>>>,
    /// Kilobytes of groups that are being read for the sake of single rows.
    passing: OnceLock<Semaphore>,
    warning: Once,
}

impl Projected {
    pub(super) fn new(table: Arc<Columnar>, names: Vec<String>, share: f64) -> Self {
        // A mapping costs almost nothing, and a Parquet footer much more.
        let open = Recent::new(if table.format == Format::Arrow { 1024 } else { 128 });
        Self {
            table,
            names: names.into(),
            share,
            open,
            passing: OnceLock::new(),
            warning: Once::new(),
        }
    }

    fn group(&self, index: u64) -> Group {
        self.table.groups[self.table.groups.partition_point(|group| group.first <= index) - 1]
    }

    fn part(&self, group: Group) -> Part {
        self.table.shards.indexes[group.shard].parts[group.part]
    }

    fn group_bytes(&self, group: Group) -> u64 {
        (self.part(group).len as f64 * self.share) as u64
    }

    async fn opened(&self, shard: usize) -> Result<Arc<Opened>> {
        let open = || {
            let (table, names) = (self.table.clone(), self.names.clone());
            runtime::blocking(move || Opened::new(&table, shard, &names).map(Arc::new))
        };
        self.open.get(shard).get_or_try_init(open).await.cloned()
    }

    /// Reads the samples in `runs`, which rise and lie in `group`.
    async fn read(
        &self,

        group: Group,
        runs: Vec<Range<u64>>,
        rows: &Rows,
    ) -> Result<Arc<RecordBatch>> {
        let runs: Vec<_> = runs
            .iter()
            .map(|run| (run.start - group.first) as usize..(run.end - group.first) as usize)
            .collect();
        let (count, shards) = (runs.iter().map(Range::len).sum::<usize>(), &self.table.shards);
        let (object, part) = (shards.listing.get(group.shard), self.part(group));
        let batch = match &*self.opened(group.shard).await? {
            Opened::Ipc(shard) => shard.read(&shards.store, object, part, runs, rows).await?,
            #[cfg(feature = "parquet")]
            Opened::Parquet(shard) => {
                shard.read(&shards.store, object, group.part, runs, rows).await?
            }
        };
        match batch.num_rows() == count {
            true => Ok(Arc::new(batch)),
            false => Err(stale(format!("the group at byte {} lacks rows", part.start))),
        }
    }

    /// Reads rows whose group is not kept. A quarter of the memory budget bounds those under way.
    async fn read_alone(
        &self,

        group: Group,
        indices: &[u64],
        rows: &Rows,
    ) -> Result<Arc<RecordBatch>> {
        let budget = (rows.run().settings.budget() >> 12).clamp(1, 1 << 28);
        let bytes = self.group_bytes(group);
        if bytes > 4 << 20 && self.table.groups.len() > 2 * rows.len() {
            let say = || {
                tracing::warn!(
                    "rows are read one by one from groups of {} MB; `shuffle_blocks` reads far less",
                    bytes / 1_000_000
                )
            };
            self.warning.call_once(say);
        }
        let passing = self.passing.get_or_init(|| Semaphore::new(1 << 28));
        let _permit =
            passing.acquire_many((((bytes >> 10).min(budget) << 28) / budget) as u32).await;
        self.read(group, indices.iter().map(|&index| index..index + 1).collect(), rows).await
    }

    /// `wanted` has the indices and slots of the rows that lie in one group, sorted.
    async fn fetch_group(&self, wanted: &[(u64, usize)], rows: &Rows) -> Result<Vec<Place>> {
        let (group, _mark) = (self.group(wanted[0].0), rows.mark(wanted[0].1, Phase::Reading));
        let shards = &self.table.shards;
        let shard_name: Arc<str> = shards.listing.get(group.shard).key().into();
        let place = |content| Place { shard_name: shard_name.clone(), group, content };
        // Otherwise a shard is opened only to read from it: a window can span more than stay open.
        if self.table.format == Format::Arrow && matches!(shards.store, Store::Local(_)) {
            let opened = self.opened(group.shard).await?;
            if matches!(&*opened, Opened::Ipc(shard) if shard.is_mapped()) {
                return Ok(vec![Content::Mapped(opened); wanted.len()]
                    .into_iter()
                    .map(place)
                    .collect());
            }
        }
        let (mut contents, mut alone) = (Vec::new(), Vec::new());
        for &(index, slot) in wanted {
            let read = |piece: Range<u64>| async move {
                Ok((piece.start, self.read(group, vec![piece], rows).await?))
            };
            let block = rows.block(slot, read).await?;
            alone.extend(block.is_none().then_some(index));
            contents.push(
                block.map(|block| Content::Read(block.1.clone(), (index - block.0) as usize)),
            );
        }
        alone.dedup();
        if !alone.is_empty() {
            let batch = self.read_alone(group, &alone, rows).await?;
            for (&(index, _), content) in wanted.iter().zip(&mut contents) {
                content.get_or_insert_with(|| {
                    Content::Read(batch.clone(), alone.partition_point(|&other| other < index))
                });
            }
        }
        Ok(contents.into_iter().flatten().map(place).collect())
    }
}

impl Source for Projected {
    type Sample = Record;
    type Fetched = Vec<Place>;

    fn len(&self) -> u64 {
        self.table.shards.samples()
    }

    async fn fetch(&self, rows: &Rows) -> Result<Vec<Place>> {
        let mut wanted: Vec<_> = rows.indices().zip(0..).collect();
        wanted.sort_unstable();
        let mut fetches = Vec::new();
        for group in wanted.chunk_by(|a, b| self.group(b.0).first <= a.0) {
            fetches.push(async move {
                self.fetch_group(group, rows)
                    .await
                    .map_err(|error| rows.blame(group[0].1, "read", error))
            });
        }
        let places = try_join_all(fetches).await?;
        let mut places: Vec<_> =
            wanted.iter().map(|row| row.1).zip(places.into_iter().flatten()).collect();
        places.sort_unstable_by_key(|place| place.0);
        Ok(places.into_iter().map(|place| place.1).collect())
    }

    fn load(&self, fetched: &Vec<Place>, row: &mut Row) -> Result<Record> {
        let Place { shard_name, group, content } = &fetched[row.slot()];
        let (batch, place) = match content {
            Content::Read(batch, place) => (batch.clone(), *place),
            Content::Mapped(opened) => (
                opened.mapped(group.part, self.part(*group))?,
                (row.index() - group.first) as usize,
            ),
        };
        let number = row.index() - self.table.shards.starts[group.shard];
        Ok(Record::of_row(shard_name.clone(), number, batch, place))
    }

    fn fingerprint(&self) -> u64 {
        self.table.shards.fingerprint
    }

    fn key(&self, index: u64) -> String {
        let (shard, row) = self.table.shards.find(index);
        format!("{}#{row}", self.table.shards.listing.get(shard).key())
    }

    fn locate(&self, index: u64) -> String {
        let (shard, row) = self.table.shards.find(index);
        format!("row {row} of {}", self.table.shards.place(shard))
    }

    fn bytes(&self, index: u64) -> u64 {
        let group = self.group(index);
        self.group_bytes(group) / u64::from(self.part(group).rows)
    }

    fn blocks(&self) -> Vec<Block> {
        let block = |&group| Block::new(self.part(group).rows.into(), self.group_bytes(group));
        self.table.groups.iter().map(block).collect()
    }
}
