//! A prefix in an object store, read in a way that survives outages and throttling.

mod cache;
mod cached;
mod download;
mod fault;
mod hedge;
pub(super) mod keys;
mod limiter;
mod list;
mod requester;
mod retry;
mod version;

pub(super) use cache::CacheSettings;
#[cfg(feature = "_cloud")]
pub(super) use fault::ErrorResponse;
pub(super) use requester::Client;
pub(super) use retry::RetryConfig;
#[cfg(any(feature = "s3", feature = "http"))]
pub(super) use {fault::Fault, retry::with_retry};

use super::listing::{Listing, Object};
use super::pattern::Scope;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::runtime;
use crate::stats::Meter;
use bytes::Bytes;
use cache::DiskCache;
use download::Download;
use object_store::ObjectStoreExt;
use object_store::path::Path;
use requester::Requester;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::timeout;

pub(crate) struct Remote {
    requester: Requester,
    prefix: Path,
    /// `None` for a store of the user's own.
    origin: Option<String>,
    cache: Option<Arc<DiskCache>>,
}

impl Remote {
    pub(super) fn new(
        client: Client,
        prefix: Path,
        root: String,
        origin: Option<String>,
        config: RetryConfig,
    ) -> Self {
        let requester = Requester::new(client, root, origin.is_none(), config);
        Self { requester, prefix, origin, cache: None }
    }

    pub(super) async fn open_cache(&mut self, settings: CacheSettings) -> Result<()> {
        let origin = self.origin().unwrap_or(self.root()).to_owned();
        self.cache = Some(runtime::blocking(|| DiskCache::open(settings, origin)).await?.into());
        Ok(())
    }

    pub(super) fn has_cache(&self) -> bool {
        self.cache.is_some()
    }

    pub(super) fn root(&self) -> &str {
        &self.requester.root
    }

    pub(super) fn origin(&self) -> Option<&str> {
        self.origin.as_deref()
    }

    pub(super) fn is_web(&self) -> bool {
        self.origin().is_some_and(|origin| origin.starts_with("http"))
    }

    /// Whether objects may be stored with `Content-Encoding: gzip`, as `gsutil cp -Z` does.
    pub(super) fn may_transcode(&self) -> bool {
        self.origin().is_some_and(|origin| origin.starts_with("gs:") || origin.starts_with("gcs:"))
    }

    /// The full key of `name`, which may begin with `../`.
    fn path(&self, name: &str) -> Result<Path> {
        let (mut prefix, mut name) = (self.prefix.as_ref(), name);
        while let Some(above) = name.strip_prefix("../").filter(|_| !prefix.is_empty()) {
            (prefix, name) = (prefix.rsplit_once('/').map_or("", |split| split.0), above);
        }
        // `Path::from` would percent-encode the name, and so miss the object.
        Path::parse(format!("{prefix}/{name}")).map_err(|error| Error::config(error.to_string()))
    }

    /// Reads a range of an object, which must be unchanged since it was listed.
    pub async fn read(
        &self,
        mut object: Object<'_>,
        range: Range<u64>,
        meter: &Meter,
    ) -> Result<Bytes> {
        let Some(cache) = &self.cache else { return self.fetch(object, range, meter).await };
        if object.version == 0 {
            object.version = self.stat(&object.key()).await?.1;
        }
        // With no version, nothing would tell a stale entry from a good one.
        if object.version == 0 || range.is_empty() {
            return self.fetch(object, range, meter).await;
        }
        cached::read(cache, object, range, |missing| self.fetch(object, missing, meter)).await
    }

    /// As `read`, but bypasses the disk cache.
    pub(super) async fn fetch(
        &self,
        object: Object<'_>,
        range: Range<u64>,
        meter: &Meter,
    ) -> Result<Bytes> {
        let range = Some(range).filter(|range| *range != (0..object.size));
        if range.as_ref().is_some_and(Range::is_empty) {
            return Ok(Bytes::new());
        }
        let path = self.path(&object.key())?;
        let mut download = Download::new(&self.requester, &path, meter);
        (download.expected, download.range) = (Some((object.size, object.version)), range);
        download.run().await
    }

    pub(super) async fn read_unlisted(&self, name: &str, meter: &Meter) -> Result<Bytes> {
        Download::new(&self.requester, &self.path(name)?, meter).run().await
    }

    /// An object's size and version.
    pub(super) async fn stat(&self, name: &str) -> Result<(u64, u64)> {
        let (requester, path) = (&self.requester, &self.path(name)?);
        let _permit = requester.limiter.acquire().await;
        let head =
            |client: Client| async move { requester.with_timeout(client.store.head(path)).await };
        requester.with_retry(head).await.map(|meta| (meta.size, version::version(&meta)))
    }

    pub(super) async fn write(&self, name: &str, bytes: Bytes) -> Result<()> {
        let (requester, path, bytes) = (&self.requester, &self.path(name)?, &bytes);
        // An upload reports no progress, so its timeout grows by a second for each 100 kB.
        let allowance = Duration::from_micros(bytes.len() as u64 * 10);
        let limit = requester.config.idle_timeout.saturating_add(allowance);
        let put = |client: Client| async move {
            let reply = timeout(limit, client.store.put(path, bytes.clone().into())).await;
            let timed_out = |_| Error::new(ErrorKind::Io, "the upload timed out");
            let reply = reply.map_err(timed_out).map_err(fault::Fault::Transient)?;
            requester.with_timeout(async { reply }).await
        };
        requester.with_retry(put).await.map(drop)
    }

    /// The result may hold more than `scope`.
    pub(super) async fn list(&self, scope: &Scope) -> Result<Listing> {
        list::list(&self.requester, &self.prefix, self.origin(), scope).await
    }
}
