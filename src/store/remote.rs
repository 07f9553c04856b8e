//! Reads and listings of an object store that ride out trouble.

use super::cache::DiskCache;
use super::fault::{Fault, changed};
use super::hedge::Hedger;
use super::limiter::Limiter;
use super::listing::{Listing, Object, is_hidden};
use super::pattern::Scope;
use super::retry::{Backoff, Patience};
use crate::error::{Error, ErrorKind, Result};
use crate::stats::{Counter, Meter};
use crate::sync::lock;
use bytes::Bytes;
use futures::TryStreamExt;
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::path::Path;
use object_store::{GetOptions, GetRange, ObjectMeta, ObjectStore, ObjectStoreExt};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::time::{Instant, sleep, timeout};
use xxhash_rust::xxh3::xxh3_64;

type Relocate = Arc<dyn Fn(&str) -> Result<Client> + Send + Sync>;

/// A client, with retries of its own switched off unless it is the user's.
#[derive(Clone)]
pub(super) struct Client {
    pub store: Arc<dyn ObjectStore>,
    /// Lets a failed listing go on from its last page.
    pub pages: Option<Arc<dyn PaginatedListStore>>,
    /// Makes a client for another region.
    pub relocate: Option<Relocate>,
}

pub(crate) struct Remote {
    /// With the time at which it was made.
    client: Mutex<(Client, Instant)>,
    prefix: Path,
    root: String,
    /// `None` for a store of the user's own.
    origin: Option<String>,
    patience: Patience,
    limiter: Limiter,
    hedger: Hedger,
    has_answered: AtomicBool,
    last_warning: Mutex<Option<Instant>>,
    pub(super) cache: Option<Arc<DiskCache>>,
}

/// The odd hash of an object's ETag, or else twice its time in seconds.
fn version(meta: &ObjectMeta) -> u64 {
    match &meta.e_tag {
        // Some servers quote it in replies but not in listings.
        Some(tag) => xxh3_64(tag.trim_start_matches("W/").trim_matches('"').as_bytes()) | 1,
        None => (meta.last_modified.timestamp() as u64) << 1,
    }
}

fn same_version(listed: u64, now: &ObjectMeta) -> bool {
    match listed {
        0 => true,
        tag if tag & 1 == 1 => now.e_tag.is_none() || version(now) == tag,
        // Listings and replies round the time differently.
        time => (time >> 1).abs_diff(now.last_modified.timestamp() as u64) <= 1,
    }
}

/// As much of an object as has arrived.
#[derive(Default)]
struct Download {
    bytes: Vec<u8>,
    /// The size and version that every reply must have.
    expected: Option<(u64, u64)>,
    /// The part that is wanted, unless that is all of it.
    part: Option<Range<u64>>,
}

impl Remote {
    pub(super) fn new(
        client: Client,
        prefix: Path,
        root: String,
        origin: Option<String>,
        patience: Patience,
    ) -> Self {
        Self {
            client: Mutex::new((client, Instant::now())),
            prefix,
            root,
            origin,
            patience,
            limiter: Limiter::new(patience.max_requests.unwrap_or_else(Limiter::default_most)),
            hedger: Hedger::new(),
            has_answered: AtomicBool::new(false),
            last_warning: Mutex::new(None),
            cache: None,
        }
    }

    pub(super) fn root(&self) -> &str {
        &self.root
    }

    pub(super) fn origin(&self) -> Option<&str> {
        self.origin.as_deref()
    }

    pub(super) fn is_web(&self) -> bool {
        self.origin().is_some_and(|origin| origin.starts_with("http"))
    }

    fn client(&self) -> Client {
        lock(&self.client).0.clone()
    }

    /// `Path::from` would percent-encode the name, and so miss the object.
    fn path(&self, name: &str) -> Result<Path> {
        let (mut prefix, mut name) = (self.prefix.as_ref(), name);
        while let Some(above) = name.strip_prefix("../").filter(|_| !prefix.is_empty()) {
            (prefix, name) = (prefix.rsplit_once('/').map_or("", |split| split.0), above);
        }
        Path::parse(format!("{prefix}/{name}")).map_err(|error| Error::config(error.to_string()))
    }

    /// Awaits the next thing from the server, for no longer than the idle timeout.
    async fn hear<T>(
        &self,
        reply: impl Future<Output = object_store::Result<T>>,
    ) -> Result<T, Fault> {
        let idle = self.patience.idle_timeout;
        let silence =
            |_| Error::new(ErrorKind::Io, format!("the server sent nothing for {idle:.1?}"));
        let reply = timeout(idle, reply).await.map_err(silence).map_err(Fault::Passing)?;
        let reply = reply.map_err(|error| Fault::of(error, self.origin.is_none()));
        if !matches!(reply, Err(Fault::Passing(_))) {
            self.has_answered.store(true, Relaxed);
        }
        reply
    }

