//! Affine transforms and rotations.

use super::geometric_op::GeometricOp;
use super::resize::Interpolation;
use super::warp::{WarpOptions, warp_methods};
use crate::array::Array;
use crate::error::{Error, Result};
use crate::image::Resolution;
use crate::transform::types::{Coordinates, Level, Truncation, spatial_size};

/// Shears, rotates and scales about a centre, and then translates. The size stays the same, and the
/// default interpolation is the nearest neighbour.
#[derive(Clone, Debug)]
#[must_use]
#[non_exhaustive]
pub struct Affine {
    /// Clockwise, in degrees.
    pub angle: f64,
    /// Right and down, in pixels.
    pub translate: [f64; 2],
    /// Above 0.
    pub scale: f64,
    /// Along x and y, in degrees.
    pub shear: [f64; 2],
    /// From the top left corner; `None` is the middle.
    pub center: Option<[f64; 2]>,
    pub(in crate::transform) warp: WarpOptions,
}

/// Rotates about a centre. The default interpolation is the nearest neighbour.
#[derive(Clone, Debug)]
#[must_use]
#[non_exhaustive]
pub struct Rotate {
    /// Counter-clockwise, in degrees.
    pub angle: f64,
    /// Whether the canvas grows to hold the whole image.
    pub expand: bool,
    /// From the top left corner; `None` is the middle.
    pub center: Option<[f64; 2]>,
    pub(in crate::transform) warp: WarpOptions,
}

impl Default for Affine {
    fn default() -> Self {
        let warp = WarpOptions::new(Interpolation::Nearest);
        Self { angle: 0.0, translate: [0.0; 2], scale: 1.0, shear: [0.0; 2], center: None, warp }
    }
}

impl Affine {
    /// The identity transform.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the angle: clockwise, in degrees.
    pub fn angle(self, angle: f64) -> Self {
        Self { angle, ..self }
    }

    /// Sets the translation: right and down, in pixels.
    pub fn translate(self, x: f64, y: f64) -> Self {
        Self { translate: [x, y], ..self }
    }

    /// Sets the scale factor.
    pub fn scale(self, scale: f64) -> Self {
        Self { scale, ..self }
    }

    /// Sets the shear along each axis, in degrees.
    pub fn shear(self, x: f64, y: f64) -> Self {
        Self { shear: [x, y], ..self }
    }

    /// Sets the centre, from the top left corner.
    pub fn center(self, x: f64, y: f64) -> Self {
        Self { center: Some([x, y]), ..self }
    }

    warp_methods!(warp);

    fn affine_map(&self, canvas: Resolution) -> Result<AffineMap> {
        let from = self.center.unwrap_or(canvas_center(canvas));
        let numbers = [[self.angle, self.scale], self.translate, from];
        let is_valid = self.scale > 0.0 && self.shear.iter().all(|shear| shear.abs() < 90.0);
        if !is_valid || !numbers.as_flattened().iter().all(|x| x.is_finite()) {
            let Self { angle, translate, scale, shear, .. } = self;
            return Err(Error::config(format!(
                "the angle {angle}, shift {translate:?} and centre {from:?} must be finite, the scale {scale} \
                 above 0, and the shear {shear:?} within 90 degrees"
            )));
        }
        let ([sin, cos], [sin_x, cos_x]) = (sin_cos(self.angle), sin_cos(self.shear[0]));
        let (leaning, cos_y) = (sin_cos(self.angle - self.shear[1]), sin_cos(self.shear[1])[1]);
        let (a, c) = (leaning[1] / cos_y, leaning[0] / cos_y);
        let matrix = [[a, -a * sin_x / cos_x - sin], [c, cos - c * sin_x / cos_x]];
        let to = [from[0] + self.translate[0], from[1] + self.translate[1]];
        Ok(AffineMap { matrix: matrix.map(|row| row.map(|x| x * self.scale)), from, to, canvas })
    }
}

impl Rotate {
    /// Counter-clockwise, in degrees.
    pub fn new(angle: f64) -> Self {
        Self { angle, expand: false, center: None, warp: WarpOptions::new(Interpolation::Nearest) }
    }

    /// Grows the canvas to hold the whole image. The centre then makes no difference.
    pub fn expand(self) -> Self {
        Self { expand: true, ..self }
    }

    /// Sets the centre, from the top left corner.
    pub fn center(self, x: f64, y: f64) -> Self {
        Self { center: Some([x, y]), ..self }
    }

    warp_methods!(warp);

