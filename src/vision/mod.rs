//! Batches of images.

mod aspect;
mod caches;
mod cropping;
pub mod detection;
pub mod generator;
mod geometry;
mod image_batch;
mod masks;
mod mixed;
mod recipe;
pub mod scenes;
mod views;

pub use aspect::AspectBuckets;
pub use cropping::Cropping;
pub use geometry::{Geometry, WithGeometry};
pub use image_batch::{ImageBatch, LabeledImages};
pub use masks::{MaskedImage, MaskedImages};
pub use mixed::MixedBatch;
pub use views::{ImageSample, ViewBatch};
