//! The kinds of TIFF that the `image` crate refuses or misreads: palette, YCbCr, grey of unusual
//! types or with alpha, and planar tiles. The `tiff` crate gives their samples, chunk by chunk.

use crate::error::{Error, Result, library_call};
use crate::image::geometry::Size;
use crate::image::ifd::Ifd;
use crate::image::plane::zeroed;
use crate::warning::warn;
use std::io::Cursor;
use tiff::TiffError;
use tiff::decoder::{Decoder, DecodingResult, Limits};

const BITS_PER_SAMPLE: u16 = 258;
const COMPRESSION: u16 = 259;
const PHOTOMETRIC: u16 = 262;
const SAMPLES_PER_PIXEL: u16 = 277;
const PLANAR_CONFIGURATION: u16 = 284;
const COLOR_MAP: u16 = 320;
const TILE_WIDTH: u16 = 322;
const EXTRA_SAMPLES: u16 = 338;
const SAMPLE_FORMAT: u16 = 339;
const YCBCR_SUBSAMPLING: u16 = 530;

/// The photometric interpretation.
#[derive(Clone, Copy, PartialEq)]
enum Colour {
    WhiteIsZero,
    BlackIsZero,
    Rgb,
    Palette,
    Cmyk,
    YCbCr,
}

pub(super) struct Tiff<'a> {
    pub size: Size,
    file: &'a [u8],
    ifd: Ifd<'a>,
    colour: Colour,
    bits: usize,
    samples: usize,
    is_planar: bool,
}

/// Whether the colours have been multiplied by the alpha.
pub(super) fn is_premultiplied(file: &[u8]) -> bool {
    Ifd::new(file).and_then(|ifd| ifd.first(EXTRA_SAMPLES)) == Some(1)
}

fn unsupported(what: &str) -> Error {
    Error::corrupt(format!("TIFF with {what} is not supported"))
}

fn call<T>(call: impl FnOnce() -> Result<T, TiffError>) -> Result<T> {
    library_call("TIFF", call)?.map_err(|cause| {
        let verdict = match &cause {
            TiffError::UnsupportedError(_) => "is not supported",
            TiffError::IoError(io) if io.kind() == std::io::ErrorKind::UnexpectedEof => {
                "is truncated"
            }
            _ => "is damaged",
        };
        Error::corrupt(cause).context(format!("the TIFF data {verdict}"))
    })
}

impl<'a> Tiff<'a> {
    /// `None` if the `image` crate should take the file.
    pub fn open(file: &'a [u8]) -> Option<Self> {
        let ifd = Ifd::new(file)?;
        let or_one = |tag| ifd.first(tag).unwrap_or(1);
        let colour = match ifd.first(PHOTOMETRIC)? {
            0 => Colour::WhiteIsZero,
            1 => Colour::BlackIsZero,
            2 => Colour::Rgb,
            3 => Colour::Palette,
            5 => Colour::Cmyk,
            6 => Colour::YCbCr,
            _ => return None,
        };
        let (bits, samples) = (or_one(BITS_PER_SAMPLE), or_one(SAMPLES_PER_PIXEL));
        let is_planar = or_one(PLANAR_CONFIGURATION) == 2 && samples > 1;
        let is_usual = match colour {
            Colour::Palette | Colour::YCbCr => false,
            Colour::Rgb | Colour::Cmyk => !(is_planar && ifd.first(TILE_WIDTH).is_some()),
            _ => samples == 1 && matches!(bits, 1 | 8 | 16) && or_one(SAMPLE_FORMAT) == 1,
        };
        let size = Size { width: ifd.first(256)?, height: ifd.first(257)? };
        (!is_usual).then_some(Self { size, file, ifd, colour, bits, samples, is_planar })
    }

    /// The samples that make a colour, before any alpha.
    fn channels(&self) -> usize {
        match self.colour {
            Colour::Rgb | Colour::YCbCr => 3,
            Colour::Cmyk => 4,
            _ => 1,
        }
    }

    fn check(&self) -> Result<()> {
        let is_jpeg = self.ifd.first(COMPRESSION) == Some(7);
        let is_subsampled = !self.ifd.values(YCBCR_SUBSAMPLING).eq([1, 1]);
        if !(self.channels()..=self.channels() + 1).contains(&self.samples) {
            Err(unsupported(&format!("{} bands", self.samples)))
        } else if !self.bits.is_power_of_two() || self.colour == Colour::Palette && self.bits > 8 {
            Err(unsupported(&format!("{}-bit samples", self.bits)))
        } else if self.colour == Colour::YCbCr && is_subsampled && !is_jpeg {
            Err(unsupported("subsampled YCbCr outside JPEG"))
        } else {
            Ok(())
        }
    }

    /// The picture as 8-bit RGBA.
    pub fn decode(&self) -> Result<Vec<u8>> {
        self.check()?;
        let colour_map: Vec<_> = self.ifd.values(COLOR_MAP).take(768).collect();
        let colours = 1 << self.bits.min(8);
        if self.colour == Colour::Palette && colour_map.len() < 3 * colours {
            return Err(Error::corrupt("the TIFF data is damaged: its palette is incomplete"));
        }
        let samples = self.samples()?;
        let mut pixels = zeroed::<[u8; 4]>(self.size.pixels())?;
        for (out, pixel) in pixels.iter_mut().zip(samples.chunks_exact(self.samples)) {
            let [r, g, b] = match self.colour {
                Colour::WhiteIsZero => [255 - pixel[0]; 3],
                Colour::BlackIsZero => [pixel[0]; 3],
                Colour::Rgb => [pixel[0], pixel[1], pixel[2]],
                Colour::YCbCr => ycbcr_to_rgb(pixel),
                Colour::Palette => {
                    [0, 1, 2].map(|c| (colour_map[c * colours + usize::from(pixel[0])] >> 8) as u8)
                }
                Colour::Cmyk => [0, 1, 2].map(|c| {
                    ((u32::from(255 - pixel[c]) * u32::from(255 - pixel[3]) + 127) / 255) as u8
                }),
            };
            *out = [r, g, b, pixel.get(self.channels()).copied().unwrap_or(255)];
        }
        Ok(pixels.into_flattened())
    }

