//! Decoding, resizing and converting pictures. Between the steps each channel is a plane of its
//! own, as it is within a JPEG and in most batches.

mod cache;
mod codec;
mod convert;
mod encoded;
#[cfg(fuzzing)]
pub mod fuzzing;
mod geometry;
pub(crate) mod hsv;
mod ifd;
mod jpeg;
mod metadata;
mod names;
mod normalize;
mod options;
mod orientation;
mod plane;
mod random_box;
mod remap;
mod render;
mod resize;
mod resolution;
mod scratch;
mod seek;
mod window;

pub use cache::PixelCache;
pub(crate) use codec::{IndexValues, Indices, Picture};
pub(crate) use convert::Conversion;
pub use convert::{Layout, Pixel};
pub use encoded::{EncodedImage, LabeledImage};
pub use geometry::Rect;
pub(crate) use geometry::Size;
pub(crate) use jpeg::round_trip;
pub(crate) use names::{EXTENSIONS, has_extension, is_image, is_other_image};
pub use normalize::{IMAGENET, Normalize};
pub use options::DecodeOptions;
pub(crate) use plane::{Plane, Rgb, mirror, row_triples, thirds, zeroed};
pub(crate) use random_box::RandomBox;
pub(crate) use remap::Remapper;
pub(crate) use render::{Target, render, render_all};
pub(crate) use resize::{Filter, Resizer, nearest, resize_floats};
pub use resolution::Resolution;
pub(crate) use scratch::{ScratchBudget, with_scratch};
pub use seek::SeekIndex;
pub(crate) use window::{Placement, Window};
