//! Noise, and JPEG's artefacts.

use super::pixel_op::{Intensity, PixelOp, check_range, gray_or_rgb_dims};
use crate::array::Array;
use crate::error::{Error, Result};
use crate::image::round_trip;
use crate::rng::{Noise, SampleRng};
use crate::simd::{dispatch, truncate};
use crate::sync::lock;
use crate::transform::types::spatial_size;
use std::sync::Mutex;

/// Adds Gaussian noise, drawn afresh for each part of a sample.
/// [`GaussianNoise`](crate::transform::GaussianNoise) makes one for each sample.
#[derive(Debug)]
#[non_exhaustive]
pub struct AddNoise {
    /// The mean, as a fraction of the maximum pixel value.
    pub mean: f64,
    /// The standard deviation, as a fraction of the maximum pixel value.
    pub sigma: f64,
    /// Whether floats are clipped to 0 to 1. `u8` pixels are always clipped to their range.
    pub clip: bool,
    pub(in crate::transform) rng: Mutex<SampleRng>,
}

/// Gives `u8` images the artefacts of JPEG compression at this quality, from 1 to 100.
#[derive(Clone, Copy, Debug)]
pub struct Jpeg(pub u8);

impl PixelOp for AddNoise {
    fn apply_to_pixels<E: Intensity>(&self, array: &mut Array<E>) -> Result<()> {
        let mean = E::MAX_VALUE * check_range("mean", self.mean, -1e9..=1e9)?;
        let sigma = E::MAX_VALUE * check_range("deviation", self.sigma, 0.0..=1e9)?;
        let (mut noise, mut draws, clips) =
            (Noise::new(&mut lock(&self.rng)), [0.0; 1024], self.clip);
        for values in array.as_mut_slice().chunks_mut(draws.len()) {
            noise.fill_normal(&mut draws[..values.len()]);
            let pairs = values.iter_mut().zip(&draws);
            dispatch!(gaussian_noise, |_| for (value, draw) in pairs {
                let change = mean + sigma * draw;
                let sum = value.to_f32()
                    + if E::IS_INTEGER { truncate(change, -255, 255) as f32 } else { change };
                *value = if clips { E::from_f32(sum) } else { E::rounded(sum) };
            });
        }
        Ok(())
    }
}

impl PixelOp for Jpeg {
    fn apply_to_pixels<E: Intensity>(&self, array: &mut Array<E>) -> Result<()> {
        check_range("quality", self.0.into(), 1.0..=100.0)?;
        let ((channels, pixels), size) = (gray_or_rgb_dims(array)?, spatial_size(array)?.size());
        let bytes =
            E::bytes(array.as_mut_slice()).ok_or_else(|| Error::config("it needs u8 pixels"))?;
        bytes.chunks_exact_mut(channels * pixels).for_each(|image| round_trip(image, size, self.0));
        Ok(())
    }
}
