//! Projective maps.

use super::Geometry;
use super::resize::Interpolation;
use super::warp::{Warp, warp_methods};
use crate::array::Array;
use crate::error::{Error, Result};
use crate::transform::types::{Figures, Level, Whole, size_of_planes};

type Matrix = [[f64; 3]; 3];

/// Takes four points to four others, keeping lines straight. The canvas stays, and the default
/// interpolation is bilinear.
#[derive(Clone, Debug)]
#[must_use]
#[non_exhaustive]
pub struct Perspective {
    /// Points `[x, y]` of the old picture.
    pub from: [[f64; 2]; 4],
    /// Where they go.
    pub to: [[f64; 2]; 4],
    pub(in crate::transform) warp: Warp,
}

/// The inverse, times the determinant.
fn adjugate(m: Matrix) -> Matrix {
    let cell = |row: usize, column: usize| m[row % 3][column % 3];
    std::array::from_fn(|i| {
        std::array::from_fn(|j| {
            cell(j + 1, i + 1) * cell(j + 2, i + 2) - cell(j + 1, i + 2) * cell(j + 2, i + 1)
        })
    })
}

fn times(m: Matrix, v: [f64; 3]) -> [f64; 3] {
    m.map(|row| row[0] * v[0] + row[1] * v[1] + row[2] * v[2])
}

/// The map that takes the three axes and `(1, 1, 1)` to `points`, unless three lie on a line.
fn basis(points: [[f64; 2]; 4]) -> Option<Matrix> {
    let three = [[0, 1, 2].map(|i| points[i][0]), [0, 1, 2].map(|i| points[i][1]), [1.0; 3]];
    let shares = times(adjugate(three), [points[3][0], points[3][1], 1.0]);
    let spans = shares.iter().chain([&shares.iter().sum()]).all(|area: &f64| area.is_normal());
    spans.then(|| three.map(|row| [0, 1, 2].map(|i| row[i] * shares[i])))
}

impl Perspective {
    /// No three of either four may lie on a line.
    pub fn new(from: [[f64; 2]; 4], to: [[f64; 2]; 4]) -> Self {
        Self { from, to, warp: Warp::new(Interpolation::Bilinear) }
    }

    warp_methods!(warp);

    /// The bases of `from` and of `to`.
    pub(in crate::transform) fn bases(&self) -> Result<[Matrix; 2]> {
        let problem = || {
            let Self { from, to, .. } = self;
            Error::config(format!(
                "the points {from:?} and {to:?} must be finite, with no three on a line"
            ))
        };
        Ok([basis(self.from).ok_or_else(problem)?, basis(self.to).ok_or_else(problem)?])
    }
}

impl Geometry for Perspective {
    fn raster<E: Level>(&self, array: &mut Array<E>, is_mask: bool) -> Result<()> {
        let ([from, to], size) = (self.bases()?, size_of_planes(array)?);
        let back = |point| times(from, times(adjugate(to), point));
        // The scale is arbitrary, and could be more than single precision holds.
        let scale = back([self.to[0][0], self.to[0][1], 1.0])[2];
        let step = back([1.0, 0.0, 0.0]).map(|x| (x / scale) as f32);
        self.warp.apply(array, is_mask, size, &|y, xs, ys| {
            let first = back([0.5, y as f64 + 0.5, 1.0]).map(|x| (x / scale) as f32);
            for ((x, y), column) in xs.iter_mut().zip(ys).zip(0i32..) {
                let along = |axis: usize| first[axis] + step[axis] * column as f32;
                (*x, *y) = (along(0) / along(2) - 0.5, along(1) / along(2) - 0.5);
            }
        })
    }

    fn figures(&self, figures: &mut dyn Figures) -> Result<()> {
        let [from, to] = self.bases()?;
        figures.remap(figures.size(), Whole::Before, &|[x, y]| {
            let [x, y, depth] = times(to, times(adjugate(from), [x.into(), y.into(), 1.0]));
            [(x / depth) as f32, (y / depth) as f32]
        });
        Ok(())
    }
}
