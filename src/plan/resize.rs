//! A dataset that is repeated or cut to a number of samples an epoch.

use super::child::{Child, joint_fingerprint};
use super::index_map::{ENDLESS, IndexMap, Mixed, Pick, finite};
use super::order::{Order, Shuffle};
use crate::error::Result;

pub(crate) struct Resized {
    child: Child,
    len: u64,
}

impl Resized {
    pub fn new(mut order: Order, len: u64) -> Result<Self> {
        if order.base.is_unbounded() {
            order.check()?;
            order.shuffle = Shuffle::None;
        } else if order.shuffle == Shuffle::None {
            order.shuffle = Shuffle::Full;
        }
        Ok(Self { child: Child::new(order, 0)?, len: finite(Some(len))? })
    }
}

impl IndexMap for Resized {
    fn len(&self) -> u64 {
        self.len
    }

    fn pick(&self, epoch: u64, number: u64) -> Pick {
        let base = &self.child.order.base;
        match base.is_unbounded() {
            // Each epoch goes on where the one before it stopped.
            true => base.pick(0, epoch.wrapping_mul(self.len).wrapping_add(number) % ENDLESS),
            false => self.child.pick(epoch, number % self.child.len()),
        }
    }

    fn mixing(&self) -> Mixed {
        self.child.mixing().max(Mixed::Fully)
    }

    fn fingerprint(&self, source: u64) -> u64 {
        joint_fingerprint([&self.child], source, 3)
    }
}
