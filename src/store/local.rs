//! A folder on a local or mounted disk. It is read directly: through object_store a small file
//! costs five times as much, and some legal names cannot be listed.

use super::listing::{Listing, ListingBuilder, Object, Versions, changed, is_hidden};
use super::pattern::Scope;
use crate::error::{Error, ErrorKind, Result};
use bytes::Bytes;
use std::collections::HashMap;
use std::fs::{self, File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant, SystemTime};
use walkdir::{DirEntry, WalkDir};

pub(crate) struct Local {
    /// As the user wrote it.
    root: PathBuf,
    /// Unaffected by a later change of the working directory.
    absolute: PathBuf,
    origin: String,
    /// Rises by four with each slow read, and falls by one with each fast one.
    slowness: AtomicU32,
}

fn version(metadata: &Metadata) -> u64 {
    let since_1970 =
        metadata.modified().ok().and_then(|t| t.duration_since(SystemTime::UNIX_EPOCH).ok());
    since_1970.map_or(0, |time| time.as_nanos() as u64)
}

impl Local {
    pub(super) fn open(root: PathBuf) -> Result<Self> {
        let absolute = fs::canonicalize(&root)?;
        if !absolute.is_dir() {
            return Err(Error::config("it is a file, not a folder"));
        }
        Ok(Self { root, origin: absolute.display().to_string(), absolute, slowness: 0.into() })
    }

    pub(super) fn root(&self) -> &Path {
        &self.root
    }

    pub(super) fn origin(&self) -> &str {
        &self.origin
    }

    fn name_of(&self, path: &Path) -> Vec<u8> {
        let parts = path.strip_prefix(&self.absolute).unwrap_or(path).iter();
        parts.map(|part| part.as_encoded_bytes()).collect::<Vec<_>>().join(&b'/')
    }

    pub(super) fn path_of(&self, name: &[u8]) -> PathBuf {
        #[cfg(unix)]
        let name = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(name);
        #[cfg(not(unix))]
        let name = String::from_utf8_lossy(name).replace('/', std::path::MAIN_SEPARATOR_STR);
        self.absolute.join(name)
    }

    /// Follows symbolic links, as torchvision does.
    pub(super) fn list(&self, scope: &Scope) -> Result<Listing> {
        let mut listing = ListingBuilder::of(Some(&self.origin));
        let visible =
            |path: &Path| !path.file_name().is_some_and(|n| is_hidden(n.as_encoded_bytes()));
        let walk =
            WalkDir::new(&self.absolute).follow_links(true).max_depth(scope.depth).into_iter();
        let in_scope = |entry: &DirEntry| {
            entry.depth() > 1
                || entry.file_name().as_encoded_bytes().starts_with(scope.prefix.as_bytes())
        };
        for entry in walk.filter_entry(|e| e.depth() == 0 || visible(e.path()) && in_scope(e)) {
            match entry.and_then(|entry| Ok((entry.metadata()?, self.name_of(entry.path())))) {
                Ok((metadata, name)) if metadata.is_dir() => {
                    let name = String::from_utf8_lossy(&name).into_owned();
                    listing.header.folders.push((name, version(&metadata)));
                }
                Ok((metadata, name)) if metadata.is_file() => {
                    listing.push(Object {
                        name: &name,
                        size: metadata.len(),
                        version: version(&metadata),
                    });
                }
                Ok(_) => {} // Reading a pipe or a device could wait for ever.
                Err(error) => {
                    let path = error.path().unwrap_or(&self.absolute).to_owned();
                    match error.into_io_error() {
                        _ if !visible(&path) && path != self.absolute => {}
                        // A link to a folder above it leads only to files that are listed anyway.
                        None => {}
                        // If a broken link is a sample, reading it will say so.
                        Some(_) if path.is_symlink() && !path.exists() => {
                            listing.push(Object {
                                name: &self.name_of(&path),
                                size: 0,
                                version: 0,
                            });
                        }
                        Some(error) => return Err(Error::from(error).context(path.display())),
                    }
                }
            }
        }
        listing.finish_sorted()
    }

