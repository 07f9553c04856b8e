//! One channel of a picture, borrowed.

use super::geometry::{Rect, Size};
use crate::error::{Error, Result};
use crate::simd::{Simd, at, at_mut, dispatch};

/// Rows of values that begin `stride` apart.
#[derive(Clone, Copy)]
pub(crate) struct Plane<'a> {
    /// From the first pixel on. It may go on past the last.
    pub values: &'a [u8],
    pub stride: usize,
    pub size: Size,
}

pub(crate) type Rgb<'a> = [Plane<'a>; 3];

impl<'a> Plane<'a> {
    pub fn whole(values: &'a [u8], size: Size) -> Self {
        Self { values, stride: size.width, size }
    }

    /// Three planes, one after another.
    pub fn three(values: &'a [u8], size: Size) -> Rgb<'a> {
        [0, 1, 2].map(|channel| Self::whole(&values[channel * size.pixels()..], size))
    }

    /// All the planes in `values`.
    pub fn all(values: &'a [u8], size: Size) -> Vec<Self> {
        (0..values.len())
            .step_by(size.pixels())
            .map(|start| Self::whole(&values[start..], size))
            .collect()
    }

    pub fn part(self, rect: Rect) -> Self {
        let values = &self.values[rect.top * self.stride + rect.left..];
        Self { values, size: rect.size(), ..self }
    }

    #[inline(always)]
    pub fn row(self, y: usize) -> &'a [u8] {
        &self.values[y * self.stride..][..self.size.width]
    }

    pub fn rows(self) -> impl DoubleEndedIterator<Item = &'a [u8]> {
        (0..self.size.height).map(move |y| self.row(y))
    }
}

/// `values` as three equal parts.
pub(crate) fn thirds<T>(values: &mut [T]) -> [&mut [T]; 3] {
    let (first, rest) = values.split_at_mut(values.len() / 3);
    let (second, third) = rest.split_at_mut(first.len());
    [first, second, third]
}

/// Each row of three planes that lie one after another.
pub(crate) fn row_triples(planes: &mut [u8], width: usize) -> impl Iterator<Item = [&mut [u8]; 3]> {
    let [r, g, b] = thirds(planes).map(|plane| plane.chunks_exact_mut(width));
    r.zip(g).zip(b).map(|((r, g), b)| [r, g, b])
}

/// Takes the first three channels of each pixel apart.
pub(crate) fn split<const N: usize>(pixels: &[[u8; N]], [r, g, b]: [&mut [u8]; 3]) {
    dispatch!(deinterleave, |_| for (((pixel, r), g), b) in pixels.iter().zip(r).zip(g).zip(b) {
        [*r, *g, *b] = match pixel[..] {
            // Shifts vectorise better than single bytes do.
            [r, g, b, x] => {
                let word = u32::from_le_bytes([r, g, b, x]);
                [word as u8, (word >> 8) as u8, (word >> 16) as u8]
            }
            _ => [pixel[0], pixel[1], pixel[2]],
        };
    })
}

/// Puts three rows together as pixels, whose further channels are 0.
pub(crate) fn join<const N: usize>([r, g, b]: [&[u8]; 3], pixels: &mut [[u8; N]]) {
    dispatch!(interleave, |_| for (((pixel, &r), &g), &b) in pixels.iter_mut().zip(r).zip(g).zip(b)
    {
        pixel.copy_from_slice(&[r, g, b, 0][..N]);
    })
}

/// A vector of zeros, or an error if there is no memory for it.
pub(crate) fn zeroed<T: bytemuck::Zeroable>(len: usize) -> Result<Vec<T>> {
    bytemuck::allocation::try_zeroed_vec(len)
        .map_err(|()| Error::out_of_memory(format!("{} bytes", len.saturating_mul(size_of::<T>()))))
}

/// The first `len` values of a reused buffer, with any content.
pub(crate) fn ensure_len<T: bytemuck::Zeroable>(
    buffer: &mut Vec<T>,
    len: usize,
) -> Result<&mut [T]> {
    if buffer.len() < len {
        *buffer = Vec::new(); // The old one is freed first.
        *buffer = zeroed(len)?;
    }
    Ok(&mut buffer[..len])
}

/// The 32 values from `x` on, reversed.
#[inline(always)]
pub(super) fn backwards(s: impl Simd, row: &[u8], x: usize) -> [u8; 32] {
    const PLACES: [u8; 16] = [15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0];
    s.bytes(s.shuffle8(s.load_lanes(at(row, x + 16), at(row, x)), s.load_lanes(&PLACES, &PLACES)))
}

/// Reverses each row of `width`.
pub(crate) fn mirror(rows: &mut [u8], width: usize) {
    dispatch!(mirror_rows, |s| for mut rest in rows.chunks_exact_mut(width) {
        // The last two pieces may overlap, and then agree on what they share.
        while let Some(last) = rest.len().checked_sub(32) {
            (*at_mut(rest, 0), *at_mut(rest, last)) =
                (backwards(s, rest, last), backwards(s, rest, 0));
            rest = &mut rest[32..last.max(32)];
        }
        rest.reverse();
    })
}

/// Transposes the 16 by 16 bytes in each lane.
#[inline(always)]
pub(super) fn transposed_lanes<S: Simd>(s: S, mut tile: [S::V; 16]) -> [S::V; 16] {
    for _ in 0..4 {
        let old = tile;
        for i in 0..8 {
            [tile[2 * i], tile[2 * i + 1]] = s.unpack8(old[i], old[i + 8]);
        }
    }
    tile
}
