//! What boxes and points have in common.

use crate::array::Element;
use crate::image::Resolution;

pub(super) mod sealed {
    pub trait Sealed: Copy + std::fmt::Debug + Send + Sync + 'static {
        const IS_INTEGER: bool;

        fn to_f32(self) -> f32;
        fn from_f32(value: f32) -> Self;
    }
}

/// A type that coordinates can have: `f32`, or `i64`, which is truncated after each operation.
pub trait Coordinate: Element + sealed::Sealed {}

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

pub(super) fn sides(canvas: Resolution) -> [f32; 2] {
    [canvas.width as f32, canvas.height as f32]
}

/// When integer boxes are truncated as they are remapped, beside at the end. torchvision's
/// operations differ in this.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(in crate::transform) enum Whole {
    Never,
    /// As their corners are worked out.
    Before,
    /// And again before those are put in their format.
    BeforeAndAfter,
}

/// What the geometric kernels need of coordinates. Axis 0 is x.
pub(in crate::transform) trait Figures: 'static {
    fn size(&self) -> Resolution;
    fn mirror(&mut self, axis: usize);
    /// Moves them onto another canvas, as cropping and padding do.
    fn shift(&mut self, by: [f32; 2], canvas: Resolution);
    fn stretch(&mut self, canvas: Resolution);
    fn clamp(&mut self);
    /// Moves each point, or each corner of a box, onto `canvas`.
    fn remap(&mut self, canvas: Resolution, whole: Whole, moved: &dyn Fn([f32; 2]) -> [f32; 2]);
    fn are_boxes(&self) -> bool;
}
