//! Multi-view scenes: posed frames, of which each step takes some as inputs and some as targets.

mod batch;
mod pose;
mod select;
mod source;

pub use batch::{PixelCenters, SceneBatch, SceneViews, ViewArrays};
pub use select::{Spacing, ViewSelection, Views};
pub use source::Scenes;

use crate::image::EncodedImage;

/// The frames that were chosen from one scene, not yet decoded.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Scene {
    /// The scene's `scene_name`, or else its file's path.
    pub name: String,
    /// The frames that the model sees.
    pub inputs: Vec<Frame>,
    /// The frames that it should predict.
    pub targets: Vec<Frame>,
}

/// One posed picture.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Frame {
    /// Its place among the scene's frames.
    pub index: usize,
    /// Its file, below the dataset's root.
    pub path: String,
    /// That file's content.
    pub image: EncodedImage,
    /// `fx`, `fy`, `cx` and `cy`, in the pixels of the file.
    pub intrinsics: [f64; 4],
    /// From the camera's coordinates to the scene's, row by row.
    pub pose: [[f64; 4]; 4],
}

impl Frame {
    /// As messages call it.
    fn name(index: usize, path: &str) -> String {
        format!("frame {index} ({path})")
    }
}
