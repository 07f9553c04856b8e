//! Random blur, noise and compression.

use crate::error::Result;
use crate::rng::{Key, SampleRng};
use crate::transform::apply::{Parts, Transform};
use crate::transform::draw::{Span, positive, setters, whole};
use crate::transform::ops::{AddNoise, GaussianBlur, Jpeg};
use std::ops::RangeInclusive;

/// A [`GaussianBlur`] of `.0` taps, with a deviation from the range `.1`. torchvision's is 0.1 to 2.
#[derive(Clone, Debug)]
pub struct RandomGaussianBlur(pub usize, pub Span);

/// [`Jpeg`] with a quality from this range.
#[derive(Clone, Debug)]
pub struct RandomJpeg(pub RangeInclusive<u8>);

/// Adds normal noise to each value.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct GaussianNoise {
    mean: f64,
    sigma: f64,
    clip: bool,
}

impl GaussianNoise {
    /// `sigma` is the deviation, as a share of white. torchvision's is 0.1.
    pub fn new(sigma: f64) -> Self {
        Self { mean: 0.0, sigma, clip: true }
    }

    setters! {
        /// Sets the mean, as a share of white.
        mean: f64;
        /// Sets whether floats are clipped to 0 to 1. By default they are.
        clip: bool;
    }
}

impl Transform for RandomGaussianBlur {
    fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()> {
        parts.call(&GaussianBlur(self.0, positive("deviation", &self.1, rng)?))
    }
}

impl Transform for RandomJpeg {
    fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()> {
        let (low, high) = self.0.clone().into_inner();
        parts.call(&Jpeg(whole("quality", low.into()..=high.into(), rng)? as u8))
    }
}

impl Transform for GaussianNoise {
    fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()> {
        let Self { mean, sigma, clip } = *self;
        parts.call(&AddNoise { mean, sigma, clip, rng: Key::from_bits(rng.word()).rng().into() })
    }
}