    /// Returns when the request that was `sent` and met `fault` should be repeated.
    async fn recover(&self, fault: Fault, sent: Instant, backoff: &mut Backoff) -> Result<()> {
        let error = match fault {
            Fault::Final(error) => return Err(error),
            Fault::Passing(error) => error,
            Fault::Throttled(error) => {
                self.limiter.throttled(sent);
                error
            }
            Fault::Elsewhere(region, error) => {
                let mut client = lock(&self.client);
                match client.0.relocate.take() {
                    Some(relocate) => *client = (relocate(&region)?, Instant::now()),
                    None if sent > client.1 => return Err(error),
                    None => {} // Another request has moved the client since this one was sent.
                }
                return Ok(());
            }
        };
        let limit = self.patience.retry_for(self.has_answered.load(Relaxed));
        if backoff.failing_for() > Duration::from_secs(3) {
            let mut last = lock(&self.last_warning);
            if last.is_none_or(|last| last.elapsed() > Duration::from_secs(15)) {
                *last = Some(Instant::now());
                tracing::warn!("{}: {error:#}; retrying for up to {limit:?}", self.root);
            }
        }
        backoff.wait(error, limit).await
    }

    /// Repeats a request that has no partial result.
    async fn persist<T, F>(&self, request: impl Fn(Client) -> F) -> Result<T>
    where
        F: Future<Output = Result<T, Fault>>,
    {
        let mut backoff = Backoff::default();
        loop {
            let sent = Instant::now();
            match request(self.client()).await {
                Ok(reply) => return Ok(reply),
                Err(fault) => self.recover(fault, sent, &mut backoff).await?,
            }
        }
    }

    /// Reads a part of an object, which must be as it was listed.
    pub async fn read(
        &self,
        object: Object<'_>,
        range: Range<u64>,
        meter: &Meter,
    ) -> Result<Bytes> {
        match &self.cache {
            Some(cache) => super::cached::read(self, cache, object, range, meter).await,
            None => self.fetch(object, range, meter).await,
        }
    }

    /// As `read`, from the server itself.
    pub(super) async fn fetch(
        &self,
        object: Object<'_>,
        range: Range<u64>,
        meter: &Meter,
    ) -> Result<Bytes> {
        let part = Some(range).filter(|range| *range != (0..object.size));
        if part.as_ref().is_some_and(Range::is_empty) {
            return Ok(Bytes::new());
        }
        let download =
            Download { bytes: vec![], expected: Some((object.size, object.version)), part };
        self.download(&self.path(&object.key())?, download, meter).await
    }

    /// An object's size and version.
    pub(super) async fn stat(&self, name: &str) -> Result<(u64, u64)> {
        let (path, _permit) = (&self.path(name)?, self.limiter.acquire().await);
        let head = |client: Client| async move { self.hear(client.store.head(path)).await };
        self.persist(head).await.map(|meta| (meta.size, version(&meta)))
    }

    pub(super) async fn read_unlisted(&self, name: &str, meter: &Meter) -> Result<Bytes> {
        self.download(&self.path(name)?, Download::default(), meter).await
    }

    async fn download(&self, path: &Path, mut download: Download, meter: &Meter) -> Result<Bytes> {
        // Kept through the pauses too: during an outage, no more than the limit keep knocking.
        let _permit = self.limiter.acquire().await;
        let mut backoff = Backoff::default();
        loop {
            let (sent, before) = (Instant::now(), download.bytes.len());
            let Err(fault) = self.hedged(path, &mut download, meter).await else {
                self.limiter.succeeded();
                self.hedger.record((download.bytes.len() - before) as u64, sent.elapsed());
                return Ok(download.bytes.into());
            };
            if download.bytes.len() > before {
                backoff = Backoff::default();
            }
            self.recover(fault, sent, &mut backoff).await?;
            meter.count(Counter::Retries, 1);
        }
    }

    /// One attempt, raced against a twin if it straggles.
    async fn hedged(
        &self,
        path: &Path,
        download: &mut Download,
        meter: &Meter,
    ) -> Result<(), Fault> {
        let (expected, part) = (download.expected, download.part.clone());
        let twin = async {
            let size = part.as_ref().map_or(expected?.0, |part| part.end - part.start);
            loop {
                sleep(self.hedger.patience(size)).await;
                if self.hedger.spend() {
                    meter.count(Counter::Hedges, 1);
                    let mut twin = Download { bytes: vec![], expected, part };
                    return self.attempt(path, &mut twin, meter).await.ok().map(|()| twin);
                }
            }
        };
        let twin = tokio::select! {
            biased;
            first = self.attempt(path, download, meter) => return first,
            Some(twin) = twin => twin,
        };
        *download = twin;
        Ok(())
    }

