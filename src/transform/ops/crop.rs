//! Cropping.

use super::{Geometry, replace_planes};
use crate::array::Array;
use crate::error::{Error, Result};
use crate::image::{Rect, Resolution, Size};
use crate::transform::types::{Figures, Level, size_of_planes};

/// Keeps a rectangle. One that leaves the picture is an error; [`Pad`](super::Pad) it first.
#[derive(Clone, Copy, Debug)]
pub struct Crop(pub Rect);

/// Keeps the middle. Margins that are not whole are rounded to even.
#[derive(Clone, Copy, Debug)]
pub struct CenterCrop(pub Resolution);

impl Crop {
    /// The size of the result.
    pub(in crate::transform) fn within(
        &self,
        Resolution { height, width }: Resolution,
    ) -> Result<Resolution> {
        let Rect { left, top, width: across, height: down } = self.0;
        match self.0.lies_within(Size { width, height }) {
            true => Ok(Resolution::new(down, across)),
            false => Err(Error::config(format!(
                "a rectangle of {across}×{down} at ({left}, {top}) does not fit in {width}×{height}"
            ))),
        }
    }
}

impl CenterCrop {
    /// The crop that this is on a picture of `size`.
    pub fn on(&self, size: Resolution) -> Crop {
        Crop(size.size().center(self.0.size()))
    }
}

impl Geometry for Crop {
    fn raster<E: Level>(&self, array: &mut Array<E>, _: bool) -> Result<()> {
        let (old, Rect { left, top, width, height }) = (size_of_planes(array)?, self.0);
        replace_planes(array, self.within(old)?, |planes, out| {
            for plane in planes.chunks_exact(old.size().pixels()) {
                let rows = plane[top * old.width..].chunks_exact(old.width).take(height);
                rows.for_each(|row| out.extend_from_slice(&row[left..][..width]));
            }
            Ok(())
        })
    }

    fn figures(&self, figures: &mut dyn Figures) -> Result<()> {
        let by = [self.0.left, self.0.top].map(|margin| -(margin as f32));
        self.within(figures.size()).map(|canvas| figures.shift(by, canvas))
    }
}

impl Geometry for CenterCrop {
    fn raster<E: Level>(&self, array: &mut Array<E>, _: bool) -> Result<()> {
        self.on(size_of_planes(array)?).raster(array, false)
    }

    fn figures(&self, figures: &mut dyn Figures) -> Result<()> {
        self.on(figures.size()).figures(figures)
    }
}
