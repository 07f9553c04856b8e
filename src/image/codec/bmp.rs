//! Run-length encoded BMP. The `image` crate paints skipped pixels black, where they have the
//! palette's first colour, and refuses 4-bit runs that pass the end of a row.

use crate::error::{Error, Result};
use crate::image::geometry::Size;
use crate::image::plane::zeroed;

const RLE8: u32 = 1;
const RLE4: u32 = 2;

fn word(file: &[u8], start: usize) -> Option<u32> {
    file.get(start..)?.first_chunk().copied().map(u32::from_le_bytes)
}

/// Whether the header is a BITMAPINFOHEADER, or a later one, that declares run lengths.
pub(super) fn is_run_length_encoded(file: &[u8]) -> bool {
    word(file, 14).is_some_and(|len| len >= 40) && matches!(word(file, 30), Some(RLE8 | RLE4))
}

/// The same picture as an uncompressed file with a byte for each pixel.
pub(super) fn expanded(file: &[u8], size: Size) -> Result<Vec<u8>> {
    let cut =
        || Error::corrupt(format!("the BMP data is truncated: it ends at byte {}", file.len()));
    let start = word(file, 10).map(|start| start as usize).filter(|&start| start >= 54);
    let (header, runs) = start.and_then(|start| file.split_at_checked(start)).ok_or_else(cut)?;
    let (is_rle4, stride) = (word(file, 30) == Some(RLE4), size.width.next_multiple_of(4));
    let mut out = zeroed(header.len() + stride * size.height)?;
    let (head, rows) = out.split_at_mut(header.len());
    head.copy_from_slice(header);
    head[28..38].copy_from_slice(&[8, 0, 0, 0, 0, 0, 0, 0, 0, 0]); // The depth, compression and size.
    if is_rle4 && word(file, 46) == Some(0) {
        head[46] = 16; // The palette keeps the length that 4 bits implied.
    }
    expand(runs, is_rle4, size, rows).ok_or_else(cut)?;
    Ok(out)
}

fn expand(mut runs: &[u8], is_rle4: bool, size: Size, rows: &mut [u8]) -> Option<()> {
    let (mut x, mut y, stride) = (0, 0, rows.len() / size.height);
    while y < size.height && (y + 1 < size.height || x < size.width) {
        let &[count, value] = runs.split_off(..2)? else { return None };
        let (count, bytes) = match (count, value) {
            (0, 1) => break,
            (0, 0) => {
                (x, y) = (0, y + 1);
                continue;
            }
            (0, 2) => {
                let delta = runs.split_off(..2)?;
                (x, y) = (x + usize::from(delta[0]), y + usize::from(delta[1]));
                continue;
            }
            (0, count) => {
                let len = usize::from(if is_rle4 { count.div_ceil(2) } else { count });
                (count, runs.split_off(..len.next_multiple_of(2))?)
            }
            (count, _) => (count, std::slice::from_ref(&value)),
        };
        let row = rows[y * stride..][..size.width].iter_mut().skip(x);
        for (place, pixel) in row.take(count.into()).enumerate() {
            *pixel = match is_rle4 {
                true => bytes[place / 2 % bytes.len()] >> (4 - place % 2 * 4) & 15,
                false => bytes[place % bytes.len()],
            };
        }
        x += usize::from(count);
    }
    Some(())
}
