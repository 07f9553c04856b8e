//! The four automatic augmentations. They take only images and videos: their operations have no meaning for
//! boxes, masks or keypoints, so a sample with any is an error.

mod augmix;
mod op;
mod policies;

pub use augmix::AugMix;
pub use policies::Policy;

use super::apply::{Parts, Transform};
use super::ops::{Interpolation, WarpOptions};
use crate::error::{Error, Result};
use crate::macros::{defaults, setters};
use crate::rng::SampleRng;
use op::{AugmentOp, MagnitudeRanges, OpKind, op_methods};

/// Applies one of a learnt policy's 25 sub-policies, each of which is two operations.
#[derive(Clone, Debug)]
#[must_use]
pub struct AutoAugment {
    policy: Policy,
    warp: WarpOptions,
}

/// Applies some random operations, all of one magnitude.
#[derive(Clone, Debug)]
#[must_use]
pub struct RandAugment {
    steps: usize,
    magnitude: usize,
    bins: usize,
    warp: WarpOptions,
}

/// Applies one random operation, of a random magnitude from a wide range.
#[derive(Clone, Debug)]
#[must_use]
pub struct TrivialAugmentWide {
    bins: usize,
    warp: WarpOptions,
}

defaults!(RandAugment, TrivialAugmentWide);

impl AutoAugment {
    /// The default interpolation is the nearest neighbour.
    pub fn new(policy: Policy) -> Self {
        Self { policy, warp: WarpOptions::new(Interpolation::Nearest) }
    }

    op_methods!();
}

impl RandAugment {
    /// Two operations, at magnitude 9 of 31 bins. The default interpolation is the nearest neighbour.
    pub fn new() -> Self {
        Self { steps: 2, magnitude: 9, bins: 31, warp: WarpOptions::new(Interpolation::Nearest) }
    }

    setters! {
        /// Sets the number of operations: torchvision's `num_ops`.
        steps: usize;
        /// Sets the magnitude, which is below the number of bins.
        magnitude: usize;
        /// Sets the number of magnitude bins.
        bins: usize;
    }

    op_methods!();
}

impl TrivialAugmentWide {
    /// With 31 magnitude bins. The default interpolation is the nearest neighbour.
    pub fn new() -> Self {
        Self { bins: 31, warp: WarpOptions::new(Interpolation::Nearest) }
    }

    setters! {
        /// Sets the number of magnitude bins.
        bins: usize;
    }

    op_methods!();
}

/// Converts a magnitude bin to a fraction of the range, from 0 to 1.
fn fraction(magnitude: usize, bins: usize) -> Result<f64> {
    match bins >= 2 && magnitude < bins {
        true => Ok(magnitude as f64 / (bins - 1) as f64),
        false => {
            Err(Error::config(format!("the magnitude {magnitude} needs more than {bins} bins")))
        }
    }
}

impl Transform for AutoAugment {
    fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()> {
        let ranges = MagnitudeRanges::standard(parts.require_images_only("AutoAugment")?);
        for (kind, tenths, magnitude) in self.policy.sub_policies()[rng.index(25)] {
            if rng.chance(f64::from(tenths) / 10.0) {
                AugmentOp::new(kind, fraction(magnitude.into(), 10)?, &ranges, &self.warp, rng)
                    .apply(parts)?;
            }
        }
        Ok(())
    }
}

impl Transform for RandAugment {
    fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()> {
        let (ranges, fraction) = (
            MagnitudeRanges::standard(parts.require_images_only("RandAugment")?),
            fraction(self.magnitude, self.bins)?,
        );
        (0..self.steps).try_for_each(|_| {
            AugmentOp::new(OpKind::ALL[rng.index(14)], fraction, &ranges, &self.warp, rng)
                .apply(parts)
        })
    }
}

impl Transform for TrivialAugmentWide {
    fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()> {
        parts.require_images_only("TrivialAugmentWide")?;
        let (kind, fraction) =
            (OpKind::ALL[rng.index(14)], fraction(rng.index(self.bins), self.bins)?);
        AugmentOp::new(kind, fraction, &MagnitudeRanges::WIDE, &self.warp, rng).apply(parts)
    }
}
