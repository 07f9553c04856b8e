//! Still WebP pictures, through libwebp, which decodes a rectangle and stops below it.

use super::interleaved::PlaneWriter;
use crate::error::{Error, Result};
use crate::image::geometry::{Rect, Size};
use crate::image::plane::ensure_len;
use image::ColorType;
use libwebp_sys::{
    VP8StatusCode, WEBP_CSP_MODE, WebPDecode, WebPDecoderConfig, WebPGetFeatures, WebPRGBABuffer,
};

/// libwebp blends chroma as if its rectangle were the whole picture, and begins it on even pixels.
/// So it gets a margin, within which `region` has the pixels of the whole.
fn with_margin(region: Rect, size: Size) -> Rect {
    let [(left, width), (top, height)] =
        [(region.left, region.width, size.width), (region.top, region.height, size.height)].map(
            |(start, len, side)| {
                let first = start.saturating_sub(1) & !1;
                (first, (start + len + 1).next_multiple_of(2).min(side) - first)
            },
        );
    Rect { left, top, width, height }
}

/// Writes the rows of `region`. Gives false for an animation, or if the headers are irregular.
pub(super) fn decode(
    file: &[u8],
    (size, region): (Size, Rect),
    pixels: &mut Vec<u8>,
    mut out: PlaneWriter,
) -> Result<bool> {
    let Ok(mut config) = WebPDecoderConfig::new() else { return Ok(false) };
    // SAFETY: the call is told the file's length, and writes only the features.
    let status = unsafe { WebPGetFeatures(file.as_ptr(), file.len(), &mut config.input) };
    let own = Size { width: config.input.width as usize, height: config.input.height as usize };
    if status != VP8StatusCode::VP8_STATUS_OK || config.input.has_animation != 0 || own != size {
        return Ok(false);
    }
    // A side has at most 24 bits.
    let (crop, options) = (with_margin(region, size), &mut config.options);
    (options.use_cropping, options.crop_left, options.crop_top) =
        (1, crop.left as _, crop.top as _);
    (options.crop_width, options.crop_height) = (crop.width as _, crop.height as _);
    let (stride, pixels) = (4 * crop.width, ensure_len(pixels, 4 * crop.size().pixels())?);
    (config.output.colorspace, config.output.is_external_memory) = (WEBP_CSP_MODE::MODE_RGBA, 1);
    config.output.u.RGBA =
        WebPRGBABuffer { rgba: pixels.as_mut_ptr(), stride: stride as _, size: pixels.len() };
    // SAFETY: the call is told both buffers' lengths, and keeps neither pointer.
    let verdict = match unsafe { WebPDecode(file.as_ptr(), file.len(), &mut config) } {
        VP8StatusCode::VP8_STATUS_OK => {
            for row in pixels.chunks_exact(stride).skip(region.top - crop.top).take(region.height) {
                out.write(&row[4 * (region.left - crop.left)..], ColorType::Rgba8);
            }
            return Ok(true);
        }
        VP8StatusCode::VP8_STATUS_OUT_OF_MEMORY => {
            return Err(Error::out_of_memory("a WebP picture"));
        }
        VP8StatusCode::VP8_STATUS_NOT_ENOUGH_DATA | VP8StatusCode::VP8_STATUS_SUSPENDED => {
            "is truncated or damaged"
        }
        VP8StatusCode::VP8_STATUS_UNSUPPORTED_FEATURE => "is not supported",
        _ => "is damaged",
    };
    Err(Error::corrupt(format!("the WEBP data {verdict}")))
}
