//! Undoes PNG's filters on 32 rows at once.
//!
//! A byte depends on those to its left, above it, and above to its left. So if each row lags the one
//! above by a pixel, a column of bytes depends only on earlier columns, and is one vector.

use crate::error::Result;
use crate::image::plane::{ensure_len, transposed_lanes};
use crate::simd::{Simd, at, at_mut, dispatch};

pub(super) const BAND: usize = 32;

/// The left parts of a picture's rows, a band at a time.
pub(super) struct Unfilter<'a> {
    /// The last row of the band before.
    above: &'a mut [u8],
    /// Each row begins with zeros, as many pixels as its number.
    rows: &'a mut [u8],
    pixel_len: usize,
    row_len: usize,
}

/// For each row, all ones if its filter takes the byte to the left, the one above, both as Paeth's
/// does, or their mean.
#[derive(Clone, Copy)]
struct Filters {
    left: [u8; BAND],
    up: [u8; BAND],
    paeth: [u8; BAND],
    mean: [u8; BAND],
}

impl<'a> Unfilter<'a> {
    /// For the first `row_len` bytes of each row. A pixel has one to four.
    pub fn new(buffer: &'a mut Vec<u8>, pixel_len: usize, row_len: usize) -> Result<Self> {
        // An odd multiple keeps the rows from competing for one set of the cache.
        let stride = (row_len + BAND * pixel_len).next_multiple_of(32) | 32;
        let (above, rows) = ensure_len(buffer, (BAND + 1) * stride)?.split_at_mut(stride);
        above.fill(0);
        Ok(Self { above, rows, pixel_len, row_len })
    }

    /// Takes the next band's rows, each after its filter's number. Only the last band may have fewer.
    pub fn band<'r>(&mut self, filtered: impl Iterator<Item = &'r [u8]>) -> Option<()> {
        let Self { pixel_len, row_len, .. } = *self;
        let mut kinds = [0; BAND];
        for (y, (row, out)) in
            filtered.zip(self.rows.chunks_exact_mut(self.above.len())).enumerate()
        {
            kinds[y] = Some(row[0]).filter(|&kind| kind <= 4)?;
            out[..y * pixel_len].fill(0);
            out[y * pixel_len..][..row_len].copy_from_slice(&row[1..=row_len]);
        }
        let among = |some: &[u8]| kinds.map(|kind| if some.contains(&kind) { 255 } else { 0 });
        let filters = Filters {
            left: among(&[1, 4]),
            up: among(&[2, 4]),
            paeth: among(&[4]),
            mean: among(&[3]),
        };
        let (above, rows) = (&*self.above, &mut *self.rows);
        match pixel_len {
            1 => dispatch!(png_unfilter, |s| unfilter::<1, _>(s, filters, above, rows)),
            2 => dispatch!(png_unfilter, |s| unfilter::<2, _>(s, filters, above, rows)),
            3 => dispatch!(png_unfilter, |s| unfilter::<3, _>(s, filters, above, rows)),
            _ => dispatch!(png_unfilter, |s| unfilter::<4, _>(s, filters, above, rows)),
        }
        let last = (BAND - 1) * (self.above.len() + pixel_len);
        self.above[..row_len].copy_from_slice(&self.rows[last..][..row_len]);
        Some(())
    }

    /// Row `y` of the last band.
    pub fn row(&self, y: usize) -> &[u8] {
        &self.rows[y * (self.above.len() + self.pixel_len)..][..self.row_len]
    }
}

/// Paeth's predictor without leaving 8 bits. With two of its arguments zero, it gives the third.
#[inline(always)]
fn paeth(left: u8, up: u8, corner: u8) -> u8 {
    let (low, high) = (left.min(up), left.max(up));
    let (below, above) = (corner.saturating_sub(low), high.saturating_sub(corner));
    let other = if below <= above.saturating_sub(below) { high } else { corner };
    if above <= below.saturating_sub(above) { low } else { other }
}

#[inline(always)]
fn unfilter<const PIXEL: usize, S: Simd>(s: S, filters: Filters, above: &[u8], rows: &mut [u8]) {
    let (stride, zero) = (above.len(), s.splat32(0));
    // The last columns, and those above them.
    let mut recent = [[zero; 2]; PIXEL];
    for (x, above) in (0..).step_by(16).zip(above.as_chunks::<16>().0) {
        let mut tile = [zero; 16];
        for (y, row) in tile.iter_mut().enumerate() {
            *row = s.load_lanes(at(rows, y * stride + x), at(rows, (y + 16) * stride + x));
        }
        tile = transposed_lanes(s, tile);
        for (column, &above) in tile.iter_mut().zip(above) {
            let [left, corner] = recent[0];
            let up = s.shift_in8(left, above);
            let (a, b, c, mut out) =
                (s.bytes(left), s.bytes(up), s.bytes(corner), s.bytes(*column));
            for y in 0..BAND {
                let nearest =
                    paeth(a[y] & filters.left[y], b[y] & filters.up[y], c[y] & filters.paeth[y]);
                let mean = (a[y] & b[y]) + ((a[y] ^ b[y]) >> 1);
                out[y] = out[y].wrapping_add(nearest | mean & filters.mean[y]);
            }
            *column = s.load(&out);
            for place in 1..PIXEL {
                recent[place - 1] = recent[place];
            }
            recent[PIXEL - 1] = [*column, up];
        }
        for (y, row) in transposed_lanes(s, tile).into_iter().enumerate() {
            let [upper, lower] = bytemuck::cast::<_, [[u8; 16]; 2]>(s.bytes(row));
            *at_mut(rows, y * stride + x) = upper;
            *at_mut(rows, (y + 16) * stride + x) = lower;
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn paeth_is_the_standards_for_all_bytes() {
        for all in 0..1u32 << 24 {
            let [a, b, c, _] = all.to_le_bytes();
            let estimate = i32::from(a) + i32::from(b) - i32::from(c);
            let nearest = [a, b, c].into_iter().min_by_key(|&x| estimate.abs_diff(x.into()));
            assert_eq!(Some(super::paeth(a, b, c)), nearest, "{a} {b} {c}");
        }
    }
}
