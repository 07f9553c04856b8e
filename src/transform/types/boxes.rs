//! Boxes and points on a canvas.

use crate::error::{Error, Result};
use crate::image::Resolution;

mod sealed {
    pub trait Sealed: Copy + std::fmt::Debug + Send + Sync + 'static {
        const IS_INTEGER: bool;

        fn to_f32(self) -> f32;
        fn from_f32(value: f32) -> Self;
    }
}

/// A type that coordinates can have: `f32`, or `i64`, which is truncated after each operation.
pub trait Coordinate: sealed::Sealed {}

macro_rules! coordinates {
    ($($type:ty: $is_integer:literal),*) => {$(
        impl sealed::Sealed for $type {
            const IS_INTEGER: bool = $is_integer;

            fn to_f32(self) -> f32 {
                self as f32
            }

            fn from_f32(value: f32) -> Self {
                value as Self
            }
        }

        impl Coordinate for $type {}
    )*};
}

coordinates!(f32: false, i64: true);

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
    boxes: Vec<[C; 4]>,
    format: BoxFormat,
    canvas: Resolution,
    clamping: bool,
}

/// Points `[x, y]`. Coordinates lie on the centres of pixels, so a flip takes `x` to `W − 1 − x`.
#[derive(Clone, Debug, PartialEq)]
pub struct KeyPoints<C: Coordinate = f32> {
    points: Vec<[C; 2]>,
    canvas: Resolution,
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

    /// Sets whether cropping and padding clamp the boxes to the canvas. By default they do.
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

impl<C: Coordinate> KeyPoints<C> {
    /// There may be no points, and they may lie off the canvas. Fails if that is empty.
    pub fn new(points: Vec<[C; 2]>, canvas: Resolution) -> Result<Self> {
        canvas.checked().map(|_| Self { points, canvas })
    }

    /// The points.
    pub fn points(&self) -> &[[C; 2]] {
        &self.points
    }

    /// The size of the picture that they lie on.
    pub fn canvas(&self) -> Resolution {
        self.canvas
    }

    fn change(&mut self, axis: usize, change: impl Fn(f32) -> f32) {
        self.points
            .iter_mut()
            .for_each(|point| point[axis] = C::from_f32(change(point[axis].to_f32())));
    }
}

fn sides(canvas: Resolution) -> [f32; 2] {
    [canvas.width as f32, canvas.height as f32]
}

/// What the geometric kernels need of coordinates. Axis 0 is x.
pub(in crate::transform) trait Figures: 'static {
    fn size(&self) -> Resolution;
    fn mirror(&mut self, axis: usize);
    /// Moves them onto another canvas, as cropping and padding do.
    fn shift(&mut self, by: [f32; 2], canvas: Resolution);
    fn stretch(&mut self, canvas: Resolution);
    fn clamp(&mut self);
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

    fn clamp(&mut self) {
        let (sides, format) = (sides(self.canvas), self.format);
        let clamped = |pair, side: f32| {
            format.encode(format.decode(pair, false).map(|x| x.clamp(0.0, side)), false)
        };
        (0..2).for_each(|axis| self.change(axis, |pair| clamped(pair, sides[axis])));
    }
}

impl<C: Coordinate> Figures for KeyPoints<C> {
    fn size(&self) -> Resolution {
        self.canvas
    }

    fn mirror(&mut self, axis: usize) {
        let last = sides(self.canvas)[axis] - 1.0;
        self.change(axis, |x| last - x);
    }

    fn shift(&mut self, by: [f32; 2], canvas: Resolution) {
        (0..2).for_each(|axis| self.change(axis, |x| x + by[axis]));
        self.canvas = canvas;
    }

    fn stretch(&mut self, canvas: Resolution) {
        let (old, new) = (sides(std::mem::replace(&mut self.canvas, canvas)), sides(canvas));
        (0..2).for_each(|axis| self.change(axis, |x| x * (new[axis] / old[axis])));
    }

    fn clamp(&mut self) {
        let sides = sides(self.canvas);
        (0..2).for_each(|axis| self.change(axis, |x| x.clamp(0.0, sides[axis] - 1.0)));
    }
}
