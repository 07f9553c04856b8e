//! Bounding boxes.

use super::coordinates::{Coordinate, Coordinates, Truncation, width_and_height};
use crate::error::{Error, Result};
use crate::image::Resolution;

/// What a box's four numbers are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BoxFormat {
    /// Left, top, right, bottom.
    Xyxy,
    /// Left, top, width, height.
    Xywh,
    /// The centre, the width and the height.
    Cxcywh,
}

impl BoxFormat {
    /// Converts a box's start and end along one axis to this format's two values.
    fn encode(self, [start, end]: [f32; 2], is_integer: bool) -> [f32; 2] {
        let middle = start.midpoint(end);
        match self {
            Self::Xyxy => [start, end],
            Self::Xywh => [start, end - start],
            Self::Cxcywh => [if is_integer { middle.floor() } else { middle }, end - start],
        }
    }

    /// The inverse of `encode`.
    fn decode(self, [first, second]: [f32; 2], is_integer: bool) -> [f32; 2] {
        let (start, truncate) =
            (first - second / 2.0, |x: f32| if is_integer { x.trunc() } else { x });
        match self {
            Self::Xyxy => [first, second],
            Self::Xywh => [first, first + second],
            Self::Cxcywh => [start, start + second].map(truncate),
        }
    }
}

/// Axis-aligned boxes. Coordinates lie on the edges of pixels, so a flip takes `x` to `W − x`.
#[derive(Clone, Debug, PartialEq)]
pub struct BoundingBoxes<C: Coordinate = f32> {
    pub(in crate::transform) boxes: Vec<[C; 4]>,
    format: BoxFormat,
    canvas: Resolution,
    pub(in crate::transform) clamping: bool,
}

impl<C: Coordinate> BoundingBoxes<C> {
    /// There may be no boxes. One that is inverted or not finite is an error of kind
    /// [`Corrupt`](crate::ErrorKind::Corrupt).
    pub fn new(boxes: Vec<[C; 4]>, format: BoxFormat, canvas: Resolution) -> Result<Self> {
        canvas.checked()?;
        for (index, values) in boxes.iter().enumerate() {
            let [a, b, c, d] = values.map(C::to_f32);
            let problem = match [[a, c], [b, d]].map(|pair| format.decode(pair, false)) {
                _ if ![a, b, c, d].iter().all(|x| x.is_finite()) => "not finite",
                axes if axes.iter().any(|[start, end]| end < start) => "inverted",
                _ => continue,
            };
            return Err(Error::corrupt(format!(
                "box {index} is {problem}: {values:?} as {format:?}"
            )));
        }
        Ok(Self { boxes, format, canvas, clamping: true })
    }

    /// Sets whether operations that move them also clamp the boxes to the canvas. By default they do.
    #[must_use]
    pub fn clamping(self, clamping: bool) -> Self {
        Self { clamping, ..self }
    }

    /// The boxes, in their [`format`](Self::format).
    pub fn boxes(&self) -> &[[C; 4]] {
        &self.boxes
    }

    /// What each box's four numbers are.
    pub fn format(&self) -> BoxFormat {
        self.format
    }

    /// The size of the image that they lie on.
    pub fn canvas(&self) -> Resolution {
        self.canvas
    }

    /// Converts the coordinates to another type. Conversion to integers truncates.
    pub fn dtype<D: Coordinate>(&self) -> BoundingBoxes<D> {
        let boxes =
            self.boxes.iter().map(|values| values.map(|x| D::from_f32(x.to_f32()))).collect();
        BoundingBoxes { boxes, format: self.format, canvas: self.canvas, clamping: self.clamping }
    }

    fn to_xyxy(&self, is_integer: bool) -> Vec<[f32; 4]> {
        let corners = |[a, b, c, d]: [f32; 4]| {
            let [[left, right], [top, bottom]] =
                [[a, c], [b, d]].map(|pair| self.format.decode(pair, is_integer));
            [left, top, right, bottom]
        };
        self.boxes.iter().map(|values| corners(values.map(C::to_f32))).collect()
    }

