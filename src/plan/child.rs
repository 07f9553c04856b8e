//! A dataset as a part of another.

use super::blocks::{BlockLayout, BlockRef};
use super::index_map::{IndexMap, Mixed, Pick};
use super::order::{Epoch, Order, Shuffle};
use crate::error::Result;
use crate::rng::Key;
use crate::sync::lock;
use std::sync::{Arc, Mutex};
use xxhash_rust::xxh3::xxh3_64;

/// A dataset inside another, in the order of its own shuffle.
pub(crate) struct Child {
    pub(super) order: Order,
    /// Added to its source's indices, which follow those of the children before it.
    offset: u64,
    /// A step can lie across the end of an epoch, and a stand-in can come from a third.
    recent: Mutex<Vec<Epoch>>,
}

impl Child {
    pub fn new(order: Order, offset: u64) -> Result<Self> {
        order.check()?;
        Ok(Self { order, offset, recent: Mutex::default() })
    }

    fn pick_own(&self, epoch: u64, number: u64) -> Pick {
        let mut recent = lock(&self.recent);
        match recent.iter().position(|known| known.number() == epoch) {
            Some(place) => recent[..=place].rotate_right(1),
            None => {
                recent.truncate(2);
                recent.insert(0, self.order.epoch(epoch));
            }
        }
        recent[0].pick(number)
    }
}

impl IndexMap for Child {
    fn len(&self) -> u64 {
        self.order.samples()
    }

    fn pick(&self, epoch: u64, number: u64) -> Pick {
        let (Pick { index, block }, offset) = (self.pick_own(epoch, number), self.offset);
        let moved = |block: BlockRef| BlockRef {
            lane: Key::from_bits(block.lane).with(offset).bits(),
            piece: block.piece.start + offset..block.piece.end + offset,
            ..block
        };
        Pick { index: index + offset, block: block.map(moved) }
    }

    fn layout(&self) -> Option<&Arc<BlockLayout>> {
        self.order.base.layout().filter(|_| self.order.shuffle == Shuffle::None)
    }

    fn mixing(&self) -> Mixed {
        self.order.mixing()
    }

    fn fingerprint(&self, source: u64) -> u64 {
        let seed = if self.order.shuffle == Shuffle::None { 0 } else { self.order.seed };
        let shuffle = xxh3_64(self.order.shuffle_settings().as_bytes());
        Key::from_bits(self.order.base.fingerprint(source))
            .with(self.len())
            .with(seed)
            .with(shuffle)
            .bits()
    }
}

pub(super) fn joint_mixing<'a>(children: impl IntoIterator<Item = &'a Child>) -> Mixed {
    children.into_iter().map(Child::mixing).max().unwrap_or(Mixed::No)
}

pub(super) fn joint_fingerprint<'a>(
    children: impl IntoIterator<Item = &'a Child>,
    source: u64,
    kind: u64,
) -> u64 {
    children
        .into_iter()
        .fold(Key::from_bits(source).with(kind).bits(), |hash, child| child.fingerprint(hash))
}
