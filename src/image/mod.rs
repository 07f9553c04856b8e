//! Decoding, resizing and converting pictures. Between the steps a pixel is four bytes, RGB and
//! one unused, which SIMD handles faster than three.

mod codec;
mod convert;
mod encoded;
mod geometry;
mod orientation;
mod resize;

pub(crate) use codec::{Picture, Scratch};
pub(crate) use convert::Conversion;
pub use convert::{Layout, Pixel};
pub use encoded::{DecodeOptions, EncodedImage, LabeledImage};
pub use geometry::Rect;
pub(crate) use geometry::{Rgbx, Size, Window};
pub(crate) use resize::Resizer;
