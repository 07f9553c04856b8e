//! Batches of images.

mod aspect;
mod coco;
mod crop;
pub mod generator;
mod image_batch;
mod mixed;
mod padded;
mod scene;

pub use aspect::AspectBuckets;
pub use coco::{Coco, Detection};
pub use crop::Crop;
pub use image_batch::{ImageBatch, LabeledImages};
pub use mixed::MixedBatch;
pub use padded::{Detections, PadImages, PaddedImages};
pub use scene::{
    Frame, PixelCenters, Scene, SceneBatch, SceneViews, Scenes, Spacing, ViewArrays, ViewSelection,
    Views,
};
