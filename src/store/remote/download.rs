//! Downloads that resume after a broken connection, and are hedged when they are slow.

use super::fault::Fault;
use super::requester::Requester;
use super::retry::Backoff;
use super::version::{same_version, version};
use crate::error::{Error, ErrorKind, Result};
use crate::stats::{Counter, Meter};
use crate::store::listing::changed;
use bytes::Bytes;
use futures::TryStreamExt;
use object_store::path::Path;
use object_store::{GetOptions, GetRange};
use std::ops::Range;
use tokio::time::{Instant, sleep};

/// One download, with the bytes that have arrived so far.
pub(super) struct Download<'a> {
    requester: &'a Requester,
    path: &'a Path,
    meter: &'a Meter,
    /// The size and version that every reply must have. If no listing gave them, the first reply does.
    pub expected: Option<(u64, u64)>,
    /// The range that is wanted, unless that is the whole object.
    pub range: Option<Range<u64>>,
    bytes: Vec<u8>,
}

impl<'a> Download<'a> {
    pub fn new(requester: &'a Requester, path: &'a Path, meter: &'a Meter) -> Self {
        Self { requester, path, meter, expected: None, range: None, bytes: vec![] }
    }

    pub async fn run(mut self) -> Result<Bytes> {
        let requester = self.requester;
        // The permit is held through the backoff too, so that an outage adds no more requests.
        let _permit = requester.limiter.acquire().await;
        let mut backoff = Backoff::new();
        loop {
            let connection = requester.connection().await;
            let (sent, before) = (Instant::now(), self.bytes.len());
            let Err(fault) = self.hedged_attempt().await else {
                requester.limiter.succeeded();
                requester.hedger.record((self.bytes.len() - before) as u64, sent.elapsed());
                return Ok(self.bytes.into());
            };
            drop(connection);
            if self.bytes.len() > before {
                backoff = Backoff::new();
            }
            requester.wait_to_retry(fault, sent, &mut backoff).await?;
            self.meter.count(Counter::Retries, 1);
        }
    }

    /// The number of bytes that are wanted, once the object's size is known.
    fn wanted_len(&self) -> Option<u64> {
        match &self.range {
            Some(range) => Some(range.end - range.start),
            None => self.expected.map(|(size, _)| size),
        }
    }

    /// Makes one attempt, and races it against a duplicate request if it is slow.
    async fn hedged_attempt(&mut self) -> Result<(), Fault> {
        let mut duplicate = Self { bytes: vec![], range: self.range.clone(), ..*self };
        let hedge = async move {
            let (hedger, len) = (&duplicate.requester.hedger, duplicate.wanted_len()?);
            loop {
                sleep(hedger.delay(len)).await;
                if hedger.try_acquire() {
                    duplicate.meter.count(Counter::Hedges, 1);
                    return duplicate.attempt().await.ok().map(|()| duplicate);
                }
            }
        };
        *self = tokio::select! {
            biased;
            outcome = self.attempt() => return outcome,
            Some(finished) = hedge => finished,
        };
        Ok(())
    }

    /// Requests the bytes that are still missing.
    async fn attempt(&mut self) -> Result<(), Fault> {
        let (requester, received) = (self.requester, self.bytes.len() as u64);
        if received > 0 && self.wanted_len() == Some(received) {
            return Ok(()); // The connection broke after the last byte.
        }
        let range = match &self.range {
            Some(range) => Some(GetRange::Bounded(range.start + received..range.end)),
            None => (received > 0).then_some(GetRange::Offset(received)),
        };
        let options = GetOptions { range, ..Default::default() };
        self.meter.count(Counter::Requests, 1);
        let reply =
            requester.with_timeout(requester.client().store.get_opts(self.path, options)).await?;

        let size = reply.meta.size;
        match self.expected {
            Some((listed, version)) if listed != size || !same_version(version, &reply.meta) => {
                return Err(Fault::Permanent(changed(listed, size)));
            }
            _ => self.expected = Some((size, version(&reply.meta))),
        }
        let len = self.wanted_len().unwrap_or(size);
        (self.bytes.try_reserve_exact((len - received) as usize))
            .map_err(|error| Fault::Permanent(std::io::Error::from(error).into()))?;
        let mut body = reply.into_stream();
        while let Some(chunk) = requester.with_timeout(body.try_next()).await? {
            self.meter.count(Counter::FetchedBytes, chunk.len() as u64);
            self.bytes.extend_from_slice(&chunk);
        }
        let wrong = |got| Error::new(ErrorKind::Io, format!("the reply had {got} bytes of {len}"));
        match self.bytes.len() as u64 {
            got if got == len => Ok(()),
            got if got < len => Err(Fault::Transient(wrong(got))),
            got => Err(Fault::Permanent(wrong(got))),
        }
    }
}
