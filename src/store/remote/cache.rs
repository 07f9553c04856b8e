//! The disk cache of remote data, which the processes of a host share.
//!
//! An entry is one chunk of one version of an object. It is published by a rename and carries a
//! checksum, so no kill, power cut or full disk can make a reader take half of one. Readers need no
//! lock. Writers lock the file `usage` only to count their bytes, and one at a time evicts.

use crate::error::{Error, Result};
use crate::store::files::{cache_folder, locked_temporary, remove_orphans};
use crate::store::listing::Object;
use crate::sync::lock;
use bytes::Bytes;
use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, Write};
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant, SystemTime};
use xxhash_rust::xxh3::{Xxh3, xxh3_64_with_seed};

/// Entries are aligned chunks of a fixed size, because the ranges that are read differ between
/// epochs.
pub(super) const CHUNK: u64 = 256 << 10;
/// The folder's name carries the format's version.
const FOLDER: &str = "data-v1";

#[derive(Clone, Debug)]
pub(in crate::store) struct CacheSettings {
    pub folder: Option<PathBuf>,
    pub limit: u64,
}

pub(super) struct DiskCache {
    folder: PathBuf,
    limit: u64,
    origin: String,
    opened: SystemTime,
    /// When this process may next try to store, if it could not the last time.
    paused_until: Mutex<Option<Instant>>,
    /// This process's writers queue here, rather than poll the file's lock.
    counting: Mutex<()>,
}

/// The disk space that a file of `len` bytes takes.
fn footprint(len: u64) -> u64 {
    len.next_multiple_of(4096)
}

#[derive(PartialEq)]
enum Room {
    Found,
    /// Another writer is evicting.
    BeingMade,
    None,
}

/// `None` in a new or damaged file.
fn read_count(usage: &mut File) -> Option<u64> {
    let mut count = [0; 8];
    usage.read_exact(&mut count).ok().map(|()| u64::from_le_bytes(count))
}

fn write_count(usage: &mut File, count: u64) -> io::Result<()> {
    usage.rewind()?;
    usage.write_all(&count.to_le_bytes())
}

impl DiskCache {
    /// Creates the cache's folder. Like the other methods, it does blocking I/O.
    pub fn open(settings: CacheSettings, origin: String) -> Result<Self> {
        let folder = settings.folder.or_else(cache_folder);
        let folder = folder
            .ok_or_else(|| Error::config("there is no cache folder; set FOREBAY_CACHE_DIR"))?;
        let folder = std::path::absolute(folder.join(FOLDER))?;
        fs::create_dir_all(&folder).map_err(|error| {
            Error::from(error).context(format!("cannot make the cache {}", folder.display()))
        })?;
        remove_orphans(&folder);
        // File times come from a coarser clock, which lags behind this one.
        let opened = SystemTime::now() - Duration::from_millis(20);
        let (paused_until, counting) = Default::default();
        Ok(Self { folder, limit: settings.limit, origin, opened, paused_until, counting })
    }

    pub fn key(&self, object: Object, chunk: u64) -> u128 {
        let mut hash = Xxh3::new();
        let numbers = [object.size, object.version, chunk, self.origin.len() as u64];
        hash.update(numbers.map(u64::to_le_bytes).as_flattened());
        hash.update(self.origin.as_bytes());
        hash.update(object.name);
        hash.digest128()
    }

    fn path(&self, key: u128) -> PathBuf {
        self.folder.join(format!("{:02x}/{key:032x}", key >> 120))
    }

    /// A damaged entry is a miss.
    pub fn get(&self, key: u128) -> Option<Bytes> {
        let (mut file, mut bytes) = (File::open(self.path(key)).ok()?, Vec::new());
        file.read_to_end(&mut bytes).ok()?;
        let (content, checksum) = bytes.split_last_chunk()?;
        if xxh3_64_with_seed(content, key as u64) != u64::from_le_bytes(*checksum) {
            return None;
        }
        let _ = file.set_modified(SystemTime::now());
        bytes.truncate(content.len());
        Some(bytes.into())
    }

