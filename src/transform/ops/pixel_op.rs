//! The trait of the operations that change pixel values, and what their kernels share.

use crate::array::Array;
use crate::error::{Error, Result};
use crate::simd::{clamp, dispatch, truncate};
use crate::transform::registry::Operation;
use crate::transform::types::{Level, num_channels, spatial_size};

/// A pixel type that these operations accept: `u8` from 0 to 255, or `f32` from 0 to 1.
pub(in crate::transform) trait Intensity: Level {
    /// Clamps, and for `u8` truncates, as torchvision does.
    fn from_f32(value: f32) -> Self;

    /// Applies `function` to each value. It should be simple enough to vectorise.
    #[inline(always)]
    fn map(values: &mut [Self], function: impl Fn(f32) -> Self) {
        dispatch!(map_pixels, |_| for value in values {
            *value = function(value.to_f32());
        })
    }

    /// As `map`, for a costly function: `u8` goes through a lookup table.
    fn map_with_lut(values: &mut [Self], function: impl Fn(f32) -> Self);
}

impl Intensity for u8 {
    #[inline(always)]
    fn from_f32(value: f32) -> Self {
        truncate(value, 0, 255) as Self
    }

    fn map_with_lut(values: &mut [Self], function: impl Fn(f32) -> Self) {
        let table: [Self; 256] = std::array::from_fn(|pixel| function(pixel as f32));
        values.iter_mut().for_each(|value| *value = table[usize::from(*value)]);
    }
}

impl Intensity for f32 {
    #[inline(always)]
    fn from_f32(value: f32) -> Self {
        clamp(value, 0.0, 1.0)
    }

    fn map_with_lut(values: &mut [Self], function: impl Fn(f32) -> Self) {
        values.iter_mut().for_each(|value| *value = function(*value));
    }
}

/// An operation on the pixels of images, videos and plain arrays.
pub(in crate::transform) trait PixelOp: Operation {
    fn apply_to_pixels<E: Intensity>(&self, array: &mut Array<E>) -> Result<()>;
}

/// The number of channels, and the number of pixels in each.
pub(super) fn dims<E: Intensity>(array: &Array<E>) -> Result<(usize, usize)> {
    let size = spatial_size(array)?;
    Ok((num_channels(array), size.height * size.width))
}

/// As `dims`, but fails unless there are 1 or 3 channels.
pub(super) fn gray_or_rgb_dims<E: Intensity>(array: &Array<E>) -> Result<(usize, usize)> {
    match dims(array)? {
        dims @ (1 | 3, _) => Ok(dims),
        (channels, _) => Err(Error::config(format!("it needs 1 or 3 channels, not {channels}"))),
    }
}

/// Returns `value` as an `f32`. Fails if it lies outside `range`.
pub(super) fn check_range(
    what: &str,
    value: f64,
    range: std::ops::RangeInclusive<f64>,
) -> Result<f32> {
    match (range.contains(&value), range.end()) {
        (true, _) => Ok(value as f32),
        (false, &f64::MAX) => Err(Error::config(format!(
            "the {what} {value} must be finite and at least {}",
            range.start()
        ))),
        (false, end) => {
            Err(Error::config(format!("the {what} {value} is outside {} to {end}", range.start())))
        }
    }
}

pub(super) fn factor(value: f64) -> Result<f32> {
    check_range("factor", value, 0.0..=f64::MAX)
}
