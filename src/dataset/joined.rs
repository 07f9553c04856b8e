//! The sources of several datasets, behind one range of indices.

use super::stage::{Loaded, Reader};
use crate::error::{Error, Result};
use crate::rng::Key;
use crate::row::{Catalog, Rows};
use futures::FutureExt;
use futures::future::{try_join, try_join_all};
use std::sync::Arc;

fn too_many() -> Error {
    Error::config("the sources have too many samples together")
}

/// Each source's indices follow those of the one before it.
pub(super) struct Chained {
    catalogs: Vec<Arc<dyn Catalog>>,
    /// Each source's first index, and then the number of all.
    pub starts: Vec<u64>,
}

impl Chained {
    pub fn new(catalogs: Vec<Arc<dyn Catalog>>) -> Result<Arc<Self>> {
        let mut starts = vec![0];
        for (place, catalog) in catalogs.iter().enumerate() {
            starts.push(catalog.len().checked_add(starts[place]).ok_or_else(too_many)?);
        }
        Ok(Arc::new(Self { catalogs, starts }))
    }

    fn source_of(&self, index: u64) -> usize {
        self.starts.partition_point(|&start| start <= index) - 1
    }

    fn ask<T>(&self, index: u64, question: impl Fn(&dyn Catalog, u64) -> T) -> T {
        let source = self.source_of(index);
        question(&*self.catalogs[source], index - self.starts[source])
    }

    pub fn reader<T: Send + 'static>(self: Arc<Self>, readers: Vec<Reader<T>>) -> Reader<T> {
        Arc::new(move |rows: Arc<Rows>| {
            let mut sorted: Vec<_> =
                rows.indices().map(|index| self.source_of(index)).zip(0..).collect();
            sorted.sort_unstable();
            let (mut fetches, mut routes) = (Vec::new(), vec![(0, 0); sorted.len()]);
            for group in sorted.chunk_by(|a, b| a.0 == b.0) {
                let (source, slots) = (group[0].0, group.iter().map(|row| row.1));
                slots
                    .clone()
                    .enumerate()
                    .for_each(|(inner, slot)| routes[slot] = (fetches.len(), inner));
                fetches.push(readers[source](rows.part(
                    slots,
                    self.starts[source],
                    self.catalogs[source].clone(),
                )));
            }
            async move {
                let takes: Vec<_> =
                    try_join_all(fetches).await?.into_iter().map(Loaded::into_take).collect();
                Ok(Loaded::lazy(move |slot, laps| takes[routes[slot].0](routes[slot].1, laps)))
            }
            .boxed()
        })
    }
}

fn joint_fingerprint(catalogs: &[Arc<dyn Catalog>]) -> u64 {
    catalogs
        .iter()
        .fold(Key::from_bits(0), |key, catalog| key.with(catalog.len()).with(catalog.fingerprint()))
        .bits()
}

impl Catalog for Chained {
    fn len(&self) -> u64 {
        self.starts[self.catalogs.len()]
    }
    fn fingerprint(&self) -> u64 {
        joint_fingerprint(&self.catalogs)
    }
    fn key(&self, index: u64) -> String {
        self.ask(index, |source, index| source.key(index))
    }
    fn locate(&self, index: u64) -> String {
        format!(
            "{} of source {}",
            self.ask(index, |source, index| source.locate(index)),
            self.source_of(index)
        )
    }
    fn bytes(&self, index: u64) -> u64 {
        self.ask(index, |source, index| source.bytes(index))
    }
    fn label(&self, index: u64) -> Option<i64> {
        self.ask(index, |source, index| source.label(index))
    }
}

/// Every pair of a sample of one source with a sample of another.
pub(super) struct Pairs([Arc<dyn Catalog>; 2]);

impl Pairs {
    pub fn new(catalogs: [Arc<dyn Catalog>; 2]) -> Result<Arc<Self>> {
        catalogs[0].len().checked_mul(catalogs[1].len()).ok_or_else(too_many)?;
        Ok(Arc::new(Self(catalogs)))
    }

    fn split(&self, index: u64) -> [u64; 2] {
        [index / self.0[1].len(), index % self.0[1].len()]
    }

    fn ask<T>(&self, index: u64, question: impl Fn(&dyn Catalog, u64) -> T) -> [T; 2] {
        [0, 1].map(|side| question(&*self.0[side], self.split(index)[side]))
    }

    pub fn reader<T: Send + 'static, U: Send + 'static>(
        self: Arc<Self>,
        first: Reader<T>,
        second: Reader<U>,
    ) -> Reader<(T, U)> {
        Arc::new(move |rows: Arc<Rows>| {
            let side = |side: usize| {
                rows.side(side as u64, |index| self.split(index)[side], self.0[side].clone())
            };
            let fetches = try_join(first(side(0)), second(side(1)));
            async move {
                let (first, second) = fetches.await?;
                Ok(first.zip(second))
            }
            .boxed()
        })
    }
}

impl Catalog for Pairs {
    fn len(&self) -> u64 {
        self.0[0].len() * self.0[1].len()
    }
    fn fingerprint(&self) -> u64 {
        joint_fingerprint(&self.0)
    }
    fn key(&self, index: u64) -> String {
        self.ask(index, |source, index| source.key(index)).join(" + ")
    }
    fn locate(&self, index: u64) -> String {
        self.ask(index, |source, index| source.locate(index)).join(" with ")
    }
    fn bytes(&self, index: u64) -> u64 {
        let [first, second] = self.ask(index, |source, index| source.bytes(index));
        first.saturating_add(second)
    }
    fn label(&self, index: u64) -> Option<i64> {
        self.0[0].label(self.split(index)[0])
    }
}
