//! The operations that move nothing.

use super::Geometry;
use crate::error::Result;
use crate::image::Resolution;
use crate::transform::types::{BoxFormat, Figures, Raster, size_of_planes};
use std::sync::OnceLock;

/// Asks a value for its height and width. A kernel for it calls [`answer`](Self::answer).
#[derive(Debug, Default)]
pub struct GetSize(OnceLock<Resolution>);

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

impl Geometry for GetSize {
    fn raster<R: Raster>(&self, raster: &mut R) -> Result<()> {
        size_of_planes(raster.planes()).map(|size| self.answer(size))
    }

    fn figures(&self, figures: &mut dyn Figures) -> Result<()> {
        self.answer(figures.size());
        Ok(())
    }
}
