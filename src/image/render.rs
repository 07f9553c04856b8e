//! From a file to resized pixels, in the thread's own memory.

use super::codec::{Picture, Scratch};
use super::geometry::Size;
use super::plane::{Plane, Rgb, room};
use super::resize::Resizer;
use super::window::Window;
use crate::error::Result;
use std::cell::Cell;

type Memory = Box<(Scratch, Vec<u8>)>;

thread_local!(static MEMORY: Cell<Option<Memory>> = const { Cell::new(None) });

/// Lends out the thread's memory for decoding, and a buffer for what is made of the result.
pub(crate) fn with_scratch<T>(
    work: impl FnOnce(&mut Scratch, &mut Vec<u8>) -> Result<T>,
) -> Result<T> {
    let mut memory = MEMORY.take().unwrap_or_default();
    let done = work(&mut memory.0, &mut memory.1)?;
    memory.0.trim();
    MEMORY.set(Some(memory));
    Ok(done)
}

/// Decodes what `window` needs, resizes it to `size`, and lends the pixels to `deliver`.
pub(crate) fn render<T>(
    picture: Picture,
    window: Window,
    size: Size,
    deliver: impl FnOnce(Rgb) -> Result<T>,
) -> Result<T> {
    with_scratch(|scratch, resized| {
        // The filter still has the last word, so that the decoder's boxes do not alias.
        const HEADROOM: f64 = 1.25;
        let most = (window.shown[2] / size.width as f64).min(window.shown[3] / size.height as f64)
            / HEADROOM;
        let (planes, reduction) = picture.decode_reduced(window.region, most, scratch)?;
        let (shown, resized) = (reduction.locate(window.shown), room(resized, 3 * size.pixels())?);
        Resizer::new(planes[0].size, shown, size, window.filter).resize(&planes, resized)?;
        deliver(Plane::three(resized, size))
    })
}
