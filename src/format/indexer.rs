//! Gets each shard's index: from the cache, from beside the shards, or by reading the shard.

use super::index::{self, Column, ShardIndex, Stamp};
use super::input::{Input, Options};
use super::interface::{Format, Table};
use super::registry::{FORMATS, format_by_content};
use super::shards::Shards;
use crate::error::{Error, ErrorKind, Result, guarded};
use crate::exec::runtime;
use crate::store::{Listing, Object, Store, cache_folder, replace_file};
use crate::warning::warn;
use futures::{StreamExt, TryStreamExt, stream};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

const PUBLISHED: &str = ".forebay/shards";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    Open,
    Rebuild,
    Publish,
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

/// Indexes a file as `expected`, or else as what its content shows it to be.
fn build(expected: &'static dyn Format, input: Input) -> Result<ShardIndex> {
    let index_as = |format: &dyn Format| {
        let mut index = guarded("decode", || format.index(input)?.checked())?;
        index.details.get_or_insert_default().format = format.name().into();
        Ok(index)
    };
    index_as(expected).or_else(|error: Error| {
        let may_be_misnamed = error.kind() == ErrorKind::Corrupt && !input.options.is_format_given;
        match may_be_misnamed.then(|| format_by_content(input)) {
            Some(Ok(Some(actual))) if actual.name() != expected.name() => index_as(actual),
            _ => Err(error),
        }
    })
}

/// Whether a stored index can be used without reading its shard. One of version 1 has no decoded
/// sizes, which a tar does not need; and it skips members in dot-folders, which leaves gaps.
fn is_sufficient(format: &dyn Format, index: &ShardIndex, size: u64) -> bool {
    let (mut end, mut widest_gap) = (0, 0);
    if index.details.is_some() {
        return true;
    }
    for part in &index.parts {
        (widest_gap, end) = (widest_gap.max(part.start.saturating_sub(end)), part.range().end);
    }
    // `tar` pads an archive to a multiple of 10,240 bytes.
    format.name() == "tar" && end > 0 && widest_gap <= 2048 && size.saturating_sub(end) <= 12_288
}

/// It blocks.
fn obtain(
    format: &'static dyn Format,
    input: Input,
    published: Option<(Stamp, ShardIndex)>,
    mode: Mode,
) -> Result<ShardIndex> {
    let (shard, place) = (stamp(input.store, input.object), input.place());
    let path = cache_path(&shard);
    let from_cache = || cached(path.as_ref().filter(|_| mode == Mode::Open)?, &shard);
    let stored = match (from_cache(), published) {
        (Some(index), _) => Some(index),
        (_, Some((made, index))) if still_holds(&made, &shard) => Some(index),
        (_, Some(_)) => {
            warn(format!(
                "{} is stale for {place}, which is indexed again",
                input.store.locate(PUBLISHED)
            ));
            None
        }
        (_, None) => None,
    };
    let outdated = match stored {
        Some(index) if is_sufficient(format, &index, shard.size) => return Ok(index),
        outdated => outdated,
    };
    let _turn = path.as_deref().filter(|_| !format.is_text()).and_then(take_turn);
    if let Some(index) = from_cache().filter(|index| index.details.is_some()) {
        return Ok(index);
    }
    let index = match (build(format, input), outdated) {
        (Ok(index), _) => index,
        (Err(error), Some(outdated)) if error.kind() == ErrorKind::Corrupt => return Ok(outdated),
        (Err(error), _) => {
            let verb = if format.is_text() { "open" } else { "index" };
            return Err(error.context(format!("cannot {verb} {place}")));
        }
    };
    let Some(path) = path.filter(|_| index.sheet.is_none()) else { return Ok(index) };
    match replace_file(&path, &index::encode([(&shard, &index)])) {
        // Opening works without a cache, only more slowly the next time.
        Err(error) if mode == Mode::Rebuild => {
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
                warn(format!("ignoring {}: {error:#}", store.locate(PUBLISHED)));
            }
            Published::new()
        }
    }
}

/// The format that the shards turned out to have.
fn common_format(expected: &[&'static dyn Format], shards: &Shards) -> Result<&'static dyn Format> {
    let stated = |name: &str| FORMATS.iter().copied().find(|format| format.name() == name);
    let actual: Vec<_> = (shards.details().zip(expected))
        .map(|(details, &expected)| {
            details.and_then(|details| stated(&details.format)).unwrap_or(expected)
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

/// Opens the files of `listing`, whose names suggest `formats`, and gives their real format too.
/// `progress` gets the number done, and the number of all. Needs the I/O runtime.
pub(crate) async fn index_all(
    (store, listing): (Store, Listing),
    formats: Vec<&'static dyn Format>,
    options: Options,
    mode: Mode,
    progress: &(dyn Fn(u64, u64) + Send + Sync),
) -> Result<(&'static dyn Format, Arc<dyn Table>)> {
    let is_text = formats[0].is_text();
    let mut known =
        if mode == Mode::Rebuild || is_text { Published::new() } else { published(&store).await };
    let job = |shard: usize| {
        let (Object { name, size, version }, format) = (listing.get(shard), formats[shard]);
        let old = known.remove(&*String::from_utf8_lossy(name)).filter(|_| mode == Mode::Open);
        let (store, name, options) = (store.clone(), name.to_vec(), options.clone());
        runtime::blocking(move || {
            let object = Object { name: &name, size, version };
            obtain(format, Input { store: &store, object, options: &options }, old, mode)
        })
    };
    // Parsing a text file takes a few times its size.
    let mut jobs = stream::iter(0..listing.len()).map(job).buffered(if is_text { 2 } else { 16 });

    let (mut indexes, mut starts, mut hash) =
        (Vec::with_capacity(listing.len()), vec![0], Xxh3::new());
    let mut schemas: Vec<(usize, Vec<Column>)> = Vec::new();
    progress(0, listing.len() as u64);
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
        hash.update([object.name.len() as u64, object.size].map(u64::to_le_bytes).as_flattened());
        hash.update(object.name);
        hash.update(&index.body());
        starts.push(starts[shard] + index.rows());
        index.shrink();
        indexes.push(index);
        progress(shard as u64 + 1, listing.len() as u64);
    }
    drop(jobs);

    let shards =
        Shards { store, listing, options, indexes, schemas, starts, fingerprint: hash.digest() };
    let format = common_format(&formats, &shards)?;
    if mode == Mode::Publish && !format.is_text() {
        // Other patterns in this folder keep their entries.
        let stamps: Vec<_> =
            shards.listing.iter().map(|object| stamp(&shards.store, object)).collect();
        let others = known.values().map(|(stamp, index)| (stamp, index));
        let encoded = index::encode(others.chain(stamps.iter().zip(&shards.indexes)));
        shards.store.write(PUBLISHED, encoded.into()).await?;
    }
    Ok((format, runtime::blocking(move || format.read(shards)).await?))
}
