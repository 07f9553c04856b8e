//! Datasets made of other datasets, as arithmetic on their sample numbers.

use super::arrange::{Arrange, Mixed, Pick};
use super::blocks::{Block, BlockLayout, Stay};
use super::order::{Epoch, Order, Shuffle};
use crate::error::{Error, Result};
use crate::rng::Key;
use crate::sync::lock;
use std::sync::{Arc, Mutex};
use xxhash_rust::xxh3::xxh3_64;

/// The length of a dataset that has no end.
pub(crate) const ENDLESS: u64 = u64::MAX;

fn finite(len: Option<u64>) -> Result<u64> {
    len.filter(|&len| len != ENDLESS).ok_or_else(|| {
        Error::config("the dataset would be endless, or too long")
            .help("give a mixture a length with `resize`")
    })
}

/// A dataset inside another, in the order of its own shuffle.
pub(crate) struct Child {
    order: Order,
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

impl Arrange for Child {
    fn len(&self) -> u64 {
        self.order.samples()
    }

    fn pick(&self, epoch: u64, number: u64) -> Pick {
        let (Pick { index, stay }, offset) = (self.pick_own(epoch, number), self.offset);
        let moved = |stay: Stay| Stay {
            lane: Key::from_bits(stay.lane).with(offset).bits(),
            piece: stay.piece.start + offset..stay.piece.end + offset,
            ..stay
        };
        Pick { index: index + offset, stay: stay.map(moved) }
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

/// One dataset after another.
pub(crate) struct Concatenated {
    children: Vec<Child>,
    /// Where each child ends.
    ends: Vec<u64>,
    layout: Option<Arc<BlockLayout>>,
}

impl Concatenated {
    pub fn new(children: Vec<Child>) -> Result<Self> {
        let mut ends: Vec<u64> = Vec::new();
        for child in &children {
            ends.push(finite(child.len().checked_add(*ends.last().unwrap_or(&0)))?);
        }
        let layouts: Option<Vec<_>> = children.iter().map(Child::layout).collect();
        let blocks = layouts.into_iter().flatten().flat_map(|layout| layout.iter());
        let layout =
            BlockLayout::new(blocks.map(|(run, bytes)| Block::new(run.end - run.start, bytes)));
        Ok(Self { children, ends, layout })
    }
}

impl Arrange for Concatenated {
    fn len(&self) -> u64 {
        self.ends[self.ends.len() - 1]
    }

    fn pick(&self, epoch: u64, number: u64) -> Pick {
        let place = self.ends.partition_point(|&end| end <= number);
        let child = &self.children[place];
        child.pick(epoch, number - (self.ends[place] - child.len()))
    }

    fn layout(&self) -> Option<&Arc<BlockLayout>> {
        self.layout.as_ref()
    }

    fn mixing(&self) -> Mixed {
        joint_mixing(&self.children)
    }

    fn fingerprint(&self, source: u64) -> u64 {
        joint_fingerprint(&self.children, source, 1)
    }
}

/// Each sample several times in a row.
pub(crate) struct Repeated {
    inner: Arc<dyn Arrange>,
    times: u64,
    layout: Option<Arc<BlockLayout>>,
}

impl Repeated {
    pub fn new(inner: Arc<dyn Arrange>, times: u64) -> Result<Self> {
        finite(inner.len().checked_mul(times))?;
        let layout = inner.layout().and_then(|layout| layout.renumbered(|number| number * times));
        Ok(Self { inner, times, layout })
    }
}

impl Arrange for Repeated {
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

/// So many samples an epoch.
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

impl Arrange for Resized {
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

/// Two datasets side by side. An index is `first × width + second`.
pub(crate) struct Paired {
    children: [Child; 2],
    width: u64,
}

impl Paired {
    pub fn new(children: [Child; 2], width: u64) -> Result<Self> {
        match children.each_ref().map(Child::len) {
            [one, other] if one == other => Ok(Self { children, width }),
            [one, other] => Err(Error::config(format!(
                "datasets of {one} and {other} samples cannot be paired"
            ))
            .help("give them one length with `resize` or `subset`")),
        }
    }
}

impl Arrange for Paired {
    fn len(&self) -> u64 {
        self.children[0].len()
    }

    fn pick(&self, epoch: u64, number: u64) -> Pick {
        let [first, second] = self.children.each_ref().map(|child| child.pick(epoch, number).index);
        (first * self.width + second).into()
    }

    fn mixing(&self) -> Mixed {
        joint_mixing(&self.children).min(Mixed::Fully)
    }

    fn fingerprint(&self, source: u64) -> u64 {
        joint_fingerprint(&self.children, source, 4)
    }
}
