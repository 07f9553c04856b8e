//! The horizontal pass, for any instruction set and any scale.

use crate::image::plane::Plane;
use crate::image::resize::taps::FixedPointTaps;
use crate::simd::{Simd, at, at_mut};

/// The rows that share one reading of the weights.
pub(in crate::image::resize) const BAND: usize = 4;

pub(in crate::image::resize) struct Lanes {
    layout: Strategy,
    shift: i32,
    /// How wide from a row's start the loads go.
    reach: usize,
}

enum Strategy {
    /// Eight new pixels at a time, from two loads of 16 bytes, with this many pairs of taps each.
    /// A second pair can share the first one's load if `shares`.
    Shuffled { groups: Vec<Group>, weights: Vec<[u8; 32]>, pairs: usize, shares: bool },
    /// One new pixel at a time, 16 taps at once, where the picture shrinks by more than 4.
    Wide { starts: Vec<usize>, weights: Vec<[u8; 32]> },
}

struct Group {
    starts: [usize; 2],
    /// Picks each pixel's first two taps out of the loads, as 16 bits each.
    shuffle_mask: [u8; 32],
}

impl Lanes {
    pub fn new(FixedPointTaps { taps, shift }: FixedPointTaps) -> Self {
        let (count, max_taps) = (taps.spans.len(), taps.max_taps);
        let start = |pixel: usize| taps.spans[pixel.min(count - 1)].start;
        let spread = (0..count).step_by(4).map(|pixel| start(pixel + 3) - start(pixel)).max();
        let layout = match spread.unwrap_or(0) {
            15.. => {
                let per_pixel = max_taps.next_multiple_of(16);
                let mut weights = vec![[0; 32]; count * per_pixel / 16];
                let rows = weights.as_flattened_mut().chunks_exact_mut(2 * per_pixel);
                for (out, row) in rows.zip(taps.weights.chunks_exact(max_taps)) {
                    out[..2 * max_taps].copy_from_slice(bytemuck::cast_slice(row));
                }
                Strategy::Wide { starts: (0..count).map(start).collect(), weights }
            }
            spread => {
                let (pairs, firsts) = (max_taps / 2, (0..count).step_by(8));
                let group = |first: usize| {
                    let starts = [start(first), start(first + 4)];
                    let place = |i: usize| (start(first + i) - starts[i / 4]) as u8;
                    let shuffle_mask: [[u8; 4]; 8] =
                        std::array::from_fn(|i| [place(i), 128, place(i) + 1, 128]);
                    Group { starts, shuffle_mask: bytemuck::cast(shuffle_mask) }
                };
                let mut weights = vec![[[0i16; 2]; 8]; count.div_ceil(8) * pairs];
                for (pixel, row) in taps.weights.chunks_exact(max_taps).enumerate() {
                    for (out, pair) in
                        weights[pixel / 8 * pairs..].iter_mut().zip(row.as_chunks().0)
                    {
                        out[pixel % 8] = *pair;
                    }
                }
                let weights = weights.into_iter().map(bytemuck::cast).collect();
                Strategy::Shuffled {
                    groups: firsts.map(group).collect(),
                    weights,
                    pairs,
                    shares: spread <= 12,
                }
            }
        };
        Self { layout, shift, reach: start(count - 1) + max_taps + 16 }
    }

    /// `out` has rows of `stride`, a multiple of 8, for a whole number of bands.
    #[inline(always)]
    pub fn run<S: Simd>(&self, s: S, plane: Plane, out: &mut [u8], stride: usize) {
        let mut padded = Vec::new();
        for (band, out) in out.chunks_exact_mut(BAND * stride).enumerate() {
            let (top, last) = (band * BAND, plane.size.height - 1);
            let (mut values, mut row_stride) = (&plane.values[top * plane.stride..], plane.stride);
            // The loads go past a row's end, where the last rows may have nothing.
            if values.len() < (BAND - 1) * row_stride + self.reach {
                row_stride = self.reach.max(plane.size.width);
                padded.resize(BAND * row_stride, 0);
                for (y, row) in (top..).zip(padded.chunks_exact_mut(row_stride)) {
                    row[..plane.size.width].copy_from_slice(plane.row(y.min(last)));
                }
                values = &padded;
            }
            let row = |y: usize| &values[y * row_stride..][..self.reach];
            let rows = [row(0), row(1), row(2), row(3)];
            match &self.layout {
                // A constant count unrolls the loop over the taps.
                Strategy::Shuffled { groups, weights, pairs, shares } => match (*pairs, *shares) {
                    (1, _) => self.shuffled(s, groups, weights, (1, false), rows, out),
                    (2, true) => self.shuffled(s, groups, weights, (2, true), rows, out),
                    (3, true) => self.shuffled(s, groups, weights, (3, true), rows, out),
                    any => self.shuffled(s, groups, weights, any, rows, out),
                },
                Strategy::Wide { starts, weights } => self.wide(s, starts, weights, rows, out),
            }
        }
    }

