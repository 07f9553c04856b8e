//! The file behind a seek index: records that any process may append.
//!
//! Each record has its own name, version and checksum. So a file needs no lock and no first writer,
//! and whatever is torn, damaged or newer costs only itself.

use crate::sync::lock;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::{Mutex, MutexGuard};
use xxhash_rust::xxh3::xxh3_64;

/// With the version.
const NAME: &[u8; 4] = b"FBS\x01";
/// The name, the checksum of the rest, the key, and the number of points.
pub(super) const HEADER: usize = 4 + 4 + 8 + 2;

const SHARDS: usize = 64;

pub(super) struct Log {
    file: File,
    /// Each key's offset times 2^16, plus its number of points. A key's remainder chooses its shard.
    places: [Mutex<HashMap<u64, u64>>; SHARDS],
    /// How much of the file has been looked through.
    scanned: Mutex<u64>,
}

enum Parsed<'a> {
    Record(u64, &'a [[u8; 8]]),
    Short,
    Damaged,
}

fn parse(bytes: &[u8]) -> Parsed<'_> {
    let Some(header) = bytes.first_chunk::<HEADER>() else { return Parsed::Short };
    let number = |range: std::ops::Range<usize>| {
        header[range].iter().rfold(0, |number, &byte| number << 8 | u64::from(byte))
    };
    match bytes.get(8..HEADER + 8 * number(16..18) as usize) {
        _ if !header.starts_with(NAME) => Parsed::Damaged,
        None => Parsed::Short,
        Some(checked) if xxh3_64(checked) as u32 != number(4..8) as u32 => Parsed::Damaged,
        Some(checked) => Parsed::Record(number(8..16), checked[HEADER - 8..].as_chunks().0),
    }
}

impl Log {
    fn shard(&self, key: u64) -> MutexGuard<'_, HashMap<u64, u64>> {
        lock(&self.places[key as usize % SHARDS])
    }

    /// It may give fewer bytes, which then count as a record that is cut short.
    fn read(&self, offset: u64, len: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; len];
        #[cfg(unix)]
        let read = std::os::unix::fs::FileExt::read_at(&self.file, &mut bytes, offset)?;
        #[cfg(windows)]
        let read = std::os::windows::fs::FileExt::seek_read(&self.file, &mut bytes, offset)?;
        bytes.truncate(read);
        Ok(bytes)
    }

    /// Takes in what has been appended since the last time.
    fn catch_up(&self, scanned: &mut u64) -> io::Result<()> {
        /// More than the longest record.
        const PART: u64 = 1 << 20;
        let len = self.file.metadata()?.len();
        if len < *scanned {
            self.places.iter().for_each(|shard| lock(shard).clear());
            *scanned = 0;
        }
        while *scanned < len {
            let (first, mut place) = (*scanned, 0);
            let bytes = self.read(first, (len - first).min(PART) as usize)?;
            let is_last = (bytes.len() as u64) < PART;
            while place < bytes.len() {
                match parse(&bytes[place..]) {
                    Parsed::Record(key, points) => {
                        self.shard(key)
                            .insert(key, (first + place as u64) << 16 | points.len() as u64);
                        place += HEADER + 8 * points.len();
                        *scanned = first + place as u64;
                    }
                    Parsed::Short if !is_last => break,
                    // At the end it may still be being written, so it is looked at again unless a whole
                    // record follows it.
                    _ => {
                        place += 1 + memchr::memchr(NAME[0], &bytes[place + 1..])
                            .unwrap_or(bytes.len() - place - 1)
                    }
                }
            }
            if is_last {
                break;
            }
            *scanned = first + place as u64;
        }
        Ok(())
    }

    /// One that cannot be written is still read.
    pub fn open(path: &Path) -> io::Result<Self> {
        let made = std::fs::create_dir_all(path.parent().unwrap_or(path));
        let opened =
            made.and_then(|()| File::options().read(true).append(true).create(true).open(path));
        let file = opened.or_else(|error| File::open(path).map_err(|_| error))?;
        let log =
            Self { file, places: std::array::from_fn(|_| Mutex::default()), scanned: 0.into() };
        log.catch_up(&mut lock(&log.scanned))?;
        Ok(log)
    }

    /// A key that it knows takes no lock but its shard's, and that not while the file is read.
    pub fn get(&self, key: u64) -> Option<Vec<[u8; 8]>> {
        let known = || self.shard(key).get(&key).copied();
        let place = known().or_else(|| {
            self.catch_up(&mut lock(&self.scanned)).ok()?;
            known()
        })?;
        match parse(&self.read(place >> 16, HEADER + 8 * usize::from(place as u16)).ok()?) {
            Parsed::Record(found, points) if found == key => Some(points.into()),
            _ => {
                self.shard(key).remove(&key);
                None
            }
        }
    }

    /// There are fewer than 2^16 points.
    pub fn append(&self, key: u64, points: &[[u8; 8]]) -> io::Result<()> {
        let checked =
            [&key.to_le_bytes()[..], &(points.len() as u16).to_le_bytes(), points.as_flattened()]
                .concat();
        let record = [&NAME[..], &(xxh3_64(&checked) as u32).to_le_bytes(), &checked].concat();
        (&self.file).write_all(&record)
    }
}
