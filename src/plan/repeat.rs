//! Each sample several times in a row.

use super::blocks::BlockLayout;
use super::index_map::{IndexMap, Mixed, Pick, finite};
use crate::error::Result;
use crate::rng::Key;
use std::sync::Arc;

pub(crate) struct Repeated {
    inner: Arc<dyn IndexMap>,
    times: u64,
    layout: Option<Arc<BlockLayout>>,
}

impl Repeated {
    pub fn new(inner: Arc<dyn IndexMap>, times: u64) -> Result<Self> {
        finite(inner.len().checked_mul(times))?;
        let layout = inner.layout().and_then(|layout| layout.renumbered(|number| number * times));
        Ok(Self { inner, times, layout })
    }
}

impl IndexMap for Repeated {
    fn len(&self) -> u64 {
        self.inner.len() * self.times
    }

    fn pick(&self, epoch: u64, number: u64) -> Pick {
        self.inner.pick(epoch, number / self.times)
    }

    fn layout(&self) -> Option<&Arc<BlockLayout>> {
        self.layout.as_ref()
    }

    fn mixing(&self) -> Mixed {
        self.inner.mixing()
    }

    fn fingerprint(&self, source: u64) -> u64 {
        Key::from_bits(self.inner.fingerprint(source)).with(2).with(self.times).bits()
    }
}
