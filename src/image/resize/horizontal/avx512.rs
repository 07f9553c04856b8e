//! The horizontal pass, where the taps of any 16 new pixels lie within one vector.

use crate::image::plane::Plane;
use crate::image::resize::taps::FixedPointTaps;
use crate::simd::avx512::Avx512;
use crate::simd::{Wide, avx512, with_avx512};

/// The rows that share one reading of the weights.
const ROWS: usize = 4;

pub(in crate::image::resize) struct Permuted {
    simd: Avx512,
    /// For each 16 new pixels, where their taps begin, and each one's first two from there.
    groups: Vec<(usize, [u8; 64])>,
    /// For each group and each pair of taps.
    weights: Vec<[[i16; 2]; 16]>,
    pairs: usize,
    shift: i32,
}

/// Packing leaves four pixels of each row in each lane. This puts each row in a lane of its own.
const BY_ROW: [u8; 64] = {
    let (mut places, mut n) = ([0; 64], 0);
    while n < 64 {
        places[n] = (n % 16 / 4 * 16 + n / 16 * 4 + n % 4) as u8;
        n += 1;
    }
    places
};

impl Permuted {
    pub fn new(FixedPointTaps { taps, shift }: &FixedPointTaps) -> Option<Self> {
        let (simd, pairs) = (avx512()?, taps.max_taps / 2);
        let group = |spans: &[std::ops::Range<usize>]| {
            let (start, mut places) = (spans[0].start, [[0; 4]; 16]);
            for (span, places) in spans.iter().zip(&mut places) {
                let first = (span.end - start <= 64).then_some((span.start - start) as u8)?;
                *places = [first, 0, first + 1, 0];
            }
            Some((start, bytemuck::cast(places)))
        };
        let groups: Vec<_> = taps.spans.chunks(16).map(group).collect::<Option<_>>()?;
        let mut weights = vec![[[0; 2]; 16]; groups.len() * pairs];
        for (pixel, row) in taps.weights.chunks_exact(taps.max_taps).enumerate() {
            for (out, pair) in weights[pixel / 16 * pairs..].iter_mut().zip(row.as_chunks().0) {
                out[pixel % 16] = *pair;
            }
        }
        Some(Self { simd, groups, weights, pairs, shift: *shift })
    }

    pub fn run(&self, plane: Plane, out: &mut [u8], stride: usize) {
        let (s, reach) = (self.simd, self.groups[self.groups.len() - 1].0 + 64);
        with_avx512!(resize_horizontal, s, {
            for (top, out) in (0..).step_by(ROWS).zip(out.chunks_exact_mut(ROWS * stride)) {
                let row =
                    |y: usize| &plane.values[(top + y).min(plane.size.height - 1) * plane.stride..];
                let rows = [row(0), row(1), row(2), row(3)];
                // A constant count unrolls the loop over the taps.
                match (self.pairs, rows[ROWS - 1].len() >= reach) {
                    (1, true) => self.band::<true>(1, rows, out),
                    (2, true) => self.band::<true>(2, rows, out),
                    (3, true) => self.band::<true>(3, rows, out),
                    (pairs, true) => self.band::<true>(pairs, rows, out),
                    (pairs, false) => self.band::<false>(pairs, rows, out),
                }
            }
        })
    }

    /// The loads go past a row's end, where the last rows may have nothing.
    #[inline(always)]
    fn band<const HAS_SPARE: bool>(&self, pairs: usize, rows: [&[u8]; ROWS], out: &mut [u8]) {
        let (s, shift, stride) = (self.simd, self.shift, out.len() / ROWS);
        // With one length, one check covers all the rows.
        let len = if HAS_SPARE { rows[ROWS - 1].len() } else { 0 };
        let cut = [&rows[0][..len], &rows[1][..len], &rows[2][..len], &rows[3][..len]];
        let (upper, lower) = out.split_at_mut(2 * stride);
        let (upper, lower) = (upper.split_at_mut(stride), lower.split_at_mut(stride));
        let outs = (upper.0.as_chunks_mut().0.iter_mut().zip(upper.1.as_chunks_mut().0))
            .zip(lower.0.as_chunks_mut().0.iter_mut().zip(lower.1.as_chunks_mut().0));
        let groups = self.groups.iter().zip(self.weights.chunks_exact(pairs));
        for ((&(start, ref places), weights), ((a, b), (c, d))) in groups.zip(outs) {
            let (mut places, mut sums) = (s.load(places), [s.splat32(1 << shift >> 1); ROWS]);
            let mut loaded = sums;
            for y in 0..ROWS {
                loaded[y] = if HAS_SPARE {
                    s.load_at(cut[y], start)
                } else {
                    s.load_start(&rows[y][start..])
                };
            }
            for weights in weights {
                let weights = s.load(bytemuck::cast_ref(weights));
                for y in 0..ROWS {
                    sums[y] = s.madd_add16(sums[y], s.permute8_wide(loaded[y], places), weights);
                }
                places = s.add8(places, s.pair16(2, 2));
            }
            let upper = s.packs32(s.sra32(sums[0], shift), s.sra32(sums[1], shift));
            let lower = s.packs32(s.sra32(sums[2], shift), s.sra32(sums[3], shift));
            let rows = s.bytes(s.permute8(s.packus16(upper, lower), s.load(&BY_ROW)));
            [*a, *b, *c, *d] = bytemuck::cast::<_, [[u8; 16]; ROWS]>(rows);
        }
    }
}
