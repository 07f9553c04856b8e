//! What a table is made from, and so where it is found.

use super::file::{MappedTable, TableWriter};
use super::slot::Slot;
use crate::error::{ErrorKind, Result};
use crate::exec::runtime;
use crate::store::backend::Store;
use crate::store::build_lock::{BuildLock, Turn};
use crate::store::listing::Listing;
use crate::store::location::Location;
use crate::store::spill::{Spill, TABLES};
use crate::store::stored_file::{StoredFile, local_state};
use futures::{StreamExt, stream};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::time::{Duration, SystemTime};
use xxhash_rust::xxh3::Xxh3;

/// Files that are smaller than this are read again in less time than a table takes to write.
const MIN_SHARED_BYTES: u64 = 4 << 20;

/// Names a table by everything that goes into it. A table whose key is the default is not shared.
///
/// Each kind of table has a name that ends in a revision, such as `shards-1`. Raise that whenever the
/// same input would give another table, or users will go on mapping the old one.
#[derive(Clone, Default)]
pub(crate) struct TableKey {
    /// Of the table's kind, place and settings.
    slot: u128,
    /// Of those and of the data's state. `None` if nothing would tell a stale table from a good one.
    hash: Option<u128>,
    is_worth_sharing: bool,
    /// The store in which the table may have been published.
    home: Option<Store>,
    publishes: bool,
    is_cached_only: bool,
}

fn chained(before: u128, more: &impl Serialize) -> u128 {
    let mut hash = Xxh3::new();
    hash.update(&before.to_le_bytes());
    hash.update(&serde_json::to_vec(more).expect("a key is plain data"));
    hash.digest128()
}

enum Lookup {
    Found(MappedTable),
    Missing(Option<BuildLock>),
}

impl TableKey {
    /// For what is made from the names and sizes in a listing.
    pub fn of_listing(location: &Location, store: &Store, listing: &Listing) -> Self {
        let slot = chained(0, &(store.origin(), listing.iter().next().map(|first| first.name)));
        Self {
            slot,
            hash: store.origin().map(|_| chained(slot, &listing.id())),
            is_worth_sharing: listing.is_large(),
            home: Some(store.clone()),
            publishes: location.publishes_tables,
            is_cached_only: false,
        }
    }

    /// For what is made from the content of some files. With `asks_server`, a bucket's listing is not
    /// trusted to be current. Needs the I/O runtime.
    pub async fn of_content(
        location: &Location,
        store: &Store,
        files: &Listing,
        asks_server: bool,
    ) -> Result<Self> {
        let is_large =
            files.iter().fold(0u64, |sum, file| sum.saturating_add(file.size)) >= MIN_SHARED_BYTES;
        let mut key = Self::of_listing(location, store, files).shared_if(is_large);
        let (local, files) = match store {
            Store::Local(local) => (local.clone(), files.clone()),
            Store::Remote(_) if asks_server && is_large => {
                let version = async |index| {
                    let listed = files.get(index);
                    let now = store.stat(&listed.key()).await.map(|now| (now.size, now.version));
                    now.ok().filter(|&(size, version)| size == listed.size && version != 0)
                };
                let versions: Vec<_> =
                    stream::iter(0..files.len()).map(version).buffered(32).collect().await;
                key.hash.take_if(|_| versions.contains(&None));
                return Ok(key.at(&versions));
            }
            Store::Remote(_) => {
                key.hash.take_if(|_| files.iter().any(|file| file.version == 0));
                return Ok(key);
            }
        };
        runtime::blocking(move || {
            let state =
                |name| std::fs::metadata(local.path_of(name)).ok().map(|now| local_state(&now));
            let states: Vec<_> = files.iter().map(|file| state(file.name)).collect();
            // A write within the same tick of the file system's clock would leave the state as it is.
            if let Some((seconds, nanos)) =
                states.iter().flatten().map(|state| (state[2], state[3])).max()
            {
                let tick = Duration::from_millis(if nanos == 0 { 1100 } else { 20 });
                let age = SystemTime::UNIX_EPOCH
                    .elapsed()
                    .unwrap_or_default()
                    .abs_diff(Duration::new(seconds, nanos as u32));
                std::thread::sleep(if is_large {
                    tick.saturating_sub(age)
                } else {
                    Duration::ZERO
                });
            }
            Ok(key.at(&states))
        })
        .await
    }

    /// For what is made from one of forebay's own files, at `place`.
    pub(in crate::store) fn of_file(place: &str, file: &StoredFile) -> Self {
        Self::default()
            .vouched_for()
            .named("file", &place)
            .at(&file.state)
            .shared_if(file.state[0] >= MIN_SHARED_BYTES / 8)
    }

    /// The key of a table of `kind` that is made from this one's input with `settings`.
    pub fn named(&self, kind: &str, settings: &impl Serialize) -> Self {
        Self { slot: chained(self.slot, &(kind, settings)), ..self.at(&(kind, settings)) }
    }

    /// Adds input that may change, and whose next state will supersede this one.
    pub fn at(&self, state: &impl Serialize) -> Self {
        Self { hash: self.hash.map(|hash| chained(hash, state)), ..self.clone() }
    }

