//! The rows that the parts of a composed dataset see, made from the rows of the whole.

use super::catalog::Catalog;
use super::rows::{COLLATOR, Rows};
use crate::exec::BlockCell;
use crate::plan::{Entry, Slice};
use std::sync::Arc;

impl Rows {
    fn sibling(&self, entries: Vec<Entry>) -> Self {
        let Slice { seed, pass, evaluates, ref params, .. } = self.slice;
        let (real, params) = (entries.len(), params.clone());
        Self {
            permit: self.permit.clone(),
            slice: Slice { seed, pass, real, entries, evaluates, params, ..Slice::default() },
            catalog: self.catalog.clone(),
            cells: vec![],
            doing: vec![],
            ..*self
        }
    }

    /// Other rows of the same step.
    pub(crate) fn with_entries(&self, entries: Vec<Entry>) -> Arc<Self> {
        self.sibling(entries).watched()
    }

    /// The rows in `slots`, as the source whose indices begin at `offset` sees them.
    pub(crate) fn part(
        &self,
        slots: impl Iterator<Item = usize> + Clone,
        offset: u64,
        catalog: Arc<dyn Catalog>,
    ) -> Arc<Self> {
        let cells = slots.clone().filter_map(|slot| self.cells.get(slot).cloned()).collect();
        let entries = slots.map(|slot| &self.slice.entries[slot]);
        let entries =
            entries.map(|entry| Entry { index: entry.index - offset, block: None, ..*entry });
        let (catalog, offset) = (Some(catalog), self.offset + offset);
        Self { catalog, offset, cells, ..self.sibling(entries.collect()) }.watched()
    }

    /// The rows as one side of a pair sees them, with generators of its own.
    pub(crate) fn side(
        &self,
        side: u64,
        index: impl Fn(u64) -> u64,
        catalog: Arc<dyn Catalog>,
    ) -> Arc<Self> {
        let entries = self.slice.entries.iter();
        let entries =
            entries.map(|entry| Entry { index: index(entry.index), block: None, ..*entry });
        let key = self.key.with(COLLATOR - 1).with(side);
        Self { catalog: Some(catalog), key, ..self.sibling(entries.collect()) }.watched()
    }

    /// The samples of another source that these rows are made of, with generators of their own.
    pub(crate) fn members(
        &self,
        entries: Vec<Entry>,
        cells: Vec<Option<Arc<BlockCell>>>,
        catalog: Arc<dyn Catalog>,
    ) -> Arc<Self> {
        let key = self.key.with(COLLATOR - 3);
        Self { catalog: Some(catalog), key, offset: 0, cells, ..self.sibling(entries) }.watched()
    }
}
