//! One dataset after another.

use super::blocks::BlockLayout;
use super::child::{Child, joint_fingerprint};
use super::index_map::{IndexMap, Pass, Pick, SharedMap, Traits, finite};
use super::relabel::Relabelled;
use super::siblings::{Kept, Siblings};
use crate::error::Result;
use std::sync::Arc;

pub(crate) struct Concatenated {
    parts: Siblings,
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
        let grains = layouts
            .iter()
            .flatten()
            .filter_map(|layout| Some((layout.grain?, layout.len() as f64)));
        let (sum, count) =
            grains.fold((0.0, 0.0), |all, (grain, len)| (all.0 + grain * len, all.1 + len));
        let blocks = layouts.into_iter().flatten().flat_map(|layout| layout.blocks());
        let layout =
            BlockLayout::new(blocks.map(|(_, block)| block), (count > 0.0).then(|| sum / count));
        // A step can lie across the end of one part and the start of the next.
        Ok(Self { parts: Siblings::new(children, 2), ends, layout })
    }
}

impl IndexMap for Concatenated {
    fn len(&self) -> u64 {
        self.ends[self.ends.len() - 1]
    }

    fn pick(&self, pass: Pass, number: u64) -> Pick {
        let place = self.ends.partition_point(|&end| end <= number);
        let start = place.checked_sub(1).map_or(0, |before| self.ends[before]);
        self.parts.pick(place, pass, number - start)
    }

    fn is_concatenation(&self) -> bool {
        true
    }

    fn traits(&self) -> Traits {
        self.parts.traits
    }

    fn layout(&self) -> Option<&Arc<BlockLayout>> {
        self.layout.as_ref()
    }

    fn fingerprint(&self, source: u64) -> u64 {
        joint_fingerprint(&self.parts.children, source, 1)
    }

    fn share(&self, identity: u64) -> f64 {
        let (place, share) = self.parts.share(identity);
        share * self.parts.children[place].len() as f64 / self.len() as f64
    }

    fn undo_moves(&self) -> Result<SharedMap> {
        Ok(Arc::new(Self::new(self.parts.unmoved()?)?))
    }

    fn restrict(&self, identities: &[u64]) -> Result<SharedMap> {
        let Kept { children, listed, .. } = self.parts.restricted(identities)?;
        Ok(Relabelled::wrap(Arc::new(Self::new(children)?), listed))
    }
}
