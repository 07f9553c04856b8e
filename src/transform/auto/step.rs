//! The steps that the automatic augmentations choose from.

use crate::error::Result;
use crate::image::Resolution;
use crate::rng::SampleRng;
use crate::transform::apply::Parts;
use crate::transform::ops::{self, Affine, Warp};

#[derive(Clone, Copy, Debug)]
pub(super) enum Kind {
    ShearX,
    ShearY,
    TranslateX,
    TranslateY,
    Rotate,
    Posterize,
    Solarize,
    AutoContrast,
    Equalize,
    Brightness,
    Color,
    Contrast,
    Sharpness,
    Identity,
    Invert,
}

impl Kind {
    /// AugMix takes the first 9 or 13, and the other random choices all 14.
    pub const ALL: [Self; 14] = {
        use Kind::*;
        [
            ShearX,
            ShearY,
            TranslateX,
            TranslateY,
            Rotate,
            Posterize,
            Solarize,
            AutoContrast,
            Equalize,
            Brightness,
            Color,
            Contrast,
            Sharpness,
            Identity,
        ]
    };
}

/// What each kind does at the greatest magnitude.
pub(super) struct Scale {
    pub shear: f64,
    pub translate: [f64; 2],
    pub degrees: f64,
    pub factor: f64,
    /// At the least magnitude, and the greatest.
    pub bits: [f64; 2],
}

impl Scale {
    pub const WIDE: Self =
        Self { shear: 0.99, translate: [32.0; 2], degrees: 135.0, factor: 0.99, bits: [8.0, 2.0] };

    pub fn usual(size: Resolution) -> Self {
        let translate = [size.width, size.height].map(|side| side as f64 * 150.0 / 331.0);
        Self { shear: 0.3, translate, degrees: 30.0, factor: 0.9, bits: [8.0, 4.0] }
    }
}

/// The builder methods that set a field `warp`.
macro_rules! step_methods {
    () => {
        /// Sets the interpolation of the steps that move pixels.
        pub fn interpolation(mut self, interpolation: $crate::transform::Interpolation) -> Self {
            self.warp.interpolation = interpolation;
            self
        }

        /// Sets what those steps leave behind, on the pixels' own scale: one value, or one for each
        /// channel. The default is 0.
        pub fn fill(mut self, fill: impl Into<Vec<f64>>) -> Self {
            self.warp.fill.picture = fill.into();
            self
        }
    };
}

pub(super) use step_methods;

pub(super) struct Step<'a> {
    kind: Kind,
    amount: f64,
    warp: &'a Warp,
}

impl<'a> Step<'a> {
    /// Goes `share` of the way up the scale, in a random direction where there are two.
    pub fn new(kind: Kind, share: f64, scale: &Scale, warp: &'a Warp, rng: &mut SampleRng) -> Self {
        let signed = if rng.chance(0.5) { share } else { -share };
        let amount = match kind {
            Kind::ShearX | Kind::ShearY => libm::atan(signed * scale.shear).to_degrees(),
            // The nudge keeps a whole number of pixels from being truncated to one less.
            Kind::TranslateX => (signed * scale.translate[0] * (1.0 + 1e-9)).trunc(),
            Kind::TranslateY => (signed * scale.translate[1] * (1.0 + 1e-9)).trunc(),
            Kind::Rotate => signed * scale.degrees,
            Kind::Posterize => {
                (scale.bits[0] + share * (scale.bits[1] - scale.bits[0])).round_ties_even()
            }
            Kind::Solarize => 1.0 - share,
            _ => 1.0 + signed * scale.factor,
        };
        Self { kind, amount, warp }
    }

    pub fn apply(&self, parts: &mut Parts) -> Result<()> {
        let (amount, affine) = (self.amount, Affine { warp: self.warp.clone(), ..Affine::new() });
        match self.kind {
            Kind::ShearX => parts.call(&affine.shear(amount, 0.0).center(0.0, 0.0)),
            Kind::ShearY => parts.call(&affine.shear(0.0, amount).center(0.0, 0.0)),
            Kind::TranslateX => parts.call(&affine.translate(amount, 0.0)),
            Kind::TranslateY => parts.call(&affine.translate(0.0, amount)),
            Kind::Rotate => {
                parts.call(&ops::Rotate { warp: affine.warp, ..ops::Rotate::new(amount) })
            }
            Kind::Posterize => parts.call(&ops::Posterize(amount as u8)),
            Kind::Solarize => parts.call(&ops::Solarize(amount)),
            Kind::AutoContrast => parts.call(&ops::Autocontrast),
            Kind::Equalize => parts.call(&ops::Equalize),
            Kind::Brightness => parts.call(&ops::Brightness(amount)),
            Kind::Color => parts.call(&ops::Saturation(amount)),
            Kind::Contrast => parts.call(&ops::Contrast(amount)),
            Kind::Sharpness => parts.call(&ops::Sharpness(amount)),
            Kind::Identity => Ok(()),
            Kind::Invert => parts.call(&ops::Invert),
        }
    }
}
