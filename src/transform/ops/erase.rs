//! Erasing.

use super::crop::Crop;
use super::fill::{Fill, fill_methods};
use super::geometric_op::GeometricOp;
use crate::array::Array;
use crate::error::Result;
use crate::image::Rect;
use crate::rng::{Key, Noise};
use crate::transform::types::{Coordinates, Level, num_channels, spatial_size};

/// Fills a rectangle, in masks too. Boxes and keypoints stay.
#[derive(Clone, Debug)]
#[must_use]
#[non_exhaustive]
pub struct Erase {
    /// What is filled. It must lie within the image.
    pub rect: Rect,
    pub(in crate::transform) fill: Fill,
    /// If set, the rectangle is filled with noise from this seed.
    pub(in crate::transform) noise: Option<u64>,
    pub(in crate::transform) keeps_masks: bool,
}

impl Erase {
    /// Fills `rect` with 0.
    pub fn new(rect: Rect) -> Self {
        Self { rect, fill: Fill::default(), noise: None, keeps_masks: false }
    }

    fill_methods!(fill);

    /// Leaves masks as they are, so that what is hidden keeps its labels.
    pub fn keep_masks(self) -> Self {
        Self { keeps_masks: true, ..self }
    }

    /// Calls `paint(plane, y, values)` for each row of the rectangle, in each of `planes` planes.
    pub(crate) fn paint<E: Level>(
        &self,
        (planes, channels, is_mask): (usize, usize, bool),
        mut paint: impl FnMut(usize, usize, &[E]),
    ) -> Result<()> {
        let fills = self.fill.values::<E>(channels, is_mask)?;
        let mut noise =
            self.noise.filter(|_| !is_mask).map(|seed| Noise::new(&mut Key::from_bits(seed).rng()));
        let (mut draws, mut row) =
            (vec![0.0; self.rect.width], vec![E::default(); self.rect.width]);
        for plane in 0..planes {
            row.fill(fills[plane % channels]);
            for y in self.rect.top..self.rect.top + self.rect.height {
                if let Some(noise) = &mut noise {
                    if E::IS_INTEGER {
                        noise.fill_uniform(&mut draws, -0.5, 255.5)
                    } else {
                        noise.fill_normal(&mut draws)
                    }
                    row.iter_mut().zip(&draws).for_each(|(value, &draw)| *value = E::rounded(draw));
                }
                paint(plane, y, &row);
            }
        }
        Ok(())
    }
}

impl GeometricOp for Erase {
    fn apply_to_raster<E: Level>(&self, array: &mut Array<E>, is_mask: bool) -> Result<()> {
        let (size, channels) = (spatial_size(array)?, num_channels(array));
        Crop(self.rect).output_size(size)?;
        let values = array.as_mut_slice();
        let planes =
            if is_mask && self.keeps_masks { 0 } else { values.len() / size.size().pixels() };
        self.paint((planes, channels, is_mask), |plane, y, row| {
            values[(plane * size.height + y) * size.width + self.rect.left..][..row.len()]
                .copy_from_slice(row)
        })
    }

    fn apply_to_coordinates(&self, _: &mut dyn Coordinates) -> Result<()> {
        Ok(())
    }
}
