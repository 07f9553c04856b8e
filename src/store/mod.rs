//! Where bytes come from: local folders and object stores, behind one interface.

mod checkpoint_file;
#[cfg(feature = "cloud")]
mod cloud;
mod fault;
mod files;
mod hedge;
mod limiter;
mod listing;
mod local;
mod location;
mod remote;
mod retry;
mod saved;

pub(crate) use listing::{Listing, Object};
pub use location::Location;
pub use saved::SavedListing;

use crate::error::Result;
use crate::exec::runtime;
use bytes::Bytes;
use local::Local;
use remote::Remote;
use std::sync::Arc;

/// An opened [`Location`]. Its async methods need the I/O runtime.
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
        if name.is_empty() { root } else { format!("{}/{name}", root.trim_end_matches('/')) }
    }

    /// A name for the root that is the same from any working directory. Versions of objects
    /// mean something only within one origin.
    fn origin(&self) -> Option<&str> {
        match self {
            Self::Local(local) => Some(local.origin()),
            Self::Remote(remote) => remote.origin(),
        }
    }

    async fn list(&self) -> Result<Listing> {
        let listed = match self.clone() {
            Self::Local(local) => runtime::blocking(move || local.list()).await,
            Self::Remote(remote) => remote.list().await.map_err(|error| match remote.is_web() {
                true => error.help(
                    "a web server without WebDAV needs a listing: \
                     run `forebay index --publish` on the folder that it serves",
                ),
                false => error,
            }),
        };
        listed.map_err(|error| error.context(format!("cannot list {}", self.locate(""))))
    }

    /// Reads an object that is not in the listing.
    async fn read_unlisted(&self, name: &'static str) -> Result<Bytes> {
        match self.clone() {
            Self::Local(local) => {
                runtime::blocking(move || Ok(std::fs::read(local.root().join(name))?.into())).await
            }
            Self::Remote(remote) => remote.read_unlisted(name).await,
        }
    }

    async fn write(&self, name: &'static str, bytes: Bytes) -> Result<()> {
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
