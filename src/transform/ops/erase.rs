//! Erasing.

use super::fill::{Fill, fill_methods};
use super::{Crop, Geometry, channels};
use crate::array::Array;
use crate::error::Result;
use crate::image::Rect;
use crate::rng::{Key, Noise};
use crate::transform::types::{Figures, Level, size_of_planes};

/// Fills a rectangle, in masks too. Boxes and keypoints stay.
#[derive(Clone, Debug)]
#[must_use]
#[non_exhaustive]
pub struct Erase {
    /// What is filled. It must lie within the picture.
    pub rect: Rect,
    pub(in crate::transform) fill: Fill,
    /// The seed of the noise that replaces the fill.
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

    /// Gives `paint` each row of the rectangle in each of `planes`: their numbers, and the values.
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

impl Geometry for Erase {
    fn raster<E: Level>(&self, array: &mut Array<E>, is_mask: bool) -> Result<()> {
        let (size, channels) = (size_of_planes(array)?, channels(array));
        Crop(self.rect).within(size)?;
        let values = array.as_mut_slice();
        let planes =
            if is_mask && self.keeps_masks { 0 } else { values.len() / size.size().pixels() };
        self.paint((planes, channels, is_mask), |plane, y, row| {
            values[(plane * size.height + y) * size.width + self.rect.left..][..row.len()]
                .copy_from_slice(row)
        })
    }

    fn figures(&self, _: &mut dyn Figures) -> Result<()> {
        Ok(())
    }
}
