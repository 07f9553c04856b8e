//! The operations that mix neighbouring pixels.

use super::pixel_op::{Intensity, PixelOp, dims, factor};
use crate::array::Array;
use crate::error::{Error, Result};
use crate::image::Resolution;
use crate::simd::dispatch;
use crate::transform::types::spatial_size;

/// Blends with a smoothed copy: 0 gives that, 1 changes nothing, and 2 sharpens. The outermost
/// pixels stay.
#[derive(Clone, Copy, Debug)]
pub struct Sharpness(pub f64);

/// Blurs with a Gaussian kernel. The borders are padded by reflection.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct GaussianBlur {
    /// The width and height of the kernel, an odd number.
    pub taps: usize,
    /// The standard deviation, in pixels.
    pub sigma: f64,
}

impl GaussianBlur {
    /// With a kernel of `taps` by `taps`.
    pub fn new(taps: usize, sigma: f64) -> Self {
        Self { taps, sigma }
    }
}

impl PixelOp for Sharpness {
    fn apply_to_pixels<E: Intensity>(&self, array: &mut Array<E>) -> Result<()> {
        let (factor, Resolution { height, width }) = (factor(self.0)?, spatial_size(array)?);
        let mut sums = vec![0.0; width];
        for plane in array.as_mut_slice().chunks_exact_mut(height * width).filter(|_| width > 2) {
            let (old, sums) = (plane.to_vec(), &mut sums[..]);
            dispatch!(sharpen, |_| for y in 1..height - 1 {
                let (above, row, below) =
                    (&old[(y - 1) * width..], &old[y * width..], &old[(y + 1) * width..]);
                for (((sum, above), here), below) in sums.iter_mut().zip(above).zip(row).zip(below)
                {
                    *sum = above.to_f32() + here.to_f32() + below.to_f32();
                }
                let columns = sums.iter().zip(&sums[1..]).zip(&sums[2..]);
                for (value, ((left, middle), right)) in
                    plane[y * width + 1..].iter_mut().zip(columns)
                {
                    let smooth =
                        E::rounded((left + middle + right + 4.0 * value.to_f32()) / 13.0).to_f32();
                    *value =
                        E::from_f32(value.to_f32() + (1.0 - factor) * (smooth - value.to_f32()));
                }
            });
        }
        Ok(())
    }
}

impl PixelOp for GaussianBlur {
    fn apply_to_pixels<E: Intensity>(&self, array: &mut Array<E>) -> Result<()> {
        let (Self { taps, sigma }, Resolution { height, width }) = (*self, spatial_size(array)?);
        let radius = taps / 2;
        if taps.is_multiple_of(2)
            || !sigma.is_normal()
            || sigma < 0.0
            || radius >= height.min(width)
        {
            return Err(Error::config(format!(
                "{taps} taps with a deviation of {sigma} do not suit {width}×{height}: it needs an odd number that \
                 reaches less far than either side, and a deviation above 0"
            )));
        }
        let gaussian: Vec<_> = (0..taps)
            .map(|tap| libm::exp(-0.5 * (tap.abs_diff(radius) as f64 / sigma).powi(2)))
            .collect();
        let total: f64 = gaussian.iter().sum();
        let weights: Vec<_> = gaussian.iter().map(|weight| (weight / total) as f32).collect();
        // Maps a position in a line that is padded by `radius` to the pixel that it reflects.
        let reflected =
            |position: usize, len: usize| len - 1 - position.abs_diff(radius).abs_diff(len - 1);

        let (pixels, mut line, mut sums) =
            (dims(array)?.1, vec![0.0; width + 2 * radius], vec![0.0; width]);
        for plane in array.as_mut_slice().chunks_exact_mut(pixels) {
            let (old, line, sums, weights) =
                (plane.to_vec(), &mut line[..], &mut sums[..], &weights[..]);
            dispatch!(
                gaussian_blur,
                |_| for (y, out) in plane.chunks_exact_mut(width).enumerate() {
                    line.fill(0.0);
                    for (tap, weight) in weights.iter().enumerate() {
                        let row = &old[reflected(y + tap, height) * width..][..width];
                        for (sum, value) in line[radius..].iter_mut().zip(row) {
                            *sum += weight * value.to_f32();
                        }
                    }
                    for x in (0..radius).chain(radius + width..line.len()) {
                        line[x] = line[radius + reflected(x, width)];
                    }
                    sums.fill(0.0);
                    for (tap, weight) in weights.iter().enumerate() {
                        for (sum, value) in sums.iter_mut().zip(&line[tap..]) {
                            *sum += weight * value;
                        }
                    }
                    // Floats may lie outside 0 to 1, as after normalising, and are not clamped.
                    for (out, &sum) in out.iter_mut().zip(&*sums) {
                        *out = E::rounded(sum);
                    }
                }
            );
        }
        Ok(())
    }
}
