//! The linear operations on `f32` pictures.

use super::shade::{Colour, Shade, planes};
use crate::array::Array;
use crate::error::{Error, Result};
use crate::image::Normalize;
use crate::simd::dispatch;

/// Flattens each picture, subtracts a mean and multiplies by a matrix, as whitening does.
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

fn floats<E: Shade>() -> Result<()> {
    match E::IS_INTEGER {
        true => Err(Error::config("it needs f32 pixels")
            .help("convert them with `Image::dtype`, or let the collator normalise")),
        false => Ok(()),
    }
}

impl Colour for Normalize {
    fn pixels<E: Shade>(&self, array: &mut Array<E>) -> Result<()> {
        let (channels, pixels) = floats::<E>().and(planes(array))?;
        for (number, plane) in array.as_mut_slice().chunks_exact_mut(pixels).enumerate() {
            let [scale, bias] = self.of_channel(number % channels, channels, 1.0)?;
            E::map(plane, move |x| E::rounded(x * scale + bias));
        }
        Ok(())
    }
}

impl Colour for LinearTransformation {
    fn pixels<E: Shade>(&self, array: &mut Array<E>) -> Result<()> {
        let ((channels, pixels), len) = (floats::<E>().and(planes(array))?, self.mean.len());
        if channels * pixels != len {
            return Err(Error::config(format!(
                "it takes {len} values, but a picture has {}",
                channels * pixels
            )));
        }
        for picture in array.as_mut_slice().chunks_exact_mut(len) {
            let (mut sums, rows) = (vec![0.0; len], self.matrix.as_slice().chunks_exact(len));
            let (terms, totals) = (picture.iter().zip(&self.mean).zip(rows), &mut sums[..]);
            dispatch!(|_| for ((value, mean), row) in terms {
                let gap = value.to_f32() - mean;
                for (sum, weight) in totals.iter_mut().zip(row) {
                    *sum += gap * weight;
                }
            });
            picture.iter_mut().zip(sums).for_each(|(value, sum)| *value = E::rounded(sum));
        }
        Ok(())
    }
}
