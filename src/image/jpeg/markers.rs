//! Walks a JPEG file's segments, up to its first scan.

use crate::error::{Error, Result};
use crate::image::geometry::Size;
use crate::image::metadata::Metadata;

pub(in crate::image) const EOI: [u8; 2] = [0xff, 0xd9];

pub(in crate::image) struct Jpeg<'a> {
    pub file: &'a [u8],
    pub size: Size,
    /// The EXIF value.
    pub orientation: u8,
    pub progressive: bool,
    /// The segments that bear on the pixels: each one's marker, and its length and body.
    pub segments: Vec<(u8, &'a [u8])>,
    /// The rest of the file, from the first scan's marker.
    pub scans: &'a [u8],
}

impl<'a> Jpeg<'a> {
    /// Passes over stray bytes between segments, as libjpeg does: cameras and editors leave them.
    pub fn parse(file: &'a [u8]) -> Result<Self> {
        let cut = || {
            Error::corrupt(format!("the JPEG data ends at byte {}, within its header", file.len()))
        };
        let (mut size, mut metadata, mut progressive) = (None, Metadata::default(), false);
        let (mut segments, mut rest) = (Vec::new(), &file[2..]);
        loop {
            rest = &rest[memchr::memchr(0xff, rest).ok_or_else(cut)?..];
            let marker = *rest.get(1).ok_or_else(cut)?;
            match marker {
                0xda => break,
                0xd9 => return Err(Error::corrupt("the JPEG file ends before any picture")),
                0x00 | 0x01 | 0xd0..=0xd8 | 0xff => {
                    rest = &rest[1..];
                    continue;
                }
                _ => {}
            }
            let len = u16::from_be_bytes(*rest[2..].first_chunk().ok_or_else(cut)?);
            let segment;
            (segment, rest) =
                rest[2..].split_at_checked(usize::from(len).max(2)).ok_or_else(cut)?;
            let body = &segment[2..];
            match marker {
                0xc4 | 0xcc | 0xdb | 0xdd => {}
                0xc0..=0xcf => {
                    let &[bits, h0, h1, w0, w1, ..] = body else {
                        return Err(Error::corrupt("the JPEG frame is cut short"));
                    };
                    if size.is_some() || bits != 8 {
                        let what =
                            size.map_or(format!("{bits}-bit samples"), |_| "several frames".into());
                        return Err(Error::corrupt(format!("JPEG with {what} is not supported")));
                    }
                    let [width, height] =
                        [[w0, w1], [h0, h1]].map(|side| u16::from_be_bytes(side).into());
                    (size, progressive) = (Some(Size { width, height }), marker & 3 == 2);
                }
                // These two say which colour space the samples are in.
                0xe0 if body.starts_with(b"JFIF\0") && body.len() >= 14 => {}
                0xe0 if body.starts_with(b"AVI1") => {} // Motion JPEG, which omits its tables.
                0xee if body.starts_with(b"Adobe") && body.len() >= 12 => {}
                _ => {
                    if marker == 0xe1 && body.starts_with(b"Exif\0\0") {
                        metadata.read_exif(body);
                    } else if marker == 0xe1 && body.starts_with(b"http://ns.adobe.com/xap/1.0/") {
                        metadata.read_xmp(body);
                    }
                    continue;
                }
            }
            segments.push((marker, segment));
        }
        let size = size.ok_or_else(|| Error::corrupt("the JPEG file has no frame header"))?;
        let orientation = metadata.orientation();
        Ok(Self { file, size, orientation, progressive, segments, scans: rest })
    }
}
