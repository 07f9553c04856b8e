//! The built-in operations, each file with the kernels of its own.

mod crop;
mod flip;
mod pad;
mod query;
mod resize;

pub use crop::{CenterCrop, Crop};
pub use flip::{HorizontalFlip, VerticalFlip};
pub use pad::{Pad, PadMode};
pub use query::{Clamp, ConvertBoxFormat, GetSize};
pub use resize::{Interpolation, Resize};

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
    CenterCrop: "center_crop",
    Clamp: "clamp",
    ConvertBoxFormat: "convert_bounding_box_format",
    Crop: "crop",
    GetSize: "get_size",
    HorizontalFlip: "horizontal_flip",
    Pad: "pad",
    Resize: "resize",
    VerticalFlip: "vertical_flip",
}