    /// Every pixel's samples, in 8 bits each.
    fn samples(&self) -> Result<Vec<u8>> {
        // Told that they are plain grey bands, the crate hands over samples of any meaning.
        let mut copy = zeroed(self.file.len())?;
        copy.copy_from_slice(self.file);
        copy[self.ifd.low_byte(PHOTOMETRIC).expect("`open` has read the tag")] = 1;
        let mut limits = Limits::default();
        limits.decoding_buffer_size = self.size.pixels().saturating_mul(40).max(64 << 20);
        limits.intermediate_buffer_size = copy.len().max(64 << 20);
        let mut decoder = call(|| Ok(Decoder::new(Cursor::new(&copy[..]))?.with_limits(limits)))?;

        let (Size { width, height }, chunk) = (self.size, call(|| Ok(decoder.chunk_dimensions()))?);
        let (chunk_width, chunk_height) = (chunk.0.max(1) as usize, chunk.1.max(1) as usize);
        let (columns, rows) = (width.div_ceil(chunk_width), height.div_ceil(chunk_height));
        let (planes, per_pixel) =
            if self.is_planar { (self.samples, 1) } else { (1, self.samples) };
        let mut out = zeroed(self.size.pixels() * self.samples)?;
        for number in 0..planes * rows * columns {
            let (plane, row, column) =
                (number / columns / rows, number / columns % rows, number % columns);
            let (left, top) = (column * chunk_width, row * chunk_height);
            let values = self.to_bytes(call(|| decoder.read_chunk(number as u32))?);
            let (used_width, used_height) =
                (chunk_width.min(width - left), chunk_height.min(height - top));
            let row_len = (used_width * per_pixel * self.bits.min(8)).div_ceil(8);
            if values.len() < row_len * used_height {
                return Err(Error::corrupt(format!(
                    "the TIFF data is damaged: chunk {number} is short"
                )));
            }
            for (y, row) in (top..top + used_height).zip(values.chunks_exact(row_len)) {
                let outs =
                    out[(y * width + left) * self.samples + plane..].iter_mut().step_by(planes);
                for (out, place) in outs.zip(0..used_width * per_pixel) {
                    *out = self.unpack(row, place);
                }
            }
        }
        let is_float = self.ifd.first(SAMPLE_FORMAT) == Some(3);
        if is_float && self.channels() == 1 && out.iter().all(|&value| value <= 1) {
            warn("a grey TIFF of floats is black: as in Pillow, its values are taken as 0 to 255");
        }
        Ok(out)
    }

    /// Sample number `place` of a row. Those of under 8 bits are scaled up, unless they are indices.
    fn unpack(&self, row: &[u8], place: usize) -> u8 {
        if self.bits >= 8 {
            return row[place];
        }
        let value = row[place * self.bits / 8] << (place * self.bits % 8) >> (8 - self.bits);
        if self.colour == Colour::Palette { value } else { value * (255 / ((1 << self.bits) - 1)) }
    }

    /// 16-bit values are scaled, as in other formats, and so are float colours from 0 to 1. Other
    /// numbers have no natural range, and are clipped as Pillow clips them.
    fn to_bytes(&self, values: DecodingResult) -> Vec<u8> {
        fn clip<T>(values: Vec<T>, to_float: impl Fn(T) -> f64) -> Vec<u8> {
            values.into_iter().map(|value| to_float(value) as u8).collect()
        }
        let float = |value: f64| if self.channels() == 1 { value } else { value * 255.0 + 0.5 };
        match values {
            DecodingResult::U8(values) => values,
            DecodingResult::U16(values) => clip(values, |value| f64::from(value) / 257.0 + 0.5),
            DecodingResult::U32(values) => clip(values, f64::from),
            DecodingResult::U64(values) => clip(values, |value| value as f64),
            DecodingResult::I8(values) => clip(values, f64::from),
            DecodingResult::I16(values) => clip(values, f64::from),
            DecodingResult::I32(values) => clip(values, f64::from),
            DecodingResult::I64(values) => clip(values, |value| value as f64),
            DecodingResult::F16(values) => clip(values, |value| float(value.into())),
            DecodingResult::F32(values) => clip(values, |value| float(value.into())),
            DecodingResult::F64(values) => clip(values, float),
        }
    }
}

/// JFIF's conversion, which is also TIFF's default.
fn ycbcr_to_rgb(pixel: &[u8]) -> [u8; 3] {
    let [y, cb, cr] = [0, 1, 2].map(|c| f32::from(pixel[c]));
    let (cb, cr) = (cb - 128.0, cr - 128.0);
    [1.402 * cr, -0.344_136 * cb - 0.714_136 * cr, 1.772 * cb].map(|shift| (y + shift + 0.5) as u8)
}
