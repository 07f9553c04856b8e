//! From a file to resized pixels, in the thread's own memory.

use super::codec::{Picture, Scratch};
use super::geometry::{Rgbx, Size, Window};
use super::resize::Resizer;
use crate::error::Result;
use std::cell::Cell;

thread_local!(static MEMORY: Cell<Option<Box<(Scratch, Resizer)>>> = const { Cell::new(None) });

/// Decodes what `window` needs, resizes it to `size`, and lends the pixels to `deliver`.
pub(crate) fn render(
    picture: Picture,
    window: Window,
    size: Size,
    deliver: impl FnOnce(&[Rgbx]),
) -> Result<()> {
    let mut memory = MEMORY.take().unwrap_or_default();
    let (scratch, resizer) = &mut *memory;
    deliver(resizer.resize(picture.decode(window.region, scratch)?, window, size)?);
    scratch.trim();
    MEMORY.set(Some(memory));
    Ok(())
}
