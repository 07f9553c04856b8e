//! Keypoints.

use super::coordinates::{Coordinate, Coordinates, Truncation, width_and_height};
use crate::error::{Error, Result};
use crate::image::Resolution;

/// Points `[x, y]`. Coordinates lie on the centres of pixels, so a flip takes `x` to `W − 1 − x`.
#[derive(Clone, Debug, PartialEq)]
pub struct KeyPoints<C: Coordinate = f32> {
    pub(in crate::transform) points: Vec<[C; 2]>,
    pub(in crate::transform) per_object: usize,
    canvas: Resolution,
}

impl<C: Coordinate> KeyPoints<C> {
    /// There may be no points, and they may lie off the canvas. Fails if the canvas is empty.
    pub fn new(points: Vec<[C; 2]>, canvas: Resolution) -> Result<Self> {
        canvas.checked().map(|_| Self { points, per_object: 1, canvas })
    }

    /// Says that each `count` points belong to one object, which is kept or dropped as a whole. By
    /// default each point is an object. Fails unless `count` divides the number of points.
    pub fn per_object(self, count: usize) -> Result<Self> {
        match count > 0 && self.points.len().is_multiple_of(count) {
            true => Ok(Self { per_object: count, ..self }),
            false => Err(Error::config(format!(
                "{} keypoints do not make objects of {count}",
                self.points.len()
            ))),
        }
    }

    /// The number of objects.
    pub fn objects(&self) -> usize {
        self.points.len() / self.per_object
    }

    /// Converts the coordinates to another type. Conversion to integers truncates.
    pub fn dtype<D: Coordinate>(&self) -> KeyPoints<D> {
        let points =
            self.points.iter().map(|point| point.map(|x| D::from_f32(x.to_f32()))).collect();
        KeyPoints { points, per_object: self.per_object, canvas: self.canvas }
    }

    /// For each object, whether all its points are on the canvas.
    pub(in crate::transform) fn objects_inside(&self) -> Vec<bool> {
        let is_inside = |point: &[C; 2]| {
            point
                .iter()
                .zip(width_and_height(self.canvas))
                .all(|(x, side)| (0.0..side).contains(&x.to_f32()))
        };
        self.points
            .chunks_exact(self.per_object)
            .map(|points| points.iter().all(is_inside))
            .collect()
    }

    /// The points.
    pub fn points(&self) -> &[[C; 2]] {
        &self.points
    }

    /// The size of the image that they lie on.
    pub fn canvas(&self) -> Resolution {
        self.canvas
    }

    fn map_axis(&mut self, axis: usize, map_axis: impl Fn(f32) -> f32) {
        self.points
            .iter_mut()
            .for_each(|point| point[axis] = C::from_f32(map_axis(point[axis].to_f32())));
    }
}

impl<C: Coordinate> Coordinates for KeyPoints<C> {
    fn size(&self) -> Resolution {
        self.canvas
    }

    fn flip(&mut self, axis: usize) {
        let last = width_and_height(self.canvas)[axis] - 1.0;
        self.map_axis(axis, |x| last - x);
    }

    fn translate(&mut self, offset: [f32; 2], canvas: Resolution) {
        (0..2).for_each(|axis| self.map_axis(axis, |x| x + offset[axis]));
        self.canvas = canvas;
    }

    fn resize(&mut self, canvas: Resolution) {
        let (old, new) = (
            width_and_height(std::mem::replace(&mut self.canvas, canvas)),
            width_and_height(canvas),
        );
        (0..2).for_each(|axis| self.map_axis(axis, |x| x * (new[axis] / old[axis])));
    }

    fn remap(
        &mut self,
        canvas: Resolution,
        _: Truncation,
        map_point: &dyn Fn([f32; 2]) -> [f32; 2],
    ) {
        self.points
            .iter_mut()
            .for_each(|point| *point = map_point(point.map(C::to_f32)).map(C::from_f32));
        self.canvas = canvas;
    }

    fn are_boxes(&self) -> bool {
        false
    }

    fn clamp(&mut self) {
        for (axis, side) in width_and_height(self.canvas).into_iter().enumerate() {
            self.map_axis(axis, |x| x.clamp(0.0, side - 1.0));
        }
    }
}
