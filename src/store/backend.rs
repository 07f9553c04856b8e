//! One interface over local folders and object stores.

use super::descriptors;
use super::files;
use super::listing::{Listing, Object};
use super::local::Local;
use super::pattern::Scope;
use super::remote::Remote;
use super::spill::Spill;
use super::url::ENCODED_SLASH;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::runtime;
use crate::stats::Meter;
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use std::io::Read;
use std::ops::Range;
use std::sync::Arc;
use tokio::sync::Semaphore;

/// An opened [`Location`](super::Location). Its async methods need the I/O runtime.
#[derive(Clone)]
pub(crate) enum Store {
    Local(Arc<Local>),
    Remote(Arc<Remote>),
}

impl Store {
    /// The full name of object `name`, or of the root if that is empty, for messages.
    pub fn locate(&self, name: &str) -> String {
        let root = match self {
            Self::Local(local) => local.root().display().to_string(),
            Self::Remote(remote) => remote.root().to_owned(),
        };
        match name {
            "" => root,
            _ if name.starts_with('/') => name.into(),
            _ => format!("{}/{}", root.trim_end_matches('/'), name.replace(ENCODED_SLASH, "%2F")),
        }
    }

    /// A name for the root that is the same from any working directory. Versions of objects
    /// mean something only within one origin.
    pub fn origin(&self) -> Option<&str> {
        match self {
            Self::Local(local) => Some(local.origin()),
            Self::Remote(remote) => remote.origin(),
        }
    }

    pub(super) async fn list(&self, scope: Scope) -> Result<Listing> {
        let listed = match self.clone() {
            Self::Local(local) => runtime::blocking(move || local.list(&scope)).await,
            Self::Remote(remote) => {
                remote.list(&scope).await.map_err(|error| match remote.is_web() {
                    true => error.help(
                        "a web server without WebDAV needs a listing: \
                     run `forebay index --publish` on the folder that it serves",
                    ),
                    false => error,
                })
            }
        };
        listed.map_err(|error| error.context(format!("cannot list {}", self.locate(""))))
    }

    /// Whether a source should read in `fetch`. Otherwise its workers read for themselves, which
    /// costs less but leaves only one read in flight for each.
    pub fn is_read_ahead(&self) -> bool {
        match self {
            Self::Local(local) => local.is_slow(),
            Self::Remote(_) => true,
        }
    }

    /// Reads a part of an object, which must be as it was listed.
    pub async fn read(
        &self,
        object: Object<'_>,
        range: Range<u64>,
        meter: &Meter,
    ) -> Result<Bytes> {
        check_range(object, &range)?;
        match self.clone() {
            Self::Remote(remote) => remote.read(object, range, meter).await,
            Self::Local(local) => {
                let (name, Object { size, version, .. }) = (object.name.to_vec(), object);
                on_disk(move || local.read(Object { name: &name, size, version }, range)).await
            }
        }
    }

    /// Reads a whole object, and undoes any gzip that the store treats as its transfer encoding.
    pub async fn read_whole(&self, object: Object<'_>, meter: &Meter) -> Result<Bytes> {
        self.decoded(object.name, self.read(object, 0..object.size, meter).await?).await
    }

    /// As `read_whole`, but a large object goes to a mapped file rather than into memory.
    pub async fn read_large(&self, object: Object<'_>) -> Result<Bytes> {
        const PIECE: u64 = 8 << 20;
        let meter = &Meter::default();
        // A web server need not know ranges.
        if object.size <= 2 * PIECE || self.is_web() {
            return self.read_whole(object, meter).await;
        }
        let read = |start: u64| self.read(object, start..object.size.min(start + PIECE), meter);
        let mut pieces =
            stream::iter((0..object.size).step_by(PIECE as usize)).map(read).buffered(8);
        let mut whole = Spill::default();
        while let Some(piece) = pieces.try_next().await? {
            whole.append(&piece);
        }
        self.decoded(object.name, whole.finish()?).await
    }

    /// As `read`, for a few bytes that are not worth a whole entry of the disk cache.
    pub async fn read_uncached(
        &self,
        object: Object<'_>,
        range: Range<u64>,
        meter: &Meter,
    ) -> Result<Bytes> {
        check_range(object, &range)?;
        match self {
            Self::Remote(remote) => remote.fetch(object, range, meter).await,
            Self::Local(_) => self.read(object, range, meter).await,
        }
    }

