//! Consecutive samples of a source.

use super::blocks::BlockLayout;
use super::index_map::{IndexMap, Pass, Pick, Traits};
use crate::rng::Key;
use std::ops::Range;
use std::sync::Arc;

/// Unlike a subset, it costs nothing for the samples and blocks that it leaves out.
pub(crate) struct Span {
    indices: Range<u64>,
    layout: Option<Arc<BlockLayout>>,
}

impl Span {
    /// `layout` is that of the whole source.
    pub fn new(indices: Range<u64>, layout: Option<&Arc<BlockLayout>>) -> Self {
        Self { layout: layout.and_then(|layout| layout.clipped(&indices)), indices }
    }
}

impl IndexMap for Span {
    fn len(&self) -> u64 {
        self.indices.end - self.indices.start
    }

    fn pick(&self, _: Pass, number: u64) -> Pick {
        Pick { index: self.indices.start + number, identity: number, block: None }
    }

    fn traits(&self) -> Traits {
        Traits::fixed(self.len())
    }

    fn layout(&self) -> Option<&Arc<BlockLayout>> {
        self.layout.as_ref()
    }

    fn fingerprint(&self, source: u64) -> u64 {
        Key::from_bits(source).with(self.indices.start).bits()
    }
}
