//! What concatenations and mixtures share.

use super::child::Child;
use super::index_map::{Mixed, Pass, Pick, Traits};
use super::windows::Windows;
use crate::error::Result;

/// Children whose identities follow one another, as their indices do.
pub(super) struct Siblings {
    pub children: Vec<Child>,
    /// Each one's first identity.
    firsts: Vec<u64>,
    pub traits: Traits,
    /// How many of them hold windows at one time.
    sharers: u64,
}

/// What is left of some children once they are restricted.
pub(super) struct Kept {
    pub children: Vec<Child>,
    /// The place that each had among all the children.
    pub places: Vec<usize>,
    /// For each of their identities, its place in the list that was asked for.
    pub listed: Vec<u64>,
}

impl Siblings {
    /// Any `at_once` of the children may hold their windows together.
    pub fn new(children: Vec<Child>, at_once: usize) -> Self {
        let (mut firsts, mut traits) = (vec![], Traits::fixed(0));
        for Child { traits: own, .. } in &children {
            firsts.push(traits.identities.unwrap_or(0));
            traits = Traits {
                mixing: Mixed::max(traits.mixing, own.mixing),
                identities: traits
                    .identities
                    .zip(own.identities)
                    .and_then(|(a, b)| a.checked_add(b)),
                is_in_place: traits.is_in_place && own.is_in_place,
                is_permutation: traits.is_permutation && own.is_permutation,
                is_corrected: traits.is_corrected || own.is_corrected,
                ..traits
            };
        }
        let windows = || children.iter().map(|child| child.traits.windows);
        traits.windows = Windows::joint(windows(), at_once);
        let sharers = windows().filter(Windows::are_used).take(at_once).count() as u64;
        Self { children, firsts, traits, sharers }
    }

    pub fn pick(&self, place: usize, pass: Pass, number: u64) -> Pick {
        let pick = self.children[place].pick(pass.shared_by(self.sharers), number);
        Pick { identity: pick.identity.wrapping_add(self.firsts[place]), ..pick }
    }

    /// Sample `number` of a child that goes through its own epochs, side by side with the others.
    pub fn pick_endlessly(&self, place: usize, pass: Pass, number: u64) -> Pick {
        let (len, count) = (self.children[place].len(), self.children.len() as u64);
        // All the parts may begin new epochs in one step, and then each holds two sets of windows.
        let pass = Pass { epoch: number / len, ..pass.shared_by(count.min(2)) };
        let mut pick = self.pick(place, pass, number % len);
        if let Some(block) = &mut pick.block {
            let own = |point: u64| u64::MAX / count * place as u64 + point / count;
            block.track = own(block.track.start)..own(block.track.end);
        }
        pick
    }

    /// The place of the child that has `identity`, and the sample's identity in that child.
    fn find(&self, identity: u64) -> (usize, u64) {
        let place = self.firsts.partition_point(|&first| first <= identity) - 1;
        (place, identity - self.firsts[place])
    }

    /// The place of the child that has `identity`, and the share of its picks that go there.
    pub fn share(&self, identity: u64) -> (usize, f64) {
        let (place, identity) = self.find(identity);
        (place, self.children[place].order.base.share(identity))
    }

    pub fn unmoved(&self) -> Result<Vec<Child>> {
        self.children.iter().map(Child::unmoved).collect()
    }

    pub fn restricted(&self, identities: &[u64]) -> Result<Kept> {
        let mut listed: Vec<_> = (0..identities.len() as u64).collect();
        let find = |&place: &u64| self.find(identities[place as usize]);
        listed.sort_by_key(|place| find(place).0);
        let (mut children, mut places) = (vec![], vec![]);
        for group in listed.chunk_by(|a, b| find(a).0 == find(b).0) {
            let (place, own) = (find(&group[0]).0, group.iter().map(|place| find(place).1));
            children.push(self.children[place].restricted(&own.collect::<Vec<_>>())?);
            places.push(place);
        }
        Ok(Kept { children, places, listed })
    }
}
