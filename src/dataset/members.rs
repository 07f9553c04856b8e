//! The inner samples of one step's packed rows.

use super::spanning::{Claim, Pending, Spanning};
use super::stage::{Loaded, Reader, Take};
use crate::error::{Error, Result};
use crate::exec::{BlockCache, BlockCell, Cost, Laps};
use crate::plan::{Entry, Packs, Pick, Segment};
use crate::row::{Catalog, Rows};
use crate::sync::lock;
use futures::future::{OptionFuture, join, try_join_all};
use std::sync::{Arc, Mutex};

/// What stays in memory for as long as the block of rows that uses it.
struct Window<T> {
    blocks: Mutex<BlockCache>,
    spanning: Mutex<Spanning<T>>,
}

impl<T> Window<T> {
    fn new() -> Self {
        Self { blocks: BlockCache::keeping_all().into(), spanning: Mutex::default() }
    }
}

/// Inner samples that a step has to load.
#[derive(Default)]
struct Wanted(Vec<Entry>, Vec<Option<Arc<BlockCell>>>);

impl Wanted {
    /// Gives the sample's slot.
    fn push<T>(&mut self, pick: Pick, number: u64, window: Option<&Window<T>>) -> usize {
        self.1.push(
            pick.block.as_ref().zip(window).map(|(block, window)| lock(&window.blocks).cell(block)),
        );
        self.0.push(Entry::new(pick, number));
        self.0.len() - 1
    }

    fn rows(self, packed: &Rows, catalog: &Arc<dyn Catalog>) -> Option<Arc<Rows>> {
        (!self.0.is_empty()).then(|| packed.members(self.0, self.1, catalog.clone()))
    }
}

/// A place in one of the lists of [`Members`].
enum Member {
    Whole(usize),
    Spanning(usize),
}

pub(super) struct Members<T> {
    /// Those that lie in one row, whose job loads them.
    whole: Wanted,
    /// Those that lie in several, and that no other step has loaded.
    claimed: Wanted,
    claims: Vec<Claim<T>>,
    spanning: Vec<Pending<T>>,
    /// Each row's.
    pieces: Vec<Vec<(Segment, Member)>>,
}

/// Loads the samples that a step has claimed, and passes them or the failure to all that wait for them.
async fn fulfil<T: Send + 'static>(
    claimed: Option<Arc<Rows>>,
    claims: Vec<Claim<T>>,
    reader: &Reader<T>,
    cost: &Arc<Cost>,
) -> Result<()> {
    let Some(rows) = claimed else { return Ok(()) };
    let loaded = async { reader(rows.clone()).await?.resolve(&rows, cost).await }.await;
    let (samples, outcome) = match loaded {
        Ok(samples) => (samples, Ok(())),
        Err(error) => (claims.iter().map(|_| Err(error.duplicate())).collect(), Err(error)),
    };
    claims.into_iter().zip(samples).for_each(|(claim, sample)| drop(claim.send(Arc::new(sample))));
    outcome
}

impl<T: Send + Sync + 'static> Members<T> {
    /// Finds the inner samples of `rows`.
    pub async fn find(packs: &Packs, inner: &dyn Catalog, rows: &Rows) -> Result<Self> {
        let mut members = Self {
            whole: Wanted::default(),
            claimed: Wanted::default(),
            claims: vec![],
            spanning: vec![],
            pieces: vec![],
        };
        // A map may depend on the step's parameters, and then its result is good for this step alone.
        let is_shared = rows.slice.params.is_none();
        let general: Arc<Mutex<Spanning<T>>> = if is_shared {
            rows.run().local(std::ptr::from_ref(packs).addr())
        } else {
            Arc::default()
        };
        for (slot, row) in rows.indices().enumerate() {
            let window = rows.block(slot, |_| async { Ok(Window::<T>::new()) }).await?;
            let mut pieces = Vec::new();
            for piece in packs.segments(row) {
                let (number, pick) = (piece.number, packs.pick(row, piece.number));
                let (taken, tokens) = (
                    piece.tokens.len() as u64,
                    u64::from(packs.lengths.as_slice()[number as usize]),
                );
                if taken == tokens {
                    pieces.push((
                        piece,
                        Member::Whole(members.whole.push(pick, number, window.as_deref())),
                    ));
                    continue;
                }
                let (kept, max_bytes) = match window.as_ref().filter(|_| is_shared) {
                    Some(window) => (&window.spanning, u64::MAX),
                    None => (&*general, rows.run().settings.budget() / 4),
                };
                let bytes = inner.bytes(pick.index).min(1 << 40) + 8 * tokens + 1024;
                let (sample, claim) =
                    lock(kept).take((rows.sample_key(), number), [taken, tokens, bytes], max_bytes);
                if let Some(claim) = claim {
                    members.claimed.push(pick, number, window.as_deref());
                    members.claims.push(claim);
                }
                pieces.push((piece, Member::Spanning(members.spanning.len())));
                members.spanning.push(sample);
            }
            members.pieces.push(pieces);
        }
        Ok(members)
    }

    pub async fn fetch(
        self,
        rows: &Rows,
        inner: &Arc<dyn Catalog>,
        reader: &Reader<T>,
        cost: &Arc<Cost>,
    ) -> Result<Fetched<T>> {
        let Self { whole, claimed, claims, spanning, pieces } = self;
        let whole = OptionFuture::from(whole.rows(rows, inner).map(&**reader));
        let (whole, claimed) =
            join(whole, fulfil(claimed.rows(rows, inner), claims, reader, cost)).await;
        let whole = claimed.and(whole.transpose())?.map(Loaded::into_take);
        let ended = |_| Error::other("the step that was loading a sample has ended");
        Ok(Fetched { whole, spanning: try_join_all(spanning).await.map_err(ended)?, pieces })
    }
}

pub(super) struct Fetched<T> {
    whole: Option<Take<T>>,
    spanning: Vec<Arc<Result<T>>>,
    pieces: Vec<Vec<(Segment, Member)>>,
}

impl<T: Clone> Fetched<T> {
    /// The samples of the row in `slot`, each with the piece of it that lies there.
    pub fn of_row<'a>(
        &'a self,
        slot: usize,
        laps: &'a mut Laps,
    ) -> impl Iterator<Item = (&'a Segment, Result<T>)> {
        self.pieces[slot].iter().map(|(piece, member)| {
            let sample = match *member {
                Member::Whole(slot) => {
                    self.whole.as_ref().expect("it has been fetched")(slot, laps)
                }
                Member::Spanning(place) => {
                    Result::as_ref(&self.spanning[place]).cloned().map_err(Error::duplicate)
                }
            };
            (piece, sample)
        })
    }
}