    /// A failure only means that the chunk will be fetched again.
    pub fn put(&self, key: u128, content: &[u8]) {
        if self.is_paused() {
            return;
        }
        let (why, pause) = match self.store(key, content) {
            Ok(Room::Found | Room::BeingMade) => return,
            Ok(Room::None) => ("it is full of data in use".to_owned(), Duration::from_secs(3600)),
            Err(error) => (error.to_string(), Duration::from_secs(30)),
        };
        if lock(&self.paused_until).replace(Instant::now() + pause).is_none() {
            tracing::warn!("the cache {} takes no more for now: {why}", self.folder.display());
        }
    }

    fn is_paused(&self) -> bool {
        lock(&self.paused_until).is_some_and(|until| Instant::now() < until)
    }

    /// Writes an entry, if there is room for it.
    fn store(&self, key: u128, content: &[u8]) -> io::Result<Room> {
        let path = self.path(key);
        fs::create_dir_all(path.parent().expect("an entry is in a folder"))?;
        let mut file = locked_temporary(&self.folder)?;
        file.write_all(content)?;
        file.write_all(&xxh3_64_with_seed(content, key as u64).to_le_bytes())?;

        let (needed, mut file) = (footprint(content.len() as u64 + 8), Some(file));
        let mut publish = || {
            self.with_usage(|usage| {
                let replaced = fs::metadata(&path).map_or(0, |old| footprint(old.len()));
                let used = read_count(usage).map(|used| used.saturating_sub(replaced));
                match used.map(|used| used.saturating_add(needed)) {
                    // Counted before it appears, so that a kill can only make the count too high.
                    Some(used) if used <= self.limit => write_count(usage, used)?,
                    _ => return Ok(Room::None),
                }
                file.take().expect("it is published once").persist(&path)?;
                Ok(Room::Found)
            })
        };
        if publish()? == Room::Found {
            return Ok(Room::Found);
        }
        let Some(_evicting) = self.try_lock("evicting", Duration::from_millis(200))? else {
            return Ok(Room::BeingMade);
        };
        if publish()? == Room::Found {
            return Ok(Room::Found);
        }
        // What others add during the walk may be counted twice, which errs on the safe side.
        let before = self.with_usage(|usage| Ok(read_count(usage)))?;
        let left = self.evict(needed)?;
        self.with_usage(|usage| {
            let added =
                read_count(usage).zip(before).map_or(0, |(now, then)| now.saturating_sub(then));
            write_count(usage, left.saturating_add(added))
        })?;
        publish()
    }

    /// A process that has been suspended with the lock must not hold up the others for long.
    fn with_usage<T>(&self, work: impl FnOnce(&mut File) -> io::Result<T>) -> io::Result<T> {
        let _turn = lock(&self.counting);
        let patience = if self.is_paused() { Duration::ZERO } else { Duration::from_secs(2) };
        let usage = self.try_lock("usage", patience)?;
        work(&mut usage.ok_or_else(|| io::Error::other("another process holds its lock"))?)
    }

    fn try_lock(&self, name: &str, patience: Duration) -> io::Result<Option<File>> {
        let (mut options, began) = (File::options(), Instant::now());
        let file = options.read(true).write(true).create(true).open(self.folder.join(name))?;
        loop {
            match file.try_lock() {
                Err(TryLockError::WouldBlock) if began.elapsed() >= patience => return Ok(None),
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_micros(200)),
                locked => return locked.map(|()| Some(file)).map_err(io::Error::from),
            }
        }
    }

    /// Evicts the least recently used entries, and returns the bytes in use. What has been used since
    /// this process began stays: each epoch reads everything once, so swapping a part of the
    /// dataset for another part would only turn hits into misses.
    fn evict(&self, needed: u64) -> io::Result<u64> {
        let mut entries = Vec::new();
        for entry in walkdir::WalkDir::new(&self.folder).min_depth(2).into_iter().flatten() {
            let key = u128::from_str_radix(&entry.file_name().to_string_lossy(), 16);
            if let (Ok(key), Ok(metadata)) = (key, entry.metadata()) {
                entries.push((metadata.modified()?, footprint(metadata.len()), key));
            }
        }
        entries.sort_unstable();
        let mut used: u64 = entries.iter().map(|entry| entry.1).sum();
        // A tenth is freed at a time, because this walk is slow.
        let goal = (self.limit - self.limit / 10).saturating_sub(needed);
        for (last_use, bytes, key) in entries {
            let is_evicted = used > if last_use < self.opened { goal } else { self.limit };
            if is_evicted && fs::remove_file(self.path(key)).is_ok() {
                used -= bytes;
            }
        }
        Ok(used)
    }
}
