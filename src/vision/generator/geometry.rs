//! The warp, the affine map and the flip, as one resampling.

use crate::error::Result;
use crate::image::{Remapper, Rgb, row_triples};
use crate::rng::SampleRng;
use crate::rng::ranges::{Span, ends, happens, uniform};
use crate::simd::{clamp, dispatch, truncate};

#[derive(Clone, Debug)]
pub(super) struct Ranges {
    pub degrees: Span,
    pub scale: Span,
    pub shift: [Span; 2],
    pub flip: f64,
}

#[derive(Clone, Copy)]
pub(super) struct Pose {
    pub degrees: f64,
    pub scale: f64,
    /// As shares of the side.
    pub shift: [f64; 2],
    pub flips: bool,
}

impl Ranges {
    pub const USUAL: Self = Self {
        degrees: -10.0..=10.0,
        scale: 1.0 / 1.05..=1.05,
        shift: [-0.05..=0.05, -0.05..=0.05],
        flip: 0.4,
    };

    pub fn draw(&self, rng: &mut SampleRng) -> Result<Pose> {
        Ok(Pose {
            degrees: uniform("rotation", &self.degrees, rng)?,
            scale: ends("scale", &self.scale, 0.001).map(|(low, high)| rng.between(low, high))?,
            shift: [uniform("shift", &self.shift[0], rng)?, uniform("shift", &self.shift[1], rng)?],
            flips: happens(self.flip, rng)?,
        })
    }
}

impl Pose {
    pub const STILL: Self = Self { degrees: 0.0, scale: 1.0, shift: [0.0; 2], flips: false };
}

/// A displacement that is bilinear within each cell of a grid, and 0 along the picture's edges.
pub(super) struct Warp {
    cells: usize,
    /// For each cell, with 8 to a row: the factors of 1, x, y and xy, first for x and then for y.
    /// The unit is a cell.
    patches: [[f32; 8]; 64],
}

impl Warp {
    pub fn draw(rng: &mut SampleRng) -> Self {
        let (cells, mut nodes) = (2 << rng.index(3), [[[0.0f32; 2]; 9]; 9]);
        for by in nodes[1..cells].iter_mut().flat_map(|row| row[1..cells].as_flattened_mut()) {
            let z = std::iter::repeat_with(|| rng.normal())
                .find(|z| z.abs() <= 2.5)
                .expect("it is endless");
            *by = (0.24 * z / 2.5) as f32;
        }
        let patch = |cell: usize| {
            let (x, y) = (cell % 8, cell / 8);
            bytemuck::cast([0, 1].map(|axis| {
                let [a, b, c, d] =
                    [nodes[y][x], nodes[y][x + 1], nodes[y + 1][x], nodes[y + 1][x + 1]]
                        .map(|node| node[axis]);
                [a, b - a, c - a, d - c - b + a]
            }))
        };
        Self { cells, patches: std::array::from_fn(patch) }
    }

    /// The places lie along a line, so they stay within each cell for a run.
    #[inline(always)]
    fn displace(&self, side: usize, xs: &mut [f32], ys: &mut [f32], cells: &mut [u8]) {
        let (width, last) = (side as f32 / self.cells as f32, self.cells as u32 - 1);
        let per_pixel = width.recip();
        for ((cell, x), y) in cells.iter_mut().zip(&*xs).zip(&*ys) {
            *cell = (truncate((y + 0.5) * per_pixel, 0, last) * 8
                + truncate((x + 0.5) * per_pixel, 0, last)) as u8;
        }
        let mut start = 0;
        while let Some(&cell) = cells.get(start) {
            let end = start + cells[start..].partition_point(|&other| other == cell).max(1);
            let (p, left, top) =
                (self.patches[usize::from(cell)], f32::from(cell % 8), f32::from(cell / 8));
            for (x, y) in xs[start..end].iter_mut().zip(&mut ys[start..end]) {
                let (u, v) = ((*x + 0.5) * per_pixel - left, (*y + 0.5) * per_pixel - top);
                *x += width * (p[0] + p[1] * u + (p[2] + p[3] * u) * v);
                *y += width * (p[4] + p[5] * u + (p[6] + p[7] * u) * v);
            }
            start = end;
        }
    }
}

/// Writes the square `picture`, warped and then posed, into `out`.
pub(super) fn resample(picture: Rgb, warp: Option<&Warp>, pose: Pose, out: &mut [u8]) {
    let (side, mut remapper) = (picture[0].size.width, Remapper::new(picture));
    let (middle, last) = ((side / 2) as f64, (side - 1) as f32);
    let (sin, cos) = libm::sincos(pose.degrees.to_radians());
    let (sin, cos) = (sin / pose.scale, cos / pose.scale);
    let (first, step) = if pose.flips { (f64::from(last), -1.0) } else { (0.0, 1.0) };
    let (mut xs, mut ys, mut cells) = (vec![0.0; side], vec![0.0; side], vec![0; side]);
    for (row, out) in row_triples(out, side).enumerate() {
        // The inverse of the pose, at the row's first pixel.
        let (x, y) = (
            first - middle - pose.shift[0] * side as f64,
            row as f64 - middle - pose.shift[1] * side as f64,
        );
        let starts =
            [middle + cos * x - sin * y, middle + sin * x + cos * y].map(|start| start as f32);
        let steps = [cos * step, sin * step].map(|step| step as f32);
        let (across, down, cells) = (&mut xs[..], &mut ys[..], &mut cells[..]);
        dispatch!(warp_coordinates, |_| {
            for ((x, y), column) in across.iter_mut().zip(&mut *down).zip(0..side as i32) {
                *x = clamp(starts[0] + steps[0] * column as f32, 0.0, last);
                *y = clamp(starts[1] + steps[1] * column as f32, 0.0, last);
            }
            if let Some(warp) = warp {
                warp.displace(side, across, down, cells);
            }
        });
        remapper.sample(&xs, &ys, out);
    }
}
