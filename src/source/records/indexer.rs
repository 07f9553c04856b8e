//! Gets each shard's index: from the cache, from beside the shards, or by reading the shard.

use super::Records;
use super::detect::{Detected, Format, detect};
use super::index::{self, Column, ShardIndex, Stamp};
use crate::error::{Error, ErrorKind, Result, guarded};
use crate::exec::runtime;
use crate::store::{Listing, Object, SavedListing, Store, cache_folder, replace_file};
use futures::{StreamExt, TryStreamExt, stream};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

const PUBLISHED: &str = ".forebay/shards";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    Open,
    Rebuild,
    Publish,
}

/// What [`Records::cache_index`] or [`Records::publish_index`] has saved.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SavedIndex {
    /// The listing, if the location is a folder.
    pub listing: Option<SavedListing>,
    /// The number of shards that were indexed. Images and manifests have none.
    pub shards: u64,
    /// The number of samples in them.
    pub samples: u64,
}

/// Files with their indexes.
pub(super) struct Shards {
    pub store: Store,
    pub listing: Listing,
    /// Without their columns.
    pub indexes: Vec<ShardIndex>,
    /// Each different list of columns, with the first shard that has it.
    #[cfg_attr(not(feature = "arrow"), expect(dead_code))]
    pub schemas: Vec<(usize, Vec<Column>)>,
    /// The index of each shard's first sample, and then the number of samples.
    pub starts: Vec<u64>,
    /// Covers names, sizes and places, but no dates or ETags. Stored checkpoints hold it.
    pub fingerprint: u64,
}

fn stamp(store: &Store, object: Object) -> Stamp {
    let (origin, name) = (store.origin().map(str::to_owned), object.key().into_owned());
    Stamp { origin, name, size: object.size, version: object.version }
}

/// A copy of the data in another place has other versions. Its index is checked as it is used.
fn still_holds(made: &Stamp, now: &Stamp) -> bool {
    let comparable =
        made.origin == now.origin && made.origin.is_some() && made.version != 0 && now.version != 0;
    made.size == now.size && (!comparable || made.version == now.version)
}

fn cache_path(shard: &Stamp) -> Option<PathBuf> {
    // With no version, nothing would tell a stale index from a good one.
    let origin = shard.origin.as_ref().filter(|_| shard.version != 0)?;
    let name = xxh3_128(format!("{origin}\0{}", shard.name).as_bytes());
    Some(cache_folder()?.join(format!("shards/{name:032x}")))
}

fn cached(path: &Path, shard: &Stamp) -> Option<ShardIndex> {
    let (made, index) = index::decode(&fs::read(path).ok()?).ok()?.pop()?;
    (made == *shard).then_some(index)
}

/// Waits for any other process of this host that is building the same index.
fn take_turn(path: &Path) -> Option<File> {
    fs::create_dir_all(path.parent()?).ok()?;
    File::create(path.with_extension("lock")).ok().filter(|file| file.lock().is_ok())
}

fn build(format: Format, store: &Store, object: Object) -> Result<ShardIndex> {
    guarded("decode", || match format {
        #[cfg(feature = "parquet")]
        Format::Parquet => super::columnar::parquet::index(store, object),
        #[cfg(not(feature = "parquet"))]
        Format::Parquet => Err(format.not_built()),
        #[cfg(feature = "arrow")]
        Format::Arrow => super::columnar::ipc::index(store, object),
        #[cfg(not(feature = "arrow"))]
        Format::Arrow => Err(format.not_built()),
        _ => super::tar::index(store, object),
    })
}

/// Blocks.
fn obtain(
    format: Format,
    store: &Store,
    object: Object,
    published: Option<(Stamp, ShardIndex)>,
    mode: Mode,
) -> Result<ShardIndex> {
    let (shard, place) = (stamp(store, object), store.locate(&object.key()));
    let path = cache_path(&shard);
    let from_cache = || cached(path.as_ref().filter(|_| mode == Mode::Open)?, &shard);
    match (from_cache(), published) {
        (Some(index), _) => return Ok(index),
        (_, Some((made, index))) if still_holds(&made, &shard) => return Ok(index),
        (_, Some(_)) => tracing::warn!(
            "{} is stale for {place}, which is indexed again",
            store.locate(PUBLISHED)
        ),
        (_, None) => {}
    }
    let _turn = path.as_deref().and_then(take_turn);
    if let Some(index) = from_cache() {
        return Ok(index);
    }
    let index = build(format, store, object)
        .and_then(ShardIndex::checked)
        .map_err(|error| error.context(format!("cannot index {place}")))?;
    let saved = path.map(|path| (replace_file(&path, &index::encode([(&shard, &index)])), path));
    match saved {
        // Opening works without a cache, only more slowly the next time.
        Some((Err(error), path)) if mode == Mode::Rebuild => {
            Err(Error::from(error).context(format!("cannot write {}", path.display())))
        }
        _ => Ok(index),
    }
}

