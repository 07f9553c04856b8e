//! The seam between file formats and everything else: read the header, then decode one region.

mod bmp;
mod indices;
mod jpeg;
mod other;
mod tiff;

pub(crate) use indices::decode_indices;
#[cfg(fuzzing)]
pub(super) use jpeg::decode as library_jpeg;

use super::geometry::{Rect, Size};
use super::jpeg::{Decoder, Frame, Jpeg, SeekPoints};
use super::options::DecodeOptions;
use super::orientation::Orientation;
use super::plane::{Plane, Rgb, ensure_len};
use super::seek::SeekIndex;
use crate::error::{Error, Result, guarded};
use std::sync::LazyLock;

/// A thread's reusable memory.
#[derive(Default)]
pub(crate) struct Scratch {
    decoder: Decoder,
    file: Vec<u8>,
    pixels: Vec<u8>,
    stored: Vec<u8>,
    upright: Vec<u8>,
}

impl Scratch {
    pub fn bytes(&self) -> u64 {
        let buffers = [&self.file, &self.pixels, &self.stored, &self.upright].map(Vec::capacity);
        (self.decoder.bytes() + buffers.iter().sum::<usize>()) as u64
    }
}

enum Codec<'a> {
    Jpeg(Jpeg<'a>),
    Other(other::Other<'a>),
}

/// A file whose header has been read.
pub(crate) struct Picture<'a> {
    codec: Codec<'a>,
    stored: Size,
    orientation: Orientation,
    reduces: bool,
    index: Option<&'a SeekIndex>,
}

static LIBRARY_ONLY: LazyLock<bool> =
    LazyLock::new(|| std::env::var_os("FOREBAY_JPEG").is_some_and(|choice| choice == "library"));

fn check_size(size: Size, limit: u64) -> Result<()> {
    let Size { width, height } = size;
    if size.pixels() == 0 {
        return Err(Error::corrupt(format!("its size is {width}×{height}")));
    }
    if size.pixels() as u64 > limit {
        return Err(Error::corrupt(format!(
            "{width}×{height} pixels are more than the limit of {limit}"
        ))
        .help("`DecodeOptions::max_pixels` raises the limit"));
    }
    Ok(())
}

impl<'a> Picture<'a> {
    pub fn open(file: &'a [u8], options: DecodeOptions) -> Result<Self> {
        guarded("decode", || {
            let (stored, exif, codec) = if file.starts_with(&[0xff, 0xd8]) {
                let jpeg = Jpeg::parse(file)?;
                (jpeg.size, jpeg.orientation, Codec::Jpeg(jpeg))
            } else {
                let other = other::Other::open(file, options)?;
                (other.size, other.orientation, Codec::Other(other))
            };
            check_size(stored, options.max_pixels)?;
            let orientation = Orientation::from_exif(if options.is_upright() { exif } else { 1 });
            Ok(Self { codec, stored, orientation, reduces: options.reduced_scale, index: None })
        })
    }

    pub fn indexed(self, index: Option<&'a SeekIndex>) -> Self {
        Self { index, ..self }
    }

    /// The size of the upright picture.
    pub fn size(&self) -> Size {
        self.orientation.upright_size(self.stored)
    }

    /// About how much memory it takes to decode `region`, judged by the header.
    pub fn scratch_bytes(&self, region: Rect) -> u64 {
        let planes = 3 * region.size().pixels() as u64;
        let upright = if self.orientation == Orientation::default() { 0 } else { planes };
        let decoder = match &self.codec {
            // Its scans fill in 16-bit coefficients for the whole picture.
            Codec::Jpeg(jpeg) if jpeg.progressive => 6 * self.stored.pixels() as u64,
            Codec::Jpeg(_) => planes,
            Codec::Other(other) => other.scratch_bytes(),
        };
        decoder.saturating_add(planes + upright)
    }

    /// The pixels of `region`, which lies within the upright picture. A codec may leave out any
    /// work that the region does not need, but must still refuse a truncated file.
    pub fn decode(self, region: Rect, scratch: &mut Scratch) -> Result<Rgb<'_>> {
        self.decode_reduced(region, 1.0, scratch).map(|(planes, _)| planes)
    }

    /// As `decode`, but if the options and the codec allow it, up to `max_scale` times smaller each way.
    pub fn decode_reduced(
        self,
        region: Rect,
        max_scale: f64,
        scratch: &mut Scratch,
    ) -> Result<(Rgb<'_>, Reduction)> {
        let Scratch { decoder, file, pixels, stored, upright } = scratch;
        let (orientation, wanted) =
            (self.orientation, self.orientation.stored_rect(self.stored, region));
        let scale = guarded("decode", || {
            match self.codec {
                Codec::Jpeg(jpeg) => {
                    if let Some(frame) = &Frame::new(&jpeg).filter(|_| !*LIBRARY_ONLY) {
                        let fits = |&scale: &usize| {
                            self.reduces && frame.can_reduce() && scale as f64 <= max_scale
                        };
                        let scale = [8, 4, 2].into_iter().find(fits).unwrap_or(1);
                        let (part, points) = (
                            wanted.reduced(scale),
                            self.index.map(|index| index.points(jpeg.file, frame, decoder)),
                        );
                        let out = ensure_len(stored, 3 * part.size().pixels())?;
                        if decoder.decode(
                            frame,
                            (part, scale),
                            SeekPoints(points.as_deref().unwrap_or_default()),
                            out,
                        )? {
                            return Ok(scale);
                        }
                    }
                    jpeg::decode(
                        &jpeg,
                        wanted,
                        file,
                        pixels,
                        ensure_len(stored, 3 * wanted.size().pixels())?,
                    )
                }
                Codec::Other(other) => {
                    other.decode(wanted, ensure_len(stored, 3 * wanted.size().pixels())?)
                }
            }
            .map(|()| 1)
        })?;

        let part = wanted.reduced(scale);
        let (size, covered) =
            (part.size(), Size { width: part.width * scale, height: part.height * scale });
        let within = Rect { left: wanted.left % scale, top: wanted.top % scale, ..wanted };
        let Rect { left, top, .. } = orientation.upright_rect(covered, within);
        let (planes, reduction) =
            (Plane::three(&stored[..3 * size.pixels()], size), Reduction { scale, left, top });
        if orientation == Orientation::default() {
            return Ok((planes, reduction));
        }
        let upright = ensure_len(upright, 3 * size.pixels())?;
        for (plane, out) in planes.into_iter().zip(upright.chunks_exact_mut(size.pixels())) {
            orientation.apply(plane, out);
        }
        Ok((Plane::three(upright, orientation.upright_size(size)), reduction))
    }
}

/// Each decoded pixel stands for `scale` by `scale`, and they begin a little before the region.
pub(crate) struct Reduction {
    scale: usize,
    left: usize,
    top: usize,
}

impl Reduction {
    /// Where a left, top, width and height within the region are among the decoded pixels.
    pub fn locate(&self, [left, top, width, height]: [f64; 4]) -> [f64; 4] {
        [left + self.left as f64, top + self.top as f64, width, height]
            .map(|length| length / self.scale as f64)
    }
}
