//! Opens files as one table, through a mapped table of all their indexes.

use super::index::{self, Column, Details, ShardIndex};
use super::indexer::{self, Mode, PUBLISHED, Published};
use super::input::{Input, Options};
use super::interface::{Format, Table};
use super::registry::format_called;
use super::shards::Shards;
use super::sheet::StoredSheet;
use crate::error::{Error, Result};
use crate::exec::runtime;
use crate::store::{
    Listing, Location, MappedTable, Object, Span, Store, StoredFile, TableKey, TableWriter,
};
use crate::warning::warn;
use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use xxhash_rust::xxh3::Xxh3;

/// Files of records, and how to index them.
pub(crate) struct Opening<'a> {
    pub location: &'a Location,
    pub store: Store,
    pub listing: Listing,
    /// Those that the files' names suggest.
    pub formats: Vec<&'static dyn Format>,
    pub options: Options,
    pub mode: Mode,
    /// Gets the number of files done, and the number of all.
    pub progress: &'a (dyn Fn(u64, u64) + Send + Sync),
}

/// A [`ShardIndex`] within the table.
#[derive(Serialize, Deserialize)]
struct StoredIndex(Span, Span, Option<Details>, Option<Box<StoredSheet>>);

impl StoredIndex {
    fn new(index: ShardIndex, table: &mut TableWriter) -> Result<Self> {
        let sheet = index.sheet.map(|sheet| sheet.store(table).map(Box::new)).transpose()?;
        Ok(Self(table.add(&index.parts), table.add(&index.keys), index.details, sheet))
    }

    fn load(self, table: &MappedTable) -> Result<ShardIndex> {
        let Self(parts, keys, details, sheet) = self;
        let sheet = sheet.map(|sheet| sheet.load(table).map(Box::new)).transpose()?;
        Ok(ShardIndex {
            columns: vec![],
            parts: table.get(parts)?,
            keys: table.bytes(keys)?,
            details,
            sheet,
        })
    }
}

/// The fields of [`Shards`] that come from the indexes.
#[derive(Default, Serialize, Deserialize)]
struct Indexed {
    indexes: Vec<StoredIndex>,
    schemas: Vec<(usize, Vec<Column>)>,
    starts: Vec<u64>,
    fingerprint: u64,
    /// Each shard's own, only while they are being published.
    columns: Vec<Vec<Column>>,
}

impl Indexed {
    fn push(
        &mut self,
        index: ShardIndex,
        keeps_columns: bool,
        table: &mut TableWriter,
    ) -> Result<()> {
        let shard = self.indexes.len();
        let is_alike = |old: &[Column]| {
            old.iter()
                .map(|c| (&c.name, &c.kind))
                .eq(index.columns.iter().map(|c| (&c.name, &c.kind)))
        };
        if !self.schemas.iter().any(|old| is_alike(&old.1)) {
            self.schemas.push((shard, index.columns.clone()));
        }
        self.columns.extend(keeps_columns.then(|| index.columns.clone()));
        self.starts.push(self.starts[shard] + index.rows());
        self.indexes.push(StoredIndex::new(index, table)?);
        Ok(())
    }
}

