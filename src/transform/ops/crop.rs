//! Cropping.

use super::{Geometry, replace_planes};
use crate::error::{Error, Result};
use crate::image::{Rect, Resolution, Size};
use crate::transform::types::{Figures, Raster, size_of_planes};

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
                "a crop of {across}×{down} at ({left}, {top}) does not fit in {width}×{height}"
            ))),
        }
    }
}

impl CenterCrop {
    /// The crop that this is on a picture of `size`.
    pub fn on(&self, size: Resolution) -> Crop {
        let [whole, kept] =
            [size, self.0].map(|Resolution { height, width }| Size { width, height });
        Crop(whole.center(kept))
    }
}

impl Geometry for Crop {
    fn raster<R: Raster>(&self, raster: &mut R) -> Result<()> {
        let (old, Rect { left, top, width, height }) = (size_of_planes(raster.planes())?, self.0);
        replace_planes(raster.planes(), self.within(old)?, |_, plane, out| {
            plane
                .chunks_exact(old.width)
                .skip(top)
                .take(height)
                .for_each(|row| out.extend_from_slice(&row[left..][..width]));
            Ok(())
        })
    }

    fn figures(&self, figures: &mut dyn Figures) -> Result<()> {
        let by = [self.0.left, self.0.top].map(|margin| -(margin as f32));
        self.within(figures.size()).map(|canvas| figures.shift(by, canvas))
    }
}

impl Geometry for CenterCrop {
    fn raster<R: Raster>(&self, raster: &mut R) -> Result<()> {
        self.on(size_of_planes(raster.planes())?).raster(raster)
    }

    fn figures(&self, figures: &mut dyn Figures) -> Result<()> {
        self.on(figures.size()).figures(figures)
    }
}
