//! Samples drawn by weight, with replacement.

use super::corrected::Corrected;
use super::index_map::{IndexMap, Mixed, Pass, Pick, SharedMap, Traits, identities, unmoved};
use super::pool::total_weight;
use super::subset::restricted;
use super::windows::Windows;
use crate::error::{Error, Result};
use crate::rng::{Key, Purpose};
use std::sync::Arc;

const GUIDES: usize = 1 << 16;

/// The share of an epoch that each of the `count` identities of `map` has, or `None` if the samples
/// are in place. Fails if there is another number of them.
fn shares(map: &SharedMap, count: usize) -> Result<Option<Vec<f64>>> {
    let (traits, identities) = (map.traits(), identities(&map.traits())?);
    if count as u64 != identities {
        let error =
            Error::config(format!("there are {count} weights or labels for {identities} samples"));
        return Err(match identities == map.len() {
            true => error,
            false => error.help("give one for each sample that went into `resize` or `mix`"),
        });
    }
    Ok((!traits.is_in_place).then(|| (0..identities).map(|identity| map.share(identity)).collect()))
}

/// Draws from `map`. `weights` has one for each identity, and `by_identity` makes of them the
/// weights of samples that have moved, given their [`shares`].
pub(crate) fn weighted(
    map: &SharedMap,
    weights: Vec<f64>,
    by_identity: impl FnOnce(&[f64], Vec<f64>) -> Vec<f64>,
    seed: u64,
) -> Result<SharedMap> {
    let (shares, len) = (shares(map, weights.len())?, map.len());
    total_weight(&weights)?;
    let Some(shares) = shares else { return Weighted::shared(map.clone(), weights, len, seed) };
    let current = Weighted::shared(unmoved(map)?, by_identity(&weights, shares), len, seed)?;
    Ok(match weights.len() as u64 == len {
        true => Arc::new(Corrected {
            current,
            legacy: Weighted::shared(map.clone(), weights, len, seed)?,
        }),
        false => current,
    })
}

struct Weighted {
    /// It has a sample for each weight.
    inner: SharedMap,
    len: u64,
    /// The running sums of the weights.
    ends: Vec<f64>,
    /// The first end in each of `GUIDES` equal parts of the total, to narrow a search.
    guides: Vec<usize>,
    seed: u64,
    hash: u64,
}

impl Weighted {
    fn shared(inner: SharedMap, mut weights: Vec<f64>, len: u64, seed: u64) -> Result<SharedMap> {
        total_weight(&weights)?;
        let (mut sum, mut hash) = (0.0, Key::from_bits(seed));
        for weight in &mut weights {
            (sum, hash) = (sum + *weight, hash.with(weight.to_bits()));
            *weight = sum;
        }
        let guide = |part| weights.partition_point(|&end| end < part as f64 / GUIDES as f64 * sum);
        let guides = (0..=GUIDES).map(guide).collect();
        Ok(Arc::new(Self { inner, len, ends: weights, guides, seed, hash: hash.bits() }))
    }

    fn weight(&self, number: u64) -> f64 {
        self.ends[number as usize]
            - number.checked_sub(1).map_or(0.0, |before| self.ends[before as usize])
    }
}

impl IndexMap for Weighted {
    fn len(&self) -> u64 {
        self.len
    }

    fn pick(&self, pass: Pass, number: u64) -> Pick {
        let (bits, total) = (
            Key::new(self.seed, pass.epoch, Purpose::Weighted).with(number).bits(),
            self.ends[self.ends.len() - 1],
        );
        let drawn = ((bits >> 11) as f64 / (1u64 << 53) as f64 * total).min(total.next_down());
        let part = (bits >> (64 - GUIDES.ilog2())) as usize;
        let (first, last) = (self.guides[part], self.guides[part + 1]);
        let skipped = self.ends[first..last].partition_point(|&end| end <= drawn);
        // Samples with no weight share their end with the one before them.
        let found = (first + skipped..).find(|&number| self.ends[number] > drawn);
        self.inner.pick(pass, found.expect("the last end is the total") as u64).alone()
    }

    fn is_unbounded(&self) -> bool {
        true
    }

    fn traits(&self) -> Traits {
        Traits {
            mixing: Mixed::Fully,
            windows: Windows::default(),
            ..self.inner.traits().redrawn()
        }
    }

    fn share(&self, identity: u64) -> f64 {
        self.weight(identity) / self.ends[self.ends.len() - 1]
    }

    fn undo_moves(&self) -> Result<SharedMap> {
        Ok(self.inner.clone())
    }

    fn restrict(&self, identities: &[u64]) -> Result<SharedMap> {
        let weights = identities.iter().map(|&identity| self.weight(identity)).collect();
        Self::shared(
            restricted(&self.inner, identities)?,
            weights,
            identities.len() as u64,
            self.seed,
        )
    }

    fn fingerprint(&self, source: u64) -> u64 {
        Key::from_bits(self.inner.fingerprint(source)).with(6).with(self.hash).bits()
    }
}
