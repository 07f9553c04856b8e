//! The inverse transform on a block in two vectors. Permutes take the place of transpositions.
//!
//! A pass transforms 8 lines. Each of its sums is a vector of two outputs of all the lines.

use super::weights::{EVEN, ODD};
use crate::image::jpeg::frame::ZIGZAG;
use crate::simd::avx512::{Avx512, W};
use crate::simd::{Wide, at};

/// The frequencies that are weighed together.
const PAIRS: [[usize; 2]; 4] = [[0, 4], [2, 6], [1, 3], [5, 7]];

/// Where a pass leaves output `i` of a line, among its 64 values.
const fn place(i: usize, line: usize) -> usize {
    let (vector, row) = if i < 4 { (0, i) } else { (1, 7 - i) };
    let within_sum = row % 2 * 8 + line;
    32 * vector + within_sum / 4 * 8 + row / 2 * 4 + within_sum % 4
}

/// For each pass and pair of frequencies, where each line's two are, twice over. The first pass takes
/// columns in zigzag order, and the second the first one's rows.
const INPUTS: [[[u16; 32]; 4]; 2] = {
    let (mut places, mut n) = ([[[0; 32]; 4]; 2], 0);
    while n < 4 * 32 {
        let (pair, line, frequency) = (n / 32, n / 2 % 8, PAIRS[n / 32][n % 2]);
        let mut number = 0;
        while ZIGZAG[number] as usize != 8 * frequency + line {
            number += 1;
        }
        places[0][pair][n % 32] = number as u16;
        places[1][pair][n % 32] = place(line, frequency) as u16;
        n += 1;
    }
    places
};

/// For each two outputs and pair of frequencies.
const WEIGHTS: [[[i16; 32]; 4]; 2] = {
    let (mut weights, mut n) = ([[[0; 32]; 4]; 2], 0);
    while n < 4 * 16 {
        let (i, side) = (n / 16, n % 2);
        let (outer, sign) = if i < 2 { (i, 1) } else { (3 - i, -1) };
        let own = &mut weights[i / 2];
        (own[0][n % 32], own[1][n % 32]) = (EVEN[outer][side], sign * EVEN[2 + outer][side]);
        (own[2][n % 32], own[3][n % 32]) = (ODD[i][side], ODD[i][2 + side]);
        n += 1;
    }
    weights
};

/// Where each sample of two blocks side by side is, among the bytes of both.
const OUTPUTS: [[u8; 64]; 2] = {
    let (mut places, mut n) = ([[0; 64]; 2], 0);
    while n < 128 {
        let (block, word) = (n / 8 % 2, place(n % 8, n / 16));
        places[n / 64][n % 64] = (64 * block + word % 32 / 8 * 16 + word / 32 * 8 + word % 8) as u8;
        n += 1;
    }
    places
};

/// The two blocks take turns, so that neither waits for its own results.
#[inline(always)]
fn pass(
    s: Avx512,
    blocks: [[W; 2]; 2],
    places: &[[u16; 32]; 4],
    shift: i32,
    offset: i32,
) -> [[W; 2]; 2] {
    // For each block and each two outputs, the even part and the odd one.
    let mut sums = [[[s.splat32((2 * offset + 1) << (shift - 1)), s.splat32(0)]; 2]; 2];
    for pair in 0..4 {
        for (&[a, b], sums) in blocks.iter().zip(&mut sums) {
            let values = s.permute2x16(a, b, s.load(bytemuck::cast_ref(&places[pair])));
            for (sums, weights) in sums.iter_mut().zip(&WEIGHTS) {
                let weights = s.load(bytemuck::cast_ref(&weights[pair]));
                sums[pair / 2] = s.madd_add16(sums[pair / 2], values, weights);
            }
        }
    }
    let mut out = blocks;
    for (out, [[a, b], [c, d]]) in out.iter_mut().zip(sums) {
        out[0] = s.packs32(s.sra32(s.add32(a, b), shift), s.sra32(s.add32(c, d), shift));
        out[1] = s.packs32(s.sra32(s.sub32(a, b), shift), s.sra32(s.sub32(c, d), shift));
    }
    out
}

/// From two blocks' coefficients and their steps, in zigzag order, to 8 rows of 16 samples.
#[inline(always)]
pub(in crate::image::jpeg) fn inverse(
    s: Avx512,
    blocks: [&[u8; 128]; 2],
    steps: [W; 2],
) -> [[u8; 16]; 8] {
    let mut halves = [steps; 2];
    for (block, halves) in blocks.into_iter().zip(&mut halves) {
        *halves =
            [s.mullo16(s.load(at(block, 0)), steps[0]), s.mullo16(s.load(at(block, 64)), steps[1])];
    }
    let [[a, b], [c, d]] = pass(s, pass(s, halves, &INPUTS[0], 11, 0), &INPUTS[1], 18, 128);
    let (left, right) = (s.packus16(a, b), s.packus16(c, d));
    bytemuck::cast([
        s.bytes(s.permute2x8(left, right, s.load(&OUTPUTS[0]))),
        s.bytes(s.permute2x8(left, right, s.load(&OUTPUTS[1]))),
    ])
}
