//! A dataset whose every sample is made of several of another's.

use super::corrupt::Policies;
use super::recipe::Recipe;
use super::samples::Dataset;
use super::stage::{Loaded, Reader};
use crate::error::Result;
use crate::exec::BlockCache;
use crate::plan::{BlockLayout, Entry, Lengths, Order, Packing, Packs, Place, Segment, Whole};
use crate::rng::Key;
use crate::row::{Catalog, Rows};
use crate::store::{SpillVec, TableWriter};
use crate::sync::lock;
use futures::FutureExt;
use std::sync::{Arc, Mutex};

struct Packed {
    packs: Packs,
    inner: Arc<dyn Catalog>,
}

impl Packed {
    fn indices(&self, row: u64) -> impl Iterator<Item = u64> {
        self.packs.segments(row).map(move |piece| self.packs.pick(row, piece.number).index)
    }

    /// The inner samples of `rows`, one row's after another's.
    async fn members(&self, rows: &Rows) -> Result<Arc<Rows>> {
        let (mut entries, mut cells) = (Vec::new(), Vec::new());
        for (slot, row) in rows.indices().enumerate() {
            // The inner blocks stay in memory for as long as the block of rows that uses them.
            let cache =
                rows.block(slot, |_| async { Ok(Mutex::new(BlockCache::keeping_all())) }).await?;
            for Segment { number, .. } in self.packs.segments(row) {
                let pick = self.packs.pick(row, number);
                let cached = pick.block.as_ref().zip(cache.as_ref());
                cells.push(cached.map(|(block, cache)| lock(cache).cell(block)));
                entries.push(Entry::new(pick, number));
            }
        }
        Ok(rows.members(entries, cells, self.inner.clone()))
    }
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

impl<T: Send + 'static> Dataset<T> {
    /// `cut` makes each sample's piece of its row, and `join` the row.
    pub(crate) fn packed<P: 'static, U: Send + 'static>(
        mut self,
        (lengths, packing): (Lengths, Packing),
        cut: fn(T, Segment, &Packs) -> Result<P>,
        join: fn(Vec<P>, &Packs) -> U,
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
        let inner_reader = self.reader;
        let reader: Reader<U> = Arc::new(move |rows| {
            let (packed, inner_reader) = (packed.clone(), inner_reader.clone());
            async move {
                let members = packed.members(&rows).await?;
                let take = inner_reader(members.clone()).await?.into_take();
                let counts = rows.indices().map(|row| packed.packs.segments(row).count());
                let firsts: Vec<_> = counts
                    .scan(0, |end, count| Some(std::mem::replace(end, *end + count)))
                    .collect();
                Ok(Loaded::lazy(move |slot, laps| {
                    let pieces =
                        packed.packs.segments(rows.slice.entries[slot].index).zip(firsts[slot]..);
                    let parts = pieces.map(|(piece, slot)| {
                        let part =
                            take(slot, laps).and_then(|sample| cut(sample, piece, &packed.packs));
                        part.map_err(|error| members.blame(slot, "pack", error))
                    });
                    Ok(join(parts.collect::<Result<_>>()?, &packed.packs))
                }))
            }
            .boxed()
        });
        Dataset::from_parts(self.lazy.retype("pack"), recipe, reader, self.last_stage)
    }
}
