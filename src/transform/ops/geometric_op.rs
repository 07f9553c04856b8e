//! The trait of the operations that move pixels, and what their kernels share.

use crate::array::Array;
use crate::error::{Error, Result};
use crate::image::Resolution;
use crate::transform::registry::Operation;
use crate::transform::types::{Coordinates, Level, spatial_size};

/// An operation that acts on positions, so that images, masks, boxes and keypoints all take part.
pub(in crate::transform) trait GeometricOp: Operation {
    /// Transforms an image, a video or a mask. A mask holds labels, which are never interpolated.
    fn apply_to_raster<E: Level>(&self, array: &mut Array<E>, is_mask: bool) -> Result<()>;
    /// Transforms boxes or keypoints.
    fn apply_to_coordinates(&self, coordinates: &mut dyn Coordinates) -> Result<()>;
}

/// Replaces `array` with one whose planes have `size`. `fill` gets the old planes and appends the
/// new ones.
pub(super) fn replace_planes<E: Level>(
    array: &mut Array<E>,
    size: Resolution,
    fill: impl FnOnce(&[E], &mut Vec<E>) -> Result<()>,
) -> Result<()> {
    let (old, new) = (spatial_size(array)?.size().pixels(), size.checked()?.pixels());
    let (planes, mut values) = (array.as_slice().len() / old, Vec::new());
    (values.try_reserve_exact(planes.saturating_mul(new)))
        .map_err(|_| Error::out_of_memory(format!("{planes} planes of {new} pixels")))?;
    fill(array.as_slice(), &mut values)?;
    let outer = &array.shape()[..array.shape().len() - 2];
    *array = Array::from_vec(&[outer, &[size.height, size.width]].concat(), values)?;
    Ok(())
}
