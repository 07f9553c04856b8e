//! Finds a picture's orientation wherever Pillow does: in its EXIF data, or else in its XMP.

use super::ifd::Ifd;
use crate::error::{Error, Result};
use std::io::Read;

const ORIENTATION_TAG: u16 = 274;
const XMP_TAG: u16 = 700;
/// Of a PNG's compressed text. An orientation lies near the start of either kind of metadata.
const MAX_TEXT_BYTES: u64 = 1 << 20;

/// The first orientation that each kind of metadata has given.
#[derive(Default)]
pub(super) struct Metadata {
    exif: Option<u8>,
    xmp: Option<u8>,
}

impl Metadata {
    /// The EXIF value, which is 1 for an upright picture.
    pub fn orientation(&self) -> u8 {
        self.exif.or(self.xmp).unwrap_or(1)
    }

    pub fn read_exif(&mut self, mut exif: &[u8]) {
        // JPEG needs this prefix, and writers leave it on when they copy the data to other formats.
        while let Some(rest) = exif.strip_prefix(b"Exif\0\0") {
            exif = rest;
        }
        let find = || Ifd::new(exif)?.first(ORIENTATION_TAG)?.try_into().ok();
        self.exif = self.exif.or_else(find);
    }

    pub fn read_xmp(&mut self, xmp: &[u8]) {
        const NAME: &[u8] = b"tiff:Orientation";
        let digit = |start: usize| match xmp[start + NAME.len()..] {
            [b'=', b'"', digit @ b'0'..=b'9', ..] | [b'>', digit @ b'0'..=b'9', ..] => {
                Some(digit - b'0')
            }
            _ => None,
        };
        self.xmp = self.xmp.or_else(|| memchr::memmem::find_iter(xmp, NAME).find_map(digit));
    }

    pub fn of_tiff(file: &[u8]) -> Self {
        let mut metadata = Self::default();
        metadata.read_exif(file);
        metadata.read_xmp(Ifd::new(file).and_then(|ifd| ifd.bytes(XMP_TAG)).unwrap_or_default());
        metadata
    }

    /// The metadata follows the pixels, so a decoder would not notice that it is cut off.
    pub fn of_webp(file: &[u8]) -> Result<Self> {
        let len = file.get(4..).and_then(<[u8]>::first_chunk).map(|len| u32::from_le_bytes(*len));
        let body = len.and_then(|len| file.get(12..len as usize + 8));
        let (mut rest, mut metadata) = (body.ok_or_else(|| cut("WEBP", file))?, Self::default());
        while let Some((&[a, b, c, d, len @ ..], after)) = rest.split_first_chunk::<8>() {
            let len = u32::from_le_bytes(len) as usize;
            match (&[a, b, c, d], after.get(..len)) {
                (b"EXIF", Some(data)) => metadata.read_exif(data),
                (b"XMP ", Some(data)) => metadata.read_xmp(data),
                _ => {}
            }
            rest = after.get(len + len % 2..).unwrap_or_default();
        }
        Ok(metadata)
    }

    /// The metadata may come before or after the pixels.
    pub fn of_png(file: &[u8]) -> Result<Self> {
        let (mut rest, mut metadata) = (file.get(8..).unwrap_or_default(), Self::default());
        while let Some((&[len @ .., a, b, c, d], after)) = rest.split_first_chunk::<8>() {
            let (len, kind) = (u32::from_be_bytes(len) as usize, [a, b, c, d]);
            match (&kind, after.get(..len)) {
                (b"IEND", _) => break,
                (b"eXIf", Some(data)) => metadata.read_exif(data),
                (b"tEXt" | b"zTXt" | b"iTXt", Some(data)) => drop(metadata.read_text(kind, data)),
                (b"eXIf" | b"tEXt" | b"zTXt" | b"iTXt", None) => return Err(cut("PNG", file)),
                _ => {}
            }
            rest = after.get(len + 4..).unwrap_or_default();
        }
        Ok(metadata)
    }

    fn read_text(&mut self, kind: [u8; 4], chunk: &[u8]) -> Option<()> {
        let (keyword, rest) = chunk.split_at(memchr::memchr(0, chunk)?);
        let is_xmp = keyword == b"XML:com.adobe.xmp";
        (is_xmp || keyword == b"Raw profile type exif").then_some(())?;
        let (is_compressed, stored) = match &kind {
            b"tEXt" => (false, &rest[1..]),
            b"zTXt" => (true, rest.get(2..)?),
            // A language and a translated keyword come before the text.
            _ => (*rest.get(1)? == 1, rest.get(3..)?.splitn(3, |&byte| byte == 0).nth(2)?),
        };
        let mut text = Vec::new();
        match is_compressed {
            true => {
                flate2::read::ZlibDecoder::new(stored).take(MAX_TEXT_BYTES).read_to_end(&mut text)
            }
            false => stored.take(MAX_TEXT_BYTES).read_to_end(&mut text),
        }
        .ok()?;
        if is_xmp {
            self.read_xmp(&text);
        } else {
            // ImageMagick writes three lines of heading, and then the data in hexadecimal.
            let hex = text.splitn(4, |&byte| byte == b'\n').nth(3)?;
            let digits: Vec<_> = hex.iter().filter_map(|&c| char::from(c).to_digit(16)).collect();
            let bytes = digits.as_chunks().0.iter().map(|[high, low]| (high << 4 | low) as u8);
            self.read_exif(&bytes.collect::<Vec<_>>());
        }
        Some(())
    }
}

fn cut(format: &str, file: &[u8]) -> Error {
    Error::corrupt(format!("the {format} data is truncated: it ends at byte {}", file.len()))
}
