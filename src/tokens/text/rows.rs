//! The dataset of a corpus's rows.

use super::lane::{Indexed, Lane, PendingWindow};
use super::window::Window;
use crate::dataset::{Dataset, Provenance};
use crate::error::{Error, Result};
use crate::plan::{BlockShuffle, TOKEN_BYTES, Tape};
use crate::rng::Key;
use crate::row::{Catalog, Phase, Reordered, Row, Rows};
use crate::sync::lock;
use crate::tokens::pack::Pack;
use crate::warning::warn;
use futures::future::try_join_all;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

/// A few rows are read by themselves in any run, to pad a step or to stand in for others.
const MAX_LONE_WINDOWS: u64 = 1000;

/// A corpus in one order.
struct TextRows {
    corpus: Arc<Indexed>,
    tape: Arc<Tape>,
    width: u64,
    /// How many windows have been tokenised for rows that are in no lane.
    lone_windows: AtomicU64,
}

struct Fetched {
    width: usize,
    windows: Vec<Arc<Window>>,
    /// Each row's places, and its windows.
    rows: Vec<(Range<u64>, Range<usize>)>,
}

impl TextRows {
    fn reordered(corpus: Arc<Indexed>, tape: Tape, width: u64) -> Reordered {
        let tape = Arc::new(tape);
        (tape.clone(), Arc::new(Self { corpus, tape, width, lone_windows: 0.into() }))
    }

    /// Moves the lanes on to a step's rows.
    fn fetch(&self, rows: &Arc<Rows>) -> impl Future<Output = Result<Fetched>> + use<> {
        let (mut windows, mut planned, spare) =
            (Vec::<PendingWindow>::new(), Vec::new(), Arc::default());
        for (slot, index) in rows.indices().enumerate() {
            let (own, (tape, row)) = (rows.lane::<Mutex<Lane>>(slot), self.tape.find(index));
            let mut lane = lock(own.as_ref().unwrap_or(&spare));
            let (places, first) = (tape.places_of(row), windows.len());
            let mut place = places.start;
            while place < places.end {
                let (window, covered, is_new) = lane.window(&self.corpus, &tape, place, rows.run());
                windows.push(window);
                place = covered.end;
                if is_new
                    && own.is_none()
                    && self.lone_windows.fetch_add(1, Relaxed) == MAX_LONE_WINDOWS
                {
                    warn(
                        "rows of raw text are being read one by one, and each tokenises a whole block; \
                          shuffle a corpus before it is joined, split or weighted, and not after",
                    );
                }
            }
            planned.push((places, first..windows.len()));
        }
        let (width, rows) = (self.width as usize, rows.clone());
        async move {
            let _mark = rows.mark(0, Phase::Reading);
            let windows = try_join_all(windows).await.map_err(|error| error.duplicate())?;
            Ok(Fetched { width, windows, rows: planned })
        }
    }
}

impl Catalog for TextRows {
    fn len(&self) -> u64 {
        self.tape.indices()
    }

    /// It follows from the tokens alone, so the files may be renamed or compressed in another way.
    fn fingerprint(&self) -> u64 {
        let Indexed { encoder, index, fitted, .. } = &*self.corpus;
        let rewrite = encoder.rewrite.as_ref();
        let hook = rewrite
            .map(|hook| xxhash_rust::xxh3::xxh3_64_with_seed(hook.tag.as_bytes(), hook.seed));
        let settings =
            [encoder.begin_token.map(u64::from), encoder.end_token.map(u64::from), *fitted, hook];
        let key = Key::from_bits(index.tape.summary.content_hash).with(self.width);
        settings.into_iter().fold(key, |key, setting| key.with(setting.unwrap_or(u64::MAX))).bits()
    }

    fn key(&self, index: u64) -> String {
        index.to_string()
    }

    fn locate(&self, index: u64) -> String {
        let ((tape, row), Indexed { shards, index, .. }) = (self.tape.find(index), &*self.corpus);
        let blocks = tape.blocks_in(&tape.window_at(tape.places_of(row).start));
        let first = shards.locate(index.shard_of(blocks[0]), index.positions(blocks[0]));
        match blocks.len() - 1 {
            0 => format!("a row cut from {first}"),
            more => format!("a row cut from {first} and {more} more blocks"),
        }
    }

    fn bytes(&self, _: u64) -> u64 {
        self.width * TOKEN_BYTES
    }

    fn label(&self, _: u64) -> Option<i64> {
        None
    }

    fn shuffled(&self, settings: BlockShuffle) -> Option<Result<Reordered>> {
        Some(
            self.tape
                .shuffled(settings)
                .map(|tape| Self::reordered(self.corpus.clone(), tape, self.width)),
        )
    }
}

fn load(fetched: &Fetched, row: &mut Row) -> Result<Pack> {
    let (places, windows) = &fetched.rows[row.slot()];
    let segments =
        fetched.windows[windows.clone()].iter().flat_map(|window| window.segments(places));
    Ok(Pack::new(segments.collect(), fetched.width))
}

/// The first `rows` rows of `width` tokens, in file order.
pub(super) fn dataset(corpus: Indexed, width: u64, rows: u64) -> Dataset<Pack> {
    let provenance = Provenance {
        tokenizer: Some(corpus.encoder.tokenizer.fingerprint()),
        ..Provenance::default()
    };
    let tape = Tape::new(corpus.index.tape.clone(), width, rows);
    // A shuffle replaces the catalog, so the order is taken from there.
    let fetch = |rows: &Arc<Rows>| {
        let fetch = rows.catalog::<TextRows>().map(|text| text.fetch(rows));
        async { fetch.ok_or_else(|| Error::config("the rows are not those of a corpus"))?.await }
    };
    Dataset::planned(TextRows::reordered(corpus.into(), tape, width), fetch, load)
        .with_provenance(provenance)
}