impl Opening<'_> {
    /// The key of the indexes, and the one for what is made from the shards' content.
    async fn keys(&self, published: Option<&StoredFile>) -> Result<[TableKey; 2]> {
        let Self { location, store, listing, .. } = self;
        let content =
            TableKey::of_content(location, store, listing, self.formats[0].is_text()).await?;
        let formats: Vec<_> = self.formats.iter().map(|format| format.name()).collect();
        let key = |content: &TableKey| {
            content
                .named("shards-1", &self.options)
                .at(&(&formats, published.map(|file| file.state)))
        };
        // The shards of a copy have no versions. Their published index is checked as it is used, but
        // labels and filters are not.
        match published.is_some() && store.origin().is_some() {
            true => {
                Ok([key(&content.vouched_for().at(&(store.origin(), listing.id()))), key(&content)])
            }
            false => Ok([key(&content), key(&content)]),
        }
    }

    /// Takes the entries that it meets out of `published`.
    async fn index(&self, published: &mut Published) -> Result<(Indexed, TableWriter)> {
        let Self { store, listing, formats, options, mode, progress, .. } = self;
        let job = |shard: usize| {
            let (Object { name, size, version }, format, mode) =
                (listing.get(shard), formats[shard], *mode);
            let old =
                published.remove(&*String::from_utf8_lossy(name)).filter(|_| mode == Mode::Open);
            let (store, name, options) = (store.clone(), name.to_vec(), options.clone());
            runtime::blocking(move || {
                let object = Object { name: &name, size, version };
                indexer::obtain(
                    format,
                    Input { store: &store, object, options: &options },
                    old,
                    mode,
                )
            })
        };
        // Parsing a text file keeps a core busy, and fetches 64 MiB at a time.
        let mut jobs = stream::iter(0..listing.len()).map(job).buffered(if formats[0].is_text() {
            2
        } else {
            16
        });

        let mut all = Indexed { starts: vec![0], ..Indexed::default() };
        let (mut table, mut hash) = (TableWriter::default(), Xxh3::new());
        progress(0, listing.len() as u64);
        while let Some(index) = jobs.try_next().await? {
            let object = listing.get(all.indexes.len());
            hash.update(
                [object.name.len() as u64, object.size].map(u64::to_le_bytes).as_flattened(),
            );
            hash.update(object.name);
            index.body().into_iter().for_each(|bytes| hash.update(bytes));
            tokio::task::block_in_place(|| all.push(index, *mode == Mode::Publish, &mut table))?;
            progress(all.indexes.len() as u64, listing.len() as u64);
        }
        Ok((Indexed { fingerprint: hash.digest(), ..all }, table))
    }

    /// Gives the files' real format too. Needs the I/O runtime.
    pub async fn open(self) -> Result<(&'static dyn Format, Arc<dyn Table>)> {
        let is_text = self.formats[0].is_text();
        let file = if is_text { None } else { indexer::find_published(&self.store).await };
        let [mut own_key, mut key] = self.keys(file.as_ref()).await?;
        if self.mode != Mode::Open {
            tokio::task::block_in_place(|| own_key.forget());
            (own_key, key) = Default::default();
        }
        let (mut others, mut is_built) = (Published::new(), false);
        let build = async {
            let file = file.as_ref().filter(|_| self.mode != Mode::Rebuild);
            (others, is_built) = (indexer::read_published(&self.store, file).await, true);
            self.index(&mut others).await
        };
        let (Indexed { indexes, schemas, starts, fingerprint, columns }, table) =
            own_key.get_or_await(build).await?;
        let Self { store, listing, formats, options, mode, progress, .. } = self;
        if !is_built {
            [0, listing.len()]
                .into_iter()
                .for_each(|done| progress(done as u64, listing.len() as u64));
        }
        let mut indexes: Vec<_> =
            indexes.into_iter().map(|index| index.load(&table)).collect::<Result<_>>()?;
        indexes.iter_mut().zip(columns).for_each(|(index, columns)| index.columns = columns);

        let shards = Shards { store, listing, options, indexes, schemas, starts, fingerprint, key };
        let format = common_format(&formats, &shards)?;
        for (shard, sheet) in shards.sheets().enumerate() {
            if let Some(line) = sheet.legacy_line {
                let place = shards.place(shard);
                warn(format!(
                    "{place}: line {line} is not UTF-8, so the file is read as Windows-1252"
                ));
            }
        }
        if mode == Mode::Publish && !format.is_text() {
            // Other patterns in this folder keep their entries.
            let stamps: Vec<_> =
                shards.listing.iter().map(|object| indexer::stamp(&shards.store, object)).collect();
            let encoded = tokio::task::block_in_place(|| {
                let others = others.values().map(|(stamp, index)| (stamp, index));
                index::encode(others.chain(stamps.iter().zip(&shards.indexes)))
            });
            shards.store.write(PUBLISHED, encoded?).await?;
        }
        Ok((format, runtime::blocking(move || format.read(shards)).await?))
    }
}

/// The format that the shards turned out to have.
fn common_format(expected: &[&'static dyn Format], shards: &Shards) -> Result<&'static dyn Format> {
    let actual: Vec<_> = (shards.details().zip(expected))
        .map(|(details, &expected)| {
            details.and_then(|details| format_called(&details.format)).unwrap_or(expected)
        })
        .collect();
    let first = actual[0];
    let differs =
        |other: &&dyn Format| other.name() != first.name() && !(other.is_text() && first.is_text());
    let Some(shard) = actual.iter().position(differs) else { return Ok(first) };
    Err(Error::config(format!(
        "the shards have two formats: {} is {}, but {} is {}",
        shards.place(0),
        first.name(),
        shards.place(shard),
        actual[shard].name()
    ))
    .help("choose one with a pattern"))
}