    pub(super) fn is_web(&self) -> bool {
        matches!(self, Self::Remote(remote) if remote.is_web())
    }

    async fn decoded(&self, name: &[u8], stored: Bytes) -> Result<Bytes> {
        let is_encoded = matches!(self, Self::Remote(remote) if remote.may_transcode())
            && stored.starts_with(b"\x1f\x8b\x08")
            && !name.ends_with(b"gz");
        if is_encoded { runtime::blocking(move || gunzip(stored)).await } else { Ok(stored) }
    }

    /// The blocking form of `read`. It must not be called on an I/O thread.
    pub fn read_blocking(&self, object: Object, range: Range<u64>) -> Result<Bytes> {
        match self {
            Self::Local(local) => {
                check_range(object, &range).and_then(|()| local.read(object, range))
            }
            Self::Remote(_) => {
                runtime::handle()?.block_on(self.read(object, range, &Meter::default()))
            }
        }
    }

    /// The absolute paths, or the URL, that name the root.
    pub fn full_names(&self) -> Vec<String> {
        match self {
            Self::Remote(remote) => vec![remote.root().into()],
            Self::Local(local) => {
                let written =
                    std::path::absolute(local.root()).map(|path| path.display().to_string());
                written
                    .into_iter()
                    .chain([local.origin().into()])
                    .map(|root| root.replace('\\', "/"))
                    .collect()
            }
        }
    }

    pub async fn stat<'a>(&self, name: &'a str) -> Result<Object<'a>> {
        let (size, version) = match self.clone() {
            Self::Remote(remote) => remote.stat(name).await?,
            Self::Local(local) => {
                let name = name.to_owned();
                on_disk(move || local.stat(&name).map(|file| (file.size, file.version))).await?
            }
        };
        Ok(Object { name: name.as_bytes(), size, version })
    }

    /// Reads a whole object that is not in any listing, through the disk cache if there is one.
    pub async fn read_named(&self, name: &str, meter: &Meter) -> Result<Bytes> {
        match self {
            Self::Remote(remote) if !remote.has_cache() => {
                self.decoded(name.as_bytes(), remote.read_unlisted(name, meter).await?).await
            }
            _ => self.read_whole(self.stat(name).await?, meter).await,
        }
    }

    /// Reads one of forebay's own files, such as a published listing. It bypasses the disk cache.
    pub async fn read_unlisted(&self, name: &str) -> Result<Bytes> {
        match self {
            Self::Local(local) => {
                let path = local.root().join(name);
                runtime::blocking(move || Ok(std::fs::read(path)?.into())).await
            }
            Self::Remote(remote) => remote.read_unlisted(name, &Meter::default()).await,
        }
    }

    /// Replaces an object atomically.
    pub async fn write(&self, name: &str, bytes: Bytes) -> Result<()> {
        let written = match self {
            Self::Local(local) => {
                let path = local.root().join(name);
                runtime::blocking(move || Ok(files::replace(&path, &bytes)?)).await
            }
            Self::Remote(remote) => remote.write(name, bytes).await,
        };
        written.map_err(|error| error.context(format!("cannot write {}", self.locate(name))))
    }
}

fn check_range(object: Object, &Range { start, end }: &Range<u64>) -> Result<()> {
    match start <= end && end <= object.size {
        true => Ok(()),
        false => Err(Error::corrupt(format!(
            "it refers to bytes {start} to {end}, but has {}",
            object.size
        ))),
    }
}

/// Runs a call that takes a descriptor and a thread.
async fn on_disk<T: Send + 'static>(
    call: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    static THREADS: Semaphore = Semaphore::const_new(256);
    let _permits = (THREADS.acquire().await, descriptors::acquire().await);
    runtime::blocking(call).await
}

/// Damaged gzip is left as it is, for the sample's decoder to refuse.
fn gunzip(stored: Bytes) -> Result<Bytes> {
    const MAX_BYTES: u64 = 1 << 30;
    let mut content = Vec::new();
    match flate2::read::MultiGzDecoder::new(&stored[..])
        .take(MAX_BYTES + 1)
        .read_to_end(&mut content)
    {
        Ok(len) if len as u64 > MAX_BYTES => Err(Error::new(
            ErrorKind::Limit,
            "its gzip encoding inflates to more than the limit of 1 GiB",
        )),
        Ok(_) => Ok(content.into()),
        Err(error) if error.kind() == std::io::ErrorKind::OutOfMemory => Err(error.into()),
        Err(_) => Ok(stored),
    }
}
