//! The operations that the automatic augmentations choose from.

use crate::error::Result;
use crate::image::Resolution;
use crate::rng::SampleRng;
use crate::transform::apply::Parts;
use crate::transform::ops::{self, Affine, WarpOptions};

#[derive(Clone, Copy, Debug)]
pub(super) enum OpKind {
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

impl OpKind {
    /// AugMix draws from the first 9 or 13. RandAugment and TrivialAugmentWide draw from all 14.
    pub const ALL: [Self; 14] = {
        use OpKind::*;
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

/// The parameter of each operation at the maximum magnitude.
pub(super) struct MagnitudeRanges {
    pub shear: f64,
    pub translate: [f64; 2],
    pub degrees: f64,
    pub factor: f64,
    /// The bits that posterising keeps, at the minimum and at the maximum magnitude.
    pub bits: [f64; 2],
}

impl MagnitudeRanges {
    pub const WIDE: Self =
        Self { shear: 0.99, translate: [32.0; 2], degrees: 135.0, factor: 0.99, bits: [8.0, 2.0] };

    pub fn standard(size: Resolution) -> Self {
        let translate = [size.width, size.height].map(|side| side as f64 * 150.0 / 331.0);
        Self { shear: 0.3, translate, degrees: 30.0, factor: 0.9, bits: [8.0, 4.0] }
    }
}

/// Defines the builder methods that configure the field `warp`.
macro_rules! op_methods {
    () => {
        /// Sets the interpolation of the operations that move pixels.
        pub fn interpolation(mut self, interpolation: $crate::transform::Interpolation) -> Self {
            self.warp.interpolation = interpolation;
            self
        }

        /// Sets the fill for areas that those operations leave empty, in pixel values: one value, or
        /// one for each channel. The default is 0.
        pub fn fill(mut self, fill: impl Into<Vec<f64>>) -> Self {
            self.warp.fill.image = fill.into();
            self
        }
    };
}

pub(super) use op_methods;

pub(super) struct AugmentOp<'a> {
    kind: OpKind,
    amount: f64,
    warp: &'a WarpOptions,
}

impl<'a> AugmentOp<'a> {
    /// The operation at `fraction` of its range. A signed parameter gets a random sign.
    pub fn new(
        kind: OpKind,
        fraction: f64,
        ranges: &MagnitudeRanges,
        warp: &'a WarpOptions,
        rng: &mut SampleRng,
    ) -> Self {
        let signed = if rng.chance(0.5) { fraction } else { -fraction };
        let amount = match kind {
            OpKind::ShearX | OpKind::ShearY => libm::atan(signed * ranges.shear).to_degrees(),
            // The 1e-9 keeps a whole number of pixels from being truncated to one less.
            OpKind::TranslateX => (signed * ranges.translate[0] * (1.0 + 1e-9)).trunc(),
            OpKind::TranslateY => (signed * ranges.translate[1] * (1.0 + 1e-9)).trunc(),
            OpKind::Rotate => signed * ranges.degrees,
            OpKind::Posterize => {
                (ranges.bits[0] + fraction * (ranges.bits[1] - ranges.bits[0])).round_ties_even()
            }
            OpKind::Solarize => 1.0 - fraction,
            _ => 1.0 + signed * ranges.factor,
        };
        Self { kind, amount, warp }
    }

    pub fn apply(&self, parts: &mut Parts) -> Result<()> {
        let (amount, affine) = (self.amount, Affine { warp: self.warp.clone(), ..Affine::new() });
        match self.kind {
            OpKind::ShearX => parts.call(&affine.shear(amount, 0.0).center(0.0, 0.0)),
            OpKind::ShearY => parts.call(&affine.shear(0.0, amount).center(0.0, 0.0)),
            OpKind::TranslateX => parts.call(&affine.translate(amount, 0.0)),
            OpKind::TranslateY => parts.call(&affine.translate(0.0, amount)),
            OpKind::Rotate => {
                parts.call(&ops::Rotate { warp: affine.warp, ..ops::Rotate::new(amount) })
            }
            OpKind::Posterize => parts.call(&ops::Posterize(amount as u8)),
            OpKind::Solarize => parts.call(&ops::Solarize(amount)),
            OpKind::AutoContrast => parts.call(&ops::Autocontrast),
            OpKind::Equalize => parts.call(&ops::Equalize),
            OpKind::Brightness => parts.call(&ops::Brightness(amount)),
            OpKind::Color => parts.call(&ops::Saturation(amount)),
            OpKind::Contrast => parts.call(&ops::Contrast(amount)),
            OpKind::Sharpness => parts.call(&ops::Sharpness(amount)),
            OpKind::Identity => Ok(()),
            OpKind::Invert => parts.call(&ops::Invert),
        }
    }
}
