//! What is done to a view's pixels, where they lie.

use crate::array::Array;
use crate::error::Result;
use crate::image::{Resolution, hsv, thirds};
use crate::rng::SampleRng;
use crate::simd::{clamp, dispatch, truncate};
use crate::transform::{GaussianBlur, Image, Interpolation, Jpeg, Registry, Resize};

/// A loss of quality, for an input whose target is clean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Degradation {
    /// Along a line of 1 to 5 pixels, at any angle.
    MotionBlur,
    /// With 1 to 9 taps.
    GaussianBlur,
    /// Shrinks by up to three quarters, bilinearly, and enlarges again.
    Shrink,
    /// The same by nearest neighbour.
    Pixelate,
    /// With a quality from 10 to 100.
    Jpeg,
    /// Adds up to all of the difference from a box or a Gaussian blur.
    Sharpen,
}

/// Replaces each pixel by a weighted sum of those at `taps` from it. The edges repeat.
fn convolve(image: &mut Image, taps: &[([isize; 2], f32)]) -> Result<()> {
    let (side, old) = (image.size().width, image.values());
    let inside = |place: usize, by: isize| place.saturating_add_signed(by).min(side - 1);
    let (mut new, mut sums) = (Vec::with_capacity(old.as_slice().len()), vec![0.0; side]);
    for (plane, y) in (0..3).flat_map(|plane| (0..side).map(move |y| (old.row(plane), y))) {
        sums.fill(0.5);
        for &([across, down], weight) in taps {
            let row = &plane[inside(y, down) * side..][..side];
            sums.iter_mut()
                .enumerate()
                .for_each(|(x, sum)| *sum += weight * f32::from(row[inside(x, across)]));
        }
        new.extend(sums.iter().map(|&sum| sum as u8));
    }
    Image::new(Array::from_vec(old.shape(), new)?).map(|new| *image = new)
}

impl Degradation {
    /// `image` is square, with three channels.
    pub(super) fn apply(self, image: &mut Image, rng: &mut SampleRng) -> Result<()> {
        let (kernels, size) = (Registry::shared(), image.size());
        match self {
            Self::MotionBlur => {
                let (len, (sin, cos)) =
                    (1 + rng.index(5), libm::sincos((rng.index(360) as f64).to_radians()));
                let along = |step: usize| step as f64 - (len - 1) as f64 / 2.0;
                let tap = |step| {
                    (
                        [cos, sin].map(|share| (share * along(step)).round() as isize),
                        1.0 / len as f32,
                    )
                };
                convolve(image, &(0..len).map(tap).collect::<Vec<_>>())
            }
            Self::GaussianBlur => {
                // The deviation is the one that OpenCV gives so many taps.
                let reach = rng.index(5).min(size.width - 1);
                kernels.call(&GaussianBlur::new(2 * reach + 1, 0.3 * reach as f64 + 0.5), image)
            }
            Self::Shrink | Self::Pixelate => {
                let side = size.width - (size.width as f64 * rng.between(0.0, 0.75)) as usize;
                let mode = if self == Self::Shrink {
                    Interpolation::Bilinear
                } else {
                    Interpolation::NearestExact
                };
                let resize = |size| Resize::to(size).interpolation(mode).antialias(false);
                [Resolution::new(side, side), size]
                    .into_iter()
                    .try_for_each(|size| kernels.call(&resize(size), image))
            }
            Self::Jpeg => kernels.call(&Jpeg(10 + rng.index(91) as u8), image),
            Self::Sharpen => {
                let (blur, amount) = (
                    if rng.chance(0.5) { [1.0 / 3.0; 3] } else { [0.25, 0.5, 0.25] },
                    rng.between(0.0, 1.0) as f32,
                );
                let tap = |n: usize| {
                    ([n as isize % 3 - 1, n as isize / 3 - 1], -amount * blur[n % 3] * blur[n / 3])
                };
                convolve(
                    image,
                    &(0..9).map(tap).chain([([0, 0], 1.0 + amount)]).collect::<Vec<_>>(),
                )
            }
        }
    }
}

/// Shifts the hue, saturation and value of three planes.
pub(super) fn shift_colours(planes: &mut [u8], amount: f64, rng: &mut SampleRng) {
    let most = ((180.0 * amount) as usize).max(1);
    let turn = (rng.index(2 * most + 1) as f32 - most as f32) / 60.0;
    let [richer, brighter] = [(); 2].map(|()| rng.between(-amount / 2.0, amount / 2.0) as f32);
    let [r, g, b] = thirds(planes);
    dispatch!(shift_colours, |_| for ((r, g), b) in r.iter_mut().zip(g).zip(b) {
        let [hue, high, low] = hsv::from_rgb([f32::from(*r), f32::from(*g), f32::from(*b)]);
        let saturation = clamp((high - low) / clamp(high, 1.0, 255.0) + richer, 0.0, 1.0);
        let high = clamp(high + 255.0 * brighter, 0.0, 255.0);
        let new = hsv::to_rgb([hue + turn, high + 0.5, high * (1.0 - saturation) + 0.5]);
        (*r, *g, *b) = (
            truncate(new[0], 0, 255) as u8,
            truncate(new[1], 0, 255) as u8,
            truncate(new[2], 0, 255) as u8,
        );
    })
}
