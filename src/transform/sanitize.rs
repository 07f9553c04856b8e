//! Dropping the objects that geometry has left degenerate or outside.

use super::apply::{Parts, Transform};
use super::ops::Keep;
use super::types::{Coordinate, KeyPoints};
use crate::error::{Error, Result};
use crate::rng::SampleRng;

/// Drops each object whose box is too small or leaves the canvas, as [`Keep`] does. The sample
/// needs one set of boxes.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct SanitizeBoxes {
    side: f32,
    area: f32,
}

/// Drops each [object](KeyPoints::per_object) that has a keypoint off the canvas, as [`Keep`] does.
/// The sample needs one set of keypoints.
#[derive(Clone, Copy, Debug)]
pub struct SanitizeKeyPoints;

impl Default for SanitizeBoxes {
    fn default() -> Self {
        Self { side: 1.0, area: 1.0 }
    }
}

impl SanitizeBoxes {
    /// Keeps boxes whose sides and area are at least 1.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the minimum width and height.
    pub fn min_side(self, side: f32) -> Self {
        Self { side, ..self }
    }

    /// Sets the minimum area.
    pub fn min_area(self, area: f32) -> Self {
        Self { area, ..self }
    }
}

impl Transform for SanitizeBoxes {
    fn apply(&self, parts: &mut Parts, _: &mut SampleRng) -> Result<()> {
        if !(self.side >= 0.0 && self.area >= 0.0) {
            return Err(Error::config(format!("{self:?} needs limits from 0 up")));
        }
        let (boxes, canvas) = (parts.boxes()?, parts.size()?);
        let is_valid = |[left, top, right, bottom]: [f32; 4]| {
            let (width, height) = (right - left, bottom - top);
            let is_inside = left.min(top) >= 0.0
                && right <= canvas.width as f32
                && bottom <= canvas.height as f32;
            is_inside && width >= self.side && height >= self.side && width * height >= self.area
        };
        parts.call(&Keep(boxes.into_iter().map(is_valid).collect()))
    }
}

impl Transform for SanitizeKeyPoints {
    fn apply(&self, parts: &mut Parts, _: &mut SampleRng) -> Result<()> {
        fn gather<C: Coordinate>(parts: &mut Parts, found: &mut Vec<Vec<bool>>) -> Result<()> {
            parts.each(|points: &mut KeyPoints<C>| {
                found.push(points.objects_inside());
                Ok(())
            })
        }
        let mut found = vec![];
        gather::<f32>(parts, &mut found).and(gather::<i64>(parts, &mut found))?;
        match found.len() {
            1 => parts.call(&Keep(found.remove(0))),
            sets => {
                Err(Error::config(format!("the sample needs one set of keypoints, but has {sets}")))
            }
        }
    }
}
