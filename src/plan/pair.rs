//! Two datasets side by side.

use super::child::{Child, joint_fingerprint};
use super::index_map::{IndexMap, Mixed, Pass, Pick, Traits};
use crate::error::{Error, Result};

/// An index is `first × width + second`.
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

impl IndexMap for Paired {
    fn len(&self) -> u64 {
        self.children[0].len()
    }

    fn pick(&self, pass: Pass, number: u64) -> Pick {
        let [first, second] = self.children.each_ref().map(|child| child.pick(pass, number).index);
        Pick { index: first * self.width + second, identity: number, block: None }
    }

    /// A pair is known by its first side, if that stays in place.
    fn traits(&self) -> Traits {
        let [first, second] = self.children.each_ref().map(|child| child.traits);
        let (mixing, fixed) =
            (first.mixing.max(second.mixing).min(Mixed::Fully), Traits::fixed(self.len()));
        let traits =
            Traits { mixing, is_corrected: first.is_corrected || second.is_corrected, ..fixed };
        match first.is_in_place {
            true => Traits { is_permutation: second.is_in_place, ..traits },
            false => Traits { identities: None, ..traits.redrawn() },
        }
    }

    fn fingerprint(&self, source: u64) -> u64 {
        joint_fingerprint(&self.children, source, 4)
    }
}
