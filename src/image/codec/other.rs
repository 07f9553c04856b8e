//! PNG, WebP, TIFF, BMP, GIF and PNM, whose headers and unusual forms go to the `image` crate.

use super::interleaved::PlaneWriter;
use super::png::Png;
use super::tiff::{self, Tiff};
use super::{bmp, webp};
use crate::error::{Error, ErrorKind, Result, library_call};
use crate::image::geometry::{Rect, Size};
use crate::image::ifd::Ifd;
use crate::image::metadata::Metadata;
use crate::image::options::DecodeOptions;
use crate::image::plane::zeroed;
use image::{ColorType, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits};
use std::io::Cursor;

enum Decoder<'a> {
    Library(Box<dyn ImageDecoder + 'a>),
    Tiff(Tiff<'a>),
}

pub(super) struct Other<'a> {
    pub size: Size,
    /// The EXIF value.
    pub orientation: u8,
    file: &'a [u8],
    decoder: Decoder<'a>,
    format: ImageFormat,
    options: DecodeOptions,
}

fn call<T>(format: ImageFormat, call: impl FnOnce() -> Result<T, ImageError>) -> Result<T> {
    let name = || format!("{format:?}").to_uppercase();
    library_call("image", call)?.map_err(|cause| {
        let verdict = match &cause {
            ImageError::Unsupported(_) => "is not supported",
            ImageError::IoError(io) => match io.kind() {
                std::io::ErrorKind::OutOfMemory => {
                    return Error::new(ErrorKind::OutOfMemory, "there is no memory to decode it");
                }
                std::io::ErrorKind::UnexpectedEof => "is truncated",
                _ => "is damaged",
            },
            _ => "is damaged",
        };
        Error::corrupt(cause).context(format!("the {} data {verdict}", name()))
    })
}

/// The name of a format that is recognised but not decoded.
fn unsupported_format(file: &[u8]) -> Option<&'static str> {
    let brand = file.get(4..12).unwrap_or_default();
    Some(match (file, brand) {
        (_, b"ftypavif" | b"ftypavis") => "AVIF",
        (_, b"ftypheic" | b"ftypheix" | b"ftypmif1" | b"ftypmsf1") => "HEIF",
        ([0xff, 0x0a, ..], _) | (_, b"JXL \r\n\x87\n") => "JPEG XL",
        ([0xff, 0x4f, 0xff, 0x51, ..], _) | (_, b"jP  \r\n\x87\n") => "JPEG 2000",
        ([b'8', b'B', b'P', b'S', ..], _) => "Photoshop's format",
        _ if file.get(128..132) == Some(b"DICM") => "DICOM",
        _ => return None,
    })
}

fn unknown(file: &[u8]) -> Error {
    Error::corrupt(match file {
        [] => "the file is empty".to_owned(),
        _ if file.starts_with(b"version https://git-lfs") => {
            "it is a Git LFS pointer, not an image".into()
        }
        _ => format!(
            "it is not an image in a known format: it begins with \"{}\"",
            file[..file.len().min(16)].escape_ascii()
        ),
    })
}

fn library_decoder<'a>(
    file: &'a [u8],
    format: ImageFormat,
    options: DecodeOptions,
) -> Result<Box<dyn ImageDecoder + 'a>> {
    let mut reader = ImageReader::with_format(Cursor::new(file), format);
    // Pixels are limited by the caller. This bounds what a header alone can make a decoder take.
    let mut limits = Limits::default();
    limits.max_alloc = Some(options.max_pixels.saturating_mul(16).max(64 << 20));
    reader.limits(limits);
    Ok(Box::new(call(format, || reader.into_decoder())?))
}

fn read_pixels(
    decoder: Box<dyn ImageDecoder + '_>,
    format: ImageFormat,
) -> Result<(Vec<u8>, ColorType)> {
    let (mut pixels, colour) = (zeroed(decoder.total_bytes() as usize)?, decoder.color_type());
    call(format, || decoder.read_image(&mut pixels)).map(|()| (pixels, colour))
}

impl<'a> Other<'a> {
    pub fn open(file: &'a [u8], options: DecodeOptions) -> Result<Self> {
        let format = match (Ifd::new(file), unsupported_format(file)) {
            (Some(_), _) => ImageFormat::Tiff,
            (_, Some(name)) => return Err(Error::corrupt(format!("{name} is not supported"))),
            _ => image::guess_format(file).map_err(|_| unknown(file))?,
        };
        let metadata = match format {
            ImageFormat::Png => Metadata::of_png(file)?,
            ImageFormat::WebP => Metadata::of_webp(file)?,
            ImageFormat::Tiff => Metadata::of_tiff(file),
            _ => Metadata::default(),
        };
        let (size, decoder) = match Tiff::open(file) {
            Some(tiff) => (tiff.size, Decoder::Tiff(tiff)),
            None => {
                let decoder = library_decoder(file, format, options)?;
                let (width, height) = decoder.dimensions();
                (Size { width: width as usize, height: height as usize }, Decoder::Library(decoder))
            }
        };
        Ok(Self { size, orientation: metadata.orientation(), file, decoder, format, options })
    }

    /// About how much memory the decoder takes.
    pub fn scratch_bytes(&self) -> u64 {
        match &self.decoder {
            // The PNG decoder works row by row. The others keep a second copy of the pixels.
            Decoder::Library(decoder) if self.format == ImageFormat::Png => decoder.total_bytes(),
            Decoder::Library(decoder) => decoder.total_bytes().saturating_mul(2),
            Decoder::Tiff(_) => self.size.pixels() as u64 * 12,
        }
    }

    /// Writes the three or four planes of `region` into `out`. The buffers are for its own use.
    pub fn decode(self, region: Rect, buffers: [&mut Vec<u8>; 2], out: &mut [u8]) -> Result<()> {
        let Self { file, format, size, options, .. } = self;
        let writer = PlaneWriter::new(out, region.size(), options.background);
        let is_done = match format {
            ImageFormat::Png => Png::open(file, writer.needs_alpha())
                .map_or(Ok(false), |png| png.decode(region, buffers, writer))?,
            ImageFormat::WebP => webp::decode(file, (size, region), buffers[0], writer)?,
            _ => false,
        };
        if is_done { Ok(()) } else { self.decode_by_library(region, out) }
    }

    /// Decodes the whole picture to get the region.
    pub fn decode_by_library(self, region: Rect, out: &mut [u8]) -> Result<()> {
        let Self { file, format, size, options, .. } = self;
        let (pixels, colour) = match self.decoder {
            Decoder::Tiff(tiff) => (tiff.decode()?, ColorType::Rgba8),
            _ if format == ImageFormat::Bmp && bmp::is_run_length_encoded(file) => {
                read_pixels(library_decoder(&bmp::expanded(file, size)?, format, options)?, format)?
            }
            Decoder::Library(decoder) => read_pixels(decoder, format)?,
        };
        let mut writer = PlaneWriter::new(out, region.size(), options.background);
        writer.is_premultiplied = colour.has_alpha() && tiff::is_premultiplied(file);
        let pixel_len = usize::from(colour.bytes_per_pixel());
        for row in pixels.chunks_exact(size.width * pixel_len).skip(region.top).take(region.height)
        {
            writer.write(&row[region.left * pixel_len..], colour);
        }
        Ok(())
    }
}
