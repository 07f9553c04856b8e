//! A dataset whose every sample is made of several of another's.

use super::corrupt::Policies;
use super::members::Members;
use super::recipe::Recipe;
use super::samples::Dataset;
use super::stage::{Loaded, Reader};
use crate::error::Result;
use crate::exec::Cost;
use crate::plan::{BlockLayout, Lengths, Order, Packing, Packs, Place, Segment, Whole};
use crate::rng::Key;
use crate::row::{Catalog, name_of};
use crate::store::{SpillVec, TableWriter};
use futures::FutureExt;
use std::sync::Arc;

struct Packed {
    packs: Packs,
    inner: Arc<dyn Catalog>,
}

impl Packed {
    fn indices(&self, row: u64) -> impl Iterator<Item = u64> {
        self.packs.segments(row).map(move |piece| self.packs.pick(row, piece.number).index)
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

impl<T: Clone + Send + Sync + 'static> Dataset<T> {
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
        let (inner_reader, cost) = (self.reader, Arc::<Cost>::default());
        let reader: Reader<U> = Arc::new(move |rows| {
            let (packed, inner_reader, cost) = (packed.clone(), inner_reader.clone(), cost.clone());
            async move {
                let members = Members::find(&packed.packs, &*packed.inner, &rows).await?;
                let members = members.fetch(&rows, &packed.inner, &inner_reader, &cost).await?;
                Ok(Loaded::lazy(move |slot, laps| {
                    let part = |(piece, sample): (&Segment, Result<T>)| {
                        let part =
                            sample.and_then(|sample| cut(sample, piece.clone(), &packed.packs));
                        let index = || {
                            packed.packs.pick(rows.slice.entries[slot].index, piece.number).index
                        };
                        part.map_err(|error| {
                            error.in_stage("pack").about(|| name_of(&*packed.inner, index()))
                        })
                    };
                    let parts = members.of_row(slot, laps).map(part).collect::<Result<_>>()?;
                    Ok(join(parts, &packed.packs))
                }))
            }
            .boxed()
        });
        Dataset::from_parts(self.lazy.retype("pack"), recipe, reader, self.last_stage)
    }
}
