//! Cropping.

use super::geometric_op::{GeometricOp, replace_planes};
use crate::array::Array;
use crate::error::{Error, Result};
use crate::image::{Rect, Resolution, Size};
use crate::transform::types::{Coordinates, Level, spatial_size};

/// Keeps a rectangle. One that leaves the image is an error; [`Pad`](super::Pad) it first.
#[derive(Clone, Copy, Debug)]
pub struct Crop(pub Rect);

/// Keeps the centre. An offset that is not a whole number is rounded to even, as in torchvision.
#[derive(Clone, Copy, Debug)]
pub struct CenterCrop(pub Resolution);

impl Crop {
    /// Fails if the rectangle does not fit in an image of the given size.
    pub(in crate::transform) fn output_size(
        &self,
        Resolution { height, width }: Resolution,
    ) -> Result<Resolution> {
        let Rect { left, top, width: crop_width, height: crop_height } = self.0;
        match self.0.lies_within(Size { width, height }) {
            true => Ok(Resolution::new(crop_height, crop_width)),
            false => Err(Error::config(format!(
                "a rectangle of {crop_width}×{crop_height} at ({left}, {top}) does not fit in {width}×{height}"
            ))),
        }
    }
}

impl CenterCrop {
    /// The equivalent [`Crop`] for an image of `size`.
    pub fn on(&self, size: Resolution) -> Crop {
        Crop(size.size().center(self.0.size()))
    }
}

impl GeometricOp for Crop {
    fn apply_to_raster<E: Level>(&self, array: &mut Array<E>, _: bool) -> Result<()> {
        let (old, Rect { left, top, width, height }) = (spatial_size(array)?, self.0);
        replace_planes(array, self.output_size(old)?, |planes, out| {
            for plane in planes.chunks_exact(old.size().pixels()) {
                let rows = plane[top * old.width..].chunks_exact(old.width).take(height);
                rows.for_each(|row| out.extend_from_slice(&row[left..][..width]));
            }
            Ok(())
        })
    }

    fn apply_to_coordinates(&self, coordinates: &mut dyn Coordinates) -> Result<()> {
        let offset = [self.0.left, self.0.top].map(|margin| -(margin as f32));
        self.output_size(coordinates.size()).map(|canvas| coordinates.translate(offset, canvas))
    }
}

impl GeometricOp for CenterCrop {
    fn apply_to_raster<E: Level>(&self, array: &mut Array<E>, _: bool) -> Result<()> {
        self.on(spatial_size(array)?).apply_to_raster(array, false)
    }

    fn apply_to_coordinates(&self, coordinates: &mut dyn Coordinates) -> Result<()> {
        self.on(coordinates.size()).apply_to_coordinates(coordinates)
    }
}
