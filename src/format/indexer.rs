//! Gets each shard's index: from the cache, from beside the shards, or by reading the shard.

use super::index::{self, ShardIndex, Stamp};
use super::input::Input;
use super::interface::Format;
use super::registry::format_by_content;
use crate::error::{Error, ErrorKind, Result, guarded};
use crate::exec::runtime;
use crate::store::{BuildLock, Object, Store, StoredFile, Turn, cache_folder, replace_file};
use crate::warning::warn;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use xxhash_rust::xxh3::xxh3_128;

pub(super) const PUBLISHED: &str = ".forebay/shards";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    Open,
    Rebuild,
    Publish,
}

pub(crate) fn stamp(store: &Store, object: Object) -> Stamp {
    let (origin, name) = (store.origin().map(str::to_owned), object.key().into_owned());
    Stamp { origin, name, size: object.size, version: object.version }
}

/// A copy of the data in another place has other versions. Its index is checked as it is used.
pub(crate) fn still_holds(made: &Stamp, now: &Stamp) -> bool {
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
    let (made, index) = index::decode(&fs::read(path).ok()?.into()).ok()?.pop()?;
    (made == *shard).then_some(index)
}

/// Waits for any other process of this host that is building the same index.
fn take_turn(path: &Path, place: &str) -> Option<BuildLock> {
    match BuildLock::take(&path.with_extension("lock"), &format!("indexing {place}")) {
        Turn::Mine(lock) => lock,
        Turn::Waited => None,
    }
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
    for part in index.parts.iter() {
        (widest_gap, end) = (widest_gap.max(part.start.saturating_sub(end)), part.range().end);
    }
    // `tar` pads an archive to a multiple of 10,240 bytes.
    format.name() == "tar" && end > 0 && widest_gap <= 2048 && size.saturating_sub(end) <= 12_288
}

/// It blocks.
pub(super) fn obtain(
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
    let _turn =
        path.as_deref().filter(|_| !format.is_text()).and_then(|path| take_turn(path, &place));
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
    match replace_file(&path, &index::encode([(&shard, &index)])?) {
        // Opening works without a cache, only more slowly the next time.
        Err(error) if mode == Mode::Rebuild => {
            Err(Error::from(error).context(format!("cannot write {}", path.display())))
        }
        _ => Ok(index),
    }
}

pub(super) type Published = BTreeMap<String, (Stamp, ShardIndex)>;

/// A file that cannot be used counts as none. Needs the I/O runtime.
pub(super) async fn find_published(store: &Store) -> Option<StoredFile> {
    StoredFile::in_store(store, PUBLISHED).await.map_err(|error| pass_over(store, error)).ok()
}

/// Needs the I/O runtime.
pub(super) async fn read_published(store: &Store, file: Option<&StoredFile>) -> Published {
    let Some(file) = file else { return Published::new() };
    let read = async {
        let bytes = file.read().await?;
        runtime::blocking(move || index::decode(&bytes)).await
    };
    let entries = read.await.map_err(|error| pass_over(store, error)).unwrap_or_default();
    entries.into_iter().map(|entry| (entry.0.name.clone(), entry)).collect()
}

fn pass_over(store: &Store, error: Error) {
    if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Denied) {
        warn(format!("ignoring {}: {error:#}", store.locate(PUBLISHED)));
    }
}
