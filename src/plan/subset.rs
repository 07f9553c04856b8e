//! Some of a dataset's samples: a list of them, or one side of a seeded split.

use super::blocks::BlockLayout;
use super::index_map::{IndexMap, Mixed, Pass, Pick, SharedMap, Traits, unmoved};
use crate::array::SharedSlice;
use crate::error::{Error, Result};
use crate::rng::{Key, Purpose};
use std::sync::Arc;
use xxhash_rust::xxh3::Xxh3;

/// The first of `0..len` for which `is_past` holds, as it does for all later ones.
pub(super) fn first_past(len: u64, is_past: impl Fn(u64) -> bool) -> u64 {
    let (mut low, mut high) = (0, len);
    while low < high {
        let middle = low.midpoint(high);
        (low, high) = if is_past(middle) { (low, middle) } else { (middle + 1, high) };
    }
    low
}

/// Cuts the samples into equal runs, and draws one of each. That needs no table, and gives both
/// sides their share of every class, even in sorted data.
#[derive(Clone, Copy)]
struct Strata {
    samples: u64,
    count: u64,
    key: Key,
}

impl Strata {
    fn start(&self, stratum: u64) -> u64 {
        (u128::from(stratum) * u128::from(self.samples) / u128::from(self.count)) as u64
    }

    fn drawn(&self, stratum: u64) -> u64 {
        let start = self.start(stratum);
        start + self.key.with(stratum).bits() % (self.start(stratum + 1) - start)
    }

    fn not_drawn(&self, number: u64) -> u64 {
        let stratum = first_past(self.count, |stratum| self.start(stratum) - stratum > number) - 1;
        number + stratum + u64::from(number + stratum >= self.drawn(stratum))
    }
}

enum Chosen {
    Listed(SharedSlice<u64>),
    Drawn(Strata),
    NotDrawn(Strata),
}

/// The map of the samples of `map` that have these identities, of which there is at least one.
pub(super) fn restricted(map: &SharedMap, identities: &[u64]) -> Result<SharedMap> {
    match map.traits().is_in_place {
        true => Ok(Arc::new(Subset::listed(map.clone(), identities.to_vec().into())?)),
        false => map.restrict(identities),
    }
}

/// Chooses by place in the epoch, which is by identity only if the inner map is in place.
pub(super) struct Subset {
    inner: Arc<dyn IndexMap>,
    chosen: Chosen,
    layout: Option<Arc<BlockLayout>>,
    hash: u64,
    is_in_place: bool,
}

impl Subset {
    pub fn listed(inner: Arc<dyn IndexMap>, numbers: SharedSlice<u64>) -> Result<Self> {
        match numbers.iter().find(|&&number| number >= inner.len()) {
            None => Ok(Self::new(inner, Chosen::Listed(numbers))),
            Some(number) => Err(Error::config(format!(
                "the subset has sample {number}, but the dataset has {} samples",
                inner.len()
            ))),
        }
    }

    /// All but `share` of the samples, and the rest.
    pub fn split(inner: Arc<dyn IndexMap>, share: f64, seed: u64) -> Result<[Self; 2]> {
        let (samples, key) = (inner.len(), Key::new(seed, 0, Purpose::Split));
        let held = (samples as f64 * share).round() as u64;
        if held == 0 || held >= samples {
            return Err(Error::config(format!(
                "holding out a share of {share} of {samples} samples leaves one side empty"
            )));
        }
        let strata = Strata { samples, count: held.min(samples - held), key };
        let mut sides = [Chosen::NotDrawn(strata), Chosen::Drawn(strata)];
        if held != strata.count {
            sides.reverse();
        }
        Ok(sides.map(|chosen| Self::new(inner.clone(), chosen)))
    }

    fn new(inner: Arc<dyn IndexMap>, chosen: Chosen) -> Self {
        let mut hash = Xxh3::new();
        let mut add = |number: u64| hash.update(&number.to_le_bytes());
        match &chosen {
            Chosen::Listed(numbers) => hash.update(bytemuck::cast_slice(numbers)),
            Chosen::Drawn(strata) | Chosen::NotDrawn(strata) => {
                [strata.count, strata.key.bits()].into_iter().for_each(&mut add);
                add(matches!(chosen, Chosen::Drawn(_)).into());
            }
        }
        let rising = !matches!(&chosen, Chosen::Listed(numbers) if !numbers.is_sorted());
        // Samples that are the same in every epoch are in place, wherever they come from.
        let is_in_place = inner.traits().is_in_place || inner.traits().mixing == Mixed::No;
        let mut subset = Self { inner, chosen, layout: None, hash: hash.digest(), is_in_place };
        let below = |end| first_past(subset.len(), |number| subset.inner_number(number) >= end);
        let layout = subset.inner.layout().filter(|_| rising);
        subset.layout = layout.and_then(|layout| layout.renumbered(below));
        subset
    }

    pub fn inner_number(&self, number: u64) -> u64 {
        match &self.chosen {
            Chosen::Listed(numbers) => numbers[number as usize],
            Chosen::Drawn(strata) => strata.drawn(number),
            Chosen::NotDrawn(strata) => strata.not_drawn(number),
        }
    }
}

impl IndexMap for Subset {
    fn len(&self) -> u64 {
        match &self.chosen {
            Chosen::Listed(numbers) => numbers.len() as u64,
            Chosen::Drawn(strata) => strata.count,
            Chosen::NotDrawn(strata) => strata.samples - strata.count,
        }
    }

    fn pick(&self, pass: Pass, number: u64) -> Pick {
        let pick = self.inner.pick(pass, self.inner_number(number));
        if self.is_in_place { Pick { identity: number, ..pick } } else { pick }
    }

    fn layout(&self) -> Option<&Arc<BlockLayout>> {
        self.layout.as_ref()
    }

    fn traits(&self) -> Traits {
        let inner = self.inner.traits();
        match self.is_in_place {
            true => Traits { identities: Some(self.len()), is_in_place: true, ..inner },
            false => inner.redrawn(),
        }
    }

    fn share(&self, identity: u64) -> f64 {
        if self.is_in_place { 1.0 / self.len() as f64 } else { self.inner.share(identity) }
    }

    fn undo_moves(&self) -> Result<SharedMap> {
        unmoved(&self.inner)
    }

    fn restrict(&self, identities: &[u64]) -> Result<SharedMap> {
        restricted(&self.inner, identities)
    }

    fn fingerprint(&self, source: u64) -> u64 {
        Key::from_bits(self.inner.fingerprint(source)).with(self.hash).bits()
    }
}
