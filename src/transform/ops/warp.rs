//! Resampling at arbitrary positions, as PyTorch's `grid_sample` does. The affine, perspective and
//! elastic operations supply the positions.

use super::fill::Fill;
use super::geometric_op::replace_planes;
use super::resize::Interpolation;
use crate::array::Array;
use crate::error::{Error, Result};
use crate::image::{Filter, Resolution};
use crate::simd::{dispatch, truncate};
use crate::transform::types::{Level, num_channels, spatial_size};

/// Given an output row's index, writes the input x and y of each of its pixels. Pixel centres lie
/// at whole numbers.
pub(super) type SamplingGrid<'a> = &'a dyn Fn(usize, &mut [f32], &mut [f32]);

#[derive(Clone, Debug)]
pub(in crate::transform) struct WarpOptions {
    pub interpolation: Interpolation,
    pub fill: Fill,
}

/// Defines `interpolation`, `fill` and `mask_fill`, which configure the `WarpOptions` in the given field.
macro_rules! warp_methods {
    ($($field:ident).+) => {
        /// Sets the interpolation, which is never antialiased. Masks take the nearest neighbour.
        pub fn interpolation(mut self, interpolation: $crate::transform::Interpolation) -> Self {
            self.$($field).+.interpolation = interpolation;
            self
        }

        $crate::transform::ops::fill_methods!($($field).+.fill);
    };
}

pub(in crate::transform) use warp_methods;

/// For each pixel of an output row, the `N` input positions along one axis and their weights. `N`
/// is 1 for the nearest neighbour, 2 for bilinear and 4 for bicubic interpolation.
struct AxisWeights<const N: usize> {
    positions: [Vec<u32>; N],
    weights: [Vec<f32>; N],
}

impl<const N: usize> AxisWeights<N> {
    fn new(len: usize) -> Self {
        Self {
            positions: std::array::from_fn(|_| vec![0; len]),
            weights: std::array::from_fn(|_| vec![0.0; len]),
        }
    }

    /// A tap outside `0..side` gets no weight.
    #[inline(always)]
    fn set(&mut self, centers: &[f32], side: usize) {
        for tap in 0..N {
            for ((position, weight), &center) in
                self.positions[tap].iter_mut().zip(&mut self.weights[tap]).zip(centers)
            {
                // Adding this rounds to a whole number, and ties to even as PyTorch does.
                const ROUND: f32 = 12_582_912.0;
                let first = match N {
                    1 => truncate(center + ROUND - ROUND, -1, 1 << 17),
                    // The 4 makes the value positive, so that truncation rounds down.
                    _ => truncate(center + 4.0, 0, 1 << 17) - 3 - N as i32 / 2,
                };
                let x = first + tap as i32;
                let tap_weight = match N {
                    1 => 1.0,
                    2 => 1.0 - (center - x as f32).abs(),
                    _ => Filter::PlainBicubic.weight(center - x as f32),
                };
                (*position, *weight) =
                    if (x as u32) < side as u32 { (x as u32, tap_weight) } else { (0, 0.0) };
            }
        }
    }
}

impl WarpOptions {
    pub fn new(interpolation: Interpolation) -> Self {
        Self { interpolation, fill: Fill::default() }
    }

    pub(super) fn apply<E: Level>(
        &self,
        array: &mut Array<E>,
        is_mask: bool,
        new: Resolution,
        positions: SamplingGrid,
    ) -> Result<()> {
        let (old, fills) =
            (spatial_size(array)?, self.fill.values::<E>(num_channels(array), is_mask)?);
        let grid_sample =
            GridSample { old, new, fills, blends_fill: !self.fill.image.is_empty(), positions };
        replace_planes(array, new, |planes, out| {
            out.resize(planes.len() / old.size().pixels() * new.size().pixels(), E::default());
            match self.interpolation {
                Interpolation::Bilinear if !is_mask => grid_sample.run::<2>(planes, out),
                Interpolation::Bicubic if !is_mask => grid_sample.run::<4>(planes, out),
                Interpolation::Lanczos if !is_mask => {
                    return Err(Error::config("only resizing has the Lanczos filter"));
                }
                _ => grid_sample.run::<1>(planes, out),
            }
            Ok(())
        })
    }
}

struct GridSample<'a, E> {
    old: Resolution,
    new: Resolution,
    fills: Vec<E>,
    /// Whether border pixels are blended with the fill by their coverage. torchvision does that when
    /// it is given a fill, although its zero padding has darkened them already.
    blends_fill: bool,
    positions: SamplingGrid<'a>,
}

impl<E: Level> GridSample<'_, E> {
    fn run<const N: usize>(&self, planes: &[E], out: &mut [E]) {
        let (old, Resolution { height, width }) = (self.old.size(), self.new);
        let (mut horizontal, mut vertical) =
            (AxisWeights::<N>::new(width), AxisWeights::<N>::new(width));
        let [mut xs, mut ys, mut weights, mut coverage] = [(); 4].map(|()| vec![0.0; width]);
        let mut sums = vec![0.0; if N == 1 { 0 } else { planes.len() / old.pixels() * width }];
        let (mut offsets, blends_fill) = (vec![0; width], self.blends_fill);
        dispatch!(warp_plane, |_| for y in 0..height {
            (self.positions)(y, &mut xs, &mut ys);
            horizontal.set(&xs, old.width);
            vertical.set(&ys, old.height);
            sums.fill(0.0);
            coverage.fill(0.0);
            for tap in 0..N * N {
                let (column, row) = (tap % N, tap / N);
                for ((offset, &x), &y) in offsets
                    .iter_mut()
                    .zip(&horizontal.positions[column])
                    .zip(&vertical.positions[row])
                {
                    *offset = y as usize * old.width + x as usize;
                }
                let axis_weights = horizontal.weights[column].iter().zip(&vertical.weights[row]);
                for ((weight, coverage), (x, y)) in
                    weights.iter_mut().zip(&mut coverage).zip(axis_weights)
                {
                    *weight = x * y;
                    *coverage += *weight;
                }
                for (plane, sums) in
                    planes.chunks_exact(old.pixels()).zip(sums.chunks_exact_mut(width))
                {
                    for (value, &offset) in xs.iter_mut().zip(&offsets) {
                        *value = plane[offset].to_f32();
                    }
                    for ((sum, weight), value) in sums.iter_mut().zip(&weights).zip(&xs) {
                        *sum += weight * value;
                    }
                }
            }
            for (index, plane) in planes.chunks_exact(old.pixels()).enumerate() {
                let (out, fill) = (
                    &mut out[(index * height + y) * width..][..width],
                    self.fills[index % self.fills.len()],
                );
                if N == 1 {
                    for ((out, &offset), &coverage) in out.iter_mut().zip(&offsets).zip(&coverage) {
                        *out = if coverage > 0.0 { plane[offset] } else { fill };
                    }
                    continue;
                }
                for ((out, &sum), &coverage) in
                    out.iter_mut().zip(&sums[index * width..]).zip(&coverage)
                {
                    *out = E::rounded(if blends_fill {
                        (sum - fill.to_f32()) * coverage + fill.to_f32()
                    } else {
                        sum
                    });
                }
            }
        });
    }
}
