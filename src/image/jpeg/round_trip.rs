//! What saving a picture as a JPEG and opening it again does to it. The entropy coding loses
//! nothing, so it is left out.

use super::upsample::{self, Channel};
use super::{dct, ycc};
use crate::image::geometry::Size;
use crate::image::plane::{Plane, row_triples};
use crate::simd::{Simd, at, at_mut, dispatch, truncate};

/// The standard's example tables, which are quality 50.
const LUMA: [u8; 64] = [
    16, 11, 10, 16, 24, 40, 51, 61, 12, 12, 14, 19, 26, 58, 60, 55, 14, 13, 16, 24, 40, 57, 69, 56,
    14, 17, 22, 29, 51, 87, 80, 62, 18, 22, 37, 56, 68, 109, 103, 77, 24, 35, 55, 64, 81, 104, 113,
    92, 49, 64, 78, 87, 103, 121, 120, 101, 72, 92, 95, 98, 112, 100, 103, 99,
];
/// The rest is 99.
const CHROMA: [[u8; 4]; 4] =
    [[17, 18, 24, 47], [18, 21, 26, 66], [24, 26, 56, 99], [47, 66, 99, 99]];

/// A plane that is padded to whole pairs of blocks.
struct Padded {
    samples: Vec<u8>,
    stride: usize,
}

impl Padded {
    fn new(size: Size) -> Self {
        let stride = size.width.next_multiple_of(16);
        Self { samples: vec![0; stride * size.height.next_multiple_of(8)], stride }
    }

    /// Repeats the last column and row of what has been filled.
    fn extend(&mut self, filled: Size) {
        for row in self.samples.chunks_exact_mut(self.stride).take(filled.height) {
            let last = row[filled.width - 1];
            row[filled.width..].fill(last);
        }
        let (rows, rest) = self.samples.split_at_mut(filled.height * self.stride);
        rest.chunks_exact_mut(self.stride)
            .for_each(|row| row.copy_from_slice(&rows[rows.len() - self.stride..]));
    }

    /// The mean of each 2×2 of this padded plane. The rounding alternates, as libjpeg's does.
    fn halved(&self, half: Size) -> Self {
        let mut out = Self::new(half);
        let rows = self
            .samples
            .chunks_exact(2 * self.stride)
            .zip(out.samples.chunks_exact_mut(out.stride));
        dispatch!(downsample_chroma, |_| for (two, out) in rows.take(half.height) {
            let (upper, lower) = two.split_at(self.stride);
            let columns = upper.as_chunks().0.iter().zip(lower.as_chunks().0);
            for (x, (out, (&upper, &lower))) in out.iter_mut().zip(columns).enumerate() {
                let (upper, lower) = (u16::from_le_bytes(upper), u16::from_le_bytes(lower));
                let sum = (upper & 255) + (upper >> 8) + (lower & 255) + (lower >> 8);
                *out = ((sum + 1 + x as u16 % 2) >> 2) as u8;
            }
        });
        out.extend(Size { width: self.stride / 2, ..half });
        out
    }

    fn quantize(&mut self, table: impl Fn(usize, usize) -> u8, quality: u8) {
        let percent =
            if quality < 50 { 5000 / u32::from(quality) } else { 200 - 2 * u32::from(quality) };
        let quant_table: [f32; 128] = std::array::from_fn(|i| {
            ((u32::from(table(i / 16, i % 8)) * percent + 50) / 100).clamp(1, 255) as f32
        });
        let (shares, stride) = (quant_table.map(|step| 0.125 / step), self.stride);
        dispatch!(quantize_blocks, |s| for band in self.samples.chunks_exact_mut(8 * stride) {
            for x in (0..stride).step_by(16) {
                let mut rows = [s.splat16(128); 8];
                for (y, row) in rows.iter_mut().enumerate() {
                    *row = s.sub16(s.load_wide(at(band, y * stride + x)), *row);
                }
                let mut bytes = [[0; 32]; 8];
                for (bytes, row) in bytes.iter_mut().zip(dct::forward(s, rows)) {
                    *bytes = s.bytes(row);
                }
                let mut values: [i16; 128] = bytemuck::cast(bytes);
                for ((value, step), share) in values.iter_mut().zip(&quant_table).zip(&shares) {
                    // The extra half keeps the inexact division off the boundaries.
                    let exact = f32::from(*value);
                    let count = truncate((exact.abs() + 4.0 * step + 0.5) * share, 0, 4096);
                    *value = truncate((count as f32 * step).copysign(exact), -4096, 4096) as i16;
                }
                for (row, bytes) in
                    rows.iter_mut().zip(bytemuck::cast_ref::<_, [[u8; 32]; 8]>(&values))
                {
                    *row = s.load(bytes);
                }
                for (y, row) in dct::inverse(s, rows).into_iter().enumerate() {
                    *at_mut(band, y * stride + x) = row;
                }
            }
        });
    }

    fn plane(&self, size: Size) -> Plane<'_> {
        Plane { values: &self.samples, stride: self.stride, size }
    }
}

/// `picture` is one plane or three, and `quality` is from 1 to 100. Chroma is halved both ways.
pub(crate) fn round_trip(picture: &mut [u8], size: Size, quality: u8) {
    let (width, mut luma) = (size.width, Padded::new(size));
    let quantize_luma = |luma: &mut Padded| {
        luma.extend(size);
        luma.quantize(|y, x| LUMA[8 * y + x], quality);
    };
    if picture.len() == size.pixels() {
        for (row, out) in
            picture.chunks_exact(width).zip(luma.samples.chunks_exact_mut(luma.stride))
        {
            out[..width].copy_from_slice(row);
        }
        quantize_luma(&mut luma);
        return picture
            .chunks_exact_mut(width)
            .zip(luma.plane(size).rows())
            .for_each(|(out, row)| out.copy_from_slice(row));
    }

    let (mut blue, mut red) = (Padded::new(size), Padded::new(size));
    let [y, cb, cr] =
        [&mut luma, &mut blue, &mut red].map(|plane| plane.samples.chunks_exact_mut(plane.stride));
    let rows = row_triples(picture, width).zip(y.zip(cb).zip(cr));
    dispatch!(rgb_to_ycc, |_| for ([r, g, b], ((y, cb), cr)) in rows {
        ycc::from_rgb([r, g, b], [y, cb, cr]);
    });
    quantize_luma(&mut luma);
    let half = Size { width: width.div_ceil(2), height: size.height.div_ceil(2) };
    let chroma = [blue, red].map(|mut full| {
        full.extend(size);
        let mut halved = full.halved(half);
        halved.quantize(|y, x| if y < 4 && x < 4 { CHROMA[y][x] } else { 99 }, quality);
        halved
    });
    let [blue, red] = chroma.each_ref().map(|chroma| Channel {
        samples: chroma.plane(half),
        subsampling: [2, 2],
        is_fancy: upsample::is_fancy([2, 2], half.width),
    });
    let luma = Channel { samples: luma.plane(size), subsampling: [1, 1], is_fancy: false };
    upsample::to_rgb([luma, blue, red], size.whole(), picture);
}
