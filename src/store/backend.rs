//! One interface over local folders and object stores.

use super::files;
use super::listing::{Listing, Object};
use super::local::Local;
use super::pattern::Scope;
use super::remote::Remote;
use crate::error::{Error, Result};
use crate::exec::runtime;
use crate::stats::Meter;
use bytes::Bytes;
use std::ops::Range;
use std::sync::Arc;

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
            _ => format!("{}/{name}", root.trim_end_matches('/')),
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

    /// Reads a part of an object, which must be as it was listed.
    pub async fn read(
        &self,
        object: Object<'_>,
        range: Range<u64>,
        meter: &Meter,
    ) -> Result<Bytes> {
        if range.start > range.end || range.end > object.size {
            let (Range { start, end }, size) = (range, object.size);
            return Err(Error::corrupt(format!(
                "it refers to bytes {start} to {end}, but has {size}"
            )));
        }
        match self.clone() {
            Self::Remote(remote) => remote.read(object, range, meter).await,
            Self::Local(local) => {
                let (name, Object { size, version, .. }) = (object.name.to_vec(), object);
                runtime::blocking(move || local.read(Object { name: &name, size, version }, range))
                    .await
            }
        }
    }

    /// The blocking form of `read`. It must not be called on an I/O thread.
    pub fn read_blocking(&self, object: Object, range: Range<u64>) -> Result<Bytes> {
        runtime::handle()?.block_on(self.read(object, range, &Meter::default()))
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
                runtime::blocking(move || local.stat(&name).map(|file| (file.size, file.version)))
                    .await?
            }
        };
        Ok(Object { name: name.as_bytes(), size, version })
    }

    /// Reads a whole object that is not in any listing, through the disk cache if there is one.
    pub async fn read_named(&self, name: &str, meter: &Meter) -> Result<Bytes> {
        match self {
            Self::Remote(remote) if !remote.has_cache() => remote.read_unlisted(name, meter).await,
            _ => {
                let object = self.stat(name).await?;
                self.read(object, 0..object.size, meter).await
            }
        }
    }

    /// Reads one of forebay's own files, such as a published listing. It bypasses the disk cache.
    pub async fn read_unlisted(&self, name: &'static str) -> Result<Bytes> {
        match self.clone() {
            Self::Local(local) => {
                runtime::blocking(move || Ok(std::fs::read(local.root().join(name))?.into())).await
            }
            Self::Remote(remote) => remote.read_unlisted(name, &Meter::default()).await,
        }
    }

    pub async fn write(&self, name: &'static str, bytes: Bytes) -> Result<()> {
        let written = match self.clone() {
            Self::Local(local) => {
                runtime::blocking(move || Ok(files::replace(&local.root().join(name), &bytes)?))
                    .await
            }
            Self::Remote(remote) => remote.write(name, bytes).await,
        };
        written.map_err(|error| error.context(format!("cannot write {}", self.locate(name))))
    }
}