    /// Asks for what `download` still lacks.
    async fn attempt(
        &self,
        path: &Path,
        download: &mut Download,
        meter: &Meter,
    ) -> Result<(), Fault> {
        let Download { bytes, expected, part } = download;
        let part = &*part;
        let wanted = |size| part.as_ref().map_or(size, |part| part.end - part.start);
        let have = bytes.len() as u64;
        if have > 0 && expected.is_some_and(|(size, _)| wanted(size) == have) {
            return Ok(()); // The connection broke after the last byte.
        }
        let range = match part {
            Some(part) => Some(GetRange::Bounded(part.start + have..part.end)),
            None => (have > 0).then_some(GetRange::Offset(have)),
        };
        let options = GetOptions { range, ..Default::default() };
        meter.count(Counter::Requests, 1);
        let reply = self.hear(self.client().store.get_opts(path, options)).await?;

        let size = reply.meta.size;
        match *expected {
            Some((listed, version)) if listed != size || !same_version(version, &reply.meta) => {
                return Err(Fault::Final(changed(listed, size)));
            }
            _ => *expected = Some((size, version(&reply.meta))),
        }
        let size = wanted(size);
        (bytes.try_reserve_exact((size - have) as usize))
            .map_err(|error| Fault::Final(std::io::Error::from(error).into()))?;
        let mut body = reply.into_stream();
        while let Some(chunk) = self.hear(body.try_next()).await? {
            meter.count(Counter::FetchedBytes, chunk.len() as u64);
            bytes.extend_from_slice(&chunk);
        }
        let wrong = |got| Error::new(ErrorKind::Io, format!("the reply had {got} bytes of {size}"));
        match bytes.len() as u64 {
            got if got == size => Ok(()),
            got if got < size => Err(Fault::Passing(wrong(got))),
            got => Err(Fault::Final(wrong(got))),
        }
    }

    pub(super) async fn write(&self, name: &str, bytes: Bytes) -> Result<()> {
        let (path, bytes) = (&self.path(name)?, &bytes);
        // An upload shows no progress, so it gets a second for each 100 kB.
        let limit = self
            .patience
            .idle_timeout
            .saturating_add(Duration::from_micros(bytes.len() as u64 * 10));
        let put = |client: Client| async move {
            let reply = timeout(limit, client.store.put(path, bytes.clone().into())).await;
            let reply = reply
                .map_err(|_| Fault::Passing(Error::new(ErrorKind::Io, "the upload timed out")))?;
            self.hear(async { reply }).await
        };
        self.persist(put).await.map(drop)
    }

    fn add(&self, listing: &mut Listing, meta: &ObjectMeta) {
        let name = match self.prefix.as_ref() {
            "" => Some(meta.location.as_ref()),
            prefix => {
                meta.location.as_ref().strip_prefix(prefix).and_then(|rest| rest.strip_prefix('/'))
            }
        };
        if let Some(name) =
            name.filter(|name| !name.split('/').any(|p| p.is_empty() || is_hidden(p.as_bytes())))
        {
            listing.push(Object { name: name.as_bytes(), size: meta.size, version: version(meta) });
        }
    }

    /// It may list more than `scope`.
    pub(super) async fn list(&self, scope: &Scope) -> Result<Listing> {
        if self.client().pages.is_none() {
            let whole = |client: Client| async move {
                let mut listing = Listing::begin(self.origin());
                let mut objects = client.store.list(Some(&self.prefix));
                while let Some(meta) = self.hear(objects.try_next()).await? {
                    self.add(&mut listing, &meta);
                }
                Ok(listing.sorted())
            };
            return self.persist(whole).await;
        }
        let prefix = format!("{}/{}", self.prefix, scope.prefix);
        let prefix = Some(prefix.trim_start_matches('/').to_owned()).filter(|p| !p.is_empty());
        let (mut listing, mut page_token) = (Listing::begin(self.origin()), None);
        loop {
            let (prefix, token) = (prefix.as_deref(), &page_token);
            let page = |client: Client| async move {
                let options =
                    PaginatedListOptions { page_token: token.clone(), ..Default::default() };
                let pages = client.pages.expect("every region lists in pages");
                self.hear(pages.list_paginated(prefix, options)).await
            };
            let page = self.persist(page).await?;
            page.result.objects.iter().for_each(|meta| self.add(&mut listing, meta));
            page_token = page.page_token.filter(|token| !token.is_empty());
            if page_token.is_none() {
                return Ok(listing.sorted());
            }
        }
    }
}
