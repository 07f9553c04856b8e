//! The four automatic augmentations. They take pictures alone: their steps have no meaning for
//! boxes, masks or keypoints, so a sample with any is an error.

mod mix;
mod policies;
mod step;

pub use mix::AugMix;
pub use policies::Policy;

use super::apply::{Parts, Transform};
use super::ops::{Interpolation, Warp};
use crate::error::{Error, Result};
use crate::macros::{defaults, setters};
use crate::rng::SampleRng;
use step::{Kind, Scale, Step, step_methods};

/// Applies one of a learnt policy's 25 pairs of steps.
#[derive(Clone, Debug)]
#[must_use]
pub struct AutoAugment {
    policy: Policy,
    warp: Warp,
}

/// Applies some random steps, all of one magnitude.
#[derive(Clone, Debug)]
#[must_use]
pub struct RandAugment {
    steps: usize,
    magnitude: usize,
    bins: usize,
    warp: Warp,
}

/// Applies one random step, of a random magnitude from a wide range.
#[derive(Clone, Debug)]
#[must_use]
pub struct TrivialAugmentWide {
    bins: usize,
    warp: Warp,
}

defaults!(RandAugment, TrivialAugmentWide);

impl AutoAugment {
    /// The default interpolation is the nearest neighbour.
    pub fn new(policy: Policy) -> Self {
        Self { policy, warp: Warp::new(Interpolation::Nearest) }
    }

    step_methods!();
}

impl RandAugment {
    /// Two steps of magnitude 9, out of 31. The default interpolation is the nearest neighbour.
    pub fn new() -> Self {
        Self { steps: 2, magnitude: 9, bins: 31, warp: Warp::new(Interpolation::Nearest) }
    }

    setters! {
        /// Sets the number of steps.
        steps: usize;
        /// Sets the magnitude, which is below the number of bins.
        magnitude: usize;
        /// Sets how many magnitudes there are.
        bins: usize;
    }

    step_methods!();
}

impl TrivialAugmentWide {
    /// With 31 magnitudes. The default interpolation is the nearest neighbour.
    pub fn new() -> Self {
        Self { bins: 31, warp: Warp::new(Interpolation::Nearest) }
    }

    setters! {
        /// Sets how many magnitudes there are.
        bins: usize;
    }

    step_methods!();
}

/// How far up its scale a magnitude is, from 0 to 1.
fn share(magnitude: usize, bins: usize) -> Result<f64> {
    match bins >= 2 && magnitude < bins {
        true => Ok(magnitude as f64 / (bins - 1) as f64),
        false => {
            Err(Error::config(format!("the magnitude {magnitude} needs more than {bins} bins")))
        }
    }
}

impl Transform for AutoAugment {
    fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()> {
        let scale = Scale::usual(parts.pictures_only("AutoAugment")?);
        for (kind, tenths, magnitude) in self.policy.pairs()[rng.index(25)] {
            if rng.chance(f64::from(tenths) / 10.0) {
                Step::new(kind, share(magnitude.into(), 10)?, &scale, &self.warp, rng)
                    .apply(parts)?;
            }
        }
        Ok(())
    }
}

impl Transform for RandAugment {
    fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()> {
        let (scale, share) =
            (Scale::usual(parts.pictures_only("RandAugment")?), share(self.magnitude, self.bins)?);
        (0..self.steps).try_for_each(|_| {
            Step::new(Kind::ALL[rng.index(14)], share, &scale, &self.warp, rng).apply(parts)
        })
    }
}

impl Transform for TrivialAugmentWide {
    fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()> {
        parts.pictures_only("TrivialAugmentWide")?;
        let (kind, share) = (Kind::ALL[rng.index(14)], share(rng.index(self.bins), self.bins)?);
        Step::new(kind, share, &Scale::WIDE, &self.warp, rng).apply(parts)
    }
}
