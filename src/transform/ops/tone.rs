//! The operations that change each channel by a curve.

use super::pixel_op::{Intensity, PixelOp, check_range, dims, factor};
use crate::array::Array;
use crate::error::Result;
use crate::simd::{dispatch, truncate};

/// Multiplies by a factor: 0 gives black, and 1 changes nothing.
#[derive(Clone, Copy, Debug)]
pub struct Brightness(pub f64);

/// Gamma correction: `gain × value^gamma`, with values scaled from 0 to 1.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[must_use]
pub struct Gamma {
    /// The power.
    pub gamma: f64,
    /// The factor.
    pub gain: f64,
}

impl Gamma {
    /// With a gain of 1.
    pub fn new(gamma: f64) -> Self {
        Self { gamma, gain: 1.0 }
    }

    /// Sets the gain.
    pub fn gain(self, gain: f64) -> Self {
        Self { gain, ..self }
    }
}

/// Keeps this many of each value's 8 bits.
#[derive(Clone, Copy, Debug)]
pub struct Posterize(pub u8);

/// Inverts the values at or above this threshold, a fraction of the maximum pixel value.
#[derive(Clone, Copy, Debug)]
pub struct Solarize(pub f64);

/// Gives the negative.
#[derive(Clone, Copy, Debug)]
pub struct Invert;

/// Stretches each channel from black to white.
#[derive(Clone, Copy, Debug)]
pub struct Autocontrast;

/// Flattens each channel's histogram, as Pillow does.
#[derive(Clone, Copy, Debug)]
pub struct Equalize;

fn map_bytes(bytes: &mut [u8], change: impl Fn(u8) -> u8) {
    dispatch!(map_bytes, |_| for byte in bytes {
        *byte = change(*byte);
    })
}

fn min_max<E: Intensity>(plane: &mut [E]) -> (f32, f32) {
    let Some(bytes) = E::bytes(plane) else {
        let values = plane.iter().map(|value| value.to_f32());
        return values.fold((f32::MAX, f32::MIN), |(low, high), x| (low.min(x), high.max(x)));
    };
    dispatch!(min_max, |_| {
        let (mut low, mut high) = (u8::MAX, 0);
        for &byte in &*bytes {
            (low, high) = (low.min(byte), high.max(byte));
        }
        (low.into(), high.into())
    })
}

impl PixelOp for Brightness {
    fn apply_to_pixels<E: Intensity>(&self, array: &mut Array<E>) -> Result<()> {
        factor(self.0).map(|factor| E::map(array.as_mut_slice(), move |x| E::from_f32(x * factor)))
    }
}

impl PixelOp for Gamma {
    fn apply_to_pixels<E: Intensity>(&self, array: &mut Array<E>) -> Result<()> {
        let (gamma, gain) = (check_range("gamma", self.gamma, 0.0..=f64::MAX)?, factor(self.gain)?);
        E::map_with_lut(array.as_mut_slice(), |x| {
            E::from_fraction((gain * libm::powf(x / E::MAX_VALUE, gamma)).min(1.0))
        });
        Ok(())
    }
}

impl PixelOp for Posterize {
    fn apply_to_pixels<E: Intensity>(&self, array: &mut Array<E>) -> Result<()> {
        check_range("number of bits", self.0.into(), 0.0..=8.0)?;
        let (bins, mask) = ((1 << self.0) as f32, (0xff00u16 >> self.0) as u8);
        match E::bytes(array.as_mut_slice()) {
            Some(bytes) => map_bytes(bytes, move |byte| byte & mask),
            None => E::map(array.as_mut_slice(), move |x| {
                E::from_f32((x * bins).floor().min(bins - 1.0) / bins)
            }),
        }
        Ok(())
    }
}

impl PixelOp for Solarize {
    fn apply_to_pixels<E: Intensity>(&self, array: &mut Array<E>) -> Result<()> {
        // The 1e-4 absorbs rounding, so that `100.0 / 255.0` means the pixel value 100.
        let (threshold, byte_threshold) =
            (check_range("threshold", self.0, 0.0..=1.0)?, (self.0 * 255.0 - 1e-4).ceil() as u8);
        match E::bytes(array.as_mut_slice()) {
            Some(bytes) => {
                map_bytes(bytes, move |byte| if byte >= byte_threshold { !byte } else { byte })
            }
            None => E::map(array.as_mut_slice(), move |x| {
                E::from_f32(if x >= threshold { 1.0 - x } else { x })
            }),
        }
        Ok(())
    }
}

impl PixelOp for Invert {
    fn apply_to_pixels<E: Intensity>(&self, array: &mut Array<E>) -> Result<()> {
        Solarize(0.0).apply_to_pixels(array)
    }
}

impl PixelOp for Autocontrast {
    fn apply_to_pixels<E: Intensity>(&self, array: &mut Array<E>) -> Result<()> {
        let (_, pixels) = dims(array)?;
        for plane in array.as_mut_slice().chunks_exact_mut(pixels) {
            let (low, high) = min_max(plane);
            if low < high {
                E::map(plane, move |x| {
                    E::from_f32((x - low) / ((high - low) * E::MAX_VALUE.recip()))
                });
            }
        }
        Ok(())
    }
}

impl PixelOp for Equalize {
    fn apply_to_pixels<E: Intensity>(&self, array: &mut Array<E>) -> Result<()> {
        let bin = |x: f32| truncate(if E::IS_INTEGER { x } else { x * 255.999 }, 0, 255) as usize;
        let (_, pixels) = dims(array)?;
        for plane in array.as_mut_slice().chunks_exact_mut(pixels) {
            // Four histograms, because neighbouring pixels are often equal, and increments of one
            // counter cannot overlap in the CPU's pipeline.
            let mut histograms = [[0usize; 256]; 4];
            match E::bytes(plane) {
                Some(bytes) => bytes.chunks(4).for_each(|four| {
                    histograms
                        .iter_mut()
                        .zip(four)
                        .for_each(|(histogram, &bin)| histogram[usize::from(bin)] += 1)
                }),
                None => plane.iter().for_each(|value| histograms[0][bin(value.to_f32())] += 1),
            }
            let counts: [usize; 256] =
                std::array::from_fn(|bin| histograms.iter().map(|histogram| histogram[bin]).sum());
            // As in Pillow, the last non-empty bin is not counted. If fewer than 255 pixels remain,
            // the step is 0 and the channel stays as it is.
            let step = (pixels - counts.iter().rfind(|&&count| count > 0).unwrap_or(&0)) / 255;
            let mut cumulative = step / 2;
            let table: [usize; 256] = std::array::from_fn(|bin| {
                cumulative += counts[bin];
                (cumulative - counts[bin]).checked_div(step).unwrap_or(bin)
            });
            E::map_with_lut(plane, |x| E::from_f32(table[bin(x)] as f32 * (E::MAX_VALUE / 255.0)));
        }
        Ok(())
    }
}
