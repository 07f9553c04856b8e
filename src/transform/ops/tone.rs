//! The operations that change each channel by a curve.

use super::shade::{Colour, Shade, factor, planes, within};
use crate::array::Array;
use crate::error::Result;
use crate::simd::{dispatch, truncate};

/// Multiplies by a factor: 0 gives black, and 1 changes nothing.
#[derive(Clone, Copy, Debug)]
pub struct Brightness(pub f64);

/// Raises each value's share of white to a power, and multiplies it by a gain.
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

/// Inverts the values from this threshold up, which is a share of white.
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

fn map_bytes(levels: &mut [u8], change: impl Fn(u8) -> u8) {
    dispatch!(|_| for level in levels {
        *level = change(*level);
    })
}

fn extremes<E: Shade>(plane: &mut [E]) -> (f32, f32) {
    let Some(levels) = E::bytes(plane) else {
        let values = plane.iter().map(|value| value.to_f32());
        return values.fold((f32::MAX, f32::MIN), |(low, high), x| (low.min(x), high.max(x)));
    };
    dispatch!(|_| {
        let (mut low, mut high) = (u8::MAX, 0);
        for &level in &*levels {
            (low, high) = (low.min(level), high.max(level));
        }
        (low.into(), high.into())
    })
}

impl Colour for Brightness {
    fn pixels<E: Shade>(&self, array: &mut Array<E>) -> Result<()> {
        factor(self.0).map(|factor| E::map(array.as_mut_slice(), move |x| E::from_f32(x * factor)))
    }
}

impl Colour for Gamma {
    fn pixels<E: Shade>(&self, array: &mut Array<E>) -> Result<()> {
        let (gamma, gain) = (within("gamma", self.gamma, 0.0..=f64::MAX)?, factor(self.gain)?);
        E::look_up(array.as_mut_slice(), |x| {
            E::from_share((gain * libm::powf(x / E::WHITE, gamma)).min(1.0))
        });
        Ok(())
    }
}

impl Colour for Posterize {
    fn pixels<E: Shade>(&self, array: &mut Array<E>) -> Result<()> {
        within("number of bits", self.0.into(), 0.0..=8.0)?;
        let (steps, kept) = ((1 << self.0) as f32, (0xff00u16 >> self.0) as u8);
        match E::bytes(array.as_mut_slice()) {
            Some(levels) => map_bytes(levels, move |level| level & kept),
            None => E::map(array.as_mut_slice(), move |x| {
                E::from_f32((x * steps).floor().min(steps - 1.0) / steps)
            }),
        }
        Ok(())
    }
}

impl Colour for Solarize {
    fn pixels<E: Shade>(&self, array: &mut Array<E>) -> Result<()> {
        // The slack lets `100.0 / 255.0` mean the level 100.
        let (share, least) =
            (within("threshold", self.0, 0.0..=1.0)?, (self.0 * 255.0 - 1e-4).ceil() as u8);
        match E::bytes(array.as_mut_slice()) {
            Some(levels) => {
                map_bytes(levels, move |level| if level >= least { !level } else { level })
            }
            None => E::map(array.as_mut_slice(), move |x| {
                E::from_f32(if x >= share { 1.0 - x } else { x })
            }),
        }
        Ok(())
    }
}

impl Colour for Invert {
    fn pixels<E: Shade>(&self, array: &mut Array<E>) -> Result<()> {
        Solarize(0.0).pixels(array)
    }
}

impl Colour for Autocontrast {
    fn pixels<E: Shade>(&self, array: &mut Array<E>) -> Result<()> {
        let (_, pixels) = planes(array)?;
        for plane in array.as_mut_slice().chunks_exact_mut(pixels) {
            let (low, high) = extremes(plane);
            if low < high {
                E::map(plane, move |x| E::from_f32((x - low) / ((high - low) * E::WHITE.recip())));
            }
        }
        Ok(())
    }
}

impl Colour for Equalize {
    fn pixels<E: Shade>(&self, array: &mut Array<E>) -> Result<()> {
        let level = |x: f32| truncate(if E::IS_INTEGER { x } else { x * 255.999 }, 0, 255) as usize;
        let (_, pixels) = planes(array)?;
        for plane in array.as_mut_slice().chunks_exact_mut(pixels) {
            // Neighbours are often equal, and would wait for each other at one counter.
            let mut tallies = [[0usize; 256]; 4];
            match E::bytes(plane) {
                Some(levels) => levels.chunks(4).for_each(|four| {
                    tallies
                        .iter_mut()
                        .zip(four)
                        .for_each(|(tally, &level)| tally[usize::from(level)] += 1)
                }),
                None => plane.iter().for_each(|value| tallies[0][level(value.to_f32())] += 1),
            }
            let counts: [usize; 256] =
                std::array::from_fn(|level| tallies.iter().map(|tally| tally[level]).sum());
            // The brightest level takes no part, so a picture of few pixels keeps its levels.
            let step = (pixels - counts.iter().rfind(|&&count| count > 0).unwrap_or(&0)) / 255;
            let mut below = step / 2;
            let table: [usize; 256] = std::array::from_fn(|level| {
                below += counts[level];
                (below - counts[level]).checked_div(step).unwrap_or(level)
            });
            E::look_up(plane, |x| E::from_f32(table[level(x)] as f32 * (E::WHITE / 255.0)));
        }
        Ok(())
    }
}
