//! Samples that are groups of files with one stem, in a folder or in zip archives.

mod join;
mod stems;

use super::extents::{Extent, ExtentReader, Fetched};
use super::index::{Column, ShardIndex};
use super::input::Options;
use super::interface::Table;
use super::shards::{BLOCK_BYTES, Shards};
use crate::array::SharedSlice;
use crate::dataset::{Dataset, Source};
use crate::error::{Error, Result};
use crate::plan::{Block, BlockLayout};
use crate::record::{Names, Record, Value, is_wanted};
use crate::row::{Row, Rows};
use crate::store::{Listing, Object, Span, Store, TableKey, TableWriter};
use crate::warning::warn;
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::sync::Arc;
use xxhash_rust::xxh3::Xxh3;

/// The files that are grouped, by their numbers.
pub(super) trait Members: Send + Sync + 'static {
    /// Whether they lie within the shards, rather than being a listing's own files.
    const ARE_PACKED: bool;

    fn count(&self, shards: &Shards) -> usize;

    fn name<'a>(&'a self, shards: &'a Shards, member: usize) -> &'a [u8];

    fn extent(&self, shards: &Shards, member: usize) -> Extent;

    /// The size of a member's content. Fails if that is over a limit.
    fn size(&self, shards: &Shards, member: usize) -> Result<u64>;

    /// What the bytes of a member's extent hold.
    fn content(&self, shards: &Shards, member: usize, stored: Bytes) -> Result<Bytes>;
}

/// The files of the shards' listing themselves.
struct Loose(Listing);

impl Members for Loose {
    const ARE_PACKED: bool = false;

    fn count(&self, _: &Shards) -> usize {
        self.0.len()
    }

    fn name<'a>(&'a self, _: &'a Shards, member: usize) -> &'a [u8] {
        self.0.get(member).name
    }

    fn extent(&self, _: &Shards, file: usize) -> Extent {
        Extent { file, range: 0..self.0.get(file).size }
    }

    fn size(&self, _: &Shards, member: usize) -> Result<u64> {
        Ok(self.0.get(member).size)
    }

    fn content(&self, _: &Shards, _: usize, stored: Bytes) -> Result<Bytes> {
        Ok(stored)
    }
}

/// The groups of a folder's files. `key` stands for the listing. It blocks.
pub(crate) fn of_files(
    store: Store,
    files: Listing,
    options: Options,
    key: TableKey,
) -> Result<Arc<dyn Table>> {
    // The folder is the only shard.
    let listing = Listing::of([Object { name: b"", size: 0, version: 0 }])?;
    let (indexes, starts) = (vec![ShardIndex::default()], vec![0, 0]);
    let shards = Shards {
        store: store.clone(),
        listing,
        options,
        indexes,
        schemas: vec![],
        starts,
        fingerprint: 0,
        key,
    };
    Groups::open(Loose(files.clone()), shards, ExtentReader { store, files })
}

/// The groups of the members of `shards`. It blocks.
pub(super) fn table(members: impl Members, shards: Shards) -> Result<Arc<dyn Table>> {
    let reader = ExtentReader { store: shards.store.clone(), files: shards.listing.clone() };
    Groups::open(members, shards, reader)
}

/// What a mapped table holds of the groups.
#[derive(Serialize, Deserialize)]
struct Stored {
    fields: Vec<String>,
    members: Span,
    samples: Span,
    blocks: Span,
    starts: Vec<u64>,
    /// Covers names, sizes and fields. Stored checkpoints hold it.
    fingerprint: u64,
    warning: Option<String>,
}

impl Stored {
    fn build<M: Members>(files: &M, shards: &Shards) -> Result<(Self, TableWriter)> {
        let shard_of = |member| if M::ARE_PACKED { files.extent(shards, member).file } else { 0 };
        let names =
            (0..files.count(shards)).map(|member| (shard_of(member), files.name(shards, member)));
        let joined = join::join(names, &shards.options.grouping, !M::ARE_PACKED)?;

        let (mut hash, mut blocks) = (Xxh3::with_seed(shards.fingerprint), Vec::<Block>::new());
        let (mut starts, mut first) = (vec![0; shards.indexes.len() + 1], 0);
        for &[end, ..] in &joined.samples {
            let (own, mut bytes) = (&joined.members[first..end as usize], 0u64);
            for &[member, field] in own {
                let (name, size) =
                    (files.name(shards, member as usize), files.size(shards, member as usize)?);
                hash.update(
                    [name.len() as u64, size, field.into()].map(u64::to_le_bytes).as_flattened(),
                );
                hash.update(name);
                bytes = bytes.saturating_add(size).saturating_add(name.len() as u64);
            }
            match blocks.last_mut().filter(|block| block.bytes < BLOCK_BYTES) {
                Some(block) => {
                    *block = Block::new(block.samples + 1, block.bytes.saturating_add(bytes))
                }
                None => blocks.extend(M::ARE_PACKED.then(|| Block::new(1, bytes))),
            }
            starts[shard_of(own[0][0] as usize) + 1] += 1;
            first = end as usize;
        }
        (1..starts.len()).for_each(|shard| starts[shard] += starts[shard - 1]);
        let mut table = TableWriter::default();
        let stored = Self {
            members: table.add(&joined.members),
            samples: table.add(&joined.samples),
            blocks: table.add(&Vec::from_iter(BlockLayout::table(blocks))),
            fields: joined.fields,
            starts,
            fingerprint: hash.digest(),
            warning: joined.warning,
        };
        Ok((stored, table))
    }
}

