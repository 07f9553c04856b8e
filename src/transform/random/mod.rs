//! The transforms that draw an operation's parameters.

mod colour;
mod crop;
mod degrade;
mod erase;
mod flip;
mod scale;
mod warp;

pub use colour::{
    ColorJitter, RandomChannelPermutation, RandomGrayscale, RandomPhotometricDistort,
};
pub use crop::{RandomCrop, RandomIoUCrop, RandomResizedCrop};
pub use degrade::{GaussianNoise, RandomGaussianBlur, RandomJpeg};
pub use erase::RandomErasing;
pub use flip::{RandomHorizontalFlip, RandomVerticalFlip};
pub use scale::{RandomResize, RandomShortestSize, RandomZoomOut, ScaleJitter};
pub use warp::{ElasticTransform, RandomAffine, RandomPerspective, RandomRotation};
