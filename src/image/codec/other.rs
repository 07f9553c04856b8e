//! PNG, WebP, TIFF, BMP and PNM, through the `image` crate.

use crate::error::{Error, Result};
use crate::image::encoded::DecodeOptions;
use crate::image::geometry::{Rect, Size};
use crate::image::plane::{row_triples, split};
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits};
use std::io::Cursor;

pub(super) struct Other<'a> {
    pub size: Size,
    /// The EXIF value.
    pub orientation: u8,
    decoder: Box<dyn ImageDecoder + 'a>,
    format: ImageFormat,
    background: Option<[u8; 3]>,
}

fn name(format: ImageFormat) -> String {
    format!("{format:?}").to_uppercase()
}

fn failure(format: ImageFormat, cause: ImageError) -> Error {
    let verdict = match &cause {
        ImageError::Unsupported(_) => "is not supported",
        ImageError::IoError(io) if io.kind() == std::io::ErrorKind::UnexpectedEof => "is truncated",
        _ => "is damaged",
    };
    Error::corrupt(cause).context(format!("the {} data {verdict}", name(format)))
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

impl<'a> Other<'a> {
    pub fn open(file: &'a [u8], options: DecodeOptions) -> Result<Self> {
        let format = image::guess_format(file).map_err(|_| unknown(file))?;
        // A WebP's EXIF follows its pixels, so the decoder would not miss it, and turn nothing.
        if let (ImageFormat::WebP, Some(&len)) = (format, file[4.min(file.len())..].first_chunk())
            && (file.len() as u64) < u64::from(u32::from_le_bytes(len)) + 8
        {
            return Err(Error::corrupt(format!(
                "the WEBP data is truncated: it ends at byte {}",
                file.len()
            )));
        }
        let mut reader = ImageReader::with_format(Cursor::new(file), format);
        // Pixels are limited by the caller. This bounds what a header alone can make a decoder take.
        let mut limits = Limits::default();
        limits.max_alloc = Some(options.max_pixels.saturating_mul(16).max(64 << 20));
        reader.limits(limits);
        let mut decoder = reader.into_decoder().map_err(|cause| failure(format, cause))?;
        let (width, height) = decoder.dimensions();
        Ok(Self {
            size: Size { width: width as usize, height: height as usize },
            orientation: decoder.orientation().map_or(1, |orientation| orientation.to_exif()),
            decoder: Box::new(decoder),
            format,
            background: options.background,
        })
    }

    /// Writes the three planes of `region` into `out`.
    pub fn decode(self, region: Rect, out: &mut [u8]) -> Result<()> {
        let image = DynamicImage::from_decoder(self.decoder)
            .map_err(|cause| failure(self.format, cause))?;
        let (mut values, channels) = match image {
            DynamicImage::ImageRgb8(image) => (image.into_raw(), 3),
            image => (image.into_rgba8().into_raw(), 4),
        };
        let rows = values.chunks_exact_mut(self.size.width * channels).skip(region.top);
        for (row, out) in rows.zip(row_triples(out, region.width)) {
            let row = &mut row[region.left * channels..][..region.width * channels];
            if channels == 3 {
                split::<3>(row.as_chunks().0, out);
                continue;
            }
            let pixels = row.as_chunks_mut().0;
            if let Some(under) = self.background {
                pixels.iter_mut().for_each(|over| *over = blend(*over, under));
            }
            split::<4>(pixels, out);
        }
        Ok(())
    }
}

fn blend(over: [u8; 4], under: [u8; 3]) -> [u8; 4] {
    let alpha = u32::from(over[3]);
    let mix = |c: usize| {
        ((u32::from(over[c]) * alpha + u32::from(under[c]) * (255 - alpha) + 127) / 255) as u8
    };
    [mix(0), mix(1), mix(2), 0]
}
