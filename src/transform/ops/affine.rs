//! Turning, shifting, scaling and shearing.

use super::Geometry;
use super::resize::Interpolation;
use super::warp::{Warp, warp_methods};
use crate::array::Array;
use crate::error::{Error, Result};
use crate::image::Resolution;
use crate::transform::types::{Figures, Level, Whole, size_of_planes};

/// Shears, turns and scales about a centre, and then shifts. The canvas stays, and the default
/// interpolation is the nearest neighbour.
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
    pub(in crate::transform) warp: Warp,
}

/// Turns about a centre. The default interpolation is the nearest neighbour.
#[derive(Clone, Debug)]
#[must_use]
#[non_exhaustive]
pub struct Rotate {
    /// Counter-clockwise, in degrees.
    pub angle: f64,
    /// Whether the canvas grows to hold the whole picture.
    pub expand: bool,
    /// From the top left corner; `None` is the middle.
    pub center: Option<[f64; 2]>,
    pub(in crate::transform) warp: Warp,
}

impl Default for Affine {
    fn default() -> Self {
        let warp = Warp::new(Interpolation::Nearest);
        Self { angle: 0.0, translate: [0.0; 2], scale: 1.0, shear: [0.0; 2], center: None, warp }
    }
}

impl Affine {
    /// One that changes nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the angle: clockwise, in degrees.
    pub fn angle(self, angle: f64) -> Self {
        Self { angle, ..self }
    }

    /// Sets the shift: right and down, in pixels.
    pub fn translate(self, x: f64, y: f64) -> Self {
        Self { translate: [x, y], ..self }
    }

    /// Sets the factor by which the picture grows.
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

    fn motion(&self, canvas: Resolution) -> Result<Motion> {
        let from = self.center.unwrap_or(middle(canvas));
        let numbers = [[self.angle, self.scale], self.translate, from];
        let is_usable = self.scale > 0.0 && self.shear.iter().all(|shear| shear.abs() < 90.0);
        if !is_usable || !numbers.as_flattened().iter().all(|x| x.is_finite()) {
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
        Ok(Motion { matrix: matrix.map(|row| row.map(|x| x * self.scale)), from, to, canvas })
    }
}

impl Rotate {
    /// Counter-clockwise, in degrees.
    pub fn new(angle: f64) -> Self {
        Self { angle, expand: false, center: None, warp: Warp::new(Interpolation::Nearest) }
    }

    /// Grows the canvas to hold the whole picture. The centre then makes no difference.
    pub fn expand(self) -> Self {
        Self { expand: true, ..self }
    }

    /// Sets the centre, from the top left corner.
    pub fn center(self, x: f64, y: f64) -> Self {
        Self { center: Some([x, y]), ..self }
    }

    warp_methods!(warp);

    /// With half the sides of the turned picture's bounds.
    fn motion(&self, old: Resolution) -> Result<(Motion, [f64; 2])> {
        let center = self.center.filter(|_| !self.expand);
        let mut motion = Affine { angle: -self.angle, center, ..Affine::new() }.motion(old)?;
        let half = middle(old);
        let reach = motion.matrix.map(|row| row[0].abs() * half[0] + row[1].abs() * half[1]);
        if self.expand {
            let side = |axis: usize| match self.angle % 90.0 {
                0.0 => (2.0 * reach[axis]) as usize,
                _ => {
                    let near = |x: f64| (x * 1e4).trunc() / 1e4;
                    (near(half[axis] + reach[axis]).ceil() - near(half[axis] - reach[axis]).floor())
                        as usize
                }
            };
            motion.canvas = Resolution::new(side(1), side(0));
            motion.to = middle(motion.canvas.checked()?.into());
        }
        Ok((motion, reach))
    }
}

/// Exact for quarter turns.
fn sin_cos(degrees: f64) -> [f64; 2] {
    let exact: [f64; 2] = libm::sincos(degrees.to_radians()).into();
    if degrees % 90.0 == 0.0 { exact.map(f64::round) } else { exact }
}

fn middle(canvas: Resolution) -> [f64; 2] {
    [canvas.width as f64 / 2.0, canvas.height as f64 / 2.0]
}

/// Takes `p` to `to + matrix × (p − from)`, on `canvas`.
struct Motion {
    matrix: [[f64; 2]; 2],
    from: [f64; 2],
    to: [f64; 2],
    canvas: Resolution,
}

impl Motion {
    fn moved(&self, point: [f64; 2]) -> [f64; 2] {
        let [x, y] = [point[0] - self.from[0], point[1] - self.from[1]];
        [0, 1].map(|axis| self.to[axis] + self.matrix[axis][0] * x + self.matrix[axis][1] * y)
    }

    fn raster<E: Level>(&self, warp: &Warp, array: &mut Array<E>, is_mask: bool) -> Result<()> {
        let [[a, b], [c, d]] = self.matrix;
        let matrix = [[d, -b], [-c, a]].map(|row| row.map(|x| x / (a * d - b * c)));
        let back = Self { matrix, from: self.to, to: self.from, ..*self };
        warp.apply(array, is_mask, self.canvas, &|y, xs, ys| {
            let first = back.moved([0.5, y as f64 + 0.5]);
            for (axis, places) in [xs, ys].into_iter().enumerate() {
                let (first, step) = ((first[axis] - 0.5) as f32, matrix[axis][0] as f32);
                places
                    .iter_mut()
                    .zip(0i32..)
                    .for_each(|(place, x)| *place = first + step * x as f32);
            }
        })
    }

    fn figures(&self, figures: &mut dyn Figures) {
        figures.remap(self.canvas, Whole::Never, &|point| {
            self.moved(point.map(f64::from)).map(|x| x as f32)
        });
    }
}

impl Geometry for Affine {
    fn raster<E: Level>(&self, array: &mut Array<E>, is_mask: bool) -> Result<()> {
        self.motion(size_of_planes(array)?)?.raster(&self.warp, array, is_mask)
    }

    fn figures(&self, figures: &mut dyn Figures) -> Result<()> {
        self.motion(figures.size()).map(|motion| motion.figures(figures))
    }
}

impl Geometry for Rotate {
    fn raster<E: Level>(&self, array: &mut Array<E>, is_mask: bool) -> Result<()> {
        self.motion(size_of_planes(array)?)?.0.raster(&self.warp, array, is_mask)
    }

    fn figures(&self, figures: &mut dyn Figures) -> Result<()> {
        let (motion, reach) = self.motion(figures.size())?;
        // torchvision counts them from the picture's bounds, which the canvas exceeds by up to a pixel.
        Motion { to: if self.expand { reach } else { motion.to }, ..motion }.figures(figures);
        Ok(())
    }
}
