//! One dataset after another.

use super::blocks::{Block, BlockLayout};
use super::child::{Child, joint_fingerprint, joint_mixing};
use super::index_map::{IndexMap, Mixed, Pick, finite};
use crate::error::Result;
use std::sync::Arc;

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

impl IndexMap for Concatenated {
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
