//! Random changes of colour.

use crate::error::{Error, Result};
use crate::macros::{defaults, setters};
use crate::rng::SampleRng;
use crate::rng::ranges::{Span, happens, uniform};
use crate::transform::apply::{Parts, Transform};
use crate::transform::ops::{Brightness, Contrast, Grayscale, Hue, PermuteChannels, Saturation};

/// Changes brightness, contrast, saturation and hue by random amounts, in a random order.
///
/// For an amount `a`, the first three factors are uniform from `max(0, 1 − a)` to `1 + a`, and the
/// hue's shift from `−a` to `a`, where `a` is at most 0.5. An amount of 0 leaves that one out.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct ColorJitter {
    brightness: f64,
    contrast: f64,
    saturation: f64,
    hue: f64,
}

impl ColorJitter {
    /// With all amounts at 0.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// Sets the amount for [`Brightness`].
        brightness: f64;
        /// Sets the amount for [`Contrast`].
        contrast: f64;
        /// Sets the amount for [`Saturation`].
        saturation: f64;
        /// Sets the amount for [`Hue`].
        hue: f64;
    }
}

impl Transform for ColorJitter {
    fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()> {
        let amounts = [self.brightness, self.contrast, self.saturation, self.hue];
        if !amounts.iter().all(|amount| (0.0..f64::INFINITY).contains(amount)) || self.hue > 0.5 {
            return Err(Error::config(format!(
                "{self:?} needs amounts from 0 up, and a hue of at most 0.5"
            )));
        }
        let mut remaining: Vec<_> = (0..4).filter(|&index| amounts[index] > 0.0).collect();
        while !remaining.is_empty() {
            let index = remaining.swap_remove(rng.below(remaining.len() as u64) as usize);
            let mut factor = || rng.between((1.0 - amounts[index]).max(0.0), 1.0 + amounts[index]);
            match index {
                0 => parts.call(&Brightness(factor())),
                1 => parts.call(&Contrast(factor())),
                2 => parts.call(&Saturation(factor())),
                _ => parts.call(&Hue(rng.between(-self.hue, self.hue))),
            }?;
        }
        Ok(())
    }
}

/// Turns images grey with this probability. They keep their number of channels.
#[derive(Clone, Copy, Debug)]
pub struct RandomGrayscale(pub f64);

impl Transform for RandomGrayscale {
    fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()> {
        let grey = Grayscale(parts.channels()?);
        if happens(self.0, rng)? { parts.call(&grey) } else { Ok(()) }
    }
}

/// Puts the channels in a random order.
#[derive(Clone, Copy, Debug)]
pub struct RandomChannelPermutation;

impl Transform for RandomChannelPermutation {
    fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()> {
        let mut order: Vec<_> = (0..parts.channels()?).collect();
        rng.shuffle(&mut order);
        parts.call(&PermuteChannels(order))
    }
}

/// SSD's colour changes: brightness, contrast, saturation, hue and the channels' order, each with
/// a probability. Contrast comes second or fourth.
#[derive(Clone, Debug)]
#[must_use]
pub struct RandomPhotometricDistort {
    brightness: Span,
    contrast: Span,
    saturation: Span,
    hue: Span,
    probability: f64,
}

defaults!(RandomPhotometricDistort);

impl RandomPhotometricDistort {
    /// With torchvision's settings.
    pub fn new() -> Self {
        Self {
            brightness: 0.875..=1.125,
            contrast: 0.5..=1.5,
            saturation: 0.5..=1.5,
            hue: -0.05..=0.05,
            probability: 0.5,
        }
    }

    setters! {
        /// Sets the range for [`Brightness`]. The default is 0.875 to 1.125.
        brightness: Span;
        /// Sets the range for [`Contrast`]. The default is 0.5 to 1.5.
        contrast: Span;
        /// Sets the range for [`Saturation`]. The default is 0.5 to 1.5.
        saturation: Span;
        /// Sets the range for [`Hue`]. The default is −0.05 to 0.05.
        hue: Span;
        /// Sets the probability of each change. The default is 0.5.
        probability: f64;
    }
}

impl Transform for RandomPhotometricDistort {
    fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()> {
        for change in if rng.chance(0.5) { [0, 1, 2, 3, 4] } else { [0, 2, 3, 1, 4] } {
            match change {
                _ if !happens(self.probability, rng)? => Ok(()),
                0 => parts.call(&Brightness(uniform("brightness", &self.brightness, rng)?)),
                1 => parts.call(&Contrast(uniform("contrast", &self.contrast, rng)?)),
                2 => parts.call(&Saturation(uniform("saturation", &self.saturation, rng)?)),
                3 => parts.call(&Hue(uniform("hue", &self.hue, rng)?)),
                _ => RandomChannelPermutation.apply(parts, rng),
            }?;
        }
        Ok(())
    }
}
