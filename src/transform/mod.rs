//! Transforms that move an image together with its boxes, masks and keypoints.
//!
//! An [`Operation`] has fixed parameters, and a kernel for each type that it acts on. A
//! [`Transform`] draws parameters once, and applies operations to every part of a [`Sample`].
//!
//! ```
//! use forebay::transform::{BoundingBoxes, BoxFormat, Image, RandomHorizontalFlip, Resize};
//! use forebay::{Array, Dataset, Resolution};
//!
//! let image = Image::new(Array::from_vec(&[3, 100, 200], vec![0u8; 60_000])?)?;
//! let boxes = BoundingBoxes::new(vec![[10f32, 20., 30., 40.]], BoxFormat::Xyxy, image.size())?;
//!
//! let steps = (RandomHorizontalFlip(1.0), Resize::to(Resolution::new(50, 50)));
//! let mut samples = Dataset::from_vec(vec![(image, boxes, "cat")]).transform(steps).blocking();
//! let (image, boxes, _) = samples.next().unwrap()?;
//! assert_eq!((image.values().shape(), boxes.boxes()), (&[3, 50, 50][..], &[[42.5, 10., 47.5, 20.]][..]));
//! # Ok::<(), forebay::Error>(())
//! ```

mod apply;
mod auto;
mod built_in;
mod compose;
mod mix;
mod ops;
mod ragged;
mod random;
mod registry;
mod sample;
mod sanitize;
mod stack;
mod types;

pub use apply::{Parts, Transform};
pub use auto::{AugMix, AutoAugment, Policy, RandAugment, TrivialAugmentWide};
pub use compose::{Lambda, RandomApply, RandomChoice, RandomOrder};
pub use mix::BatchMix;
pub use ops::{
    AddNoise, Affine, Autocontrast, Brightness, CenterCrop, Clamp, Contrast, ConvertBoxFormat,
    Crop, Elastic, Equalize, Erase, Gamma, GaussianBlur, GetChannels, GetSize, Grayscale,
    HorizontalFlip, Hue, Interpolation, Invert, Jpeg, Keep, LinearTransformation, Pad, PadMode,
    PermuteChannels, Perspective, Posterize, Resize, Rotate, Saturation, SetClamping, Sharpness,
    Solarize, ToRgb, UniformTemporalSubsample, VerticalFlip,
};
pub use random::{
    ColorJitter, ElasticTransform, GaussianNoise, RandomAffine, RandomChannelPermutation,
    RandomCrop, RandomErasing, RandomGaussianBlur, RandomGrayscale, RandomHorizontalFlip,
    RandomIoUCrop, RandomJpeg, RandomPerspective, RandomPhotometricDistort, RandomResize,
    RandomResizedCrop, RandomRotation, RandomShortestSize, RandomVerticalFlip, RandomZoomOut,
    ScaleJitter,
};
pub use registry::{Operation, Registry};
pub use sample::{Sample, Visit};
pub use sanitize::{SanitizeBoxes, SanitizeKeyPoints};
pub use types::{
    BoundingBoxes, BoxFormat, Coordinate, Image, KeyPoints, Labels, Level, Mask, Video,
};
