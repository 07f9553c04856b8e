//! Boxes on a canvas.

use super::figures::{Coordinate, Figures, Whole, sides};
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
    /// A box's two numbers along one axis, from its start and end.
    fn encode(self, [start, end]: [f32; 2], is_integer: bool) -> [f32; 2] {
        let middle = start.midpoint(end);
        match self {
            Self::Xyxy => [start, end],
            Self::Xywh => [start, end - start],
            Self::Cxcywh => [if is_integer { middle.floor() } else { middle }, end - start],
        }
    }

    fn decode(self, [place, other]: [f32; 2], is_integer: bool) -> [f32; 2] {
        let (start, cut) = (place - other / 2.0, |x: f32| if is_integer { x.trunc() } else { x });
        match self {
            Self::Xyxy => [place, other],
            Self::Xywh => [place, place + other],
            Self::Cxcywh => [start, start + other].map(cut),
        }
    }
}

/// Upright boxes. Coordinates lie on the edges of pixels, so a flip takes `x` to `W − x`.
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
        for (number, numbers) in boxes.iter().enumerate() {
            let [a, b, c, d] = numbers.map(C::to_f32);
            let problem = match [[a, c], [b, d]].map(|pair| format.decode(pair, false)) {
                _ if ![a, b, c, d].iter().all(|x| x.is_finite()) => "not finite",
                axes if axes.iter().any(|[start, end]| end < start) => "inverted",
                _ => continue,
            };
            return Err(Error::corrupt(format!(
                "box {number} is {problem}: {numbers:?} as {format:?}"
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

    /// The size of the picture that they lie on.
    pub fn canvas(&self) -> Resolution {
        self.canvas
    }

    /// With coordinates of another type. Integers are truncated.
    pub fn dtype<D: Coordinate>(&self) -> BoundingBoxes<D> {
        let boxes =
            self.boxes.iter().map(|numbers| numbers.map(|x| D::from_f32(x.to_f32()))).collect();
        BoundingBoxes { boxes, format: self.format, canvas: self.canvas, clamping: self.clamping }
    }

    fn decoded(&self, is_integer: bool) -> Vec<[f32; 4]> {
        let corners = |[a, b, c, d]: [f32; 4]| {
            let [[left, right], [top, bottom]] =
                [[a, c], [b, d]].map(|pair| self.format.decode(pair, is_integer));
            [left, top, right, bottom]
        };
        self.boxes.iter().map(|numbers| corners(numbers.map(C::to_f32))).collect()
    }

    /// Changes each box's two numbers along `axis`, which is 0 for x.
    fn change(&mut self, axis: usize, change: impl Fn([f32; 2]) -> [f32; 2]) {
        for numbers in &mut self.boxes {
            [numbers[axis], numbers[axis + 2]] =
                change([numbers[axis], numbers[axis + 2]].map(C::to_f32)).map(C::from_f32);
        }
    }

    pub(in crate::transform) fn convert(&mut self, format: BoxFormat) {
        let old = std::mem::replace(&mut self.format, format);
        for axis in (0..2).filter(|_| old != format) {
            self.change(axis, |pair| format.encode(old.decode(pair, C::IS_INTEGER), C::IS_INTEGER));
        }
    }
}

impl<C: Coordinate> Figures for BoundingBoxes<C> {
    fn size(&self) -> Resolution {
        self.canvas
    }

    fn mirror(&mut self, axis: usize) {
        let (side, format) = (sides(self.canvas)[axis], self.format);
        self.change(axis, |[place, other]| match format {
            BoxFormat::Xyxy => [side - other, side - place],
            BoxFormat::Xywh => [side - (place + other), other],
            BoxFormat::Cxcywh => [side - place, other],
        });
    }

    fn shift(&mut self, by: [f32; 2], canvas: Resolution) {
        let has_end = f32::from(self.format == BoxFormat::Xyxy);
        (0..2).for_each(|axis| {
            self.change(axis, |[place, other]| [place + by[axis], other + has_end * by[axis]])
        });
        self.canvas = canvas;
        if self.clamping {
            Figures::clamp(self);
        }
    }

    fn stretch(&mut self, canvas: Resolution) {
        let (old, new) = (sides(std::mem::replace(&mut self.canvas, canvas)), sides(canvas));
        (0..2).for_each(|axis| self.change(axis, |pair| pair.map(|x| x * (new[axis] / old[axis]))));
    }

    fn remap(&mut self, canvas: Resolution, whole: Whole, moved: &dyn Fn([f32; 2]) -> [f32; 2]) {
        let [before, after] =
            [Whole::Before, Whole::BeforeAndAfter].map(|least| C::IS_INTEGER && whole >= least);
        for ([left, top, right, bottom], numbers) in
            self.decoded(before).into_iter().zip(&mut self.boxes)
        {
            let corners = [[left, top], [right, top], [right, bottom], [left, bottom]].map(moved);
            for (axis, side) in sides(canvas).into_iter().enumerate() {
                let places = corners.map(|corner| corner[axis]).into_iter();
                let ends =
                    [places.clone().fold(f32::MAX, f32::min), places.fold(f32::MIN, f32::max)];
                let ends = if self.clamping { ends.map(|x| x.clamp(0.0, side)) } else { ends };
                [numbers[axis], numbers[axis + 2]] = self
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
        let (sides, format) = (sides(self.canvas), self.format);
        let clamped = |pair, side: f32| {
            format.encode(format.decode(pair, false).map(|x| x.clamp(0.0, side)), false)
        };
        (0..2).for_each(|axis| self.change(axis, |pair| clamped(pair, sides[axis])));
    }
}

/// Boxes, whatever the type of their coordinates.
pub(in crate::transform) trait Boxes {
    /// Each one's left, top, right and bottom.
    fn corners(&self) -> Vec<[f32; 4]>;
    fn zero_unless(&mut self, kept: &[bool]);
}

impl<C: Coordinate> Boxes for BoundingBoxes<C> {
    fn corners(&self) -> Vec<[f32; 4]> {
        self.decoded(false)
    }

    fn zero_unless(&mut self, kept: &[bool]) {
        self.boxes
            .iter_mut()
            .zip(kept)
            .filter(|pair| !pair.1)
            .for_each(|pair| *pair.0 = [C::default(); 4]);
    }
}
