//! Batches of images.

mod aspect;
mod caches;
mod cropping;
pub mod detection;
pub mod generator;
mod image_batch;
mod mixed;
pub mod scenes;

pub use aspect::AspectBuckets;
pub use cropping::Cropping;
pub use image_batch::{ImageBatch, LabeledImages};
pub use mixed::MixedBatch;
