//! Noise, and JPEG's artefacts.

use super::shade::{Colour, Shade, grey_or_rgb, within};
use crate::array::Array;
use crate::error::{Error, Result};
use crate::image::round_trip;
use crate::rng::{Noise, SampleRng};
use crate::simd::{dispatch, truncate};
use crate::sync::lock;
use crate::transform::types::size_of_planes;
use std::sync::Mutex;

/// Adds normal noise, which is other noise each time. [`GaussianNoise`](crate::transform::GaussianNoise)
/// makes one for each sample.
#[derive(Debug)]
#[non_exhaustive]
pub struct AddNoise {
    /// As a share of white.
    pub mean: f64,
    /// The deviation, as a share of white.
    pub sigma: f64,
    /// Whether floats are clipped to 0 to 1. Bytes always are to their range.
    pub clip: bool,
    pub(in crate::transform) rng: Mutex<SampleRng>,
}

/// Gives `u8` pictures what saving them as a JPEG of this quality, from 1 to 100, would.
#[derive(Clone, Copy, Debug)]
pub struct Jpeg(pub u8);

impl Colour for AddNoise {
    fn pixels<E: Shade>(&self, array: &mut Array<E>) -> Result<()> {
        let mean = E::WHITE * within("mean", self.mean, -1e9..=1e9)?;
        let sigma = E::WHITE * within("deviation", self.sigma, 0.0..=1e9)?;
        let (mut noise, mut draws, clips) =
            (Noise::new(&mut lock(&self.rng)), [0.0; 1024], self.clip);
        for values in array.as_mut_slice().chunks_mut(draws.len()) {
            noise.fill_normal(&mut draws[..values.len()]);
            let pairs = values.iter_mut().zip(&draws);
            dispatch!(|_| for (value, draw) in pairs {
                let change = mean + sigma * draw;
                let sum = value.to_f32()
                    + if E::IS_INTEGER { truncate(change, -255, 255) as f32 } else { change };
                *value = if clips { E::from_f32(sum) } else { E::rounded(sum) };
            });
        }
        Ok(())
    }
}

impl Colour for Jpeg {
    fn pixels<E: Shade>(&self, array: &mut Array<E>) -> Result<()> {
        within("quality", self.0.into(), 1.0..=100.0)?;
        let ((channels, pixels), size) = (grey_or_rgb(array)?, size_of_planes(array)?.size());
        let levels =
            E::bytes(array.as_mut_slice()).ok_or_else(|| Error::config("it needs u8 pixels"))?;
        levels
            .chunks_exact_mut(channels * pixels)
            .for_each(|picture| round_trip(picture, size, self.0));
        Ok(())
    }
}
