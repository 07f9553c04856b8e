//! Datasets interleaved by weight.
//!
//! The sources are the leaves of a Huffman tree, and each fork deals its positions to its two sides
//! as evenly as whole numbers allow. A fork is off by at most half a sample, of which a leaf gets
//! its share of the fork's weight. In a Huffman tree those shares fall at least as fast as 1, 1,
//! 1/2, 1/3, 1/5, …, so no source is ever off by more than 1.7 samples.

use super::child::{Child, joint_fingerprint};
use super::concatenate::Concatenated;
use super::index_map::{ENDLESS, IndexMap, Pass, Pick, SharedMap, Traits};
use super::order::Order;
use super::pool::total_weight;
use super::relabel::Relabelled;
use super::resize::Resized;
use super::siblings::{Kept, Siblings};
use crate::error::Result;
use crate::rng::Key;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

pub(crate) struct Mixture {
    parts: Siblings,
    /// The children's, and then the forks'.
    weights: Vec<u64>,
    /// The two sides of each fork, and the left one's share as a fraction of 2⁶⁴. The last is the
    /// root.
    forks: Vec<([usize; 2], u64)>,
}

impl Mixture {
    pub fn new(children: Vec<Child>, weights: &[f64]) -> Result<Self> {
        let total = total_weight(weights)?;
        let mut weights: Vec<_> =
            weights.iter().map(|weight| (weight / total * (1u64 << 60) as f64) as u64).collect();
        let mut lightest: BinaryHeap<_> = weights.iter().copied().zip(0..).map(Reverse).collect();
        let mut forks = Vec::new();
        while let (Some(Reverse(left)), Some(Reverse(right))) = (lightest.pop(), lightest.pop()) {
            lightest.push(Reverse((left.0 + right.0, weights.len())));
            weights.push(left.0 + right.0);
            let share = (u128::from(left.0) << 64) / u128::from(left.0 + right.0).max(1);
            forks.push(([left.1, right.1], share as u64));
        }
        Ok(Self { parts: Siblings::new(children, usize::MAX), weights, forks })
    }
}

impl IndexMap for Mixture {
    fn len(&self) -> u64 {
        ENDLESS
    }

    fn pick(&self, pass: Pass, mut number: u64) -> Pick {
        let mut node = self.weights.len() - 1;
        while let Some(&([left, right], share)) =
            node.checked_sub(self.parts.children.len()).map(|fork| &self.forks[fork])
        {
            let scaled = u128::from(number) * u128::from(share) + (1 << 63);
            let (lefts, goes_left) =
                ((scaled >> 64) as u64, (scaled as u64).overflowing_add(share).1);
            (node, number) = if goes_left { (left, lefts) } else { (right, number - lefts) };
        }
        self.parts.pick_endlessly(node, pass, number)
    }

    fn is_unbounded(&self) -> bool {
        true
    }

    fn traits(&self) -> Traits {
        self.parts.traits.redrawn()
    }

    fn share(&self, identity: u64) -> f64 {
        let (place, share) = self.parts.share(identity);
        share * self.weights[place] as f64 / self.weights[self.weights.len() - 1] as f64
    }

    fn undo_moves(&self) -> Result<SharedMap> {
        Ok(Arc::new(Concatenated::new(self.parts.unmoved()?)?))
    }

    fn restrict(&self, identities: &[u64]) -> Result<SharedMap> {
        let Kept { children, places, listed } = self.parts.restricted(identities)?;
        let weights: Vec<_> = places.iter().map(|&place| self.weights[place] as f64).collect();
        let mixture = Order::new(Arc::new(Self::new(children, &weights)?));
        Ok(Relabelled::wrap(Arc::new(Resized::new(mixture, listed.len() as u64)?), listed))
    }

    fn fingerprint(&self, source: u64) -> u64 {
        let children = Key::from_bits(joint_fingerprint(&self.parts.children, source, 5));
        self.weights.iter().fold(children, |key, &weight| key.with(weight)).bits()
    }
}
