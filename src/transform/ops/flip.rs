//! Mirroring.

use super::Geometry;
use crate::error::Result;
use crate::transform::types::{Figures, Raster, size_of_planes};

/// Mirrors left and right.
#[derive(Clone, Copy, Debug)]
pub struct HorizontalFlip;

/// Mirrors top and bottom.
#[derive(Clone, Copy, Debug)]
pub struct VerticalFlip;

impl Geometry for HorizontalFlip {
    fn raster<R: Raster>(&self, raster: &mut R) -> Result<()> {
        let width = size_of_planes(raster.planes())?.width;
        raster.planes().as_mut_slice().chunks_exact_mut(width).for_each(<[_]>::reverse);
        Ok(())
    }

    fn figures(&self, figures: &mut dyn Figures) -> Result<()> {
        figures.mirror(0);
        Ok(())
    }
}

impl Geometry for VerticalFlip {
    fn raster<R: Raster>(&self, raster: &mut R) -> Result<()> {
        let size = size_of_planes(raster.planes())?;
        for plane in raster.planes().as_mut_slice().chunks_exact_mut(size.height * size.width) {
            let mut rows = plane.chunks_exact_mut(size.width);
            while let (Some(upper), Some(lower)) = (rows.next(), rows.next_back()) {
                upper.swap_with_slice(lower);
            }
        }
        Ok(())
    }

    fn figures(&self, figures: &mut dyn Figures) -> Result<()> {
        figures.mirror(1);
        Ok(())
    }
}
