//! Elastic deformation.

use super::geometric_op::GeometricOp;
use super::resize::Interpolation;
use super::warp::{WarpOptions, warp_methods};
use crate::array::Array;
use crate::error::{Error, Result};
use crate::image::Resolution;
use crate::transform::types::{Coordinates, Level, Truncation, spatial_size};

/// Warps by a displacement field. The default interpolation is bilinear.
///
/// Boxes and keypoints move by the opposite of the displacement at their own pixel, which is a good
/// approximation if the field is smooth.
#[derive(Clone, Debug)]
#[must_use]
#[non_exhaustive]
pub struct Elastic {
    /// `[2, H, W]`: how many pixels to the right, and down, each pixel is taken from.
    pub displacement: Array<f32>,
    pub(in crate::transform) warp: WarpOptions,
}

impl Elastic {
    /// The [displacement](Self::displacement) must have the sample's size.
    pub fn new(displacement: Array<f32>) -> Self {
        Self { displacement, warp: WarpOptions::new(Interpolation::Bilinear) }
    }

    warp_methods!(warp);

    fn displacements(&self, Resolution { height, width }: Resolution) -> Result<[&[f32]; 2]> {
        match self.displacement.shape() {
            shape if shape == [2, height, width] => {
                Ok([0, 1].map(|axis| self.displacement.row(axis)))
            }
            shape => Err(Error::config(format!(
                "the displacement's shape is {shape:?}, not [2, {height}, {width}]"
            ))),
        }
    }
}

impl GeometricOp for Elastic {
    fn apply_to_raster<E: Level>(&self, array: &mut Array<E>, is_mask: bool) -> Result<()> {
        let size = spatial_size(array)?;
        let [dx, dy] = self.displacements(size)?;
        self.warp.apply(array, is_mask, size, &|y, xs, ys| {
            let (dx, dy) = (&dx[y * size.width..], &dy[y * size.width..]);
            xs.iter_mut()
                .zip(dx)
                .zip(0i32..)
                .for_each(|((position, offset), x)| *position = x as f32 + offset);
            ys.iter_mut().zip(dy).for_each(|(position, offset)| *position = y as f32 + offset);
        })
    }

    fn apply_to_coordinates(&self, coordinates: &mut dyn Coordinates) -> Result<()> {
        let size = coordinates.size();
        let (displacements, round) = (
            self.displacements(size)?,
            if coordinates.are_boxes() { f32::ceil } else { f32::trunc },
        );
        coordinates.remap(size, Truncation::BeforeAndAfter, &|[x, y]| {
            let (x, y) =
                ((round(x) as usize).min(size.width - 1), (round(y) as usize).min(size.height - 1));
            [
                x as f32 - displacements[0][y * size.width + x],
                y as f32 - displacements[1][y * size.width + x],
            ]
        });
        Ok(())
    }
}
