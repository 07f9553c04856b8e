//! A dataset whose every sample is made of several of another's.

use super::corrupt::Policies;
use super::recipe::Recipe;
use super::samples::Dataset;
use super::spanning::{Claim, Pending, Spanning};
use super::stage::{Loaded, Reader};
use crate::error::{Error, Result};
use crate::exec::{BlockCache, BlockCell, Cost};
use crate::plan::{
    BlockLayout, Entry, Lengths, Order, Packing, Packs, Pick, Place, Segment, Whole,
};
use crate::rng::Key;
use crate::row::{Catalog, Rows, name_of};
use crate::store::{SpillVec, TableWriter};
use crate::sync::lock;
use futures::FutureExt;
use futures::future::{OptionFuture, join, try_join_all};
use std::sync::{Arc, Mutex};

struct Packed {
    packs: Packs,
    inner: Arc<dyn Catalog>,
}

impl Packed {
    fn indices(&self, row: u64) -> impl Iterator<Item = u64> {
        self.packs.segments(row).map(move |piece| self.packs.pick(row, piece.number).index)
    }

    /// Finds the inner samples of `rows`.
    async fn members<T: Send + Sync + 'static>(&self, rows: &Rows) -> Result<Members<T>> {
        let mut members = Members {
            whole: Wanted::default(),
            claimed: Wanted::default(),
            claims: vec![],
            spanning: vec![],
            pieces: vec![],
        };
        // A map may depend on the step's parameters, and then its result is good for this step alone.
        let is_shared = rows.slice.params.is_none();
        let general: Arc<Mutex<Spanning<T>>> = if is_shared {
            rows.run().local(std::ptr::from_ref(self).addr())
        } else {
            Arc::default()
        };
        for (slot, row) in rows.indices().enumerate() {
            let window = rows.block(slot, |_| async { Ok(Window::<T>::new()) }).await?;
            let mut pieces = Vec::new();
            for piece in self.packs.segments(row) {
                let (number, pick) = (piece.number, self.packs.pick(row, piece.number));
                let (taken, tokens) = (
                    piece.tokens.len() as u64,
                    u64::from(self.packs.lengths.as_slice()[number as usize]),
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
                let bytes = self.inner.bytes(pick.index).min(1 << 40) + 8 * tokens + 1024;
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
}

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

struct Members<T> {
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

impl Catalog for Packed {
    fn len(&self) -> u64 {
        self.packs.rows()
    }
    fn fingerprint(&self) -> u64 {
        Key::from_bits(self.inner.fingerprint()).with(self.packs.fingerprint).bits()
    }
    fn key(&self, row: u64) -> String {
        self.indices(row).map(|index| self.inner.key(index)).collect::<Vec<_>>().join("+")
    }
    fn locate(&self, row: u64) -> String {
        format!(
            "the pack that begins with {}",
            self.inner.locate(self.indices(row).next().unwrap_or(0))
        )
    }
    fn bytes(&self, row: u64) -> u64 {
        self.indices(row).fold(0, |sum, index| sum.saturating_add(self.inner.bytes(index)))
    }
    fn label(&self, _: u64) -> Option<i64> {
        None
    }
}

impl<T: Clone + Send + Sync + 'static> Dataset<T> {
    /// `cut` makes each sample's piece of its row, and `join_parts` the row.
    pub(crate) fn packed<P: 'static, U: Send + 'static>(
        mut self,
        (lengths, packing): (Lengths, Packing),
        cut: fn(T, Segment, &Packs) -> Result<P>,
        join_parts: fn(Vec<P>, &Packs) -> U,
    ) -> Dataset<U> {
        self.lazy.edit("pack");
        let Recipe { order, catalog: inner, .. } = self.recipe.clone();
        let name = |index| format!("sample {index} ({})", inner.locate(index));
        let settings = (order.samples(), format!("{packing:?}"));
        let key = self.recipe.provenance.tables.vouched_for().named("packs-1", &settings);
        let obtain = |inputs: [u64; 3], place: Place| {
            let build = || {
                let mut placed = SpillVec::default();
                let placement = place(&mut |entry| placed.push(entry));
                let (placed, table) = TableWriter::of(&placed.finish()?);
                Ok(((placement, placed), table))
            };
            let key = key.at(&inputs).shared_if(order.samples() >= 250_000);
            let ((placement, placed), table) = key.get_or_build(build)?;
            Ok((placement, table.get(placed)?))
        };
        let packed = match self
            .lazy
            .check()
            .and_then(|()| Packs::new(&order, lengths, packing, name, obtain))
        {
            Ok(packs) => Arc::new(Packed { packs, inner }),
            Err(error) => return Dataset::failed(error.context("`pack`")),
        };
        let base = Arc::new(Whole {
            len: packed.packs.rows(),
            layout: BlockLayout::new(packed.packs.blocks(), Some(1.0)),
        });
        let recipe = Recipe {
            order: Order { base, ..order },
            catalog: packed.clone(),
            on_corrupt: Policies::merged([&self.recipe.on_corrupt]),
            ..self.recipe
        };
        let (inner_reader, cost) = (self.reader, Arc::<Cost>::default());
        let reader: Reader<U> = Arc::new(move |rows| {
            let (packed, inner_reader, cost) = (packed.clone(), inner_reader.clone(), cost.clone());
            async move {
                let Members { whole, claimed, claims, spanning, pieces } =
                    packed.members(&rows).await?;
                let fetch = OptionFuture::from(
                    whole.rows(&rows, &packed.inner).map(|whole| inner_reader(whole)),
                );
                let (whole, claimed) = join(
                    fetch,
                    fulfil(claimed.rows(&rows, &packed.inner), claims, &inner_reader, &cost),
                )
                .await;
                let take = claimed.and(whole.transpose())?.map(Loaded::into_take);
                let spanning = try_join_all(spanning)
                    .await
                    .map_err(|_| Error::other("the step that was loading a sample has ended"))?;
                Ok(Loaded::lazy(move |slot, laps| {
                    let parts = pieces[slot].iter().map(|(piece, member)| {
                        let sample = match *member {
                            Member::Whole(slot) => {
                                take.as_ref().expect("it has been fetched")(slot, laps)
                            }
                            Member::Spanning(place) => {
                                spanning[place].as_ref().as_ref().cloned().map_err(Error::duplicate)
                            }
                        };
                        let part =
                            sample.and_then(|sample| cut(sample, piece.clone(), &packed.packs));
                        let index = || {
                            packed.packs.pick(rows.slice.entries[slot].index, piece.number).index
                        };
                        part.map_err(|error| {
                            error.in_stage("pack").about(|| name_of(&*packed.inner, index()))
                        })
                    });
                    Ok(join_parts(parts.collect::<Result<_>>()?, &packed.packs))
                }))
            }
            .boxed()
        });
        Dataset::from_parts(self.lazy.retype("pack"), recipe, reader, self.last_stage)
    }
}
