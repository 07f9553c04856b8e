//! Keypoints.

use super::coordinates::{Coordinate, Coordinates, Truncation, width_and_height};
use super::labels::Labels;
use crate::error::{Error, Result};
use crate::image::Resolution;

/// Points `[x, y]`. Coordinates lie on the centres of pixels, so a flip takes `x` to `W − 1 − x`.
#[derive(Clone, Debug, PartialEq)]
pub struct KeyPoints<C: Coordinate = f32> {
    pub(in crate::transform) points: Vec<[C; 2]>,
    pub(in crate::transform) per_object: usize,
    canvas: Resolution,
    flip_pairs: Vec<[usize; 2]>,
    /// Whether the pairs have been swapped an odd number of times.
    is_swapped: bool,
}

fn swap_pairs<T>(values: &mut [T], per_object: usize, pairs: &[[usize; 2]]) {
    for object in values.chunks_exact_mut(per_object) {
        pairs.iter().for_each(|&[left, right]| object.swap(left, right));
    }
}

impl<C: Coordinate> KeyPoints<C> {
    /// There may be no points, and they may lie off the canvas. Fails if the canvas is empty.
    pub fn new(points: Vec<[C; 2]>, canvas: Resolution) -> Result<Self> {
        canvas.checked().map(|_| Self {
            points,
            per_object: 1,
            canvas,
            flip_pairs: vec![],
            is_swapped: false,
        })
    }

    /// Says that each `count` points belong to one object, which is kept or dropped as a whole. By
    /// default each point is an object. Fails unless `count` divides the number of points.
    pub fn per_object(self, count: usize) -> Result<Self> {
        match count > 0 && self.points.len().is_multiple_of(count) {
            true => Self { per_object: count, ..self }.checked(),
            false => Err(Error::config(format!(
                "{} keypoints do not make objects of {count}",
                self.points.len()
            ))),
        }
    }

    /// Says which of an object's points trade places when it is mirrored, as a left and a right eye do.
    /// Call it after [`per_object`](Self::per_object). Fails if a number comes twice or is too large.
    ///
    /// A [`Detection`](crate::detection::Detection)'s `visibility` is swapped with them.
    pub fn flip_pairs(self, pairs: impl Into<Vec<[usize; 2]>>) -> Result<Self> {
        Self { flip_pairs: pairs.into(), ..self }.checked()
    }

    fn checked(self) -> Result<Self> {
        let mut numbers = self.flip_pairs.as_flattened().to_vec();
        numbers.sort_unstable();
        match numbers.is_sorted_by(|a, b| a < b)
            && numbers.last().is_none_or(|&last| last < self.per_object)
        {
            true => Ok(self),
            false => Err(Error::config(format!(
                "{:?} are not separate pairs among an object's {} keypoints",
                self.flip_pairs, self.per_object
            ))),
        }
    }

    /// It changes with each flip that swaps points.
    pub(crate) fn is_swapped(&self) -> bool {
        self.is_swapped
    }

    /// Swaps the pairs in `flags`, if that has a value for each point.
    pub(crate) fn swap_pairs_of(&self, flags: &mut Labels<u8>) {
        if flags.0.as_slice().len() == self.points.len() {
            swap_pairs(flags.0.as_mut_slice(), self.per_object, &self.flip_pairs);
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
        let Self { per_object, canvas, is_swapped, .. } = *self;
        KeyPoints { points, per_object, canvas, flip_pairs: self.flip_pairs.clone(), is_swapped }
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
        swap_pairs(&mut self.points, self.per_object, &self.flip_pairs);
        self.is_swapped ^= !self.flip_pairs.is_empty();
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
