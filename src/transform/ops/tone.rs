//! The operations that change each channel by a curve.

use super::shade::{Colour, Shade, factor, planes, within};
use crate::array::Array;
use crate::error::Result;

/// Multiplies by a factor: 0 gives black, and 1 changes nothing.
#[derive(Clone, Copy, Debug)]
pub struct Brightness(pub f64);

/// Raises each value's share of white to the power `.0`, and multiplies it by the gain `.1`.
#[derive(Clone, Copy, Debug)]
pub struct Gamma(pub f64, pub f64);

/// Keeps this many of each value's 8 bits.
#[derive(Clone, Copy, Debug)]
pub struct Posterize(pub u8);

/// Inverts the values from this threshold up, which is on the pixels' own scale.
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

impl Colour for Brightness {
    fn pixels<E: Shade>(&self, array: &mut Array<E>) -> Result<()> {
        factor(self.0).map(|factor| E::map(array.as_mut_slice(), |x| E::from_f32(x * factor)))
    }
}

impl Colour for Gamma {
    fn pixels<E: Shade>(&self, array: &mut Array<E>) -> Result<()> {
        let (gamma, gain) = (within("gamma", self.0, 0.0..=f64::MAX)?, factor(self.1)?);
        E::map(array.as_mut_slice(), |x| E::from_share(gain * libm::powf(x / E::WHITE, gamma)));
        Ok(())
    }
}

impl Colour for Posterize {
    fn pixels<E: Shade>(&self, array: &mut Array<E>) -> Result<()> {
        within("number of bits", self.0.into(), 0.0..=8.0)?;
        let steps = (1 << self.0) as f32;
        let step = if E::IS_INTEGER { 256.0 } else { 1.0 } / steps;
        E::map(array.as_mut_slice(), |x| E::from_f32((x / step).floor().min(steps - 1.0) * step));
        Ok(())
    }
}

impl Colour for Solarize {
    fn pixels<E: Shade>(&self, array: &mut Array<E>) -> Result<()> {
        let threshold = within("threshold", self.0, 0.0..=E::WHITE.into())?;
        E::map(array.as_mut_slice(), |x| {
            E::from_f32(if x >= threshold { E::WHITE - x } else { x })
        });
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
            let values = plane.iter().map(|value| value.to_f32());
            let (low, high) =
                values.fold((f32::MAX, f32::MIN), |(low, high), x| (low.min(x), high.max(x)));
            if low < high {
                E::map(plane, |x| E::from_f32((x - low) / ((high - low) * E::WHITE.recip())));
            }
        }
        Ok(())
    }
}

impl Colour for Equalize {
    fn pixels<E: Shade>(&self, array: &mut Array<E>) -> Result<()> {
        let level = |x: f32| usize::from(if E::IS_INTEGER { x as u8 } else { u8::from_share(x) });
        let (_, pixels) = planes(array)?;
        for plane in array.as_mut_slice().chunks_exact_mut(pixels) {
            let mut counts = [0; 256];
            plane.iter().for_each(|value| counts[level(value.to_f32())] += 1);
            // The brightest level takes no part, so a picture of few pixels keeps its levels.
            let step = (pixels - counts.iter().rfind(|&&count| count > 0).unwrap_or(&0)) / 255;
            let mut below = step / 2;
            let table: [usize; 256] = std::array::from_fn(|level| {
                below += counts[level];
                (below - counts[level]).checked_div(step).unwrap_or(level)
            });
            E::map(plane, |x| E::from_f32(table[level(x)] as f32 * (E::WHITE / 255.0)));
        }
        Ok(())
    }
}
