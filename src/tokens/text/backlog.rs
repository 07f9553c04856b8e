//! Hands chunks of text to the workers, and holds back the readers that are ahead of them.

use super::encode::{Encoded, Encoder};
use crate::error::{Error, Result};
use crate::exec::{Run, on_worker, runtime};
use crate::format::{Document, TextShards};
use crate::rng::Key;
use crate::stats::Part;
use futures::future::RemoteHandle;
use std::sync::{Arc, OnceLock};
use tokio::sync::Semaphore;

/// The chunks that may wait or be at work, for each worker.
pub(super) const CHUNKS_PER_THREAD: usize = 4;

/// One for each run, over all its shards and corpora.
#[derive(Default)]
struct Backlog(OnceLock<Arc<Semaphore>>);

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
        let room = || Arc::new(Semaphore::new(CHUNKS_PER_THREAD * run.threads()));
        let room = run.local::<Backlog>(0).0.get_or_init(room).clone();
        let permit = room.acquire_owned().await.map_err(Error::other)?;
        let work = move || {
            let _permit = permit;
            encoder.encode(&shards, documents, epoch)
        };
        runtime::spawn(async move { on_worker(&run, Part::Map, work).await })
    }
}
