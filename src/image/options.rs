//! The settings of decoding.

use crate::macros::defaults;

/// How files become RGB pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct DecodeOptions {
    pub(crate) max_pixels: u64,
    /// `None` leaves it to the reader.
    upright: Option<bool>,
    pub(super) background: Option<[u8; 3]>,
    pub(super) reduced_scale: bool,
}

defaults!(DecodeOptions);

impl DecodeOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self { max_pixels: 150_000_000, upright: None, background: None, reduced_scale: false }
    }

    pub(crate) fn is_upright(self) -> bool {
        self.upright.unwrap_or(true)
    }

    pub(crate) fn has_background(self) -> bool {
        self.background.is_some()
    }

    /// For a reader whose pixels stay as they are stored, unless the user has said otherwise.
    pub(crate) fn stored_by_default(self) -> Self {
        self.upright(self.upright.unwrap_or(false))
    }

    /// Refuses, as corrupt, a picture whose header declares more pixels than this, before any
    /// memory is taken for it. The default is 150 million.
    pub fn max_pixels(self, max_pixels: u64) -> Self {
        Self { max_pixels, ..self }
    }

    /// Sets whether the EXIF orientation is applied. By default it is, except to scenes' frames.
    pub fn upright(self, upright: bool) -> Self {
        Self { upright: Some(upright), ..self }
    }

    /// Lets [`ImageBatch`](crate::ImageBatch) and [`SceneBatch`](crate::scenes::SceneBatch) decode a
    /// baseline JPEG at a half, a quarter or an eighth of its size, where it is to shrink at least
    /// 2.5 times. Large photos load faster, and their pixels change a little.
    pub fn reduced_scale(self) -> Self {
        Self { reduced_scale: true, ..self }
    }

    /// Blends transparent pixels onto this colour. By default alpha is dropped, as Pillow's
    /// `convert("RGB")` drops it.
    pub fn background(self, rgb: [u8; 3]) -> Self {
        Self { background: Some(rgb), ..self }
    }
}
