//! The `Source` of some columns of Parquet or Arrow shards.

use super::groups::{Group, GroupReader, Groups};
use super::schema::Projection;
use crate::dataset::Source;
use crate::error::Result;
use crate::exec::runtime;
use crate::format::index::{Part, stale};
use crate::plan::{Block, BlockLayout};
use crate::record::{Record, StoredRow};
use crate::row::{Phase, Row, Rows};
use crate::store::Store;
use crate::sync::lock;
use crate::warning::warn;
use arrow_array::RecordBatch;
use futures::future::try_join_all;
use lru::LruCache;
use std::ops::Range;
use std::sync::{Arc, Mutex, Once};
use tokio::sync::OnceCell;

/// A group is cut only into blocks of at least this size. Stored checkpoints depend on it.
const MIN_CUT_BYTES: u64 = 1 << 20;

pub(super) struct FetchedRow<R> {
    shard_name: Arc<str>,
    group: Group,
    content: Content<R>,
}

enum Content<R> {
    Mapped(Arc<R>),
    /// Some rows that have been read, and this one's place among them.
    Read(Arc<RecordBatch>, usize),
}

pub(super) struct Projected<R> {
    table: Arc<Groups>,
    projection: Arc<Projection>,
    open: Mutex<LruCache<usize, Arc<OnceCell<Arc<R>>>>>,
    warning: Once,
}

impl<R: GroupReader> Projected<R> {
    pub fn new(table: Arc<Groups>, projection: Projection) -> Self {
        Self {
            table,
            projection: projection.into(),
            open: LruCache::new(R::MAX_OPEN).into(),
            warning: Once::new(),
        }
    }

    fn group(&self, index: u64) -> Group {
        self.table.groups[self.table.groups.partition_point(|group| group.first <= index) - 1]
    }

    fn part(&self, group: Group) -> Part {
        self.table.shards.indexes[group.shard].parts[group.part]
    }

    /// Stored checkpoints of the block shuffle depend on it.
    fn group_bytes(&self, group: Group) -> u64 {
        (self.part(group).len as f64 * self.projection.stored_share) as u64
    }

    fn decoded_bytes(&self, group: Group) -> u64 {
        let details = self.table.shards.indexes[group.shard].details.as_ref();
        let decoded = details.and_then(|details| details.decoded.get(group.part));
        let decoded =
            decoded.map_or(0, |&bytes| (bytes as f64 * self.projection.decoded_share) as u64);
        decoded.min(1 << 44).max(self.group_bytes(group))
    }

    /// The share of a group that is read for even one of its rows.
    fn grain(&self, group: Group) -> f64 {
        let details = self.table.shards.indexes[group.shard].details.as_ref();
        details
            .and_then(|details| details.grain)
            .map_or(1.0, |millionths| f64::from(millionths) / 1e6)
    }

    /// What reading `count` of a group's rows, in so many `runs`, takes besides the rows: the stored
    /// bytes of others, and the spare room of buffers that grow as the rows are decoded.
    fn scratch_bytes(&self, group: Group, count: u64, runs: usize) -> u64 {
        let (stored, all) = (self.group_bytes(group), u64::from(self.part(group).rows));
        let growth = (self.decoded_bytes(group) - stored) / all * count;
        let share = (2.0 * self.grain(group) * runs as f64 + count as f64 / all as f64).min(1.0);
        if count < all { (stored as f64 * share) as u64 + growth } else { growth }
    }

    /// A group as one block, or as several if it has cuts.
    fn blocks_of(&self, group: Group) -> Vec<Block> {
        let (rows, cuts) = (u64::from(self.part(group).rows), &self.table.cuts);
        let share = |bytes: u64, count: u64| {
            (u128::from(bytes) * u128::from(count) / u128::from(rows)) as u64
        };
        let (bytes, decoded, end) =
            (self.group_bytes(group), self.decoded_bytes(group), group.first + rows);
        let block =
            |count| Block::new(count, share(bytes, count)).decoding_to(share(decoded, count));
        let (mut blocks, mut start) = (Vec::new(), group.first);
        for &cut in
            cuts[cuts.partition_point(|&cut| cut <= start)..].iter().take_while(|&&cut| cut < end)
        {
            if share(bytes, cut - start) >= MIN_CUT_BYTES {
                blocks.push(block(cut - std::mem::replace(&mut start, cut)));
            }
        }
        blocks.push(block(end - start));
        blocks
    }

