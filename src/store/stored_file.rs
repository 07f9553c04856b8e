//! A file of forebay's that may be large, and whose content is not always needed.

use super::backend::Store;
use super::listing::Object;
use super::spill::Spill;
use crate::error::Result;
use crate::exec::runtime;
use bytes::Bytes;
use std::fs::{self, File, Metadata};
use std::path::PathBuf;
use xxhash_rust::xxh3::xxh3_64;

/// Changes whenever a local file's content does, even if a tool has put its modification time back.
pub(super) fn local_state(metadata: &Metadata) -> [u64; 4] {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        [metadata.len(), metadata.ino(), metadata.ctime() as u64, metadata.ctime_nsec() as u64]
    }
    #[cfg(not(unix))]
    {
        let modified = metadata
            .modified()
            .ok()
            .and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
        let modified = modified.unwrap_or_default();
        [metadata.len(), 0, modified.as_secs(), modified.subsec_nanos().into()]
    }
}

#[derive(Clone)]
enum Content {
    Local(PathBuf),
    Remote(Store, String),
    Read(Bytes),
}

#[derive(Clone)]
pub(crate) struct StoredFile {
    /// Begins with the size, and changes whenever the content does.
    pub state: [u64; 4],
    content: Content,
}

/// Its async methods need the I/O runtime.
impl StoredFile {
    pub(super) async fn at(path: PathBuf) -> Result<Self> {
        runtime::blocking(|| {
            Ok(Self { state: local_state(&fs::metadata(&path)?), content: Content::Local(path) })
        })
        .await
    }

    pub async fn in_store(store: &Store, name: &str) -> Result<Self> {
        if let Store::Local(local) = store {
            return Self::at(local.path_of(name.as_bytes())).await;
        }
        // A web server need not know HEAD.
        if !store.is_web()
            && let Object { size, version: version @ 1.., .. } = store.stat(name).await?
        {
            return Ok(Self {
                state: [size, version, 0, 0],
                content: Content::Remote(store.clone(), name.into()),
            });
        }
        let bytes = store.read_unlisted(name).await?;
        Ok(Self {
            state: [bytes.len() as u64, xxh3_64(&bytes), 0, 0],
            content: Content::Read(bytes),
        })
    }

    pub async fn read(&self) -> Result<Bytes> {
        match self.content.clone() {
            Content::Read(bytes) => Ok(bytes),
            // It is copied, because a mapping would not survive its replacement on NFS.
            Content::Local(path) => {
                runtime::blocking(|| {
                    let mut copy = Spill::default();
                    std::io::copy(&mut File::open(path)?, &mut copy)?;
                    copy.finish()
                })
                .await
            }
            Content::Remote(store, name) => match self.state {
                [..0x100_0000, ..] => store.read_unlisted(&name).await,
                [size, version, ..] => {
                    store.read_large(Object { name: name.as_bytes(), size, version }).await
                }
            },
        }
    }
}
