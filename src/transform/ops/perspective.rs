//! Perspective transforms.

use super::geometric_op::GeometricOp;
use super::resize::Interpolation;
use super::warp::{WarpOptions, warp_methods};
use crate::array::Array;
use crate::error::{Error, Result};
use crate::transform::types::{Coordinates, Level, Truncation, spatial_size};

type Homography = [[f64; 3]; 3];

/// The homography that maps four points to four others. The size stays the same, and the default
/// interpolation is bilinear.
#[derive(Clone, Debug)]
#[must_use]
#[non_exhaustive]
pub struct Perspective {
    /// Points `[x, y]` of the old image.
    pub from: [[f64; 2]; 4],
    /// Where they go.
    pub to: [[f64; 2]; 4],
    pub(in crate::transform) warp: WarpOptions,
}

/// The inverse, times the determinant.
fn adjugate(m: Homography) -> Homography {
    let cell = |row: usize, column: usize| m[row % 3][column % 3];
    std::array::from_fn(|i| {
        std::array::from_fn(|j| {
            cell(j + 1, i + 1) * cell(j + 2, i + 2) - cell(j + 1, i + 2) * cell(j + 2, i + 1)
        })
    })
}

fn multiply(m: Homography, v: [f64; 3]) -> [f64; 3] {
    m.map(|row| row[0] * v[0] + row[1] * v[1] + row[2] * v[2])
}

/// The homography from the projective basis (the three axes and `(1, 1, 1)`) to `points`, or `None`
/// if three of them are collinear.
fn basis(points: [[f64; 2]; 4]) -> Option<Homography> {
    let three = [[0, 1, 2].map(|i| points[i][0]), [0, 1, 2].map(|i| points[i][1]), [1.0; 3]];
    let weights = multiply(adjugate(three), [points[3][0], points[3][1], 1.0]);
    let is_invertible =
        weights.iter().chain([&weights.iter().sum()]).all(|area: &f64| area.is_normal());
    is_invertible.then(|| three.map(|row| [0, 1, 2].map(|i| row[i] * weights[i])))
}

impl Perspective {
    /// No three points of `from`, or of `to`, may be collinear.
    pub fn new(from: [[f64; 2]; 4], to: [[f64; 2]; 4]) -> Self {
        Self { from, to, warp: WarpOptions::new(Interpolation::Bilinear) }
    }

    warp_methods!(warp);

    /// The bases of `from` and of `to`.
    pub(in crate::transform) fn bases(&self) -> Result<[Homography; 2]> {
        let problem = || {
            let Self { from, to, .. } = self;
            Error::config(format!(
                "the points {from:?} and {to:?} must be finite, with no three on a line"
            ))
        };
        Ok([basis(self.from).ok_or_else(problem)?, basis(self.to).ok_or_else(problem)?])
    }
}

impl GeometricOp for Perspective {
    fn apply_to_raster<E: Level>(&self, array: &mut Array<E>, is_mask: bool) -> Result<()> {
        let ([from, to], size) = (self.bases()?, spatial_size(array)?);
        let to_input = |point| multiply(from, multiply(adjugate(to), point));
        // Homogeneous coordinates have an arbitrary scale, which could overflow an `f32`.
        let scale = to_input([self.to[0][0], self.to[0][1], 1.0])[2];
        let step = to_input([1.0, 0.0, 0.0]).map(|x| (x / scale) as f32);
        self.warp.apply(array, is_mask, size, &|y, xs, ys| {
            let first = to_input([0.5, y as f64 + 0.5, 1.0]).map(|x| (x / scale) as f32);
            for ((x, y), column) in xs.iter_mut().zip(ys).zip(0i32..) {
                let along = |axis: usize| first[axis] + step[axis] * column as f32;
                (*x, *y) = (along(0) / along(2) - 0.5, along(1) / along(2) - 0.5);
            }
        })
    }

    fn apply_to_coordinates(&self, coordinates: &mut dyn Coordinates) -> Result<()> {
        let [from, to] = self.bases()?;
        coordinates.remap(coordinates.size(), Truncation::Before, &|[x, y]| {
            let [x, y, w] = multiply(to, multiply(adjugate(from), [x.into(), y.into(), 1.0]));
            [(x / w) as f32, (y / w) as f32]
        });
        Ok(())
    }
}