type Published = BTreeMap<String, (Stamp, ShardIndex)>;

async fn published(store: &Store) -> Published {
    match store.read_unlisted(PUBLISHED).await.and_then(|bytes| index::decode(&bytes)) {
        Ok(entries) => entries.into_iter().map(|entry| (entry.0.name.clone(), entry)).collect(),
        Err(error) => {
            if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Denied) {
                tracing::warn!("ignoring {}: {error:#}", store.locate(PUBLISHED));
            }
            Published::new()
        }
    }
}

impl Shards {
    /// Needs the I/O runtime.
    pub async fn open(
        records: &Records,
        format: Format,
        store: Store,
        listing: Listing,
        mode: Mode,
    ) -> Result<Self> {
        let mut known =
            if mode == Mode::Rebuild { Published::new() } else { published(&store).await };
        let job = |shard: usize| {
            let Object { name, size, version } = listing.get(shard);
            let old = known.remove(&*String::from_utf8_lossy(name)).filter(|_| mode == Mode::Open);
            let (store, name) = (store.clone(), name.to_vec());
            runtime::blocking(move || {
                obtain(format, &store, Object { name: &name, size, version }, old, mode)
            })
        };
        let mut jobs = stream::iter(0..listing.len()).map(job).buffered(16);

        let (mut indexes, mut starts, mut hash) =
            (Vec::with_capacity(listing.len()), vec![0], Xxh3::new());
        let mut schemas: Vec<(usize, Vec<Column>)> = Vec::new();
        (records.progress)(0, listing.len() as u64);
        while let Some(mut index) = jobs.try_next().await? {
            let (shard, object) = (indexes.len(), listing.get(indexes.len()));
            let alike = |old: &[Column]| {
                old.iter()
                    .map(|c| (&c.name, &c.kind))
                    .eq(index.columns.iter().map(|c| (&c.name, &c.kind)))
            };
            if !schemas.iter().any(|old| alike(&old.1)) {
                schemas.push((shard, index.columns.clone()));
            }
            if mode != Mode::Publish {
                index.columns = vec![];
            }
            hash.update(
                [object.name.len() as u64, object.size].map(u64::to_le_bytes).as_flattened(),
            );
            hash.update(object.name);
            hash.update(&index.body());
            starts.push(
                starts[shard] + index.parts.iter().map(|part| u64::from(part.rows)).sum::<u64>(),
            );
            index.shrink();
            indexes.push(index);
            (records.progress)(shard as u64 + 1, listing.len() as u64);
        }
        drop(jobs);

        if mode == Mode::Publish {
            // Other patterns in this folder keep their entries.
            let stamps: Vec<_> = listing.iter().map(|object| stamp(&store, object)).collect();
            let others = known.values().map(|(stamp, index)| (stamp, index));
            let encoded = index::encode(others.chain(stamps.iter().zip(&indexes)));
            store.write(PUBLISHED, encoded.into()).await?;
        }
        Ok(Self { store, listing, indexes, schemas, starts, fingerprint: hash.digest() })
    }

    pub fn samples(&self) -> u64 {
        self.starts[self.indexes.len()]
    }

    /// A sample's shard, and its number there.
    pub fn find(&self, index: u64) -> (usize, u64) {
        let shard = self.starts.partition_point(|&start| start <= index) - 1;
        (shard, index - self.starts[shard])
    }

    pub fn place(&self, shard: usize) -> String {
        self.store.locate(&self.listing.get(shard).key())
    }
}

/// The error for a shard that is not what its index says.
pub(super) fn stale(what: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Index, format!("the shard's index is stale: {what}"))
        .help("run `forebay index` again, with --publish if it was published")
}

pub(super) async fn save(mut records: Records, mode: Mode) -> Result<SavedIndex> {
    records.location = records.location.fresh_listing();
    let Detected { format, store, listing, is_folder } = detect(&records).await?;
    let (mut shards, mut samples) = (0, 0);
    if !matches!(format, Format::Images | Format::Manifest) {
        let opened = Shards::open(&records, format, store, listing, mode).await?;
        (shards, samples) = (opened.indexes.len() as u64, opened.samples());
    }
    let listing = match mode {
        _ if !is_folder => None,
        Mode::Publish => Some(records.location.publish_listing().await?),
        _ => Some(records.location.cache_listing().await?),
    };
    Ok(SavedIndex { listing, shards, samples })
}
