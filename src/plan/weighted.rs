//! Samples drawn by weight, with replacement.

use super::index_map::{IndexMap, Mixed, Pick};
use super::pool::total_weight;
use crate::error::{Error, Result};
use crate::rng::{Key, Purpose};
use std::sync::Arc;

const GUIDES: usize = 1 << 16;

pub(crate) struct Weighted {
    inner: Arc<dyn IndexMap>,
    /// The running sums of the weights.
    ends: Vec<f64>,
    /// The first end in each of `GUIDES` equal parts of the total, to narrow a search.
    guides: Vec<usize>,
    seed: u64,
    hash: u64,
}

impl Weighted {
    pub fn new(inner: Arc<dyn IndexMap>, mut weights: Vec<f64>, seed: u64) -> Result<Self> {
        if weights.len() as u64 != inner.len() {
            return Err(Error::config(format!(
                "there are {} weights or labels for {} samples",
                weights.len(),
                inner.len()
            )));
        }
        total_weight(&weights)?;
        let (mut sum, mut hash) = (0.0, Key::from_bits(seed));
        for weight in &mut weights {
            (sum, hash) = (sum + *weight, hash.with(weight.to_bits()));
            *weight = sum;
        }
        let guide = |part| weights.partition_point(|&end| end < part as f64 / GUIDES as f64 * sum);
        let guides = (0..=GUIDES).map(guide).collect();
        Ok(Self { inner, ends: weights, guides, seed, hash: hash.bits() })
    }
}

impl IndexMap for Weighted {
    fn len(&self) -> u64 {
        self.inner.len()
    }

    fn pick(&self, epoch: u64, number: u64) -> Pick {
        let (bits, total) = (
            Key::new(self.seed, epoch, Purpose::Weighted).with(number).bits(),
            self.ends[self.ends.len() - 1],
        );
        let drawn = ((bits >> 11) as f64 / (1u64 << 53) as f64 * total).min(total.next_down());
        let part = (bits >> (64 - GUIDES.ilog2())) as usize;
        let (first, last) = (self.guides[part], self.guides[part + 1]);
        let skipped = self.ends[first..last].partition_point(|&end| end <= drawn);
        // Samples with no weight share their end with the one before them.
        let found = (first + skipped..).find(|&number| self.ends[number] > drawn);
        self.inner.pick(epoch, found.expect("the last end is the total") as u64).index.into()
    }

    fn is_unbounded(&self) -> bool {
        true
    }

    fn mixing(&self) -> Mixed {
        Mixed::Fully
    }

    fn fingerprint(&self, source: u64) -> u64 {
        Key::from_bits(self.inner.fingerprint(source)).with(6).with(self.hash).bits()
    }
}