    /// Also returns half the width and height of the rotated image's bounding box.
    fn affine_map(&self, old: Resolution) -> Result<(AffineMap, [f64; 2])> {
        let center = self.center.filter(|_| !self.expand);
        let mut map = Affine { angle: -self.angle, center, ..Affine::new() }.affine_map(old)?;
        let half = canvas_center(old);
        let half_extent = map.matrix.map(|row| row[0].abs() * half[0] + row[1].abs() * half[1]);
        if self.expand {
            let side = |axis: usize| match self.angle % 90.0 {
                0.0 => (2.0 * half_extent[axis]) as usize,
                _ => {
                    let drop_rounding_error = |x: f64| (x * 1e4).trunc() / 1e4;
                    (drop_rounding_error(half[axis] + half_extent[axis]).ceil()
                        - drop_rounding_error(half[axis] - half_extent[axis]).floor())
                        as usize
                }
            };
            map.canvas = Resolution::new(side(1), side(0));
            map.to = canvas_center(map.canvas.checked()?.into());
        }
        Ok((map, half_extent))
    }
}

/// The sine and cosine, which are exact for multiples of 90 degrees.
fn sin_cos(degrees: f64) -> [f64; 2] {
    let exact: [f64; 2] = libm::sincos(degrees.to_radians()).into();
    if degrees % 90.0 == 0.0 { exact.map(f64::round) } else { exact }
}

fn canvas_center(canvas: Resolution) -> [f64; 2] {
    [canvas.width as f64 / 2.0, canvas.height as f64 / 2.0]
}

/// Maps a point `p` to `to + matrix × (p − from)`. The output has the size `canvas`.
struct AffineMap {
    matrix: [[f64; 2]; 2],
    from: [f64; 2],
    to: [f64; 2],
    canvas: Resolution,
}

impl AffineMap {
    fn map_point(&self, point: [f64; 2]) -> [f64; 2] {
        let [x, y] = [point[0] - self.from[0], point[1] - self.from[1]];
        [0, 1].map(|axis| self.to[axis] + self.matrix[axis][0] * x + self.matrix[axis][1] * y)
    }

    fn apply_to_raster<E: Level>(
        &self,
        warp: &WarpOptions,
        array: &mut Array<E>,
        is_mask: bool,
    ) -> Result<()> {
        let [[a, b], [c, d]] = self.matrix;
        let matrix = [[d, -b], [-c, a]].map(|row| row.map(|x| x / (a * d - b * c)));
        let inverse = Self { matrix, from: self.to, to: self.from, ..*self };
        warp.apply(array, is_mask, self.canvas, &|y, xs, ys| {
            let first = inverse.map_point([0.5, y as f64 + 0.5]);
            for (axis, positions) in [xs, ys].into_iter().enumerate() {
                let (first, step) = ((first[axis] - 0.5) as f32, matrix[axis][0] as f32);
                positions
                    .iter_mut()
                    .zip(0i32..)
                    .for_each(|(position, x)| *position = first + step * x as f32);
            }
        })
    }

    fn apply_to_coordinates(&self, coordinates: &mut dyn Coordinates) {
        coordinates.remap(self.canvas, Truncation::Never, &|point| {
            self.map_point(point.map(f64::from)).map(|x| x as f32)
        });
    }
}

impl GeometricOp for Affine {
    fn apply_to_raster<E: Level>(&self, array: &mut Array<E>, is_mask: bool) -> Result<()> {
        self.affine_map(spatial_size(array)?)?.apply_to_raster(&self.warp, array, is_mask)
    }

    fn apply_to_coordinates(&self, coordinates: &mut dyn Coordinates) -> Result<()> {
        self.affine_map(coordinates.size()).map(|map| map.apply_to_coordinates(coordinates))
    }
}

impl GeometricOp for Rotate {
    fn apply_to_raster<E: Level>(&self, array: &mut Array<E>, is_mask: bool) -> Result<()> {
        self.affine_map(spatial_size(array)?)?.0.apply_to_raster(&self.warp, array, is_mask)
    }

    fn apply_to_coordinates(&self, coordinates: &mut dyn Coordinates) -> Result<()> {
        let (map, half_extent) = self.affine_map(coordinates.size())?;
        // torchvision measures coordinates from the rotated image's bounding box, which can be up
        // to a pixel smaller than the expanded canvas.
        AffineMap { to: if self.expand { half_extent } else { map.to }, ..map }
            .apply_to_coordinates(coordinates);
        Ok(())
    }
}
