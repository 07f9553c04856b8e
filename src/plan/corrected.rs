//! A map that the first release got wrong, by looking a table up by place and not by identity.

use super::index_map::{IndexMap, Pass, Pick, SharedMap, Traits, unmoved};
use super::subset::restricted;
use crate::error::Result;

/// Both maps, of one length, so that a checkpoint of either resumes to the same samples.
pub(super) struct Corrected {
    pub current: SharedMap,
    pub legacy: SharedMap,
}

impl IndexMap for Corrected {
    fn len(&self) -> u64 {
        self.current.len()
    }

    fn pick(&self, pass: Pass, number: u64) -> Pick {
        if pass.is_legacy { &self.legacy } else { &self.current }.pick(pass, number)
    }

    fn traits(&self) -> Traits {
        let mixing = self.legacy.traits().mixing;
        Traits { mixing, is_in_place: false, is_corrected: true, ..self.current.traits() }
    }

    fn is_unbounded(&self) -> bool {
        self.legacy.is_unbounded()
    }

    fn fingerprint(&self, source: u64) -> u64 {
        self.legacy.fingerprint(source)
    }

    fn share(&self, identity: u64) -> f64 {
        self.current.share(identity)
    }

    fn undo_moves(&self) -> Result<SharedMap> {
        unmoved(&self.current)
    }

    fn restrict(&self, identities: &[u64]) -> Result<SharedMap> {
        restricted(&self.current, identities)
    }
}
