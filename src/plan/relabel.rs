//! A map whose identities are numbered in another order.

use super::index_map::{IndexMap, Pass, Pick, SharedMap, Traits, unmoved};
use super::subset::restricted;
use crate::error::Result;
use std::sync::Arc;

pub(super) struct Relabelled {
    inner: SharedMap,
    /// For each inner identity, the outer one; and the other way.
    outer: Vec<u64>,
    inner_of: Vec<u64>,
}

impl Relabelled {
    /// `outer` is a permutation.
    pub fn wrap(inner: SharedMap, outer: Vec<u64>) -> SharedMap {
        if outer.is_sorted() {
            return inner;
        }
        let mut inner_of = vec![0; outer.len()];
        (0..).zip(&outer).for_each(|(inner, &outer)| inner_of[outer as usize] = inner);
        Arc::new(Self { inner, outer, inner_of })
    }
}

impl IndexMap for Relabelled {
    fn len(&self) -> u64 {
        self.inner.len()
    }

    fn pick(&self, pass: Pass, number: u64) -> Pick {
        let pick = self.inner.pick(pass, number);
        Pick { identity: self.outer[pick.identity as usize], ..pick }
    }

    fn traits(&self) -> Traits {
        Traits { is_in_place: false, ..self.inner.traits() }
    }

    fn is_unbounded(&self) -> bool {
        self.inner.is_unbounded()
    }

    fn fingerprint(&self, source: u64) -> u64 {
        self.inner.fingerprint(source)
    }

    fn share(&self, identity: u64) -> f64 {
        self.inner.share(self.inner_of[identity as usize])
    }

    fn undo_moves(&self) -> Result<SharedMap> {
        restricted(&unmoved(&self.inner)?, &self.inner_of)
    }

    fn restrict(&self, identities: &[u64]) -> Result<SharedMap> {
        let inner: Vec<_> = identities.iter().map(|&outer| self.inner_of[outer as usize]).collect();
        restricted(&self.inner, &inner)
    }
}
