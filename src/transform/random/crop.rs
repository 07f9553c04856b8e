//! Random crops.

use crate::error::{Error, Result};
use crate::image::{RandomBox, Rect, Resolution, Size};
use crate::macros::{defaults, setters};
use crate::rng::SampleRng;
use crate::rng::ranges::{Span, ends, positive};
use crate::transform::apply::{Parts, Transform};
use crate::transform::ops::{Crop, Pad, PadMode, Resize, fill_methods};

/// Crops to a size, at a random position. For torchvision's `padding`, put a [`Pad`] before it.
#[derive(Clone, Debug)]
#[must_use]
pub struct RandomCrop {
    size: Resolution,
    pads: bool,
    pad: Pad,
}

/// Crops a box of random area and aspect ratio, and resizes it.
#[derive(Clone, Debug)]
#[must_use]
pub struct RandomResizedCrop {
    draw: RandomBox,
    resize: Resize,
}

/// SSD's crop, whose intersection over union (IoU) with some box reaches a randomly chosen minimum.
/// The sample needs one set of boxes.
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
    /// An image that is smaller than `size` is an error, unless it is [padded](Self::pad_if_needed).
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

    /// Sets the range of the box's fraction of the area, in which it is uniform.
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
        /// Sets the range of each side's fraction of the image's. The default is 0.3 to 1.
        scale: Span;
        /// Sets the range of the aspect ratio, width over height. The default is 0.5 to 2.
        ratio: Span;
        /// Sets the minimum IoUs to choose from. A value of 1 means no crop. The
        /// default is 0, 0.1, 0.3, 0.5, 0.7, 0.9 and 1.
        overlaps: Vec<f64>;
        /// Sets how many crops are tried before another overlap is drawn. The default is 40.
        trials: usize;
    }

    /// Draws one crop. If it reaches `min_iou`, returns it and whether each box's centre is inside.
    fn try_crop(
        &self,
        size: Size,
        boxes: &[[f32; 4]],
        min_iou: f64,
        rng: &mut SampleRng,
    ) -> Result<Option<(Rect, Vec<bool>)>> {
        let mut side = |side: usize| {
            positive("scale", &self.scale, rng).map(|fraction| (side as f64 * fraction) as usize)
        };
        let (width, height) = (side(size.width)?, side(size.height)?);
        if !self.ratio.contains(&(width as f64 / height as f64))
            || !(Size { width, height }).whole().lies_within(size)
        {
            return Ok(None);
        }
        let (left, top) = (rng.index(size.width - width), rng.index(size.height - height));
        let crop = [left, top, left + width, top + height].map(|x| x as f32);
        let contains_center = |b: &[f32; 4]| {
            (0..2).all(|axis| {
                let center = b[axis].midpoint(b[axis + 2]);
                crop[axis] < center && center < crop[axis + 2]
            })
        };
        let iou = |b: &[f32; 4]| {
            let area = |b: [f32; 4]| (b[2] - b[0]) * (b[3] - b[1]);
            let intersection =
                area([b[0].max(crop[0]), b[1].max(crop[1]), b[2].min(crop[2]), b[3].min(crop[3])]);
            f64::from(intersection / (area(*b) + area(crop) - intersection))
        };
        let is_good = boxes.iter().any(|b| contains_center(b) && iou(b) >= min_iou);
        Ok(is_good.then(|| {
            (Rect { left, top, width, height }, boxes.iter().map(contains_center).collect())
        }))
    }
}

impl Transform for RandomCrop {
    fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()> {
        let (mut size, Resolution { height, width }) = (parts.size()?, self.size);
        let (pad_x, pad_y) = (width.saturating_sub(size.width), height.saturating_sub(size.height));
        if self.pads && (pad_x > 0 || pad_y > 0) {
            parts.call(&Pad { margins: [pad_x, pad_y, pad_x, pad_y], ..self.pad.clone() })?;
            size = parts.size()?;
        }
        let mut offset = |side: usize, crop_side| rng.index(side.saturating_sub(crop_side) + 1);
        parts.call(&Crop(Rect {
            top: offset(size.height, height),
            left: offset(size.width, width),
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
        /// Unless 1 is among the overlaps, some samples have no acceptable crop and would loop for ever.
        const MAX_ROUNDS: usize = 100;
        let (boxes, size) = (parts.boxes()?, parts.size()?.size());
        ends("ratio", &self.ratio, 0.0).and(ends("scale", &self.scale, 0.0))?;
        if self.overlaps.is_empty() || self.overlaps.iter().any(|min_iou| min_iou.is_nan()) {
            return Err(Error::config(format!(
                "there is no choosing from the overlaps {:?}",
                self.overlaps
            )));
        }
        for _ in 0..MAX_ROUNDS {
            let min_iou = self.overlaps[rng.index(self.overlaps.len())];
            if min_iou >= 1.0 || boxes.is_empty() {
                break;
            }
            for _ in 0..self.trials {
                if let Some((rect, inside)) = self.try_crop(size, &boxes, min_iou, rng)? {
                    parts.call(&Crop(rect))?;
                    return parts.each_boxes(|boxes| boxes.zero_unless(&inside));
                }
            }
        }
        Ok(())
    }
}
