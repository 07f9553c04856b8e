//! A dataset that is repeated or cut to a number of samples an epoch.

use super::child::{Child, joint_fingerprint};
use super::index_map::{ENDLESS, IndexMap, Mixed, Pass, Pick, SharedMap, Traits, finite, unmoved};
use super::order::{Order, Shuffle};
use crate::error::Result;
use std::sync::Arc;

pub(crate) struct Resized {
    child: Child,
    len: u64,
}

impl Resized {
    pub fn new(mut order: Order, len: u64) -> Result<Self> {
        if order.base.is_unbounded() {
            order.check()?;
            order.shuffle = Shuffle::None;
        } else if order.shuffle == Shuffle::None && order.own_shuffle().is_none() {
            order.shuffle = Shuffle::Full;
        }
        Ok(Self { child: Child::new(order, 0)?, len: finite(Some(len))? })
    }
}

impl IndexMap for Resized {
    fn len(&self) -> u64 {
        self.len
    }

    fn pick(&self, pass: Pass, number: u64) -> Pick {
        let base = &self.child.order.base;
        match base.is_unbounded() {
            // Each epoch goes on where the one before it stopped.
            true => base.pick(
                Pass { epoch: 0, ..pass },
                pass.epoch.wrapping_mul(self.len).wrapping_add(number) % ENDLESS,
            ),
            false => self.child.pick(pass, number % self.child.len()),
        }
    }

    fn traits(&self) -> Traits {
        let inner = self.child.traits;
        let is_permutation = inner.is_permutation && self.len == self.child.len();
        Traits { mixing: inner.mixing.max(Mixed::Fully), is_permutation, ..inner.redrawn() }
    }

    fn share(&self, identity: u64) -> f64 {
        self.child.order.base.share(identity)
    }

    fn undo_moves(&self) -> Result<SharedMap> {
        unmoved(&self.child.order.base)
    }

    fn restrict(&self, identities: &[u64]) -> Result<SharedMap> {
        Ok(Arc::new(Self::new(self.child.restricted(identities)?.order, identities.len() as u64)?))
    }

    fn fingerprint(&self, source: u64) -> u64 {
        joint_fingerprint([&self.child], source, 3)
    }
}