    /// Adds the input of another table.
    pub fn and(&self, other: &Self) -> Self {
        let hash = self.hash.zip(other.hash).map(|(own, other)| chained(own, &other));
        Self {
            hash,
            is_worth_sharing: self.is_worth_sharing || other.is_worth_sharing,
            ..self.clone()
        }
    }

    /// Makes the key usable where the data's state is unknown, for a caller who adds all that matters.
    pub fn vouched_for(&self) -> Self {
        Self { hash: Some(self.hash.unwrap_or(0)), ..self.clone() }
    }

    pub fn shared_if(self, is_worth_sharing: bool) -> Self {
        Self { is_worth_sharing, ..self }
    }

    /// For a table that is published in another form, or not at all.
    pub fn cached_only(self) -> Self {
        Self { is_cached_only: true, ..self }
    }

    fn published_in(&self) -> Option<Store> {
        self.home.clone().filter(|_| !self.is_cached_only)
    }

    fn place(&self) -> Option<(Slot, u128)> {
        let hash = self.hash.filter(|_| self.is_worth_sharing)?;
        Some((Slot::new(self.slot)?, hash))
    }

    /// Removes the table from the cache, unless it is in use. Gives whether it is gone. It blocks.
    pub fn forget(&self) -> bool {
        self.place().is_none_or(|(slot, hash)| {
            slot.clear();
            !slot.keys().contains(&hash)
        })
    }

    /// The table, and the value that `build` gave beside it. If no process has built it, this one
    /// does. It blocks.
    pub fn get_or_build<A: Serialize + DeserializeOwned>(
        &self,
        build: impl FnOnce() -> Result<(A, TableWriter)>,
    ) -> Result<(A, MappedTable)> {
        match self.look_up()? {
            Lookup::Found(table) => table,
            Lookup::Missing(_lock) => {
                let (about, table) = build()?;
                self.keep(table.finish(&about, self.hash.unwrap_or(0))?)?
            }
        }
        .with_about()
    }

    /// As `get_or_build`. Needs the I/O runtime.
    pub async fn get_or_await<A: Serialize + DeserializeOwned>(
        &self,
        build: impl Future<Output = Result<(A, TableWriter)>>,
    ) -> Result<(A, MappedTable)> {
        let (finder, keeper) = (self.clone(), self.clone());
        match runtime::blocking(move || finder.look_up()).await? {
            Lookup::Found(table) => table,
            Lookup::Missing(_lock) => {
                let content = build
                    .await
                    .and_then(|(about, table)| table.finish(&about, self.hash.unwrap_or(0)))?;
                runtime::blocking(move || keeper.keep(content)).await?
            }
        }
        .with_about()
    }

    fn look_up(&self) -> Result<Lookup> {
        let Some((slot, hash)) = self.place() else { return Ok(Lookup::Missing(None)) };
        let (mut table, mut lock) = (slot.open(hash), None);
        let place = self.home.as_ref().map_or("a listing".into(), |store| store.locate(""));
        // If two builders in a row have left nothing, the others need not queue up to fail.
        for _ in 0..2 {
            if table.is_some() || lock.is_some() {
                break;
            } else if let Turn::Mine(own) = slot.lock(&format!("indexing {place}")) {
                lock = Some(own);
            }
            table = slot.open(hash);
        }
        match table {
            Some(table) => self.publish(&table).map(|()| Lookup::Found(table)),
            None => Ok(self
                .download(&slot, hash)
                .map_or(Lookup::Missing(lock.flatten()), Lookup::Found)),
        }
    }

    fn keep(&self, content: Spill) -> Result<MappedTable> {
        let Some((slot, _)) = self.place() else { return MappedTable::open(content.finish()?) };
        let table = slot.save(content)?;
        tracing::debug!("built the table {:032x}", table.key);
        self.publish(&table).map(|()| table)
    }

    fn download(&self, slot: &Slot, hash: u128) -> Option<MappedTable> {
        let (store, name) = (self.published_in()?, published_name(hash));
        let place = store.locate(&name);
        let read =
            runtime::spawn(async move { StoredFile::in_store(&store, &name).await?.read().await });
        let table = read.and_then(runtime::block_on).and_then(|bytes| {
            let table = MappedTable::open(bytes)?;
            table.verify()?;
            let mut copy = Spill::default();
            copy.append(&table.bytes);
            (table.key == hash).then(|| slot.save(copy)).transpose()
        });
        table.unwrap_or_else(|error| {
            if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Denied) {
                crate::warning::warn(format!("ignoring {place}: {error:#}"));
            }
            None
        })
    }

    fn publish(&self, table: &MappedTable) -> Result<()> {
        let Some(store) = self.published_in().filter(|_| self.publishes) else { return Ok(()) };
        let (name, bytes) = (published_name(table.key), table.bytes.clone());
        runtime::block_on(runtime::spawn(async move {
            match store.stat(&name).await {
                Ok(published) if published.size == bytes.len() as u64 => Ok(()),
                _ => store.write(&name, bytes).await,
            }
        })?)
    }
}

fn published_name(hash: u128) -> String {
    format!(".forebay/{TABLES}/{hash:032x}")
}
