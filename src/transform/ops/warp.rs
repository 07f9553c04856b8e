//! Sampling planes at places that another operation works out.

use super::fill::Fill;
use super::resize::Interpolation;
use super::{channels, replace_planes};
use crate::array::Array;
use crate::error::Result;
use crate::image::{Filter, Resolution};
use crate::simd::{dispatch, truncate};
use crate::transform::types::{Level, size_of_planes};

/// Sets, for each pixel of a new row, its x and y in the old picture. Centres are whole numbers.
pub(super) type Places<'a> = &'a dyn Fn(usize, &mut [f32], &mut [f32]);

#[derive(Clone, Debug)]
pub(in crate::transform) struct Warp {
    pub interpolation: Interpolation,
    pub fill: Fill,
}

/// The builder methods that set the `Warp` at a path of fields.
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

/// Along one axis, for each pixel of a row: `N` old places, and their weights.
struct Taps<const N: usize> {
    places: [Vec<u32>; N],
    weights: [Vec<f32>; N],
}

impl<const N: usize> Taps<N> {
    fn new(len: usize) -> Self {
        Self {
            places: std::array::from_fn(|_| vec![0; len]),
            weights: std::array::from_fn(|_| vec![0.0; len]),
        }
    }

    /// A tap outside `0..side` gets no weight.
    #[inline(always)]
    fn set(&mut self, centers: &[f32], side: usize) {
        for tap in 0..N {
            for ((place, weight), &center) in
                self.places[tap].iter_mut().zip(&mut self.weights[tap]).zip(centers)
            {
                // Adding this rounds to a whole number, and ties to even as PyTorch does.
                const ROUND: f32 = 12_582_912.0;
                let first = match N {
                    1 => truncate(center + ROUND - ROUND, -1, 1 << 17),
                    _ => truncate(center + 4.0, 0, 1 << 17) - 3 - N as i32 / 2,
                };
                let x = first + tap as i32;
                let share = match N {
                    1 => 1.0,
                    2 => 1.0 - (center - x as f32).abs(),
                    _ => Filter::PlainBicubic.weight(center - x as f32),
                };
                (*place, *weight) =
                    if (x as u32) < side as u32 { (x as u32, share) } else { (0, 0.0) };
            }
        }
    }
}

impl Warp {
    pub fn new(interpolation: Interpolation) -> Self {
        Self { interpolation, fill: Fill::default() }
    }

    pub(super) fn apply<E: Level>(
        &self,
        array: &mut Array<E>,
        is_mask: bool,
        new: Resolution,
        places: Places,
    ) -> Result<()> {
        let (old, fills) =
            (size_of_planes(array)?, self.fill.values::<E>(channels(array), is_mask)?);
        let job = Job { old, new, fills, fades: !self.fill.picture.is_empty(), places };
        replace_planes(array, new, |planes, out| {
            out.resize(planes.len() / old.size().pixels() * new.size().pixels(), E::default());
            match self.interpolation {
                Interpolation::Bilinear if !is_mask => job.run::<2>(planes, out),
                Interpolation::Bicubic if !is_mask => job.run::<4>(planes, out),
                _ => job.run::<1>(planes, out),
            }
            Ok(())
        })
    }
}

struct Job<'a, E> {
    old: Resolution,
    new: Resolution,
    fills: Vec<E>,
    /// torchvision weighs the picture's rim twice if it is given a fill.
    fades: bool,
    places: Places<'a>,
}

impl<E: Level> Job<'_, E> {
    fn run<const N: usize>(&self, planes: &[E], out: &mut [E]) {
        let (old, Resolution { height, width }) = (self.old.size(), self.new);
        let (mut across, mut down) = (Taps::<N>::new(width), Taps::<N>::new(width));
        let [mut xs, mut ys, mut weights, mut cover] = [(); 4].map(|()| vec![0.0; width]);
        let mut sums = vec![0.0; if N == 1 { 0 } else { planes.len() / old.pixels() * width }];
        let (mut offsets, fades) = (vec![0; width], self.fades);
        dispatch!(|_| for y in 0..height {
            (self.places)(y, &mut xs, &mut ys);
            across.set(&xs, old.width);
            down.set(&ys, old.height);
            sums.fill(0.0);
            cover.fill(0.0);
            for tap in 0..N * N {
                let (column, row) = (tap % N, tap / N);
                for ((offset, &x), &y) in
                    offsets.iter_mut().zip(&across.places[column]).zip(&down.places[row])
                {
                    *offset = y as usize * old.width + x as usize;
                }
                let shares = across.weights[column].iter().zip(&down.weights[row]);
                for ((weight, cover), (x, y)) in weights.iter_mut().zip(&mut cover).zip(shares) {
                    *weight = x * y;
                    *cover += *weight;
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
            for (number, plane) in planes.chunks_exact(old.pixels()).enumerate() {
                let (out, fill) = (
                    &mut out[(number * height + y) * width..][..width],
                    self.fills[number % self.fills.len()],
                );
                if N == 1 {
                    for ((out, &offset), &cover) in out.iter_mut().zip(&offsets).zip(&cover) {
                        *out = if cover > 0.0 { plane[offset] } else { fill };
                    }
                    continue;
                }
                for ((out, &sum), &cover) in out.iter_mut().zip(&sums[number * width..]).zip(&cover)
                {
                    *out = E::rounded(if fades {
                        (sum - fill.to_f32()) * cover + fill.to_f32()
                    } else {
                        sum
                    });
                }
            }
        });
    }
}
