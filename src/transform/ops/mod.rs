//! The built-in operations, each file with the kernels of its own.

mod colour;
mod crop;
mod filter;
mod flip;
mod pad;
mod query;
mod resize;
mod shade;
mod tone;

pub use colour::{Contrast, Grayscale, Hue, PermuteChannels, Saturation, ToRgb};
pub use crop::{CenterCrop, Crop};
pub use filter::{GaussianBlur, Sharpness};
pub use flip::{HorizontalFlip, VerticalFlip};
pub use pad::{Pad, PadMode};
pub use query::{Clamp, ConvertBoxFormat, GetSize};
pub use resize::{Interpolation, Resize};
pub(super) use shade::{Colour, Shade};
pub use tone::{Autocontrast, Brightness, Equalize, Gamma, Invert, Posterize, Solarize};

use super::types::{Figures, Level, Raster, size_of_planes};
use crate::array::Array;
use crate::error::{Error, Result};
use crate::image::Resolution;
use crate::kernel::Operation;

/// An operation that every built-in type has a kernel for.
pub(super) trait Geometry: Operation {
    fn raster<R: Raster>(&self, raster: &mut R) -> Result<()>;
    fn figures(&self, figures: &mut dyn Figures) -> Result<()>;
}

/// An array of two axes has one.
fn channels<E: Level>(array: &Array<E>) -> usize {
    array.shape().iter().rev().nth(2).copied().unwrap_or(1)
}

/// Replaces `array` with one of `size`. `fill` gets each plane with its number, and appends the new
/// one.
fn replace_planes<E: Level>(
    array: &mut Array<E>,
    size: Resolution,
    mut fill: impl FnMut(usize, &[E], &mut Vec<E>) -> Result<()>,
) -> Result<()> {
    let (old, new) = (size_of_planes(array)?, size.checked()?.pixels());
    let (planes, mut values) = (array.as_slice().chunks_exact(old.height * old.width), Vec::new());
    (values.try_reserve_exact(planes.len().saturating_mul(new))).map_err(|_| {
        Error::config(format!("there is no memory for {} planes of {new} pixels", planes.len()))
    })?;
    planes.enumerate().try_for_each(|(number, plane)| fill(number, plane, &mut values))?;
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
    Autocontrast: "autocontrast",
    Brightness: "adjust_brightness",
    CenterCrop: "center_crop",
    Clamp: "clamp",
    Contrast: "adjust_contrast",
    ConvertBoxFormat: "convert_bounding_box_format",
    Crop: "crop",
    Equalize: "equalize",
    Gamma: "adjust_gamma",
    GaussianBlur: "gaussian_blur",
    GetSize: "get_size",
    Grayscale: "rgb_to_grayscale",
    HorizontalFlip: "horizontal_flip",
    Hue: "adjust_hue",
    Invert: "invert",
    Pad: "pad",
    PermuteChannels: "permute_channels",
    Posterize: "posterize",
    Resize: "resize",
    Saturation: "adjust_saturation",
    Sharpness: "adjust_sharpness",
    Solarize: "solarize",
    ToRgb: "grayscale_to_rgb",
    VerticalFlip: "vertical_flip",
}
