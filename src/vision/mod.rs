//! Batches of images.

mod aspect;
mod crop;
mod image_batch;
mod normalize;
mod scene;

pub use aspect::AspectBuckets;
pub use crop::Crop;
pub use image_batch::{ImageBatch, LabeledImages};
pub use normalize::{IMAGENET, Normalize};
pub use scene::{
    Frame, PixelCenters, Scene, SceneBatch, SceneViews, Scenes, Spacing, ViewArrays, ViewSelection,
    Views,
};