    /// Maps each box's two values along `axis`.
    fn map_axis(&mut self, axis: usize, map_axis: impl Fn([f32; 2]) -> [f32; 2]) {
        for values in &mut self.boxes {
            [values[axis], values[axis + 2]] =
                map_axis([values[axis], values[axis + 2]].map(C::to_f32)).map(C::from_f32);
        }
    }

    pub(in crate::transform) fn convert(&mut self, format: BoxFormat) {
        let old = std::mem::replace(&mut self.format, format);
        for axis in (0..2).filter(|_| old != format) {
            self.map_axis(axis, |pair| {
                format.encode(old.decode(pair, C::IS_INTEGER), C::IS_INTEGER)
            });
        }
    }
}

impl<C: Coordinate> Coordinates for BoundingBoxes<C> {
    fn size(&self) -> Resolution {
        self.canvas
    }

    fn flip(&mut self, axis: usize) {
        let (side, format) = (width_and_height(self.canvas)[axis], self.format);
        self.map_axis(axis, |[first, second]| match format {
            BoxFormat::Xyxy => [side - second, side - first],
            BoxFormat::Xywh => [side - (first + second), second],
            BoxFormat::Cxcywh => [side - first, second],
        });
    }

    fn translate(&mut self, offset: [f32; 2], canvas: Resolution) {
        let has_end = f32::from(self.format == BoxFormat::Xyxy);
        (0..2).for_each(|axis| {
            self.map_axis(axis, |[first, second]| {
                [first + offset[axis], second + has_end * offset[axis]]
            })
        });
        self.canvas = canvas;
        if self.clamping {
            Coordinates::clamp(self);
        }
    }

    fn resize(&mut self, canvas: Resolution) {
        let (old, new) = (
            width_and_height(std::mem::replace(&mut self.canvas, canvas)),
            width_and_height(canvas),
        );
        (0..2)
            .for_each(|axis| self.map_axis(axis, |pair| pair.map(|x| x * (new[axis] / old[axis]))));
    }

    fn remap(
        &mut self,
        canvas: Resolution,
        truncation: Truncation,
        map_point: &dyn Fn([f32; 2]) -> [f32; 2],
    ) {
        let before = C::IS_INTEGER && truncation >= Truncation::Before;
        let after = C::IS_INTEGER && truncation >= Truncation::BeforeAndAfter;
        for ([left, top, right, bottom], values) in
            self.to_xyxy(before).into_iter().zip(&mut self.boxes)
        {
            let corners =
                [[left, top], [right, top], [right, bottom], [left, bottom]].map(map_point);
            for (axis, side) in width_and_height(canvas).into_iter().enumerate() {
                let positions = corners.map(|corner| corner[axis]).into_iter();
                let ends = [
                    positions.clone().fold(f32::MAX, f32::min),
                    positions.fold(f32::MIN, f32::max),
                ];
                let ends = if self.clamping { ends.map(|x| x.clamp(0.0, side)) } else { ends };
                [values[axis], values[axis + 2]] = self
                    .format
                    .encode(if after { ends.map(f32::trunc) } else { ends }, after)
                    .map(C::from_f32);
            }
        }
        self.canvas = canvas;
    }

    fn are_boxes(&self) -> bool {
        true
    }

    fn clamp(&mut self) {
        let (sides, format) = (width_and_height(self.canvas), self.format);
        for (axis, side) in sides.into_iter().enumerate() {
            self.map_axis(axis, |pair| {
                format.encode(format.decode(pair, false).map(|x| x.clamp(0.0, side)), false)
            });
        }
    }
}

/// Boxes, whatever the type of their coordinates.
pub(in crate::transform) trait AnyBoxes {
    /// Each box's left, top, right and bottom.
    fn corners(&self) -> Vec<[f32; 4]>;
    /// Sets each box whose flag is false to zeros.
    fn zero_unless(&mut self, keep: &[bool]);
}

impl<C: Coordinate> AnyBoxes for BoundingBoxes<C> {
    fn corners(&self) -> Vec<[f32; 4]> {
        self.to_xyxy(false)
    }

    fn zero_unless(&mut self, keep: &[bool]) {
        for (values, &is_kept) in self.boxes.iter_mut().zip(keep) {
            if !is_kept {
                *values = [C::default(); 4];
            }
        }
    }
}
