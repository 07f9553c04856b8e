//! The operations that mix neighbouring pixels.

use super::shade::{Colour, Shade, factor, planes};
use crate::array::Array;
use crate::error::{Error, Result};
use crate::image::Resolution;
use crate::transform::types::size_of_planes;

/// Blends with a smoothed copy: 0 gives that, 1 changes nothing, and 2 sharpens. The outermost
/// pixels stay.
#[derive(Clone, Copy, Debug)]
pub struct Sharpness(pub f64);

/// Blurs with a Gaussian of `.0` taps, an odd number, and the deviation `.1`. The edges reflect.
#[derive(Clone, Copy, Debug)]
pub struct GaussianBlur(pub usize, pub f64);

impl Colour for Sharpness {
    fn pixels<E: Shade>(&self, array: &mut Array<E>) -> Result<()> {
        let (factor, Resolution { height, width }) = (factor(self.0)?, size_of_planes(array)?);
        for plane in array.as_mut_slice().chunks_exact_mut(height * width).filter(|_| width > 2) {
            let old: Vec<f32> = plane.iter().map(|value| value.to_f32()).collect();
            for y in 1..height - 1 {
                let [above, row, below] =
                    [y - 1, y, y + 1].map(|y| old[y * width..][..width].windows(3));
                for (out, ((above, row), below)) in
                    plane[y * width + 1..].iter_mut().zip(above.zip(row).zip(below))
                {
                    let around: f32 = [above, row, below]
                        .iter()
                        .map(|three| three[0] + three[1] + three[2])
                        .sum();
                    let smooth = (around + 4.0 * row[1]) / 13.0;
                    let smooth =
                        if E::IS_INTEGER { E::from_f32(smooth + 0.5).to_f32() } else { smooth };
                    *out = E::from_f32(row[1] + (1.0 - factor) * (smooth - row[1]));
                }
            }
        }
        Ok(())
    }
}

impl Colour for GaussianBlur {
    fn pixels<E: Shade>(&self, array: &mut Array<E>) -> Result<()> {
        let (Self(taps, sigma), Resolution { height, width }) = (*self, size_of_planes(array)?);
        let reach = taps / 2;
        if taps.is_multiple_of(2) || !sigma.is_normal() || sigma < 0.0 || reach >= height.min(width)
        {
            return Err(Error::config(format!(
                "{taps} taps with a deviation of {sigma} do not suit {width}×{height}: it needs an odd number that \
                 reaches less far than either side, and a deviation above 0"
            )));
        }
        let bell: Vec<_> = (0..taps)
            .map(|tap| libm::exp(-0.5 * (tap.abs_diff(reach) as f64 / sigma).powi(2)))
            .collect();
        let total: f64 = bell.iter().sum();
        let weights: Vec<_> = bell.iter().map(|weight| (weight / total) as f32).collect();
        let reflected =
            |place: usize, len: usize| len - 1 - place.abs_diff(reach).abs_diff(len - 1);

        let (pixels, mut line, mut sums) =
            (planes(array)?.1, vec![0.0; width + 2 * reach], vec![0.0; width]);
        for plane in array.as_mut_slice().chunks_exact_mut(pixels) {
            let old = plane.to_vec();
            for (y, out) in plane.chunks_exact_mut(width).enumerate() {
                line.fill(0.0);
                for (tap, weight) in weights.iter().enumerate() {
                    let row = &old[reflected(y + tap, height) * width..][..width];
                    line[reach..]
                        .iter_mut()
                        .zip(row)
                        .for_each(|(sum, value)| *sum += weight * value.to_f32());
                }
                (0..reach)
                    .chain(reach + width..line.len())
                    .for_each(|x| line[x] = line[reach + reflected(x, width)]);
                sums.fill(if E::IS_INTEGER { 0.5 } else { 0.0 });
                for (tap, weight) in weights.iter().enumerate() {
                    sums.iter_mut()
                        .zip(&line[tap..])
                        .for_each(|(sum, value)| *sum += weight * value);
                }
                // Floats may lie outside 0 to 1, as after normalising, and are not clamped.
                out.iter_mut().zip(&sums).for_each(|(out, &sum)| *out = E::from_f64(sum.into()));
            }
        }
        Ok(())
    }
}