    #[inline(always)]
    fn shuffled<S: Simd>(
        &self,
        s: S,
        groups: &[Group],
        weights: &[[u8; 32]],
        (pairs, shares): (usize, bool),
        rows: [&[u8]; BAND],
        out: &mut [u8],
    ) {
        let (half, shift, stride) = (s.splat32(1 << self.shift >> 1), self.shift, out.len() / BAND);
        let (upper, lower) = out.split_at_mut(2 * stride);
        let (upper, lower) = (upper.split_at_mut(stride), lower.split_at_mut(stride));
        let outs = (upper.0.as_chunks_mut().0.iter_mut().zip(upper.1.as_chunks_mut().0))
            .zip(lower.0.as_chunks_mut().0.iter_mut().zip(lower.1.as_chunks_mut().0));
        for ((group, weights), ((a, b), (c, d))) in
            groups.iter().zip(weights.chunks_exact(pairs)).zip(outs)
        {
            let first = s.load(&group.shuffle_mask);
            let (mut sums, mut loaded) = ([half; BAND], [half; BAND]);
            for (pair, weights) in weights.iter().enumerate() {
                let is_second = shares && pair % 2 == 1;
                let shuffle_mask = if is_second { s.add16(first, s.splat16(2)) } else { first };
                let (low, high) = (group.starts[0] + 2 * pair, group.starts[1] + 2 * pair);
                for y in 0..BAND {
                    if !is_second {
                        loaded[y] = s.load_lanes(at(rows[y], low), at(rows[y], high));
                    }
                    sums[y] = s.add32(
                        sums[y],
                        s.madd16(s.shuffle8(loaded[y], shuffle_mask), s.load(weights)),
                    );
                }
            }
            let upper = s.packs32(s.sra32(sums[0], shift), s.sra32(sums[1], shift));
            let lower = s.packs32(s.sra32(sums[2], shift), s.sra32(sums[3], shift));
            [*a, *b, *c, *d] = bytemuck::cast::<_, [[u8; 8]; 4]>(
                s.bytes(s.interleave_lanes32(s.packus16(upper, lower))),
            );
        }
    }

    #[inline(always)]
    fn wide<S: Simd>(
        &self,
        s: S,
        starts: &[usize],
        weights: &[[u8; 32]],
        rows: [&[u8]; BAND],
        out: &mut [u8],
    ) {
        let stride = out.len() / BAND;
        for (x, (start, weights)) in
            starts.iter().zip(weights.chunks_exact(weights.len() / starts.len())).enumerate()
        {
            let mut sums = [s.splat32(0); BAND];
            for (step, weights) in weights.iter().enumerate() {
                for y in 0..BAND {
                    let values = s.load_wide(at(rows[y], start + 16 * step));
                    sums[y] = s.add32(sums[y], s.madd16(values, s.load(weights)));
                }
            }
            // Each lane ends with one sum for each row.
            let ([a, b], [c, d]) = (s.unpack32(sums[0], sums[2]), s.unpack32(sums[1], sums[3]));
            let [a, b] = s.unpack32(s.add32(a, b), s.add32(c, d));
            let [low, high]: [[i32; BAND]; 2] = bytemuck::cast(s.bytes(s.add32(a, b)));
            for y in 0..BAND {
                let level = (low[y] + high[y] + (1 << self.shift >> 1)) >> self.shift;
                *at_mut(out, y * stride + x) = [level.clamp(0, 255) as u8];
            }
        }
    }
}
