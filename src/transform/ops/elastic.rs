//! Displacing each pixel by itself.

use super::Geometry;
use super::resize::Interpolation;
use super::warp::{Warp, warp_methods};
use crate::array::Array;
use crate::error::{Error, Result};
use crate::image::Resolution;
use crate::transform::types::{Figures, Level, Whole, size_of_planes};

/// Takes each pixel from a place nearby. The default interpolation is bilinear.
///
/// Boxes and keypoints move by the opposite of the displacement at their own pixel, which is near
/// the truth while the field is smooth.
#[derive(Clone, Debug)]
#[must_use]
#[non_exhaustive]
pub struct Elastic {
    /// `[2, H, W]`: how many pixels to the right, and down, each pixel is taken from.
    pub displacement: Array<f32>,
    pub(in crate::transform) warp: Warp,
}

impl Elastic {
    /// The [displacement](Self::displacement) must have the sample's size.
    pub fn new(displacement: Array<f32>) -> Self {
        Self { displacement, warp: Warp::new(Interpolation::Bilinear) }
    }

    warp_methods!(warp);

    fn fields(&self, Resolution { height, width }: Resolution) -> Result<[&[f32]; 2]> {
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

impl Geometry for Elastic {
    fn raster<E: Level>(&self, array: &mut Array<E>, is_mask: bool) -> Result<()> {
        let size = size_of_planes(array)?;
        let [across, down] = self.fields(size)?;
        self.warp.apply(array, is_mask, size, &|y, xs, ys| {
            let (across, down) = (&across[y * size.width..], &down[y * size.width..]);
            xs.iter_mut()
                .zip(across)
                .zip(0i32..)
                .for_each(|((place, by), x)| *place = x as f32 + by);
            ys.iter_mut().zip(down).for_each(|(place, by)| *place = y as f32 + by);
        })
    }

    fn figures(&self, figures: &mut dyn Figures) -> Result<()> {
        let size = figures.size();
        let (fields, round) =
            (self.fields(size)?, if figures.are_boxes() { f32::ceil } else { f32::trunc });
        figures.remap(size, Whole::BeforeAndAfter, &|[x, y]| {
            let (x, y) =
                ((round(x) as usize).min(size.width - 1), (round(y) as usize).min(size.height - 1));
            [x as f32 - fields[0][y * size.width + x], y as f32 - fields[1][y * size.width + x]]
        });
        Ok(())
    }
}
