//! Reading and writing one small file, such as a checkpoint, at any location.

use super::files;
use super::location::{Address, Location};
use super::url::file_path;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::runtime;
use bytes::Bytes;
use std::fs::File;
use std::io::Read;
use std::path::PathBuf;

impl Location {
    fn local_path(&self) -> Result<Option<PathBuf>> {
        match &self.address {
            Address::Path(path) => Ok(Some(path.clone())),
            Address::Url { scheme, rest } if scheme == "file" => file_path(rest).map(Some),
            _ => Ok(None),
        }
    }

    fn folder_and_name(&self) -> Result<(Self, String)> {
        let split = self.split_file().filter(|(_, name)| !name.is_empty());
        let (folder, name) = split.ok_or_else(|| Error::config("it is not the URL of a file"))?;
        Ok((Self { cache: None, ..folder }, name))
    }

    /// Replaces the file atomically. It blocks.
    pub(crate) fn write_small(&self, bytes: Bytes) -> Result<()> {
        let in_place = |error: Error| error.context(format!("cannot save {self}"));
        if let Some(path) = self.local_path().map_err(in_place)? {
            return files::replace(&path, &bytes).map_err(|error| in_place(error.into()));
        }
        let (folder, name) = self.folder_and_name().map_err(in_place)?;
        let write = async move { folder.connect().await?.write(&name, bytes).await };
        runtime::block_on(runtime::spawn(write)?)
    }

    /// The file's first `max_bytes`. It blocks.
    pub(super) fn read_small(&self, max_bytes: u64) -> Result<Bytes> {
        if let Some(path) = self.local_path()? {
            let mut bytes = Vec::new();
            File::open(path)?.take(max_bytes).read_to_end(&mut bytes)?;
            return Ok(bytes.into());
        }
        let (folder, name) = self.folder_and_name()?;
        let read = async move {
            let store = folder.connect().await?;
            let object = store.stat(&name).await?;
            match object.size <= max_bytes {
                // Another rank may have replaced it since.
                true => store.read_unlisted(&name).await,
                false => store.read(object, 0..max_bytes, &Default::default()).await,
            }
        };
        runtime::block_on(runtime::spawn(read)?)
    }

    /// Calls `load`, and again for the local path that the first release made of this URL, such as
    /// `s3:/bucket/key`, if only that exists.
    pub(crate) fn or_misplaced<T>(&self, load: impl Fn(&Self) -> Result<T>) -> Result<T> {
        let path = PathBuf::from(self.to_string().replacen("://", ":/", 1));
        match load(self) {
            Err(error)
                if error.kind() == ErrorKind::NotFound
                    && matches!(self.address, Address::Url { .. })
                    && path.is_file() =>
            {
                crate::warning::warn(format!(
                    "{self} does not exist, so the local file {} is read, which an earlier release saved in its place",
                    path.display()
                ));
                load(&Self::from(path))
            }
            loaded => loaded,
        }
    }
}
