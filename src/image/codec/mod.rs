//! The seam between file formats and everything else: read the header, then decode one region.

mod indices;
mod jpeg;
mod jpeg_markers;
mod other;

pub(crate) use indices::decode_indices;

use super::encoded::DecodeOptions;
use super::geometry::{Rect, Size};
use super::orientation::Orientation;
use super::plane::{Plane, Rgb, room};
use crate::error::{Error, ErrorKind, Result, decoding};

/// A thread's reusable memory.
#[derive(Default)]
pub(crate) struct Scratch {
    file: Vec<u8>,
    pixels: Vec<u8>,
    stored: Vec<u8>,
    upright: Vec<u8>,
}

impl Scratch {
    /// Lets go of what an unusually large picture needed.
    pub fn trim(&mut self) {
        const MOST_KEPT: usize = 128 << 20;
        if self.file.capacity() + self.pixels.len() + self.stored.len() + self.upright.len()
            > MOST_KEPT
        {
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

fn check_size(size: Size, limit: u64) -> Result<()> {
    let Size { width, height } = size;
    if size.pixels() == 0 {
        return Err(corrupt(format!("its size is {width}×{height}")));
    }
    if size.pixels() as u64 > limit {
        return Err(corrupt(format!("{width}×{height} pixels are more than the limit of {limit}"))
            .help("`DecodeOptions::max_pixels` raises the limit"));
    }
    Ok(())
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
            check_size(stored, options.max_pixels)?;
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
    pub fn decode(self, region: Rect, scratch: &mut Scratch) -> Result<Rgb<'_>> {
        let Scratch { file, pixels, stored, upright } = scratch;
        let (wanted, len) =
            (self.orientation.stored_rect(self.stored, region), region.size().pixels());
        let stored = room(stored, 3 * len)?;
        decoding(|| match self.codec {
            Codec::Jpeg(jpeg) => jpeg::decode(&jpeg, wanted, file, pixels, stored),
            Codec::Other(other) => other.decode(wanted, stored),
        })?;
        let planes = Plane::three(stored, wanted.size());
        if self.orientation == Orientation::default() {
            return Ok(planes);
        }
        let upright = room(upright, 3 * len)?;
        for (plane, out) in planes.into_iter().zip(upright.chunks_exact_mut(len)) {
            self.orientation.apply(plane, out);
        }
        Ok(Plane::three(upright, region.size()))
    }
}
