//! The pass along the rows.

use super::taps::Fixed;
use crate::image::plane::Plane;
use crate::simd::{Simd, at, at_mut};

/// The rows that share one reading of the weights.
pub(super) const BAND: usize = 4;

pub(super) struct Across {
    layout: Layout,
    shift: i32,
    /// How far from a row's start the loads go.
    reach: usize,
}

enum Layout {
    /// Eight new pixels at a time, from two loads of 16 bytes, with this many pairs of taps each.
    /// A second pair can share the first one's load if `shares`.
    Near { groups: Vec<Group>, weights: Vec<[u8; 32]>, pairs: usize, shares: bool },
    /// One new pixel at a time, 16 taps at once, where the picture shrinks by more than 4.
    Far { starts: Vec<usize>, weights: Vec<[u8; 32]> },
}

struct Group {
    starts: [usize; 2],
    /// Picks each pixel's first two taps out of the loads, as 16 bits each.
    places: [u8; 32],
}

impl Across {
    pub fn new(Fixed { taps, shift }: Fixed) -> Self {
        let (count, most) = (taps.spans.len(), taps.most);
        let start = |pixel: usize| taps.spans[pixel.min(count - 1)].start;
        let spread = (0..count).step_by(4).map(|pixel| start(pixel + 3) - start(pixel)).max();
        let layout = match spread.unwrap_or(0) {
            15.. => {
                let per_pixel = most.next_multiple_of(16);
                let mut weights = vec![[0; 32]; count * per_pixel / 16];
                let rows = weights.as_flattened_mut().chunks_exact_mut(2 * per_pixel);
                for (out, row) in rows.zip(taps.weights.chunks_exact(most)) {
                    out[..2 * most].copy_from_slice(bytemuck::cast_slice(row));
                }
                Layout::Far { starts: (0..count).map(start).collect(), weights }
            }
            spread => {
                let (pairs, firsts) = (most / 2, (0..count).step_by(8));
                let group = |first: usize| {
                    let starts = [start(first), start(first + 4)];
                    let place = |i: usize| (start(first + i) - starts[i / 4]) as u8;
                    let places: [[u8; 4]; 8] =
                        std::array::from_fn(|i| [place(i), 128, place(i) + 1, 128]);
                    Group { starts, places: bytemuck::cast(places) }
                };
                let mut weights = vec![[[0i16; 2]; 8]; count.div_ceil(8) * pairs];
                for (pixel, row) in taps.weights.chunks_exact(most).enumerate() {
                    for (out, pair) in
                        weights[pixel / 8 * pairs..].iter_mut().zip(row.as_chunks().0)
                    {
                        out[pixel % 8] = *pair;
                    }
                }
                let weights = weights.into_iter().map(bytemuck::cast).collect();
                Layout::Near {
                    groups: firsts.map(group).collect(),
                    weights,
                    pairs,
                    shares: spread <= 12,
                }
            }
        };
        Self { layout, shift, reach: start(count - 1) + most + 16 }
    }

    /// `out` has rows of `stride`, a multiple of 8, for a whole number of bands.
    #[inline(always)]
    pub fn run<S: Simd>(&self, s: S, plane: Plane, out: &mut [u8], stride: usize) {
        let mut spare = Vec::new();
        for (band, out) in out.chunks_exact_mut(BAND * stride).enumerate() {
            let (top, last) = (band * BAND, plane.size.height - 1);
            let (mut levels, mut apart) = (&plane.levels[top * plane.stride..], plane.stride);
            // The loads go past a row's end, where the last rows may have nothing.
            if levels.len() < (BAND - 1) * apart + self.reach {
                apart = self.reach.max(plane.size.width);
                spare.resize(BAND * apart, 0);
                for (y, row) in (top..).zip(spare.chunks_exact_mut(apart)) {
                    row[..plane.size.width].copy_from_slice(plane.row(y.min(last)));
                }
                levels = &spare;
            }
            let row = |y: usize| &levels[y * apart..][..self.reach];
            let rows = [row(0), row(1), row(2), row(3)];
            match &self.layout {
                // A constant count unrolls the loop over the taps.
                Layout::Near { groups, weights, pairs, shares } => match (*pairs, *shares) {
                    (1, _) => self.near(s, groups, weights, (1, false), rows, out),
                    (2, true) => self.near(s, groups, weights, (2, true), rows, out),
                    (3, true) => self.near(s, groups, weights, (3, true), rows, out),
                    any => self.near(s, groups, weights, any, rows, out),
                },
                Layout::Far { starts, weights } => self.far(s, starts, weights, rows, out),
            }
        }
    }

    #[inline(always)]
    fn near<S: Simd>(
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
            let first = s.load(&group.places);
            let (mut sums, mut loaded) = ([half; BAND], [half; BAND]);
            for (pair, weights) in weights.iter().enumerate() {
                let is_second = shares && pair % 2 == 1;
                let places = if is_second { s.add16(first, s.splat16(2)) } else { first };
                let (low, high) = (group.starts[0] + 2 * pair, group.starts[1] + 2 * pair);
                for y in 0..BAND {
                    if !is_second {
                        loaded[y] = s.load_lanes(at(rows[y], low), at(rows[y], high));
                    }
                    sums[y] =
                        s.add32(sums[y], s.dot16(s.pick8(loaded[y], places), s.load(weights)));
                }
            }
            let upper = s.narrow32(s.shift32(sums[0], shift), s.shift32(sums[1], shift));
            let lower = s.narrow32(s.shift32(sums[2], shift), s.shift32(sums[3], shift));
            [*a, *b, *c, *d] =
                bytemuck::cast::<_, [[u8; 8]; 4]>(s.bytes(s.weave32(s.narrow16(upper, lower))));
        }
    }

    #[inline(always)]
    fn far<S: Simd>(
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
                    let levels = s.load_wide(at(rows[y], start + 16 * step));
                    sums[y] = s.add32(sums[y], s.dot16(levels, s.load(weights)));
                }
            }
            // Each lane ends with one sum for each row.
            let ([a, b], [c, d]) = (s.zip32(sums[0], sums[2]), s.zip32(sums[1], sums[3]));
            let [a, b] = s.zip32(s.add32(a, b), s.add32(c, d));
            let [low, high]: [[i32; BAND]; 2] = bytemuck::cast(s.bytes(s.add32(a, b)));
            for y in 0..BAND {
                let level = (low[y] + high[y] + (1 << self.shift >> 1)) >> self.shift;
                *at_mut(out, y * stride + x) = [level.clamp(0, 255) as u8];
            }
        }
    }
}
