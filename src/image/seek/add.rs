//! Fills a seek index ahead of its use.

use super::index::SeekIndex;
use crate::error::Result;
use crate::image::encoded::EncodedImage;
use crate::image::jpeg::{Decoder, Frame, Jpeg};
use std::cell::RefCell;

impl SeekIndex {
    /// Gives a file its entry ahead of time, and says whether it has one. It has none if it is not a
    /// baseline JPEG, is damaged, or is under 2.6 kB. Fails if the index cannot be written.
    pub fn add(&self, image: &EncodedImage) -> Result<bool> {
        thread_local!(static DECODER: RefCell<Decoder> = RefCell::default());
        let file = image.as_bytes();
        let jpeg = file.starts_with(&[0xff, 0xd8]).then(|| Jpeg::parse(file).ok()).flatten();
        let Some(frame) = jpeg.filter(|jpeg| jpeg.size.pixels() > 0).as_ref().and_then(Frame::new)
        else {
            return Ok(false);
        };
        DECODER
            .with_borrow_mut(|decoder| self.entry(file, &frame, decoder, true))
            .map(|points| !points.is_empty())
    }
}
