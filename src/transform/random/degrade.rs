//! Random blur, noise and compression.

use crate::error::Result;
use crate::macros::setters;
use crate::rng::ranges::{Span, positive, whole};
use crate::rng::{Key, SampleRng};
use crate::transform::apply::{Parts, Transform};
use crate::transform::ops::{AddNoise, GaussianBlur, Jpeg};
use std::ops::RangeInclusive;

/// A [`GaussianBlur`] with a random standard deviation.
#[derive(Clone, Debug)]
pub struct RandomGaussianBlur {
    taps: usize,
    sigma: Span,
}

impl RandomGaussianBlur {
    /// torchvision's range for `sigma` is 0.1 to 2.
    pub fn new(taps: usize, sigma: Span) -> Self {
        Self { taps, sigma }
    }
}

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
    /// `sigma` is the standard deviation, as a fraction of the maximum pixel value. torchvision's is 0.1.
    pub fn new(sigma: f64) -> Self {
        Self { mean: 0.0, sigma, clip: true }
    }

    setters! {
        /// Sets the mean, as a fraction of the maximum pixel value.
        mean: f64;
        /// Sets whether floats are clipped to 0 to 1. By default they are.
        clip: bool;
    }
}

impl Transform for RandomGaussianBlur {
    fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()> {
        parts.call(&GaussianBlur::new(self.taps, positive("deviation", &self.sigma, rng)?))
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
