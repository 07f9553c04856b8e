//! Bicubic sampling of an RGB picture at any places.

use super::geometry::Size;
use super::plane::{Rgb, join, split};
use super::resize::Filter;
use crate::simd::{Simd, at, dispatch, truncate};
use std::sync::LazyLock;

/// Places are rounded to this fraction of a pixel.
const STEPS: usize = 128;

/// For each fraction, the weights of the first two taps and of the last two, out of 2^14. Each pair
/// fills a lane.
static WEIGHTS: LazyLock<[[[u8; 16]; 2]; STEPS]> = LazyLock::new(|| {
    std::array::from_fn(|step| {
        let exact = |tap: f32| Filter::PlainBicubic.weight(tap - step as f32 / STEPS as f32);
        let [a, c, d] = [-1.0, 1.0, 2.0].map(|tap| (exact(tap) * 16_384.0).round() as i16);
        bytemuck::cast([[[a, 16_384 - a - c - d]; 4], [[c, d]; 4]])
    })
});

/// A picture with four bytes a pixel, so that one load has all of a row's taps. Its edges are
/// repeated: once before, and twice after.
pub(crate) struct Remapper {
    pixels: Vec<[u8; 4]>,
    size: Size,
    /// For one row of output: each pixel's first tap, its two fractions, and its value.
    starts: Vec<u32>,
    fractions: Vec<[u8; 2]>,
    row: Vec<[u8; 4]>,
}

impl Remapper {
    /// The picture has fewer than 2^32 pixels.
    pub fn new([r, g, b]: Rgb) -> Self {
        let (size, stride) = (r.size, r.size.width + 3);
        let mut pixels = vec![[0; 4]; stride * (size.height + 3)];
        for (y, out) in pixels.chunks_exact_mut(stride).enumerate() {
            let y = y.clamp(1, size.height) - 1;
            join([r.row(y), g.row(y), b.row(y)], &mut out[1..]);
            (out[0], out[stride - 2], out[stride - 1]) = (out[1], out[size.width], out[size.width]);
        }
        Self { pixels, size, starts: vec![], fractions: vec![], row: vec![] }
    }

    /// Writes the colour at each `(xs[i], ys[i])`, where pixels' centres are whole numbers.
    pub fn sample(&mut self, xs: &[f32], ys: &[f32], out: [&mut [u8]; 3]) {
        let Self { pixels, size, starts, fractions, row } = self;
        let (count, stride, weights) = (xs.len().next_multiple_of(4), size.width + 3, &*WEIGHTS);
        starts.resize(count, 0);
        fractions.resize(count, [0; 2]);
        row.resize(count, [0; 4]);
        let [right, bottom] = [size.width, size.height].map(|side| ((side - 1) * STEPS) as u32);
        let made = row.as_chunks_mut::<4>().0;
        dispatch!(remap_bicubic, |s| {
            for (((start, fractions), x), y) in
                starts.iter_mut().zip(&mut *fractions).zip(xs).zip(ys)
            {
                let x = truncate(x * STEPS as f32 + 0.5, 0, right) as u32;
                let y = truncate(y * STEPS as f32 + 0.5, 0, bottom) as u32;
                *start = y / STEPS as u32 * stride as u32 + x / STEPS as u32;
                *fractions = [(x % STEPS as u32) as u8, (y % STEPS as u32) as u8];
            }
            let picture = Taps { bytes: pixels.as_flattened(), stride: 4 * stride, weights };
            let fours = starts.as_chunks::<4>().0.iter().zip(fractions.as_chunks::<4>().0);
            for ((starts, fractions), out) in fours.zip(made) {
                let first = picture.two(s, [starts[0], starts[2]], [fractions[0], fractions[2]]);
                let second = picture.two(s, [starts[1], starts[3]], [fractions[1], fractions[3]]);
                let words = s.packs32(first, second);
                *out = bytemuck::cast(*at::<_, 16>(
                    &s.bytes(s.interleave_lanes64(s.packus16(words, words))),
                    0,
                ));
            }
        });
        split(row, out);
    }
}

#[derive(Clone, Copy)]
struct Taps<'a> {
    bytes: &'a [u8],
    stride: usize,
    weights: &'a [[[u8; 16]; 2]; STEPS],
}

impl Taps<'_> {
    #[inline(always)]
    fn weights<S: Simd>(self, s: S, low: u8, high: u8) -> [S::V; 2] {
        let (low, high) =
            (&self.weights[usize::from(low) % STEPS], &self.weights[usize::from(high) % STEPS]);
        [s.load_lanes(&low[0], &high[0]), s.load_lanes(&low[1], &high[1])]
    }

    /// The channels of two pixels, one in each lane, in 32 bits.
    #[inline(always)]
    fn two<S: Simd>(self, s: S, starts: [u32; 2], [low, high]: [[u8; 2]; 2]) -> S::V {
        const N: u8 = 128;
        const NEAR: [u8; 16] = [0, N, 4, N, 1, N, 5, N, 2, N, 6, N, N, N, N, N];
        /// Sets the sums of two rows side by side, channel by channel.
        const PAIRED: [u8; 16] = [0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, N, N, N, N];
        let (near, paired) = (s.load_lanes(&NEAR, &NEAR), s.load_lanes(&PAIRED, &PAIRED));
        let (far, across) = (s.add16(near, s.splat16(8)), self.weights(s, low[0], high[0]));
        let len = 3 * self.stride + 16;
        let first = &self.bytes[4 * starts[0] as usize..][..len];
        let second = &self.bytes[4 * starts[1] as usize..][..len];
        let mut rows = [near; 4];
        for (y, row) in rows.iter_mut().enumerate() {
            let taps = s.load_lanes(at(first, y * self.stride), at(second, y * self.stride));
            let sum = s.add32(
                s.madd16(s.shuffle8(taps, near), across[0]),
                s.madd16(s.shuffle8(taps, far), across[1]),
            );
            *row = s.sra32(sum, 8);
        }
        let down = self.weights(s, low[1], high[1]);
        let above = s.madd16(s.shuffle8(s.packs32(rows[0], rows[1]), paired), down[0]);
        let below = s.madd16(s.shuffle8(s.packs32(rows[2], rows[3]), paired), down[1]);
        s.sra32(s.add32(s.add32(above, below), s.splat32(1 << 19)), 20)
    }
}
