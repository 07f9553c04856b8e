//! Random changes of colour.

use super::apply::{Parts, Transform};
use super::ops::{Brightness, Contrast, Hue, Saturation};
use crate::error::{Error, Result};
use crate::rng::SampleRng;

/// Changes brightness, contrast, saturation and hue by random amounts, in a random order.
///
/// For an amount `a`, the first three factors are uniform from `max(0, 1 − a)` to `1 + a`, and the
/// hue's shift from `−a` to `a`, where `a` is at most 0.5. An amount of 0 leaves that one out.
#[derive(Clone, Copy, Debug, Default)]
pub struct ColorJitter {
    /// The amount for [`Brightness`].
    pub brightness: f64,
    /// The amount for [`Contrast`].
    pub contrast: f64,
    /// The amount for [`Saturation`].
    pub saturation: f64,
    /// The amount for [`Hue`].
    pub hue: f64,
}

impl Transform for ColorJitter {
    fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()> {
        let amounts = [self.brightness, self.contrast, self.saturation, self.hue];
        if !amounts.iter().all(|amount| (0.0..f64::INFINITY).contains(amount)) || self.hue > 0.5 {
            return Err(Error::config(format!(
                "{self:?} needs amounts from 0 up, and a hue of at most 0.5"
            )));
        }
        let mut left: Vec<_> = (0..4).filter(|&which| amounts[which] > 0.0).collect();
        while !left.is_empty() {
            let which = left.swap_remove(rng.below(left.len() as u64) as usize);
            let mut factor = || rng.between((1.0 - amounts[which]).max(0.0), 1.0 + amounts[which]);
            match which {
                0 => parts.call(&Brightness(factor())),
                1 => parts.call(&Contrast(factor())),
                2 => parts.call(&Saturation(factor())),
                _ => parts.call(&Hue(rng.between(-self.hue, self.hue))),
            }?;
        }
        Ok(())
    }
}
