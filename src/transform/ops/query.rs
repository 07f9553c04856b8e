//! The operations that move nothing.

use super::{Colour, Geometry, Shade, channels};
use crate::array::Array;
use crate::error::Result;
use crate::image::Resolution;
use crate::transform::types::{BoxFormat, Figures, Level, size_of_planes};
use std::sync::OnceLock;

/// Asks a value for its height and width. A kernel for it calls [`answer`](Self::answer).
#[derive(Debug, Default)]
pub struct GetSize(OnceLock<Resolution>);

/// Asks a picture for its number of channels. A kernel for it calls [`answer`](Self::answer).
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

impl Colour for GetChannels {
    fn pixels<E: Shade>(&self, array: &mut Array<E>) -> Result<()> {
        self.answer(channels(array));
        Ok(())
    }
}

impl Geometry for GetSize {
    fn raster<E: Level>(&self, array: &mut Array<E>, _: bool) -> Result<()> {
        size_of_planes(array).map(|size| self.answer(size))
    }

    fn figures(&self, figures: &mut dyn Figures) -> Result<()> {
        self.answer(figures.size());
        Ok(())
    }
}
