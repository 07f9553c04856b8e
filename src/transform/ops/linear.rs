//! The linear operations on `f32` images.

use super::pixel_op::{Intensity, PixelOp, dims};
use crate::array::Array;
use crate::error::{Error, Result};
use crate::image::Normalize;
use crate::simd::dispatch;

/// Flattens each image, subtracts a mean and multiplies by a matrix, as whitening does.
#[derive(Clone, Debug)]
pub struct LinearTransformation {
    matrix: Array<f32>,
    mean: Vec<f32>,
}

impl LinearTransformation {
    /// Fails unless `matrix` is `[D, D]` for a `mean` of `D` values. `D` is C × H × W.
    pub fn new(matrix: Array<f32>, mean: Vec<f32>) -> Result<Self> {
        match matrix.shape() == [mean.len(); 2] && !mean.is_empty() {
            true => Ok(Self { matrix, mean }),
            false => Err(Error::config(format!(
                "a matrix of shape {:?} does not suit a mean of {} values",
                matrix.shape(),
                mean.len()
            ))),
        }
    }
}

fn require_float<E: Intensity>() -> Result<()> {
    match E::IS_INTEGER {
        true => Err(Error::config("it needs f32 pixels")
            .help("convert them with `Image::dtype`, or let the collator normalise")),
        false => Ok(()),
    }
}

impl PixelOp for Normalize {
    fn apply_to_pixels<E: Intensity>(&self, array: &mut Array<E>) -> Result<()> {
        let (channels, pixels) = require_float::<E>().and(dims(array))?;
        for (index, plane) in array.as_mut_slice().chunks_exact_mut(pixels).enumerate() {
            let [scale, bias] = self.of_channel(index % channels, channels, 1.0)?;
            E::map(plane, move |x| E::rounded(x * scale + bias));
        }
        Ok(())
    }
}

impl PixelOp for LinearTransformation {
    fn apply_to_pixels<E: Intensity>(&self, array: &mut Array<E>) -> Result<()> {
        let ((channels, pixels), len) = (require_float::<E>().and(dims(array))?, self.mean.len());
        if channels * pixels != len {
            return Err(Error::config(format!(
                "it takes {len} values, but a picture has {}",
                channels * pixels
            )));
        }
        for image in array.as_mut_slice().chunks_exact_mut(len) {
            let (mut sums, rows) = (vec![0.0; len], self.matrix.as_slice().chunks_exact(len));
            let (terms, totals) = (image.iter().zip(&self.mean).zip(rows), &mut sums[..]);
            dispatch!(linear_transformation, |_| for ((value, mean), row) in terms {
                let centered = value.to_f32() - mean;
                for (sum, weight) in totals.iter_mut().zip(row) {
                    *sum += centered * weight;
                }
            });
            image.iter_mut().zip(sums).for_each(|(value, sum)| *value = E::rounded(sum));
        }
        Ok(())
    }
}
