//! The usual PNGs: 8 bits deep and not interlaced. They are inflated only down to a region's last row,
//! and unfiltered only up to its last column.
//!
//! The library decoder takes all others, and has the last word on anything irregular.

use super::interleaved::PlaneWriter;
use super::unfilter::{BAND, Unfilter};
use crate::error::{Result, library_call};
use crate::image::geometry::Rect;
use crate::image::plane::ensure_len;
use fdeflate::Decompressor;
use image::ColorType;

/// How far back deflate's matches reach.
const HISTORY: usize = 32 << 10;
/// A band is held whole, even if the picture has fewer rows.
const MAX_WIDTH: usize = 1 << 16;

pub(super) struct Png<'a> {
    width: usize,
    /// `None` for indices into the palette.
    colour: Option<ColorType>,
    palette: &'a [[u8; 3]],
    /// The content of its IDAT chunks.
    data: Vec<&'a [u8]>,
}

impl<'a> Png<'a> {
    /// Checks every chunk's CRC, so a file that is cut or damaged anywhere is not taken.
    pub fn open(file: &'a [u8], needs_alpha: bool) -> Option<Self> {
        let (mut rest, mut header, mut palette, mut data) = (file.get(8..)?, None, &[][..], vec![]);
        loop {
            let len = u32::from_be_bytes(*rest.split_off(..4)?.first_chunk()?) as usize;
            let (chunk, crc) = (rest.split_off(..len.checked_add(4)?)?, rest.split_off(..4)?);
            (crc32fast::hash(chunk).to_be_bytes() == crc).then_some(())?;
            match chunk.split_first_chunk()? {
                (b"IHDR", body) if header.is_none() => header = Some(body),
                (b"PLTE", body) if data.is_empty() => palette = body.as_chunks().0,
                (b"IDAT", body) => data.push(body),
                (b"IEND", _) => break,
                (b"tRNS", _) if needs_alpha => return None,
                // An animation, or a chunk that a decoder must not pass over.
                (b"acTL" | [b'A'..=b'Z', ..], _) => return None,
                _ => {}
            }
        }
        let &[w0, w1, w2, w3, _, _, _, _, 8, colour, 0, 0, 0] = header? else { return None };
        let colour = match colour {
            0 => Some(ColorType::L8),
            2 => Some(ColorType::Rgb8),
            3 if !palette.is_empty() => None,
            4 => Some(ColorType::La8),
            6 => Some(ColorType::Rgba8),
            _ => return None,
        };
        let width = u32::from_be_bytes([w0, w1, w2, w3]) as usize;
        (width <= MAX_WIDTH).then_some(Self { width, colour, palette, data })
    }

    /// Writes the rows of `region`, and gives false if the data is irregular.
    pub fn decode(
        mut self,
        region: Rect,
        [inflated, band]: [&mut Vec<u8>; 2],
        mut out: PlaneWriter,
    ) -> Result<bool> {
        let pixel_len = self.colour.map_or(1, |colour| colour.bytes_per_pixel().into());
        let (stride, bottom) = (1 + self.width * pixel_len, region.top + region.height);
        let inflated = ensure_len(inflated, HISTORY + BAND * stride)?;
        let mut unfilter =
            Unfilter::new(band, pixel_len, (region.left + region.width) * pixel_len)?;
        let (mut inflater, mut end, mut colours) =
            (Box::new(Decompressor::new()), 0usize, Vec::new());
        inflater.ignore_adler32();
        let mut chunks = &mut self.data[..];
        for top in (0..bottom).step_by(BAND) {
            let (rows, start) = (BAND.min(bottom - top), end.min(HISTORY));
            inflated.copy_within(end - start..end, 0);
            end = start + rows * stride;
            let is_regular = inflate(&mut inflater, &mut chunks, &mut inflated[..end], start)
                .and_then(|()| unfilter.band(inflated[start..end].chunks_exact(stride)));
            if is_regular.is_none() {
                return Ok(false);
            }
            for y in region.top.saturating_sub(top)..rows {
                let row = &unfilter.row(y)[region.left * pixel_len..];
                match self.colour {
                    Some(colour) => out.write(row, colour),
                    None => {
                        let colour = |&index: &u8| self.palette.get(usize::from(index));
                        colours.clear();
                        colours.extend(row.iter().map(|index| colour(index).unwrap_or(&[0; 3])));
                        out.write(<[[u8; 3]]>::as_flattened(&colours), ColorType::Rgb8);
                    }
                }
            }
        }
        Ok(true)
    }
}

/// Fills `out` from `filled` on, and takes what it has read off `chunks`.
fn inflate(
    inflater: &mut Decompressor,
    chunks: &mut &mut [&[u8]],
    out: &mut [u8],
    mut filled: usize,
) -> Option<()> {
    while filled < out.len() {
        let chunk = chunks.first_mut()?;
        let (read, written) =
            library_call("PNG", || inflater.read(chunk, out, filled, false)).ok()?.ok()?;
        (*chunk, filled) = (&chunk[read..], filled + written);
        if read + written == 0 {
            chunks.split_off_first_mut().filter(|chunk| chunk.is_empty())?;
        }
    }
    Some(())
}
