//! Each sample several times in a row.

use super::blocks::BlockLayout;
use super::index_map::{IndexMap, Pass, Pick, SharedMap, Traits, finite, unmoved};
use super::subset::restricted;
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

    fn pick(&self, pass: Pass, number: u64) -> Pick {
        let pick = self.inner.pick(pass, number / self.times);
        let identity = pick.identity.wrapping_mul(self.times).wrapping_add(number % self.times);
        Pick { identity, ..pick }
    }

    fn layout(&self) -> Option<&Arc<BlockLayout>> {
        self.layout.as_ref()
    }

    fn traits(&self) -> Traits {
        let inner = self.inner.traits();
        Traits {
            identities: inner.identities.and_then(|count| count.checked_mul(self.times)),
            ..inner
        }
    }

    fn share(&self, identity: u64) -> f64 {
        self.inner.share(identity / self.times) / self.times as f64
    }

    fn undo_moves(&self) -> Result<SharedMap> {
        Ok(Arc::new(Self::new(unmoved(&self.inner)?, self.times)?))
    }

    fn restrict(&self, identities: &[u64]) -> Result<SharedMap> {
        let inner: Vec<_> = identities.iter().map(|identity| identity / self.times).collect();
        restricted(&self.inner, &inner)
    }

    fn fingerprint(&self, source: u64) -> u64 {
        Key::from_bits(self.inner.fingerprint(source)).with(2).with(self.times).bits()
    }
}
