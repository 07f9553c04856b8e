//! Two datasets side by side.

use super::child::{Child, joint_fingerprint, joint_mixing};
use super::index_map::{IndexMap, Mixed, Pick};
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