struct Groups<M> {
    files: M,
    shards: Shards,
    reader: ExtentReader,
    fields: Vec<String>,
    /// As [`join::Joined`] has them.
    members: SharedSlice<[u32; 2]>,
    samples: SharedSlice<[u32; 3]>,
    blocks: Option<Arc<BlockLayout>>,
}

impl<M: Members> Groups<M> {
    fn open(files: M, shards: Shards, reader: ExtentReader) -> Result<Arc<dyn Table>> {
        let key = shards.key.named("groups-1", &shards.options.grouping);
        let built = key.get_or_build(|| Stored::build(&files, &shards));
        let place =
            if shards.listing.len() == 1 { shards.place(0) } else { shards.store.locate("") };
        let (stored, table) =
            built.map_err(|error: Error| error.context(format!("cannot open {place}")))?;
        let Stored { fields, members, samples, blocks, starts, fingerprint, warning } = stored;
        warning.inspect(|warning| warn(format!("{place}: {warning}")));
        Ok(Arc::new(Self {
            files,
            shards: Shards { starts, fingerprint, key, ..shards },
            reader,
            fields,
            members: table.get(members)?,
            samples: table.get(samples)?,
            blocks: BlockLayout::of_table(table.get(blocks)?, Some(0.0)),
        }))
    }

    /// The files of some samples, each with its field's place.
    fn members(&self, samples: Range<u64>) -> impl Iterator<Item = (usize, usize)> {
        let end_before = |sample: u64| {
            sample.checked_sub(1).map_or(0, |before| self.samples[before as usize][0])
        };
        let members =
            &self.members[end_before(samples.start) as usize..end_before(samples.end) as usize];
        members.iter().map(|&[member, field]| (member as usize, field as usize))
    }

    fn names(&self, sample: u64) -> impl Iterator<Item = &[u8]> {
        self.members(sample..sample + 1).map(|(member, _)| self.files.name(&self.shards, member))
    }
}

impl<M: Members> Table for Groups<M> {
    fn shards(&self) -> &Shards {
        &self.shards
    }

    fn columns(&self) -> Vec<Column> {
        self.fields.iter().map(|field| Column::new(field, "binary")).collect()
    }

    fn has_members(&self) -> bool {
        true
    }

    fn records(self: Arc<Self>, wanted: Option<&[String]>) -> Result<Dataset<Record>> {
        let mut names = Vec::new();
        let place = |field: &String| {
            is_wanted(wanted, field).then(|| names.push(field.clone())).map(|()| names.len() - 1)
        };
        let (places, blocks) = (self.fields.iter().map(place).collect(), self.blocks.clone());
        let source = Projected { groups: self, names: Names::new(names).into(), places };
        Ok(Dataset::in_blocks(source.into(), blocks))
    }
}

struct Projected<M> {
    groups: Arc<Groups<M>>,
    names: Arc<Names>,
    /// Each field's place in a record, if it is wanted.
    places: Vec<Option<usize>>,
}

impl<M: Members> Projected<M> {
    fn wanted(&self, samples: Range<u64>) -> impl Iterator<Item = (usize, usize)> {
        self.groups
            .members(samples)
            .filter_map(|(member, field)| Some((member, self.places[field]?)))
    }
}

impl<M: Members> Source for Projected<M> {
    type Sample = Record;
    type Fetched = Fetched;

    fn len(&self) -> u64 {
        self.groups.samples.len() as u64
    }

    async fn fetch(&self, rows: &Rows) -> Result<Fetched> {
        let Groups { files, shards, reader, .. } = &*self.groups;
        let extents =
            |samples| self.wanted(samples).map(|own| files.extent(shards, own.0)).collect();
        reader.fetch(rows, extents).await
    }

    fn load(&self, fetched: &Fetched, row: &mut Row) -> Result<Record> {
        let Groups { files, shards, reader, .. } = &*self.groups;
        let mut values = vec![Value::Null; self.names.list().len()];
        for (member, place) in self.wanted(row.index()..row.index() + 1) {
            let stored = reader.load(fetched, row.slot(), files.extent(shards, member))?;
            values[place] = Value::Bytes(files.content(shards, member, stored)?);
        }
        Ok(Record::of_values(self.key(row.index()), self.names.clone(), values))
    }

    fn fingerprint(&self) -> u64 {
        self.groups.shards.fingerprint
    }

    fn key(&self, index: u64) -> String {
        let [_, start, end] = self.groups.samples[index as usize];
        let first = self.groups.names(index).next().unwrap_or_default();
        String::from_utf8_lossy(&first[start as usize..end as usize]).into()
    }

    fn locate(&self, index: u64) -> String {
        let names: Vec<_> = self.groups.names(index).map(String::from_utf8_lossy).collect();
        let shards = &self.groups.shards;
        format!("{} in {}", names.join(" and "), shards.place(shards.find(index).0))
    }

    fn bytes(&self, index: u64) -> u64 {
        let Groups { files, shards, .. } = &*self.groups;
        let sizes = self.wanted(index..index + 1).filter_map(|own| files.size(shards, own.0).ok());
        sizes.fold(0, u64::saturating_add)
    }
}
