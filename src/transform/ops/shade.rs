//! What the pixel operations need of a pixel's type.

use super::channels;
use crate::array::Array;
use crate::error::{Error, Result};
use crate::simd::{clamp, dispatch, truncate};
use crate::transform::registry::Operation;
use crate::transform::types::{Level, size_of_planes};

/// `u8` from 0 to 255, or `f32` from 0 to 1.
pub(in crate::transform) trait Shade: Level {
    /// Clamps, and for `u8` truncates, as torchvision does.
    fn from_f32(value: f32) -> Self;

    /// Replaces each value by a function of it alone, which must vectorise.
    #[inline(always)]
    fn map(values: &mut [Self], change: impl Fn(f32) -> Self) {
        dispatch!(|_| for value in values {
            *value = change(value.to_f32());
        })
    }

    /// As `map`, for a function that is costly.
    fn look_up(values: &mut [Self], change: impl Fn(f32) -> Self);
}

impl Shade for u8 {
    #[inline(always)]
    fn from_f32(value: f32) -> Self {
        truncate(value, 0, 255) as Self
    }

    fn look_up(values: &mut [Self], change: impl Fn(f32) -> Self) {
        let table: [Self; 256] = std::array::from_fn(|level| change(level as f32));
        values.iter_mut().for_each(|value| *value = table[usize::from(*value)]);
    }
}

impl Shade for f32 {
    #[inline(always)]
    fn from_f32(value: f32) -> Self {
        clamp(value, 0.0, 1.0)
    }

    fn look_up(values: &mut [Self], change: impl Fn(f32) -> Self) {
        values.iter_mut().for_each(|value| *value = change(*value));
    }
}

/// An operation on the pixels of images, videos and plain arrays.
pub(in crate::transform) trait Colour: Operation {
    fn pixels<E: Shade>(&self, array: &mut Array<E>) -> Result<()>;
}

/// The number of channels, and of pixels in each.
pub(super) fn planes<E: Shade>(array: &Array<E>) -> Result<(usize, usize)> {
    let size = size_of_planes(array)?;
    Ok((channels(array), size.height * size.width))
}

/// As `planes`, for an operation that needs grey or RGB.
pub(super) fn grey_or_rgb<E: Shade>(array: &Array<E>) -> Result<(usize, usize)> {
    match planes(array)? {
        found @ (1 | 3, _) => Ok(found),
        (channels, _) => Err(Error::config(format!("it needs 1 or 3 channels, not {channels}"))),
    }
}

/// `value`, if it lies in `range`.
pub(super) fn within(what: &str, value: f64, range: std::ops::RangeInclusive<f64>) -> Result<f32> {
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
    within("factor", value, 0.0..=f64::MAX)
}
