//! Batches of images.

mod crop;
mod image_batch;
mod normalize;

pub use crop::Crop;
pub use image_batch::{ImageBatch, LabeledImages};
pub use normalize::{IMAGENET, Normalize};
