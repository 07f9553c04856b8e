//! Mirroring.

use super::Geometry;
use crate::array::Array;
use crate::error::Result;
use crate::image::mirror;
use crate::transform::types::{Figures, Level, size_of_planes};

/// Mirrors left and right.
#[derive(Clone, Copy, Debug)]
pub struct HorizontalFlip;

/// Mirrors top and bottom.
#[derive(Clone, Copy, Debug)]
pub struct VerticalFlip;

impl Geometry for HorizontalFlip {
    fn raster<E: Level>(&self, array: &mut Array<E>, _: bool) -> Result<()> {
        let width = size_of_planes(array)?.width;
        let Some(levels) = E::bytes(array.as_mut_slice()) else {
            array.as_mut_slice().chunks_exact_mut(width).for_each(<[_]>::reverse);
            return Ok(());
        };
        mirror(levels, width);
        Ok(())
    }

    fn figures(&self, figures: &mut dyn Figures) -> Result<()> {
        figures.mirror(0);
        Ok(())
    }
}

impl Geometry for VerticalFlip {
    fn raster<E: Level>(&self, array: &mut Array<E>, _: bool) -> Result<()> {
        let size = size_of_planes(array)?;
        for plane in array.as_mut_slice().chunks_exact_mut(size.height * size.width) {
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
