//! The built-in operations, each file with the kernels of its own.

mod affine;
mod colour;
mod crop;
mod degrade;
mod elastic;
mod erase;
mod fill;
mod filter;
mod flip;
mod linear;
mod pad;
mod perspective;
mod query;
mod resize;
mod select;
mod shade;
mod tone;
mod warp;

pub use affine::{Affine, Rotate};
pub use colour::{Contrast, Grayscale, Hue, PermuteChannels, Saturation, ToRgb};
pub use crop::{CenterCrop, Crop};
pub use degrade::{AddNoise, Jpeg};
pub use elastic::Elastic;
pub use erase::Erase;
pub(super) use fill::fill_methods;
pub use filter::{GaussianBlur, Sharpness};
pub use flip::{HorizontalFlip, VerticalFlip};
pub use linear::LinearTransformation;
pub use pad::{Pad, PadMode};
pub use perspective::Perspective;
pub use query::{Clamp, ConvertBoxFormat, GetChannels, GetSize, SetClamping};
pub use resize::{Interpolation, Resize};
pub use select::{Keep, UniformTemporalSubsample};
pub(super) use shade::{Colour, Shade};
pub use tone::{Autocontrast, Brightness, Equalize, Gamma, Invert, Posterize, Solarize};
pub(super) use warp::{Warp, warp_methods};

use super::types::{Figures, Level, size_of_planes};
use crate::array::Array;
use crate::error::{Error, Result};
use crate::image::{Normalize, Resolution};
use crate::transform::registry::Operation;

/// An operation that every built-in type has a kernel for.
pub(super) trait Geometry: Operation {
    /// The values of a mask are labels, which must never be blended.
    fn raster<E: Level>(&self, array: &mut Array<E>, is_mask: bool) -> Result<()>;
    fn figures(&self, figures: &mut dyn Figures) -> Result<()>;
}

/// An array of two axes has one.
fn channels<E: Level>(array: &Array<E>) -> usize {
    array.shape().iter().rev().nth(2).copied().unwrap_or(1)
}

/// Replaces `array` with one of `size`. `fill` gets the old planes, and appends the new ones.
fn replace_planes<E: Level>(
    array: &mut Array<E>,
    size: Resolution,
    fill: impl FnOnce(&[E], &mut Vec<E>) -> Result<()>,
) -> Result<()> {
    let (old, new) = (size_of_planes(array)?.size().pixels(), size.checked()?.pixels());
    let (planes, mut values) = (array.as_slice().len() / old, Vec::new());
    (values.try_reserve_exact(planes.saturating_mul(new))).map_err(|_| {
        Error::config(format!("there is no memory for {planes} planes of {new} pixels"))
    })?;
    fill(array.as_slice(), &mut values)?;
    let outer = &array.shape()[..array.shape().len() - 2];
    *array = Array::from_vec(&[outer, &[size.height, size.width]].concat(), values)?;
    Ok(())
}

macro_rules! names {
    ($($operation:ident: $name:literal,)*) => {$(
        impl Operation for $operation {
            const NAME: &'static str = $name;
        }
    )*};
}

// They are torchvision's, where it has the operation.
names! {
    AddNoise: "gaussian_noise",
    Affine: "affine",
    Autocontrast: "autocontrast",
    Brightness: "adjust_brightness",
    CenterCrop: "center_crop",
    Clamp: "clamp",
    Contrast: "adjust_contrast",
    ConvertBoxFormat: "convert_bounding_box_format",
    Crop: "crop",
    Elastic: "elastic",
    Equalize: "equalize",
    Erase: "erase",
    Gamma: "adjust_gamma",
    GaussianBlur: "gaussian_blur",
    GetChannels: "get_num_channels",
    GetSize: "get_size",
    Grayscale: "rgb_to_grayscale",
    HorizontalFlip: "horizontal_flip",
    Hue: "adjust_hue",
    Invert: "invert",
    Jpeg: "jpeg",
    Keep: "keep",
    LinearTransformation: "linear_transformation",
    Normalize: "normalize",
    Pad: "pad",
    PermuteChannels: "permute_channels",
    Perspective: "perspective",
    Posterize: "posterize",
    Resize: "resize",
    Rotate: "rotate",
    Saturation: "adjust_saturation",
    SetClamping: "set_clamping_mode",
    Sharpness: "adjust_sharpness",
    Solarize: "solarize",
    ToRgb: "grayscale_to_rgb",
    UniformTemporalSubsample: "uniform_temporal_subsample",
    VerticalFlip: "vertical_flip",
}
