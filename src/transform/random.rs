//! Random geometry.

use super::apply::{Parts, Transform};
use super::compose::RandomApply;
use super::ops::{Crop, HorizontalFlip, Resize, VerticalFlip};
use crate::error::Result;
use crate::image::{RandomBox, Rect, Resolution, Size};
use crate::rng::SampleRng;
use std::ops::RangeInclusive;

/// Mirrors left and right with this probability.
#[derive(Clone, Copy, Debug)]
pub struct RandomHorizontalFlip(pub f64);

/// Mirrors top and bottom with this probability.
#[derive(Clone, Copy, Debug)]
pub struct RandomVerticalFlip(pub f64);

/// Crops to this size, anywhere. A picture that is smaller is an error.
#[derive(Clone, Copy, Debug)]
pub struct RandomCrop(pub Resolution);

/// Crops a box of random area and proportions, and resizes it.
#[derive(Clone, Debug)]
#[must_use]
pub struct RandomResizedCrop {
    draw: RandomBox,
    resize: Resize,
}

impl RandomResizedCrop {
    /// The box has 8% to all of the area, and a width of 3/4 to 4/3 of its height.
    pub fn new(resize: Resize) -> Self {
        Self { draw: RandomBox::USUAL, resize }
    }

    /// Sets the range of the box's share of the area, in which it is uniform.
    pub fn area(mut self, area: RangeInclusive<f64>) -> Self {
        self.draw.area = area.into_inner().into();
        self
    }

    /// Sets the range of the box's width over its height, in which it is log-uniform.
    pub fn ratio(mut self, ratio: RangeInclusive<f64>) -> Self {
        self.draw.ratio = ratio.into_inner().into();
        self
    }
}

impl Transform for RandomHorizontalFlip {
    fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()> {
        RandomApply(self.0, HorizontalFlip).apply(parts, rng)
    }
}

impl Transform for RandomVerticalFlip {
    fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()> {
        RandomApply(self.0, VerticalFlip).apply(parts, rng)
    }
}

impl Transform for RandomCrop {
    fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()> {
        let (size, Resolution { height, width }) = (parts.size()?, self.0);
        let mut margin =
            |side: usize, kept| rng.below(side.saturating_sub(kept) as u64 + 1) as usize;
        parts.call(&Crop(Rect {
            top: margin(size.height, height),
            left: margin(size.width, width),
            width,
            height,
        }))
    }
}

impl Transform for RandomResizedCrop {
    fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()> {
        self.draw.check()?;
        let Resolution { height, width } = parts.size()?;
        parts.call(&Crop(self.draw.within(Size { width, height }, rng)))?;
        parts.call(&self.resize)
    }
}
