//! A dataset as a part of another.

use super::blocks::{BlockLayout, BlockRef};
use super::index_map::{Pass, Pick, Traits, unmoved};
use super::order::{Epoch, Order, Shuffle};
use super::subset::restricted;
use crate::error::Result;
use crate::rng::Key;
use crate::sync::lock;
use std::sync::{Arc, Mutex};
use xxhash_rust::xxh3::xxh3_64;

/// A dataset inside another, in the order of its own shuffle.
pub(crate) struct Child {
    pub(super) order: Order,
    pub(super) traits: Traits,
    /// Added to its source's indices, which follow those of the children before it.
    offset: u64,
    /// A step can lie across the end of an epoch, and a stand-in can come from a third.
    recent: Mutex<Vec<Epoch>>,
}

impl Child {
    pub fn new(order: Order, offset: u64) -> Result<Self> {
        order.check()?;
        Ok(Self { traits: order.traits(), order, offset, recent: Mutex::default() })
    }

    pub(super) fn len(&self) -> u64 {
        self.order.samples()
    }

    fn pick_own(&self, pass: Pass, number: u64) -> Pick {
        let mut recent = lock(&self.recent);
        match recent.iter().position(|known| known.pass == pass) {
            Some(place) => recent[..=place].rotate_right(1),
            None => {
                recent.truncate(2);
                recent.insert(0, self.order.epoch_of(pass));
            }
        }
        recent[0].pick(number)
    }

    pub(super) fn pick(&self, pass: Pass, number: u64) -> Pick {
        let (Pick { index, identity, block }, offset) = (self.pick_own(pass, number), self.offset);
        let moved = |block: BlockRef| BlockRef {
            lane: Key::from_bits(block.lane).with(offset).bits(),
            piece: block.piece.start + offset..block.piece.end + offset,
            part: block.part + offset,
            ..block
        };
        Pick { index: index + offset, identity, block: block.map(moved) }
    }

    pub(super) fn layout(&self) -> Option<&Arc<BlockLayout>> {
        self.order.base.layout().filter(|_| self.order.shuffle == Shuffle::None)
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

    pub(super) fn unmoved(&self) -> Result<Self> {
        Self::new(Order::new(unmoved(&self.order.base)?), self.offset)
    }

    pub(super) fn restricted(&self, identities: &[u64]) -> Result<Self> {
        let base = restricted(&self.order.base, identities)?;
        Self::new(Order { base, ..self.order.clone() }, self.offset)
    }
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
