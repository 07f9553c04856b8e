//! The vertical pass.

use super::taps::FixedPointTaps;
use crate::image::plane::Plane;
use crate::simd::Wide;

/// `rows` begins with the first row that has a weight, and its stride is a multiple of 64.
#[inline(always)]
pub(super) fn run<S: Wide>(s: S, fixed: &FixedPointTaps, rows: Plane, out: &mut [u8]) {
    let (first, width) = (fixed.taps.spans[0].start, rows.size.width);
    let outs =
        out.chunks_exact_mut(width).zip(fixed.taps.weights.chunks_exact(fixed.taps.max_taps));
    for (span, (out, weights)) in fixed.taps.spans.iter().zip(outs) {
        let values = &rows.values[(span.start - first) * rows.stride..][..span.len() * rows.stride];
        let taps = Column { values, stride: rows.stride, last: span.len() - 1, shift: fixed.shift };
        let pairs = weights.as_chunks().0;
        // A constant count unrolls the loop over the taps.
        match span.len().div_ceil(2) {
            1 => taps.row(s, &pairs[..1], out),
            2 => taps.row(s, &pairs[..2], out),
            count => taps.row(s, &pairs[..count], out),
        }
    }
}

/// The rows that make one new row.
#[derive(Clone, Copy)]
struct Column<'a> {
    values: &'a [u8],
    stride: usize,
    last: usize,
    shift: i32,
}

impl Column<'_> {
    #[inline(always)]
    fn row<S: Wide>(self, s: S, pairs: &[[i16; 2]], out: &mut [u8]) {
        let width = out.len();
        let Some(last) = width.checked_sub(S::LEN) else {
            let mut padded = [0; 64];
            s.store_at(&mut padded, 0, self.values(s, pairs, 0));
            return out.copy_from_slice(&padded[..width]);
        };
        for x in (0..width).step_by(S::LEN) {
            s.store_at(out, x.min(last), self.values(s, pairs, x.min(last)));
        }
    }

    #[inline(always)]
    fn values<S: Wide>(self, s: S, pairs: &[[i16; 2]], x: usize) -> S::W {
        let (zero, mut sums) = (s.splat32(0), [s.splat32(1 << self.shift >> 1); 4]);
        for (pair, &weights) in pairs.iter().enumerate() {
            let upper = s.load_at(self.values, 2 * pair * self.stride + x);
            let lower = s.load_at(self.values, (2 * pair + 1).min(self.last) * self.stride + x);
            let ([left, right], weights) =
                (s.unpack8(upper, lower), s.splat32(bytemuck::cast(weights)));
            let ([a, b], [c, d]) = (s.unpack8(left, zero), s.unpack8(right, zero));
            sums[0] = s.madd_add16(sums[0], a, weights);
            sums[1] = s.madd_add16(sums[1], b, weights);
            sums[2] = s.madd_add16(sums[2], c, weights);
            sums[3] = s.madd_add16(sums[3], d, weights);
        }
        let left = s.packs32(s.sra32(sums[0], self.shift), s.sra32(sums[1], self.shift));
        let right = s.packs32(s.sra32(sums[2], self.shift), s.sra32(sums[3], self.shift));
        s.packus16(left, right)
    }
}
