//! Random changes of size.

use crate::error::{Error, Result};
use crate::image::Resolution;
use crate::macros::{defaults, setters};
use crate::rng::SampleRng;
use crate::rng::ranges::{Span, ends, happens, positive, whole};
use crate::transform::apply::{Parts, Transform};
use crate::transform::ops::{Interpolation, Pad, Resize, fill_methods};
use std::ops::RangeInclusive;

/// SSD's zoom out: places the image at a random position on a larger canvas.
#[derive(Clone, Debug)]
#[must_use]
pub struct RandomZoomOut {
    probability: f64,
    scale: Span,
    pad: Pad,
}

/// Large-scale jitter: resizes to fit within a size, times a random factor.
#[derive(Clone, Debug)]
#[must_use]
pub struct ScaleJitter {
    size: Resolution,
    scale: Span,
    interpolation: Interpolation,
}

/// Resizes so that the shorter side is one of some lengths.
#[derive(Clone, Debug)]
#[must_use]
pub struct RandomShortestSize {
    sides: Vec<usize>,
    longest: Option<usize>,
    interpolation: Interpolation,
}

/// Resizes so that the shorter side is any length in a range.
#[derive(Clone, Debug)]
#[must_use]
pub struct RandomResize {
    sides: RangeInclusive<usize>,
    interpolation: Interpolation,
}

defaults!(RandomZoomOut);

impl RandomZoomOut {
    /// With a probability of 0.5, to a canvas 1 to 4 times as wide and high.
    pub fn new() -> Self {
        Self { probability: 0.5, scale: 1.0..=4.0, pad: Pad::new([0; 4]) }
    }

    setters! {
        /// Sets the probability that it is applied.
        probability: f64;
        /// Sets the range of the canvas's sides over the image's, from 1 up.
        scale: Span;
    }

    fill_methods!(pad.fill);
}

impl ScaleJitter {
    /// The factor is from 0.1 to 2.
    pub fn new(size: Resolution) -> Self {
        Self { size, scale: 0.1..=2.0, interpolation: Interpolation::Bilinear }
    }

    setters! {
        /// Sets the factor's range.
        scale: Span;
        /// Sets the interpolation. The default is bilinear.
        interpolation: Interpolation;
    }
}

impl RandomShortestSize {
    /// The shorter side is less than was drawn if the longer one would pass `longest`.
    pub fn new(sides: impl IntoIterator<Item = usize>, longest: impl Into<Option<usize>>) -> Self {
        Self {
            sides: sides.into_iter().collect(),
            longest: longest.into(),
            interpolation: Interpolation::Bilinear,
        }
    }

    setters! {
        /// Sets the interpolation. The default is bilinear.
        interpolation: Interpolation;
    }
}

impl RandomResize {
    /// The range includes its end, which torchvision's `max_size` does not.
    pub fn new(sides: RangeInclusive<usize>) -> Self {
        Self { sides, interpolation: Interpolation::Bilinear }
    }

    setters! {
        /// Sets the interpolation. The default is bilinear.
        interpolation: Interpolation;
    }
}

/// Multiplies each side by `factor`, rounding down to no less than 1.
fn scaled(size: Resolution, factor: f64) -> Resolution {
    let side = |side: usize| ((side as f64 * factor) as usize).max(1);
    Resolution::new(side(size.height), side(size.width))
}

impl Transform for RandomZoomOut {
    fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()> {
        let (low, high) = ends("scale", &self.scale, 1.0)?;
        if !happens(self.probability, rng)? {
            return Ok(());
        }
        let size = parts.size()?;
        let canvas = scaled(size, rng.between(low, high));
        let (pad_x, pad_y) = (canvas.width - size.width, canvas.height - size.height);
        let (left, top) = (rng.index(pad_x), rng.index(pad_y));
        parts.call(&Pad { margins: [left, top, pad_x - left, pad_y - top], ..self.pad.clone() })
    }
}

impl Transform for ScaleJitter {
    fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()> {
        let (size, target) = (parts.size()?, self.size.checked()?);
        let fit = (target.height as f64 / size.height as f64)
            .min(target.width as f64 / size.width as f64);
        let resize = Resize::to(scaled(size, fit * positive("scale", &self.scale, rng)?));
        parts.call(&resize.interpolation(self.interpolation))
    }
}

impl Transform for RandomShortestSize {
    fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()> {
        if self.sides.is_empty() || self.sides.iter().chain(&self.longest).any(|&side| side == 0) {
            return Err(Error::config(format!("{self:?} needs lengths from 1 up")));
        }
        let size = parts.size()?;
        let factor =
            self.sides[rng.index(self.sides.len())] as f64 / size.height.min(size.width) as f64;
        let max_factor = self
            .longest
            .map_or(factor, |longest| longest as f64 / size.height.max(size.width) as f64);
        parts.call(
            &Resize::to(scaled(size, factor.min(max_factor))).interpolation(self.interpolation),
        )
    }
}

impl Transform for RandomResize {
    fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()> {
        let side = whole("sides", self.sides.clone(), rng)?;
        parts.call(&Resize::short_side(side, None).interpolation(self.interpolation))
    }
}
