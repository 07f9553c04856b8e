//! Images that wait to be normalised on a device.

use crate::array::{Array, ElementType};

/// Images that become a normalised tensor in `prefetch_to`.
///
/// A [`Backend`](crate::Backend) converts `levels` to `f32`, multiplies them by `scale`, adds `bias`,
/// and converts the result to `element_type`. That gives the same values as on the host.
#[derive(Debug)]
#[non_exhaustive]
pub struct Unnormalized {
    /// The pixels, from 0 to 255.
    pub levels: Array<u8>,
    /// One factor for each channel, in a shape that broadcasts over the last axes of `levels`.
    pub scale: Array<f32>,
    /// One term for each channel, in the same shape.
    pub bias: Array<f32>,
    /// A float type.
    pub element_type: ElementType,
}