    /// Whether no file has been added, removed or renamed since `listing` was made. It costs one
    /// `stat` for each folder.
    pub(super) fn still_matches(&self, listing: &Listing) -> bool {
        let unchanged = |(name, listed): &(String, u64)| {
            fs::metadata(self.path_of(name.as_bytes())).is_ok_and(|now| version(&now) == *listed)
        };
        listing.header.origin.as_ref() == Some(&self.origin)
            && listing.header.folders.iter().all(unchanged)
    }

    /// A saved listing, made to accept files that have been touched since. A picture is then known
    /// by its size alone, since a `stat` for each is what the listing is there to save. Other files
    /// are looked at again, because their indexes depend on their versions; `others` has their places.
    pub(super) fn refreshed(&self, listing: Listing, others: &[u64]) -> Result<Listing> {
        let listing = Listing { versions: Versions::AllButPictures, ..listing };
        let change = |&index: &u64| {
            let listed = listing.get(index as usize);
            let now = fs::metadata(self.path_of(listed.name)).ok()?;
            Some((index as usize, (now.len(), version(&now))))
                .filter(|now| now.1 != (listed.size, listed.version))
        };
        let changes: HashMap<_, _> = others.iter().filter_map(change).collect();
        if changes.is_empty() {
            return Ok(listing);
        }
        listing.restated(|index, object| match changes.get(&index) {
            Some(&(size, version)) => Object { size, version, ..object },
            None => object,
        })
    }

    pub fn stat<'a>(&self, name: &'a str) -> Result<Object<'a>> {
        let metadata = fs::metadata(self.path_of(name.as_bytes()))?;
        match metadata.is_file() {
            true => Ok(Object {
                name: name.as_bytes(),
                size: metadata.len(),
                version: version(&metadata),
            }),
            false => Err(Error::new(ErrorKind::NotFound, "it is not a file")),
        }
    }

    /// Opens a file, which must be as it was listed.
    pub fn open_file(&self, object: Object) -> Result<File> {
        let file = File::open(self.path_of(object.name))?;
        let now = file.metadata()?;
        match now.len() == object.size && [0, version(&now)].contains(&object.version) {
            true => Ok(file),
            false => Err(changed(object.size, now.len())),
        }
    }

    /// Maps a whole file into memory.
    pub fn map(&self, object: Object) -> Result<Bytes> {
        let file = self.open_file(object)?;
        // SAFETY: the mapping is only read, and a dataset's files must not change during a run.
        Ok(Bytes::from_owner(unsafe { memmap2::Mmap::map(&file) }?))
    }

    /// Whether more than one in five of the recent reads has had to wait, as on NFS or a cold disk.
    pub(super) fn is_slow(&self) -> bool {
        self.slowness.load(Relaxed) >= 32
    }

    /// Reads a part of a file, on the calling thread.
    pub fn read(&self, object: Object, range: Range<u64>) -> Result<Bytes> {
        let began = Instant::now();
        let bytes = self.read_untimed(object, range)?;
        // The page cache needs less than a tenth of this.
        let is_slow = began.elapsed() > Duration::from_nanos(500_000 + 2 * bytes.len() as u64);
        let update = |old: u32| if is_slow { Some(old.min(252) + 4) } else { old.checked_sub(1) };
        let _ = self.slowness.fetch_update(Relaxed, Relaxed, update);
        Ok(bytes)
    }

    fn read_untimed(&self, object: Object, range: Range<u64>) -> Result<Bytes> {
        let (mut file, len, mut bytes) =
            (self.open_file(object)?, range.end - range.start, Vec::new());
        bytes.try_reserve_exact(len as usize).map_err(io::Error::from)?;
        if range.start > 0 {
            file.seek(SeekFrom::Start(range.start))?;
        }
        match file.take(len).read_to_end(&mut bytes)? as u64 {
            read if read == len => Ok(bytes.into()),
            read => Err(changed(object.size, range.start + read)),
        }
    }
}
