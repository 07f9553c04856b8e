//! Reads and tokenises a lane's windows, one after another.

use super::backlog::{Workers, reading};
use super::encode::{Encoded, Encoder, checksum};
use super::index::TokenIndex;
use super::window::Window;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::{Run, on_worker, runtime};
use crate::format::{Cursor, TextShards};
use crate::plan::EpochTape;
use crate::rng::Key;
use crate::stats::Part;
use futures::channel::oneshot;
use futures::future::{BoxFuture, RemoteHandle, Shared, try_join_all};
use futures::{FutureExt, StreamExt, TryFutureExt, TryStreamExt, stream};
use std::ops::Range;
use std::sync::{Arc, Weak};

/// How many shards of one window are read at a time.
const READS: usize = 8;

/// An indexed corpus.
pub(super) struct Indexed {
    pub shards: Arc<TextShards>,
    pub encoder: Arc<Encoder>,
    pub index: TokenIndex,
    /// The width of the rows, if they are packed by best fit.
    pub fitted: Option<u64>,
}

pub(super) type PendingWindow = Shared<BoxFuture<'static, Result<Arc<Window>, Arc<Error>>>>;

/// What one stream keeps of a lane. It is used in the order of the plan.
#[derive(Default)]
pub(super) struct Lane {
    current: Option<(Weak<EpochTape>, Range<u64>, PendingWindow)>,
    /// Gives the place in a compressed shard at which the current window has ended.
    cursor: Option<oneshot::Receiver<Cursor>>,
}

impl Lane {
    /// The window that has `place`, its places, and whether it is new. Nothing is read until it is polled.
    pub fn window(
        &mut self,
        corpus: &Arc<Indexed>,
        tape: &Arc<EpochTape>,
        place: u64,
        run: &Arc<Run>,
    ) -> (PendingWindow, Range<u64>, bool) {
        if let Some((own, places, window)) = &self.current
            && own.as_ptr() == Arc::as_ptr(tape)
            && places.contains(&place)
        {
            return (window.clone(), places.clone(), false);
        }
        let (places, (next, cursor)) = (tape.window_at(place), oneshot::channel());
        let loader = Loader { corpus: corpus.clone(), run: run.clone(), key: tape.key_of(&places) };
        let load = loader.window(
            tape.blocks_in(&places),
            places.clone(),
            self.cursor.replace(cursor),
            next,
        );
        let window = load.map_ok(Arc::new).map_err(Arc::new).boxed().shared();
        self.current = Some((Arc::downgrade(tape), places.clone(), window.clone()));
        (window, places, true)
    }
}

#[derive(Clone)]
struct Loader {
    corpus: Arc<Indexed>,
    run: Arc<Run>,
    key: Option<Key>,
}

/// The chunks of a block, which the workers have been given.
type Started = Vec<RemoteHandle<Result<Encoded>>>;

impl Loader {
    async fn window(
        self,
        blocks: Vec<usize>,
        places: Range<u64>,
        previous: Option<oneshot::Receiver<Cursor>>,
        next: oneshot::Sender<Cursor>,
    ) -> Result<Window> {
        let index = &self.corpus.index;
        let is_forward = |block| index.is_forward(index.shard_of(block));
        let mut cursor = match previous.filter(|_| is_forward(blocks[0])) {
            Some(previous) => previous.await.ok(),
            None => None,
        };

        // Taken only now: the window before this one may need it to pass its cursor on.
        let permit = reading(&self.run, &self.corpus.shards.store).await?;
        let goes_on =
            |&a: &usize, &b: &usize| is_forward(a) && index.shard_of(a) == index.shard_of(b);
        let reads: Vec<_> = blocks.chunk_by(goes_on).map(<[_]>::to_vec).collect();
        let read = |blocks: Vec<usize>| {
            let (loader, cursor) = (self.clone(), cursor.take());
            runtime::blocking(move || {
                let first = blocks[0];
                loader.read(blocks, cursor).map_err(|error| loader.blame(first, error))
            })
        };
        let (mut reads, mut started, mut last) =
            (stream::iter(reads).map(read).buffered(READS), vec![], None);
        while let Some((blocks, cursor)) = reads.try_next().await? {
            started.extend(blocks);
            last = cursor;
        }
        drop(permit);
        match last {
            Some(cursor) => drop(next.send(cursor)),
            None => drop(next),
        }

        let mut encoded = Vec::new();
        for (&block, chunks) in blocks.iter().zip(started) {
            let chunks = try_join_all(chunks).await.and_then(|chunks| self.checked(block, chunks));
            encoded.push(chunks.map_err(|error| self.blame(block, error))?);
        }
        let (start, fitted, key) = (places.start, self.corpus.fitted, self.key);
        let window =
            on_worker(&self.run, Part::Map, move || Ok(Window::new(encoded, start, fitted, key)))
                .await?;
        match window.places == places {
            true => Ok(window),
            false => Err(self.blame(blocks[0], stale("its documents fill other rows"))),
        }
    }

    /// Reads consecutive blocks of one shard, and hands their text to the workers. Gives the cursor
    /// too, if it is worth keeping. It blocks.
    fn read(
        &self,
        blocks: Vec<usize>,
        mut cursor: Option<Cursor>,
    ) -> Result<(Vec<Started>, Option<Cursor>)> {
        let (Indexed { shards, encoder, index, .. }, meter) = (&*self.corpus, self.run.meter());
        let workers =
            Workers { shards: shards.clone(), encoder: encoder.clone(), run: self.run.clone() };
        let (shard, mut started) = (index.shard_of(blocks[0]), Vec::new());
        for block in blocks {
            let positions = index.positions(block);
            let reaches =
                |cursor: &Cursor| cursor.shard == shard && cursor.position() <= positions.start;
            let own = match cursor.take().filter(reaches) {
                Some(reused) => reused,
                None if index.is_forward(shard) => shards.open(shard, meter.clone())?,
                None => shards.open_part(shard, positions.clone(), meter.clone())?,
            };
            let own = cursor.insert(own);
            own.skip_to(positions.start)?;
            let mut chunks = Vec::new();
            while let documents = own.chunk(positions.end)?
                && !documents.is_empty()
            {
                let start = workers.clone().start(documents, self.key.unwrap_or(Key::from_bits(0)));
                chunks.push(runtime::block_on(start)?);
            }
            started.push(chunks);
        }
        Ok((started, cursor.filter(|_| index.is_forward(shard))))
    }

    fn checked(&self, block: usize, chunks: Vec<Encoded>) -> Result<Vec<Encoded>> {
        let documents = chunks.iter().flat_map(|chunk| &chunk.documents);
        match documents.fold(0, checksum) == self.corpus.index.tape.blocks[block].checksum {
            true => Ok(chunks),
            false => Err(stale("its tokens are not those that were counted")),
        }
    }

    /// Indexing has read all of this, so what is bad now has changed since.
    fn blame(&self, block: usize, error: Error) -> Error {
        let Indexed { shards, index, .. } = &*self.corpus;
        let error =
            if error.kind() == ErrorKind::Corrupt { stale(format!("{error:#}")) } else { error };
        error
            .in_stage("read")
            .about(|| shards.locate(index.shard_of(block), index.positions(block)))
    }
}

fn stale(what: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Index, format!("the token index is stale: {what}")).help(
        "if the file has changed, run `forebay index --fresh`; a tokenizer or a hook must give \
         the same number of ids each time, or else have another fingerprint or tag",
    )
}
