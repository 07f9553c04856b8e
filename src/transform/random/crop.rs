//! Random crops.

use crate::error::{Error, Result};
use crate::image::{RandomBox, Rect, Resolution, Size};
use crate::macros::{defaults, setters};
use crate::rng::SampleRng;
use crate::rng::ranges::{Span, ends, positive};
use crate::transform::apply::{Parts, Transform};
use crate::transform::ops::{Crop, Pad, PadMode, Resize, fill_methods};

/// Crops to a size, anywhere. For torchvision's `padding`, put a [`Pad`] before it.
#[derive(Clone, Debug)]
#[must_use]
pub struct RandomCrop {
    size: Resolution,
    pads: bool,
    pad: Pad,
}

/// Crops a box of random area and proportions, and resizes it.
#[derive(Clone, Debug)]
#[must_use]
pub struct RandomResizedCrop {
    draw: RandomBox,
    resize: Resize,
}

/// SSD's crop, which overlaps some box by a random least amount. The sample needs one set of boxes.
///
/// Boxes whose centres fall outside become zeros, so follow it with
/// [`SanitizeBoxes`](crate::transform::SanitizeBoxes). A sample with no box is left whole.
#[derive(Clone, Debug)]
#[must_use]
pub struct RandomIoUCrop {
    scale: Span,
    ratio: Span,
    overlaps: Vec<f64>,
    trials: usize,
}

impl RandomCrop {
    /// A picture that is smaller than `size` is an error, unless it is [padded](Self::pad_if_needed).
    pub fn new(size: Resolution) -> Self {
        Self { size, pads: false, pad: Pad::new([0; 4]) }
    }

    /// Pads a side that is too short, at both ends, by what it lacks.
    pub fn pad_if_needed(self, mode: PadMode) -> Self {
        Self { pads: true, pad: self.pad.mode(mode), ..self }
    }

    fill_methods!(pad.fill);
}

impl RandomResizedCrop {
    /// The box has 8% to all of the area, and a width of 3/4 to 4/3 of its height.
    pub fn new(resize: Resize) -> Self {
        Self { draw: RandomBox::USUAL, resize }
    }

    /// Sets the range of the box's share of the area, in which it is uniform.
    pub fn area(mut self, area: Span) -> Self {
        self.draw.area = area.into_inner().into();
        self
    }

    /// Sets the range of the box's width over its height, in which it is log-uniform.
    pub fn ratio(mut self, ratio: Span) -> Self {
        self.draw.ratio = ratio.into_inner().into();
        self
    }
}

defaults!(RandomIoUCrop);

impl RandomIoUCrop {
    /// With torchvision's settings.
    pub fn new() -> Self {
        Self {
            scale: 0.3..=1.0,
            ratio: 0.5..=2.0,
            overlaps: vec![0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0],
            trials: 40,
        }
    }

    setters! {
        /// Sets the range of each side's share of the picture's. The default is 0.3 to 1.
        scale: Span;
        /// Sets the widths over heights that are allowed. The default is 0.5 to 2.
        ratio: Span;
        /// Sets the least intersections over unions to choose from. One of 1 means no crop. The
        /// default is 0, 0.1, 0.3, 0.5, 0.7, 0.9 and 1.
        overlaps: Vec<f64>;
        /// Sets how many crops are tried before another overlap is drawn. The default is 40.
        trials: usize;
    }

    /// A crop that reaches `least`, and for each box whether its centre is inside.
    fn attempt(
        &self,
        size: Size,
        boxes: &[[f32; 4]],
        least: f64,
        rng: &mut SampleRng,
    ) -> Result<Option<(Rect, Vec<bool>)>> {
        let mut side = |side: usize| {
            positive("scale", &self.scale, rng).map(|share| (side as f64 * share) as usize)
        };
        let (width, height) = (side(size.width)?, side(size.height)?);
        if !self.ratio.contains(&(width as f64 / height as f64))
            || !(Size { width, height }).whole().lies_within(size)
        {
            return Ok(None);
        }
        let (left, top) = (rng.index(size.width - width), rng.index(size.height - height));
        let crop = [left, top, left + width, top + height].map(|x| x as f32);
        let holds = |b: &[f32; 4]| {
            (0..2).all(|axis| {
                let middle = b[axis].midpoint(b[axis + 2]);
                crop[axis] < middle && middle < crop[axis + 2]
            })
        };
        let overlap = |b: &[f32; 4]| {
            let area = |b: [f32; 4]| (b[2] - b[0]) * (b[3] - b[1]);
            let common =
                area([b[0].max(crop[0]), b[1].max(crop[1]), b[2].min(crop[2]), b[3].min(crop[3])]);
            f64::from(common / (area(*b) + area(crop) - common))
        };
        let is_good = boxes.iter().any(|b| holds(b) && overlap(b) >= least);
        Ok(is_good.then(|| (Rect { left, top, width, height }, boxes.iter().map(holds).collect())))
    }
}

impl Transform for RandomCrop {
    fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()> {
        let (mut size, Resolution { height, width }) = (parts.size()?, self.size);
        let (across, down) = (width.saturating_sub(size.width), height.saturating_sub(size.height));
        if self.pads && (across > 0 || down > 0) {
            parts.call(&Pad { margins: [across, down, across, down], ..self.pad.clone() })?;
            size = parts.size()?;
        }
        let mut margin = |side: usize, kept| rng.index(side.saturating_sub(kept) + 1);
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
        let rect = self.draw.within(parts.size()?.size(), rng);
        parts.call(&Crop(rect))?;
        parts.call(&self.resize)
    }
}

impl Transform for RandomIoUCrop {
    fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()> {
        /// Without an overlap of 1, some samples would be tried for ever.
        const MOST_ROUNDS: usize = 100;
        let (boxes, size) = (parts.boxes()?, parts.size()?.size());
        ends("ratio", &self.ratio, 0.0).and(ends("scale", &self.scale, 0.0))?;
        if self.overlaps.is_empty() || self.overlaps.iter().any(|least| least.is_nan()) {
            return Err(Error::config(format!(
                "there is no choosing from the overlaps {:?}",
                self.overlaps
            )));
        }
        for _ in 0..MOST_ROUNDS {
            let least = self.overlaps[rng.index(self.overlaps.len())];
            if least >= 1.0 || boxes.is_empty() {
                break;
            }
            for _ in 0..self.trials {
                if let Some((rect, inside)) = self.attempt(size, &boxes, least, rng)? {
                    parts.call(&Crop(rect))?;
                    return parts.each_boxes(|boxes| boxes.zero_unless(&inside));
                }
            }
        }
        Ok(())
    }
}
