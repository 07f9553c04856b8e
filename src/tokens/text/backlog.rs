//! Hands chunks of text to the workers, and holds back the readers that are ahead of them.

use super::encode::{Encoded, Encoder};
use crate::error::{Error, Result};
use crate::exec::{Run, on_worker, runtime};
use crate::format::{Document, TextShards};
use crate::rng::Key;
use crate::stats::Part;
use crate::store::Store;
use futures::future::RemoteHandle;
use std::sync::{Arc, OnceLock};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// The chunks that may wait or be at work, for each worker.
pub(super) const CHUNKS_PER_THREAD: usize = 4;

/// The windows that are read from servers at one time.
const REMOTE_READERS: usize = 64;

/// Each is one for a run, over all its shards and corpora.
#[derive(Clone, Copy)]
enum Limit {
    Chunks,
    LocalReaders,
    RemoteReaders,
}

async fn acquire(run: &Run, limit: Limit) -> Result<OwnedSemaphorePermit> {
    let permits = match limit {
        Limit::Chunks => CHUNKS_PER_THREAD * run.threads(),
        // More decompressors than the workers need only push the tokenizer's tables out of the cache.
        Limit::LocalReaders => run.threads().div_ceil(2),
        Limit::RemoteReaders => REMOTE_READERS.max(run.threads()),
    };
    let semaphore = run.local::<OnceLock<Arc<Semaphore>>>(limit as usize);
    let semaphore = semaphore.get_or_init(|| Semaphore::new(permits).into()).clone();
    semaphore.acquire_owned().await.map_err(Error::other)
}

/// Waits until a window may be read. Earlier steps go first.
pub(super) async fn reading(run: &Run, store: &Store) -> Result<OwnedSemaphorePermit> {
    acquire(run, if store.is_read_ahead() { Limit::RemoteReaders } else { Limit::LocalReaders })
        .await
}

/// How a corpus's chunks are encoded.
#[derive(Clone)]
pub(super) struct Workers {
    pub shards: Arc<TextShards>,
    pub encoder: Arc<Encoder>,
    pub run: Arc<Run>,
}

impl Workers {
    /// Waits for room, and starts to encode `documents`. `epoch` keys the hook's second generator.
    pub async fn start(
        self,
        documents: Vec<Document>,
        epoch: Key,
    ) -> Result<RemoteHandle<Result<Encoded>>> {
        let Self { shards, encoder, run } = self;
        let permit = acquire(&run, Limit::Chunks).await?;
        let work = move || {
            let _permit = permit;
            encoder.encode(&shards, documents, epoch)
        };
        runtime::spawn(async move { on_worker(&run, Part::Map, work).await })
    }
}
