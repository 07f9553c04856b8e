//! A location's files, for sources that users write.

use super::location::Location;
use super::select::Selection;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::runtime;
use bytes::Bytes;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use xxhash_rust::xxh3::Xxh3;

/// The files at a [`Location`], numbered from 0, for a [`Source`](crate::Source) of your own.
///
/// They are read with the location's credentials, retries and cache. Cloning is cheap. The methods
/// that take a file's number panic if there is no such file.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # std::fs::write(folder.path().join("a.bin"), b"header, then tokens")?;
/// # futures::executor::block_on(async {
/// let files = forebay::Location::from(folder.path().join("*.bin")).files().await?;
/// assert_eq!((files.len(), files.name(0), files.size(0)), (1, "a.bin".into(), 19));
/// assert_eq!(files.read(0, 13..19).await?, "tokens");
/// # Ok::<(), forebay::Error>(()) })?;
/// # Ok::<(), forebay::Error>(())
/// ```
#[derive(Clone)]
pub struct Files(Arc<Selection>);

impl Location {
    /// Lists a folder's files at any depth, a pattern's matches, or one file. Hidden files are left
    /// out, and the order is the same in every store. Fails if there is no file.
    pub async fn files(&self) -> Result<Files> {
        let location = self.clone();
        let has_extension = |path: &str| std::path::Path::new(path).extension().is_some();
        let selection =
            runtime::spawn(async move { location.select_any(has_extension).await })?.await?;
        match selection.listing.len() {
            0 => Err(Error::new(ErrorKind::NotFound, format!("{self} holds no files"))),
            _ => Ok(Files(selection.into())),
        }
    }
}

#[expect(clippy::len_without_is_empty)]
impl Files {
    /// The number of files, which is at least 1.
    pub fn len(&self) -> usize {
        self.0.listing.len()
    }

    /// A file's path below the folder, with `/` between its parts.
    pub fn name(&self, file: usize) -> String {
        self.0.listing.get(file).key().into_owned()
    }

    /// A file's full path or URL, for messages.
    pub fn locate(&self, file: usize) -> String {
        self.0.store.locate(&self.name(file))
    }

    /// A file's size in bytes, as it is stored.
    pub fn size(&self, file: usize) -> u64 {
        self.0.listing.get(file).size
    }

    /// A hash of the names and sizes, for [`Source::fingerprint`](crate::Source::fingerprint).
    pub fn fingerprint(&self) -> u64 {
        // Stored checkpoints hold it.
        let mut hash = Xxh3::new();
        for file in self.0.listing.iter() {
            hash.update([file.name.len() as u64, file.size].map(u64::to_le_bytes).as_flattened());
            hash.update(file.name);
        }
        hash.digest()
    }

    /// Reads some of a file's bytes. Any executor can await it. Fails if the range is not within the
    /// file, or the file has changed since it was listed.
    pub async fn read(&self, file: usize, range: Range<u64>) -> Result<Bytes> {
        let (selection, place) = (self.0.clone(), self.locate(file));
        let read = async move {
            selection.store.read(selection.listing.get(file), range, &Default::default()).await
        };
        runtime::spawn(read)?.await.map_err(|error| error.context(place))
    }
}

impl fmt::Debug for Files {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Files({} in {})", self.len(), self.0.store.locate(""))
    }
}
