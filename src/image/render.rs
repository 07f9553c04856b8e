//! From a file to resized pixels, in the thread's own memory.

use super::codec::Picture;
use super::geometry::Size;
use super::plane::{Plane, Rgb, ensure_len};
use super::resize::Resizer;
use super::scratch::with_scratch;
use super::window::Window;
use crate::error::Result;

/// Decodes what `window` needs, resizes it to `size`, and lends the pixels to `deliver`.
pub(crate) fn render<T>(
    picture: Picture,
    window: Window,
    size: Size,
    deliver: impl FnOnce(Rgb) -> Result<T>,
) -> Result<T> {
    // The filter still has the last word, so that the decoder's boxes do not alias.
    const HEADROOM: f64 = 1.25;
    let max_scale =
        (window.shown[2] / size.width as f64).min(window.shown[3] / size.height as f64) / HEADROOM;
    let picture = picture.prepared(max_scale);
    with_scratch(picture.scratch_bytes(window.region), |scratch, resized| {
        let (planes, reduction) = picture.decode_reduced(window.region, scratch)?;
        let (shown, resized) =
            (reduction.locate(window.shown), ensure_len(resized, 3 * size.pixels())?);
        Resizer::new(planes[0].size, shown, size, window.filter).resize(&planes, resized)?;
        deliver(Plane::three(resized, size))
    })
}
