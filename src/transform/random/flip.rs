//! Random mirroring.

use crate::error::Result;
use crate::rng::SampleRng;
use crate::transform::apply::{Parts, Transform};
use crate::transform::compose::RandomApply;
use crate::transform::ops::{HorizontalFlip, VerticalFlip};

/// Mirrors left and right with this probability.
#[derive(Clone, Copy, Debug)]
pub struct RandomHorizontalFlip(pub f64);

/// Mirrors top and bottom with this probability.
#[derive(Clone, Copy, Debug)]
pub struct RandomVerticalFlip(pub f64);

impl Transform for RandomHorizontalFlip {
    fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()> {
        RandomApply(self.0, HorizontalFlip).apply(parts, rng)
    }
}

impl Transform for RandomVerticalFlip {
    fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()> {
        RandomApply(self.0, VerticalFlip).apply(parts, rng)
    }
}