    pub fn layout(&self) -> Option<Arc<BlockLayout>> {
        let Groups { shards, groups, .. } = &*self.table;
        let blocks: Vec<_> = groups.iter().flat_map(|&group| self.blocks_of(group)).collect();
        let is_mapped = R::MAPS
            && matches!(shards.store, Store::Local(_))
            && shards.details().flatten().all(|details| details.decoded.is_empty());
        let in_groups: f64 = groups.iter().map(|&group| self.grain(group)).sum();
        let grain = in_groups * blocks.len() as f64 / (groups.len() as f64).powi(2);
        BlockLayout::new(blocks, (!is_mapped).then_some(grain.min(1.0)))
    }

    async fn opened(&self, shard: usize) -> Result<Arc<R>> {
        let open = || {
            let (table, projection) = (self.table.clone(), self.projection.clone());
            runtime::blocking(move || table.shards.open(shard, &projection.names).map(Arc::new))
        };
        let cell = lock(&self.open).get_or_insert(shard, Arc::default).clone();
        cell.get_or_try_init(open).await.cloned()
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
        let (count, part) = (runs.iter().map(Range::len).sum::<usize>(), self.part(group));
        let reader = self.opened(group.shard).await?;
        let _permit =
            rows.run().transient(self.scratch_bytes(group, count as u64, runs.len())).await;
        let batch = reader
            .read(self.table.shards.input(group.shard), (group.part, part), runs, rows)
            .await?;
        match batch.num_rows() == count {
            true => Ok(Arc::new(batch)),
            false => Err(stale(format!("the group at byte {} lacks rows", part.range().start))),
        }
    }

    /// Reads rows whose group is not kept.
    async fn read_alone(
        &self,
        group: Group,
        indices: &[u64],
        rows: &Rows,
    ) -> Result<Arc<RecordBatch>> {
        // A step of random rows reads so many of the smallest pieces that can be read.
        let pieces = self.table.groups.len() as f64 / self.grain(group).max(1e-6);
        let share = 1.0 - (1.0 - 1.0 / pieces).powf(rows.len() as f64);
        let factor = share * self.table.shards.samples() as f64 / rows.len() as f64;
        if self.group_bytes(group) > 4 << 20 && factor >= 2.0 && !rows.stays_in_blocks() {
            let megabytes = self.group_bytes(group) / 1_000_000;
            self.warning.call_once(|| {
                warn(format!(
                    "rows are read one by one from groups of {megabytes} MB, which reads the data about \
                     {factor:.0} times in an epoch; `shuffle_blocks` reads far less"
                ));
            });
        }
        self.read(group, indices.iter().map(|&index| index..index + 1).collect(), rows).await
    }

    /// `wanted` has the indices and slots of the rows that lie in one group, sorted.
    async fn fetch_group(
        &self,
        wanted: &[(u64, usize)],
        rows: &Rows,
    ) -> Result<Vec<FetchedRow<R>>> {
        let (group, _mark) = (self.group(wanted[0].0), rows.mark(wanted[0].1, Phase::Reading));
        let shards = &self.table.shards;
        let shard_name: Arc<str> = shards.listing.get(group.shard).key().into();
        let place = |content| FetchedRow { shard_name: shard_name.clone(), group, content };
        // Otherwise a shard is opened only to read from it: a window can span more than stay open.
        if R::MAPS && matches!(shards.store, Store::Local(_)) {
            let opened = self.opened(group.shard).await?;
            if opened.is_mapped() {
                return Ok(wanted.iter().map(|_| place(Content::Mapped(opened.clone()))).collect());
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

impl<R: GroupReader> Source for Projected<R> {
    type Sample = Record;
    type Fetched = Vec<FetchedRow<R>>;

    fn len(&self) -> u64 {
        self.table.shards.samples()
    }

    async fn fetch(&self, rows: &Rows) -> Result<Vec<FetchedRow<R>>> {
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

    fn load(&self, fetched: &Vec<FetchedRow<R>>, row: &mut Row) -> Result<Record> {
        let FetchedRow { shard_name, group, content } = &fetched[row.slot()];
        let (batch, place) = match content {
            Content::Read(batch, place) => (batch.clone(), *place),
            Content::Mapped(opened) => (
                opened.mapped(group.part, self.part(*group))?,
                (row.index() - group.first) as usize,
            ),
        };
        let number = row.index() - self.table.shards.starts[group.shard];
        let (shard, widened) = (shard_name.clone(), self.projection.widened.clone());
        Ok(Record::of_row(StoredRow { shard, number, batch, row: place, widened }))
    }

    fn fingerprint(&self) -> u64 {
        self.table.shards.fingerprint
    }

    fn key(&self, index: u64) -> String {
        self.table.shards.row_key(index)
    }

    fn locate(&self, index: u64) -> String {
        self.table.shards.locate_row(index)
    }

    fn bytes(&self, index: u64) -> u64 {
        let group = self.group(index);
        self.decoded_bytes(group) / u64::from(self.part(group).rows)
    }
}
