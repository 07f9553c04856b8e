//! Sends requests to an object store, with timeouts, retries and region redirects.

use super::fault::Fault;
use super::hedge::Hedger;
use super::limiter::Limiter;
use super::retry::{Backoff, RetryConfig};
use crate::error::{Error, ErrorKind, Result};
use crate::store::descriptors;
use crate::sync::lock;
use object_store::ObjectStore;
use object_store::list::PaginatedListStore;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::sync::SemaphorePermit;
use tokio::time::{Instant, timeout};

type ClientForRegion = Arc<dyn Fn(&str) -> Result<Client> + Send + Sync>;

/// An object_store client. Its own retries are turned off, unless the user built it.
#[derive(Clone)]
pub(in crate::store) struct Client {
    pub store: Arc<dyn ObjectStore>,
    /// The same store, if it lists in pages. A failed listing then resumes from its last page.
    pub paginated: Option<Arc<dyn PaginatedListStore>>,
    /// Whether many listings at once are faster than one.
    pub lists_in_parallel: bool,
    /// Builds a client for the region that a redirect names.
    pub for_region: Option<ClientForRegion>,
}

impl Client {
    pub fn new(store: Arc<dyn ObjectStore>) -> Self {
        Self { store, paginated: None, lists_in_parallel: false, for_region: None }
    }
}

pub(super) struct Requester {
    /// The client, and the time at which it was built.
    client: Mutex<(Client, Instant)>,
    /// The location, as messages show it.
    pub root: String,
    /// Whether the user built the client.
    is_custom: bool,
    pub config: RetryConfig,
    pub limiter: Limiter,
    pub hedger: Hedger,
    has_answered: AtomicBool,
    last_warning: Mutex<Option<Instant>>,
}

impl Requester {
    pub fn new(client: Client, root: String, is_custom: bool, config: RetryConfig) -> Self {
        Self {
            client: Mutex::new((client, Instant::now())),
            root,
            is_custom,
            config,
            limiter: Limiter::new(config.max_requests.unwrap_or(descriptors::share().min(512))),
            hedger: Hedger::new(),
            has_answered: AtomicBool::new(false),
            last_warning: Mutex::new(None),
        }
    }

    pub fn client(&self) -> Client {
        lock(&self.client).0.clone()
    }

    /// Waits for a connection of the process's share, unless the user has set a number for this
    /// store. It is held for one attempt, so that one store's outage does not stop the others.
    pub async fn connection(&self) -> Option<SemaphorePermit<'static>> {
        match self.config.max_requests {
            Some(_) => None,
            None => Some(descriptors::acquire().await),
        }
    }

    /// Awaits a response, or the next chunk of one, for no longer than the idle timeout.
    pub async fn with_timeout<T>(
        &self,
        reply: impl Future<Output = object_store::Result<T>>,
    ) -> Result<T, Fault> {
        let idle = self.config.idle_timeout;
        let timed_out =
            |_| Error::new(ErrorKind::Io, format!("the server sent nothing for {idle:.1?}"));
        let reply = timeout(idle, reply).await.map_err(timed_out).map_err(Fault::Transient)?;
        let reply = reply.map_err(|error| Fault::of(error, self.is_custom));
        if !matches!(reply, Err(Fault::Transient(_))) {
            self.has_answered.store(true, Relaxed);
        }
        reply
    }

    /// Waits until a request that was sent at `sent` and met `fault` should be retried. Fails if it
    /// should not be.
    pub async fn wait_to_retry(
        &self,
        fault: Fault,
        sent: Instant,
        backoff: &mut Backoff,
    ) -> Result<()> {
        let error = match fault {
            Fault::Permanent(error) => return Err(error),
            Fault::Transient(error) => error,
            Fault::Throttled(error, pause) => {
                self.limiter.throttled(sent);
                backoff.pause_for(pause);
                error
            }
            Fault::Redirect(region, error) => {
                let (client, built) = &mut *lock(&self.client);
                match client.for_region.take() {
                    Some(for_region) => (*client, *built) = (for_region(&region)?, Instant::now()),
                    None if sent > *built => return Err(error),
                    None => {} // Another request has followed the redirect since this one was sent.
                }
                return Ok(());
            }
        };
        let limit = self.config.retry_for(self.has_answered.load(Relaxed));
        if backoff.is_long() {
            let mut last = lock(&self.last_warning);
            if last.is_none_or(|last| last.elapsed() > Duration::from_secs(15)) {
                *last = Some(Instant::now());
                tracing::warn!("{}: {error:#}; retrying for up to {limit:?}", self.root);
            }
        }
        backoff.wait(error, limit).await
    }

    /// Retries a request from its start until it succeeds, or the time for retries has passed.
    pub async fn with_retry<T, F>(&self, request: impl Fn(Client) -> F) -> Result<T>
    where
        F: Future<Output = Result<T, Fault>>,
    {
        let mut backoff = Backoff::new();
        loop {
            let (connection, sent) = (self.connection().await, Instant::now());
            let reply = request(self.client()).await;
            drop(connection);
            match reply {
                Ok(reply) => return Ok(reply),
                Err(fault) => self.wait_to_retry(fault, sent, &mut backoff).await?,
            }
        }
    }
}
