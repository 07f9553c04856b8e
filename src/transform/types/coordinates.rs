//! What bounding boxes and keypoints have in common.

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

pub(super) fn width_and_height(canvas: Resolution) -> [f32; 2] {
    [canvas.width as f32, canvas.height as f32]
}

/// Where integer boxes are truncated during a warp, in addition to the final cast. torchvision's
/// operations differ in this, and the results must match theirs.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(in crate::transform) enum Truncation {
    Never,
    /// When the boxes are converted to corners.
    Before,
    /// Then, and again before the warped corners are converted back to the boxes' format.
    BeforeAndAfter,
}

/// Boxes or keypoints, as the geometric kernels see them. Axis 0 is x, and axis 1 is y.
pub(in crate::transform) trait Coordinates: 'static {
    /// The size of the canvas.
    fn size(&self) -> Resolution;
    fn flip(&mut self, axis: usize);
    /// Adds `offset` and sets a new canvas, as cropping and padding do.
    fn translate(&mut self, offset: [f32; 2], canvas: Resolution);
    /// Scales from the current canvas to `canvas`.
    fn resize(&mut self, canvas: Resolution);
    fn clamp(&mut self);
    /// Maps each point, or each corner of a box, onto `canvas`.
    fn remap(
        &mut self,
        canvas: Resolution,
        truncation: Truncation,
        map_point: &dyn Fn([f32; 2]) -> [f32; 2],
    );
    fn are_boxes(&self) -> bool;
}
