//! Masks that follow their pictures through the fused collators.

use crate::array::Array;
use crate::error::{Error, Result};
use crate::image::{
    DecodeOptions, EncodedImage, IndexValues, Indices, Picture, Placement, Size, nearest,
};

/// A picture and its mask, for [`ImageBatch`](crate::ImageBatch).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MaskedImage {
    /// The picture's file.
    pub image: EncodedImage,
    /// A file of the upright picture's size, as [`Mask::decode`](crate::transform::Mask::decode) takes it.
    pub mask: EncodedImage,
}

/// A batch of images and their masks: arrays on the host, tensors after `prefetch_to`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct MaskedImages<I = Array<f32>, M = Array<i64>> {
    /// One image a row.
    pub images: I,
    /// `[B, H, W]`: the numbers that the masks store, which for a palette are its indices.
    pub masks: M,
}

pub(super) fn decode(file: &[u8], picture: &Picture, options: DecodeOptions) -> Result<Indices> {
    let mask =
        Indices::decode(file, options.max_pixels).map_err(|error| error.context("its mask"))?;
    let (Size { width, height }, own) = (picture.size(), mask.size);
    let error = match own == picture.size() {
        true => return Ok(mask),
        false => Error::corrupt(format!(
            "its mask is {}×{}, but its picture is {width}×{height}",
            own.width, own.height
        )),
    };
    Err(match own == picture.stored_size() {
        true => error
            .because("EXIF turns the picture")
            .help("`DecodeOptions::upright(false)` leaves it as it is stored"),
        false => error,
    })
}

/// Writes the labels that `placement` shows, perhaps flipped. `is_exact` is as for [`nearest`].
pub(super) fn sample<E: From<u8> + From<u16> + Copy>(
    mask: &Indices,
    (placement, flip): (Placement, bool),
    is_exact: bool,
    out: &mut [E],
) {
    let Placement { source, resized, crop, .. } = placement;
    let axis = |start: usize, old, new, kept: std::ops::Range<usize>| {
        Vec::from_iter(kept.map(|index| start + nearest(index, old, new, is_exact)))
    };
    let rows = axis(source.top, source.height, resized.height, crop.top..crop.top + crop.height);
    let mut columns =
        axis(source.left, source.width, resized.width, crop.left..crop.left + crop.width);
    if flip {
        columns.reverse();
    }
    match &mask.values {
        IndexValues::Narrow(values) => pick(values, mask.size.width, &rows, &columns, out),
        IndexValues::Wide(values) => pick(values, mask.size.width, &rows, &columns, out),
    }
}

fn pick<T: Copy, E: From<T> + Copy>(
    values: &[T],
    width: usize,
    rows: &[usize],
    columns: &[usize],
    out: &mut [E],
) {
    for (number, &y) in rows.iter().enumerate() {
        let (row, start) = (&values[y * width..][..width], number * columns.len());
        if number > 0 && rows[number - 1] == y {
            out.copy_within(start - columns.len()..start, start);
        } else {
            out[start..].iter_mut().zip(columns).for_each(|(out, &x)| *out = row[x].into());
        }
    }
}
