//! The seam between file formats and everything else: read the header, then decode one region.

mod bmp;
mod indices;
mod interleaved;
mod jpeg;
mod other;
mod png;
mod tiff;
mod unfilter;
mod webp;

pub(crate) use indices::{IndexValues, Indices};
#[cfg(fuzzing)]
pub(super) use jpeg::decode as library_jpeg;

use super::cache::{Entry, PixelCache};
use super::geometry::{Rect, Size};
use super::jpeg::{Decoder, Frame, Jpeg, SeekPoints};
use super::options::DecodeOptions;
use super::orientation::Orientation;
use super::plane::{Plane, Rgb, ensure_len};
use super::seek::SeekIndex;
use crate::error::{Error, Result, guarded};
use std::sync::LazyLock;

#[cfg(fuzzing)]
pub(super) fn library_other(
    file: &[u8],
    options: DecodeOptions,
    region: Rect,
    out: &mut [u8],
) -> Result<()> {
    other::Other::open(file, options)?.decode_by_library(region, out)
}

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
    /// With its frame, if the project's own decoder takes it.
    Jpeg(Jpeg<'a>, Option<Box<Frame<'a>>>),
    Other(other::Other<'a>),
}

/// A file whose header has been read.
pub(crate) struct Picture<'a> {
    file: &'a [u8],
    options: DecodeOptions,
    codec: Codec<'a>,
    stored: Size,
    orientation: Orientation,
    index: Option<&'a SeekIndex>,
    cache: Option<&'a PixelCache>,
    /// How many stored pixels become one, each way.
    scale: usize,
    /// 4 if the alpha is decoded too.
    planes: usize,
    entry: Entry<'a>,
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
                let frame = Frame::new(&jpeg).filter(|_| !*LIBRARY_ONLY).map(Box::new);
                (jpeg.size, jpeg.orientation, Codec::Jpeg(jpeg, frame))
            } else {
                let other = other::Other::open(file, options)?;
                (other.size, other.orientation, Codec::Other(other))
            };
            check_size(stored, options.max_pixels)?;
            let orientation = Orientation::from_exif(if options.is_upright() { exif } else { 1 });
            Ok(Self {
                file,
                options,
                codec,
                stored,
                orientation,
                index: None,
                cache: None,
                scale: 1,
                planes: 3,
                entry: Entry::Unavailable,
            })
        })
    }

    pub fn indexed(self, index: Option<&'a SeekIndex>) -> Self {
        Self { index, ..self }
    }

    pub fn cached(self, cache: Option<&'a PixelCache>) -> Self {
        Self { cache, ..self }
    }

    /// Sets whether `decode_reduced` gives the alpha of a format that can have any.
    pub fn with_alpha(self, is_wanted: bool) -> Self {
        Self { planes: 3 + usize::from(is_wanted && matches!(self.codec, Codec::Other(_))), ..self }
    }

    /// If the options and the codec allow it, `decode_reduced` gives up to `max_scale` times fewer pixels
    /// each way. This also looks for those in the cache.
    pub fn prepared(self, max_scale: f64) -> Self {
        let reduces = self.options.reduced_scale
            && matches!(&self.codec, Codec::Jpeg(_, Some(frame)) if frame.can_reduce());
        let scale = [8, 4, 2].into_iter().find(|&scale| reduces && scale as f64 <= max_scale);
        let scale = scale.unwrap_or(1);
        let len = self.planes * self.stored.whole().reduced(scale).size().pixels();
        let look_up = |cache: &'a PixelCache| {
            cache.entry(self.file, self.options, (scale, self.planes, *LIBRARY_ONLY), len)
        };
        Self { scale, entry: self.cache.map_or(Entry::Unavailable, look_up), ..self }
    }

    /// The size of the upright picture.
    pub fn size(&self) -> Size {
        self.orientation.upright_size(self.stored)
    }

    pub fn stored_size(&self) -> Size {
        self.stored
    }

    /// About how much memory it takes to decode `region`, judged by the header.
    pub fn scratch_bytes(&self, region: Rect) -> u64 {
        let decoded = if let Entry::Vacant(_) = self.entry { self.stored } else { region.size() };
        let planes = (self.planes * decoded.pixels()) as u64;
        let upright = if self.orientation == Orientation::default() { 0 } else { planes };
        let decoder = match &self.codec {
            _ if matches!(self.entry, Entry::Occupied(_)) => return upright,
            // Its scans fill in 16-bit coefficients for the whole picture.
            Codec::Jpeg(jpeg, _) if jpeg.progressive => 6 * self.stored.pixels() as u64 + planes,
            Codec::Jpeg(..) => planes,
            Codec::Other(other) => other.scratch_bytes(),
        };
        decoder.saturating_add(planes + upright)
    }

    /// The pixels of `region`, which lies within the upright picture. A codec may leave out any
    /// work that the region does not need, but must still refuse a truncated file.
    pub fn decode<'s>(self, region: Rect, scratch: &'s mut Scratch) -> Result<Rgb<'s>>
    where
        'a: 's,
    {
        self.decode_reduced(region, scratch).map(|(planes, ..)| planes)
    }

    /// As `decode`, for a picture that may have been `prepared` for a smaller scale. It gives any alpha too.
    pub fn decode_reduced<'s>(
        mut self,
        region: Rect,
        scratch: &'s mut Scratch,
    ) -> Result<(Rgb<'s>, Option<Plane<'s>>, Reduction)>
    where
        'a: 's,
    {
        let (orientation, wanted) =
            (self.orientation, self.orientation.stored_rect(self.stored, region));
        let (mut scale, count) = (self.scale, self.planes);
        let whole = self.stored.whole().reduced(scale).size();
        let (values, size, part) = match self.whole_in_cache(scratch) {
            Some(values) => (values, whole, wanted.reduced(scale)),
            None => {
                if !self.decode_stored(wanted, scale, scratch)? {
                    scale = 1;
                }
                let size = wanted.reduced(scale).size();
                (&scratch.stored[..], size, size.whole())
            }
        };

        let alpha = |values: &'s [u8], size: Size| {
            (count == 4).then(|| Plane::whole(&values[3 * size.pixels()..], size))
        };
        let planes = Plane::three(values, size).map(|plane| plane.part(part));
        let stored_alpha = alpha(values, size).map(|plane| plane.part(part));
        let (size, covered) =
            (part.size(), Size { width: part.width * scale, height: part.height * scale });
        let within = Rect { left: wanted.left % scale, top: wanted.top % scale, ..wanted };
        let Rect { left, top, .. } = orientation.upright_rect(covered, within);
        let reduction = Reduction { scale, left, top };
        if orientation == Orientation::default() {
            return Ok((planes, stored_alpha, reduction));
        }
        let upright = ensure_len(&mut scratch.upright, count * size.pixels())?;
        for (plane, out) in
            planes.into_iter().chain(stored_alpha).zip(upright.chunks_exact_mut(size.pixels()))
        {
            orientation.apply(plane, out);
        }
        let size = orientation.upright_size(size);
        Ok((Plane::three(upright, size), alpha(upright, size), reduction))
    }

    /// The planes of all the stored pixels, if the cache has them or can take them. A picture that is
    /// irregular anywhere stays out, because a region of it may not be, and would then differ.
    fn whole_in_cache(&mut self, scratch: &mut Scratch) -> Option<&'a [u8]> {
        let (whole, scale) = (self.stored.whole(), self.scale);
        let len = self.planes * whole.reduced(scale).size().pixels();
        match std::mem::replace(&mut self.entry, Entry::Unavailable) {
            Entry::Occupied(values) => Some(values),
            Entry::Vacant(entry) => {
                let again =
                    Self { planes: self.planes, ..Self::open(self.file, self.options).ok()? };
                again.decode_stored(whole, scale, scratch).ok()?.then_some(())?;
                entry.insert(&scratch.stored[..len])
            }
            Entry::Unavailable => None,
        }
    }

    /// Fills `scratch.stored` with the planes of `wanted`, at one `scale`th of its size. Gives false if
    /// the project's JPEG decoder has left it to the library, which keeps the full size.
    fn decode_stored(self, wanted: Rect, scale: usize, scratch: &mut Scratch) -> Result<bool> {
        let Scratch { decoder, file, pixels, stored, .. } = scratch;
        let len = self.planes * wanted.size().pixels();
        guarded("decode", || match self.codec {
            Codec::Jpeg(jpeg, frame) => {
                if let Some(frame) = &frame {
                    let points = self.index.map(|index| index.points(jpeg.file, frame, decoder));
                    let points = SeekPoints(points.as_deref().unwrap_or_default());
                    let part = wanted.reduced(scale);
                    let out = ensure_len(stored, 3 * part.size().pixels())?;
                    if decoder.decode(frame, (part, scale), points, out)? {
                        return Ok(true);
                    }
                }
                jpeg::decode(&jpeg, wanted, file, pixels, ensure_len(stored, len)?)?;
                Ok(frame.is_none())
            }
            Codec::Other(other) => {
                other.decode(wanted, [pixels, file], ensure_len(stored, len)?).map(|()| true)
            }
        })
    }
}

/// Each decoded pixel stands for `scale` by `scale`, and they begin a little before the region.
pub(crate) struct Reduction {
    scale: usize,
    left: usize,
    top: usize,
}

impl Reduction {
    /// The decoded pixels that hold a `part` of the region, and where a left, top, width and height
    /// within that part are among those.
    pub fn locate(&self, part: Rect, [left, top, width, height]: [f64; 4]) -> (Rect, [f64; 4]) {
        let part = Rect { left: part.left + self.left, top: part.top + self.top, ..part };
        let (x, y) = ((part.left % self.scale) as f64, (part.top % self.scale) as f64);
        (
            part.reduced(self.scale),
            [left + x, top + y, width, height].map(|length| length / self.scale as f64),
        )
    }
}
