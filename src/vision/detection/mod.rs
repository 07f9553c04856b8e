//! COCO's datasets, and batches of images with any number of objects.
//!
//! [`Coco`] gives [`Detection`]s, which [transforms](crate::transform) act on, and [`PadImages`]
//! collates them.

mod coco;
mod padded;
mod sample;

pub use coco::Coco;
pub use padded::{Detections, PadImages, PaddedImages};
pub use sample::Detection;
