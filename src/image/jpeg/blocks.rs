//! From one component's coefficients to its samples.

use super::dct;
use super::frame::{Component, ZIGZAG};
use crate::simd::{Simd, at, at_mut, dispatch};

/// Where a component's blocks are among a row of MCUs, and what becomes of them.
pub(super) struct ComponentRow<'a> {
    pub component: &'a Component,
    /// The place of its first block, and how far that of the next MCU and that of the next row are.
    pub first: usize,
    pub mcu_stride: usize,
    pub row_stride: usize,
    pub mcus: usize,
    /// How many samples become one, horizontally and vertically: 1, 2, 4 or 8.
    pub shrink: [usize; 2],
}

impl ComponentRow<'_> {
    /// The samples of an MCU, horizontally and vertically.
    pub fn mcu(&self) -> [usize; 2] {
        [0, 1].map(|axis| 8 * self.component.blocks[axis] / self.shrink[axis])
    }

    fn blocks(&self) -> usize {
        self.mcus * self.component.blocks[0]
    }

    pub fn stride(&self) -> usize {
        8 * self.blocks().next_multiple_of(2) / self.shrink[0]
    }

    /// The places of the blocks in one of the MCUs' rows of blocks.
    fn places(&self, row: usize) -> impl Iterator<Item = usize> {
        let (horizontal, apart) = (self.component.blocks[0], self.mcu_stride);
        let mut next = (self.first + row * self.row_stride, 0);
        std::iter::repeat_with(move || {
            let (start, column) = next;
            next = if column + 1 == horizontal { (start + apart, 0) } else { (start, column + 1) };
            start + column
        })
        .take(self.blocks())
    }

    /// Writes the samples of a row of MCUs. Each block has `per_block` coefficients: 64 in zigzag order, or else only the
    /// first, if it is to be one sample.
    pub fn write(
        &self,
        coefficients: &[i16],
        per_block: usize,
        out: &mut [u8],
        spare: &mut Vec<u8>,
    ) {
        for (row, out) in out.chunks_exact_mut(self.stride() * 8 / self.shrink[1]).enumerate() {
            match self.shrink {
                [1, 1] => self.transform(coefficients, row, out),
                [8, 8] => out.iter_mut().zip(self.places(row)).for_each(|(out, place)| {
                    let sum = i32::from(coefficients[place * per_block])
                        * i32::from(self.component.quant_table[0]);
                    *out = ((sum >> 3) + (sum >> 2 & 1) + 128).clamp(0, 255) as u8;
                }),
                shrink => {
                    spare.resize(8 * self.stride() * shrink[0], 0);
                    self.transform(coefficients, row, spare);
                    match shrink[0] {
                        1 => average::<1>(spare, shrink[1], out),
                        2 => average::<2>(spare, shrink[1], out),
                        4 => average::<4>(spare, shrink[1], out),
                        _ => average::<8>(spare, shrink[1], out),
                    }
                }
            }
        }
    }

    /// Fills 8 rows of samples.
    fn transform(&self, coefficients: &[i16], row: usize, out: &mut [u8]) {
        let (stride, blocks) = (out.len() / 8, bytemuck::cast_slice(coefficients));
        let (steps, mut places): (&[u8; 128], _) =
            (bytemuck::cast_ref(&self.component.quant_table), self.places(row));
        macro_rules! each_pair {
            (|$pair:ident| $inverse:expr) => {
                for x in (0..stride).step_by(16) {
                    let left = places.next().expect("each pair has a first");
                    let $pair =
                        [at(blocks, 128 * left), at(blocks, 128 * places.next().unwrap_or(left))];
                    for (y, row) in $inverse.iter().enumerate() {
                        *at_mut(out, y * stride + x) = *row;
                    }
                }
            };
        }
        #[cfg(target_arch = "x86_64")]
        if let Some(s) = crate::simd::avx512() {
            return crate::simd::with_avx512!(idct_row, s, {
                let steps = [s.load(at(steps, 0)), s.load(at(steps, 64))];
                each_pair!(|pair| dct::avx512::inverse(s, pair, steps))
            });
        }
        dispatch!(idct_row, |s| each_pair!(|pair| dct::inverse(s, natural_rows(s, pair, steps))))
    }
}

/// For each eight coefficients in zigzag order and each row of a block, the shuffle that takes those of
/// the row to their places, if there are any.
const UNZIGZAG: [[Option<[u8; 16]>; 8]; 8] = {
    let (mut shuffles, mut number) = ([[None; 8]; 8], 0);
    while number < 64 {
        let (y, x) = (ZIGZAG[number] as usize / 8, ZIGZAG[number] as usize % 8);
        let mut places =
            if let Some(places) = shuffles[number / 8][y] { places } else { [128; 16] };
        (places[2 * x], places[2 * x + 1]) = (number as u8 % 8 * 2, number as u8 % 8 * 2 + 1);
        (shuffles[number / 8][y], number) = (Some(places), number + 1);
    }
    shuffles
};

/// The rows of two blocks, from their coefficients and steps in zigzag order.
#[inline(always)]
fn natural_rows<S: Simd>(
    s: S,
    [left, right]: [&[u8; 128]; 2],
    steps: &[u8; 128],
) -> dct::Blocks<S> {
    let mut rows = [s.splat32(0); 8];
    for (part, shuffles) in UNZIGZAG.iter().enumerate() {
        let steps = s.load_lanes(at(steps, 16 * part), at(steps, 16 * part));
        let values = s.mullo16(s.load_lanes(at(left, 16 * part), at(right, 16 * part)), steps);
        for y in 0..8 {
            if let Some(places) = &shuffles[y] {
                rows[y] = s.add16(rows[y], s.shuffle8(values, s.load_lanes(places, places)));
            }
        }
    }
    rows
}

/// Sets `out` to the means of the boxes of `WIDTH` by `vertical` in 8 rows.
fn average<const WIDTH: usize>(rows: &[u8], vertical: usize, out: &mut [u8]) {
    let (stride, shift) = (rows.len() / 8, (WIDTH * vertical).ilog2());
    let mut sums = vec![0u16; stride];
    dispatch!(box_average, |_| for (rows, out) in
        rows.chunks_exact(vertical * stride).zip(out.chunks_exact_mut(stride / WIDTH))
    {
        sums.fill(0);
        for row in rows.chunks_exact(stride) {
            for (sum, &level) in sums.iter_mut().zip(row) {
                *sum += u16::from(level);
            }
        }
        for (out, sums) in out.iter_mut().zip(sums.as_chunks::<WIDTH>().0) {
            *out = ((sums.iter().sum::<u16>() + (1 << shift >> 1)) >> shift) as u8;
        }
    })
}
