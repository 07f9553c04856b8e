//! The seam between file formats and everything else: read the header, then decode one region.

mod jpeg;
mod jpeg_markers;
mod other;

use super::encoded::DecodeOptions;
use super::geometry::{Rect, Rgbx, Size, View, room};
use super::orientation::Orientation;
use crate::error::{Error, ErrorKind, Result, decoding};

/// A thread's reusable memory.
#[derive(Default)]
pub(crate) struct Scratch {
    file: Vec<u8>,
    stored: Vec<Rgbx>,
    upright: Vec<Rgbx>,
}

impl Scratch {
    /// Lets go of what an unusually large picture needed.
    pub fn trim(&mut self) {
        const MOST_KEPT: usize = 128 << 20;
        if self.file.capacity() + 4 * (self.stored.len() + self.upright.len()) > MOST_KEPT {
            *self = Self::default();
        }
    }
}

enum Codec<'a> {
    Jpeg(jpeg_markers::Jpeg<'a>),
    Other(other::Other<'a>),
}

/// A file whose header has been read.
pub(crate) struct Picture<'a> {
    codec: Codec<'a>,
    stored: Size,
    orientation: Orientation,
}

fn corrupt(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Corrupt, message)
}

impl<'a> Picture<'a> {
    pub fn open(file: &'a [u8], options: DecodeOptions) -> Result<Self> {
        decoding(|| {
            let (stored, exif, codec) = if file.starts_with(&[0xff, 0xd8]) {
                let jpeg = jpeg_markers::Jpeg::parse(file)?;
                (jpeg.size, jpeg.orientation, Codec::Jpeg(jpeg))
            } else {
                let other = other::Other::open(file, options)?;
                (other.size, other.orientation, Codec::Other(other))
            };
            let Size { width, height } = stored;
            if stored.pixels() == 0 {
                return Err(corrupt(format!("its size is {width}×{height}")));
            }
            if stored.pixels() as u64 > options.max_pixels {
                let limit = options.max_pixels;
                return Err(corrupt(format!(
                    "{width}×{height} pixels are more than the limit of {limit}"
                ))
                .help("`DecodeOptions::max_pixels` raises the limit"));
            }
            let orientation = Orientation::from_exif(if options.upright { exif } else { 1 });
            Ok(Self { codec, stored, orientation })
        })
    }

    /// The size of the upright picture.
    pub fn size(&self) -> Size {
        self.orientation.upright_size(self.stored)
    }

    /// The pixels of `region`, which lies within the upright picture. A codec may leave out any
    /// work that the region does not need, but must still refuse a truncated file.
    pub fn decode(self, region: Rect, scratch: &mut Scratch) -> Result<View<'_>> {
        let Scratch { file, stored, upright } = scratch;
        let wanted = self.orientation.stored_rect(self.stored, region);
        let view = decoding(|| match self.codec {
            Codec::Jpeg(jpeg) => jpeg::decode(&jpeg, wanted, file, stored),
            Codec::Other(other) => other.decode(wanted, stored),
        })?;
        if self.orientation == Orientation::default() {
            return Ok(view);
        }
        let upright = room(upright, region.size().pixels())?;
        self.orientation.apply(view, upright);
        Ok(View::whole(upright, region.size()))
    }
}
