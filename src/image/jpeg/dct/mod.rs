//! The 8×8 cosine transform, on two blocks at once: one in each lane.

#[cfg(target_arch = "x86_64")]
pub(super) mod avx512;
mod weights;

use crate::simd::Simd;
use weights::{EVEN, ODD};

/// The rows of two blocks, as 16-bit values.
pub(super) type Blocks<S> = [<S as Simd>::V; 8];

#[inline(always)]
fn weigh<S: Simd>(s: S, pairs: S::V, [a, b]: [i16; 2]) -> S::V {
    s.madd16(pairs, s.pair16(a, b))
}

#[inline(always)]
fn odd<S: Simd>(s: S, first: S::V, second: S::V, [a, b, c, d]: [i16; 4]) -> S::V {
    s.add32(weigh(s, first, [a, b]), weigh(s, second, [c, d]))
}

#[inline(always)]
fn narrow<S: Simd>(s: S, [left, right]: [Blocks<S>; 2], shift: i32) -> Blocks<S> {
    let mut out = left;
    for i in 0..8 {
        out[i] = s.packs32(s.sra32(left[i], shift), s.sra32(right[i], shift));
    }
    out
}

/// Transforms each column from frequencies to places, and adds `offset`.
#[inline(always)]
fn inverse_columns<S: Simd>(s: S, x: Blocks<S>, shift: i32, offset: i32) -> Blocks<S> {
    let pairs = [
        s.unpack16(x[0], x[4]),
        s.unpack16(x[2], x[6]),
        s.unpack16(x[1], x[3]),
        s.unpack16(x[5], x[7]),
    ];
    let (half, mut out) = (s.splat32((2 * offset + 1) << (shift - 1)), [x; 2]);
    for (side, out) in out.iter_mut().enumerate() {
        let sum = s.add32(weigh(s, pairs[0][side], EVEN[0]), half);
        let gap = s.add32(weigh(s, pairs[0][side], EVEN[1]), half);
        let (wide, slim) = (weigh(s, pairs[1][side], EVEN[2]), weigh(s, pairs[1][side], EVEN[3]));
        let even = [s.add32(sum, wide), s.add32(gap, slim), s.sub32(gap, slim), s.sub32(sum, wide)];
        for i in 0..4 {
            let odd = odd(s, pairs[2][side], pairs[3][side], ODD[i]);
            (out[i], out[7 - i]) = (s.add32(even[i], odd), s.sub32(even[i], odd));
        }
    }
    narrow(s, out, shift)
}

#[inline(always)]
fn forward_columns<S: Simd>(s: S, x: Blocks<S>, shift: i32) -> Blocks<S> {
    let (mut sums, mut gaps) = ([x[0]; 4], [x[0]; 4]);
    for i in 0..4 {
        (sums[i], gaps[i]) = (s.add16(x[i], x[7 - i]), s.sub16(x[i], x[7 - i]));
    }
    let even = [
        s.unpack16(s.add16(sums[0], sums[3]), s.add16(sums[1], sums[2])),
        s.unpack16(s.sub16(sums[0], sums[3]), s.sub16(sums[1], sums[2])),
    ];
    let (first, second) = (s.unpack16(gaps[0], gaps[1]), s.unpack16(gaps[2], gaps[3]));
    let (half, mut out) = (s.splat32(1 << (shift - 1)), [x; 2]);
    for (side, out) in out.iter_mut().enumerate() {
        for i in 0..4 {
            out[[0, 4, 2, 6][i]] = s.add32(weigh(s, even[i / 2][side], EVEN[i]), half);
            out[2 * i + 1] = s.add32(odd(s, first[side], second[side], ODD[i]), half);
        }
    }
    narrow(s, out, shift)
}

#[inline(always)]
fn transposed<S: Simd>(s: S, mut x: Blocks<S>) -> Blocks<S> {
    for _ in 0..3 {
        let old = x;
        for i in 0..4 {
            [x[2 * i], x[2 * i + 1]] = s.unpack16(old[i], old[i + 4]);
        }
    }
    x
}

/// From coefficients to 8 rows of 16 samples, with the two blocks side by side.
#[inline(always)]
pub(super) fn inverse<S: Simd>(s: S, coefficients: Blocks<S>) -> [[u8; 16]; 8] {
    let columns =
        inverse_columns(s, transposed(s, inverse_columns(s, coefficients, 11, 0)), 18, 128);
    // The second transposition is on bytes, which halves it.
    let mut x = [columns[0]; 4];
    for i in 0..4 {
        x[i] = s.packus16(columns[2 * i], columns[2 * i + 1]);
    }
    for _ in 0..3 {
        let ([a, b], [c, d]) = (s.unpack8(x[0], x[2]), s.unpack8(x[1], x[3]));
        x = [a, b, c, d];
    }
    let mut rows = [[0; 32]; 4];
    for i in 0..4 {
        rows[i] = s.bytes(s.interleave_lanes64(x[i]));
    }
    bytemuck::cast(rows)
}

/// From samples, less 128, to 8 times the coefficients.
#[inline(always)]
pub(super) fn forward<S: Simd>(s: S, samples: Blocks<S>) -> Blocks<S> {
    forward_columns(s, transposed(s, forward_columns(s, transposed(s, samples), 11)), 15)
}
