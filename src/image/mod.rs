//! Decoding, resizing and converting pictures. Between the steps a pixel is four bytes, RGB and
//! one unused, which SIMD handles faster than three.

mod codec;
mod convert;
mod encoded;
mod geometry;
mod orientation;
mod random_box;
mod render;
mod resize;
mod resolution;

pub(crate) use codec::Picture;
pub(crate) use convert::{Conversion, sealed::Convert};
pub use convert::{Layout, Pixel};
pub use encoded::{DecodeOptions, EncodedImage, LabeledImage};
pub use geometry::Rect;
pub(crate) use geometry::{Filter, Rgbx, Size, Window};
pub(crate) use random_box::RandomBox;
pub(crate) use render::render;
pub use resolution::Resolution;
