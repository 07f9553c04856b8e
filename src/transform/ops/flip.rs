//! Mirroring.

use super::geometric_op::GeometricOp;
use crate::array::Array;
use crate::error::Result;
use crate::image::mirror;
use crate::transform::types::{Coordinates, Level, spatial_size};

/// Mirrors left and right.
#[derive(Clone, Copy, Debug)]
pub struct HorizontalFlip;

/// Mirrors top and bottom.
#[derive(Clone, Copy, Debug)]
pub struct VerticalFlip;

impl GeometricOp for HorizontalFlip {
    fn apply_to_raster<E: Level>(&self, array: &mut Array<E>, _: bool) -> Result<()> {
        let width = spatial_size(array)?.width;
        let Some(bytes) = E::bytes(array.as_mut_slice()) else {
            array.as_mut_slice().chunks_exact_mut(width).for_each(<[_]>::reverse);
            return Ok(());
        };
        mirror(bytes, width);
        Ok(())
    }

    fn apply_to_coordinates(&self, coordinates: &mut dyn Coordinates) -> Result<()> {
        coordinates.flip(0);
        Ok(())
    }
}

impl GeometricOp for VerticalFlip {
    fn apply_to_raster<E: Level>(&self, array: &mut Array<E>, _: bool) -> Result<()> {
        let size = spatial_size(array)?;
        for plane in array.as_mut_slice().chunks_exact_mut(size.height * size.width) {
            let mut rows = plane.chunks_exact_mut(size.width);
            while let (Some(upper), Some(lower)) = (rows.next(), rows.next_back()) {
                upper.swap_with_slice(lower);
            }
        }
        Ok(())
    }

    fn apply_to_coordinates(&self, coordinates: &mut dyn Coordinates) -> Result<()> {
        coordinates.flip(1);
        Ok(())
    }
}
