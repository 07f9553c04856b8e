//! Queries for sizes, and the operations that only clamp or reformat coordinates.

use super::geometric_op::GeometricOp;
use super::pixel_op::{Intensity, PixelOp};
use crate::array::Array;
use crate::error::Result;
use crate::image::Resolution;
use crate::transform::types::{BoxFormat, Coordinates, Level, num_channels, spatial_size};
use std::sync::OnceLock;

/// Asks a value for its height and width. A kernel for it calls [`answer`](Self::answer).
#[derive(Debug, Default)]
pub struct GetSize(OnceLock<Resolution>);

/// Asks an image for its number of channels. A kernel for it calls [`answer`](Self::answer).
#[derive(Debug, Default)]
pub struct GetChannels(OnceLock<usize>);

/// Sets whether operations that move boxes also clamp them to their canvas.
#[derive(Clone, Copy, Debug)]
pub struct SetClamping(pub bool);

/// Clamps boxes to their canvas, and keypoints to its last pixels.
#[derive(Clone, Copy, Debug)]
pub struct Clamp;

/// Gives boxes this format.
#[derive(Clone, Copy, Debug)]
pub struct ConvertBoxFormat(pub BoxFormat);

impl GetSize {
    /// Gives the size.
    pub fn answer(&self, size: Resolution) {
        self.0.get_or_init(|| size);
    }

    /// The size, once a kernel has given it.
    pub fn size(&self) -> Option<Resolution> {
        self.0.get().copied()
    }
}

impl GetChannels {
    /// Gives the number.
    pub fn answer(&self, channels: usize) {
        self.0.get_or_init(|| channels);
    }

    /// The number, once a kernel has given it.
    pub fn channels(&self) -> Option<usize> {
        self.0.get().copied()
    }
}

impl PixelOp for GetChannels {
    fn apply_to_pixels<E: Intensity>(&self, array: &mut Array<E>) -> Result<()> {
        self.answer(num_channels(array));
        Ok(())
    }
}

impl GeometricOp for GetSize {
    fn apply_to_raster<E: Level>(&self, array: &mut Array<E>, _: bool) -> Result<()> {
        spatial_size(array).map(|size| self.answer(size))
    }

    fn apply_to_coordinates(&self, coordinates: &mut dyn Coordinates) -> Result<()> {
        self.answer(coordinates.size());
        Ok(())
    }
}
