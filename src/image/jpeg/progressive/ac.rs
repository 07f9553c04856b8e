//! The scans of a band of the other coefficients.
//!
//! A refining scan has a correction bit for each coefficient that is not zero, among its symbols.
//! With a mask of those coefficients, a run of zeros and the bits within it are passed in one step.

use super::plane::BlockPlane;
use super::reader::Reader;
use super::table::Table;
use crate::image::jpeg::bitstream::{Bitstream, REACH, peek};
use crate::image::jpeg::scan_header::ScanHeader;
use crate::simd::{Simd, dispatch};

/// The most bits that can be passed after one `peek`, and leave enough to look up a symbol.
const MAX_SHIFT: usize = 47;

struct Band<'a> {
    table: &'a Table,
    start: usize,
    end: usize,
    /// A bit for each of its coefficients.
    mask: u64,
    low_bit: u8,
    /// The blocks to come whose band a symbol has ended already.
    ended: usize,
}

pub(super) fn decode(
    scan: &ScanHeader,
    stream: &Bitstream,
    table: &mut Table,
    plane: &mut BlockPlane,
) -> Option<()> {
    let (is_first, start, end) = (scan.high_bit == 0, scan.band.start, scan.band.end);
    // No value may overflow, or it could be zero against its mask.
    let max_size = if is_first { 15 - scan.low_bit } else { 1 };
    table.build(scan.components[0].huffman_tables[1]?, true, max_size)?;
    let mask = u64::MAX >> (64 - (end - start)) << start;
    let band = Band { table, start, end, mask, low_bit: scan.low_bit, ended: 0 };
    let reader = Reader::new(scan, stream, plane.blocks[0] * plane.blocks[1])?;
    match is_first {
        true => dispatch!(progressive_first, |s| band.run::<true>(s, reader, plane)),
        false => dispatch!(progressive_refine, |s| band.run::<false>(s, reader, plane)),
    }
}

/// The `count` bits from `place`, which are fewer than 64.
#[inline(always)]
fn take(window: &[u8; REACH], place: usize, count: usize) -> u64 {
    (peek(window, place) | peek(window, place + 32) >> 32) >> 1 >> (63 - count)
}

impl Band<'_> {
    #[inline(always)]
    fn run<const IS_FIRST: bool>(
        mut self,
        s: impl Simd,
        mut reader: Reader,
        plane: &mut BlockPlane,
    ) -> Option<()> {
        let (rows, kept, unused) = (plane.rows_to_read(), plane.kept.clone(), &mut [0; 64]);
        let coefficients = &mut plane.coefficients[..];
        for (y, row) in plane.nonzero.chunks_exact_mut(plane.blocks[0]).take(rows).enumerate() {
            for (x, nonzero) in row.iter_mut().enumerate() {
                if reader.next_mcu()? {
                    self.ended = 0;
                }
                if IS_FIRST && self.ended > 0 {
                    self.ended -= 1;
                    continue;
                }
                let bits = reader.window()?;
                let place = match (IS_FIRST, kept.place(x, y)) {
                    (true, Some(own)) => self.first::<true>(bits, nonzero, &mut coefficients[own]),
                    (true, None) => self.first::<false>(bits, nonzero, unused),
                    (false, Some(own)) => {
                        self.refine::<true>(s, bits, nonzero, &mut coefficients[own])
                    }
                    (false, None) => self.refine::<false>(s, bits, nonzero, unused),
                };
                reader.leave_window(place?);
            }
        }
        reader.finish()
    }

    /// Decodes one block's upper bits, and gives the place after them.
    #[inline(always)]
    fn first<const KEEPS: bool>(
        &mut self,
        (window, mut place): (&[u8; REACH], usize),
        nonzero: &mut u64,
        out: &mut [i16; 64],
    ) -> Option<usize> {
        let (mut next, mut found, mut early) = (self.start, 0, peek(window, place));
        while next < self.end {
            let bits = peek(window, place);
            let symbol = self.table.get(early, bits)?;
            (place, early) =
                (place + usize::from(symbol.len), bits.wrapping_shl(symbol.len.into()));
            if symbol.is_end {
                self.ended = symbol.further_ends(bits);
                break;
            }
            let own = next + usize::from(symbol.run);
            found |= u64::from(symbol.mask & 1) << (own % 64);
            if KEEPS {
                out[own % 64] = symbol.value(bits) << self.low_bit;
            }
            next = own + 1;
        }
        *nonzero |= found;
        (next <= self.end).then_some(place)
    }

    /// Decodes one more bit of a block, and gives the place after it.
    #[inline(always)]
    fn refine<const KEEPS: bool>(
        &mut self,
        s: impl Simd,
        (window, mut place): (&[u8; REACH], usize),
        nonzero: &mut u64,
        out: &mut [i16; 64],
    ) -> Option<usize> {
        let old = *nonzero & self.mask;
        // The correction bits so far, of which the last is the lowest, and how many are to come.
        let (mut corrections, mut left) = (0u64, old.count_ones() as usize);
        if self.ended > 0 {
            self.ended -= 1;
        } else {
            let (mut zeros, mut next, mut found) = (!old & self.mask, self.start, 0);
            let mut early = peek(window, place);
            while next < self.end {
                let bits = peek(window, place);
                let symbol = self.table.get(early, bits)?;
                let len = usize::from(symbol.len);
                if symbol.is_end {
                    (self.ended, place) = (symbol.further_ends(bits), place + len);
                    break;
                }
                let own_bit = s.deposit(symbol.run_bit.into(), zeros);
                (own_bit != 0).then_some(())?;
                let own = own_bit.trailing_zeros() as usize;
                let passed = own - (next + usize::from(symbol.run));
                if KEEPS {
                    out[own] = symbol.value(bits) << self.low_bit;
                }
                if len + passed <= MAX_SHIFT {
                    early = bits << (len + passed);
                    corrections = corrections << passed | bits << len >> 1 >> (63 - passed);
                } else {
                    early = peek(window, place + len + passed);
                    corrections = corrections << passed | take(window, place + len, passed);
                }
                found |= own_bit & u64::from(symbol.mask).wrapping_neg();
                zeros &= own_bit.wrapping_neg() << 1;
                (place, next, left) = (place + len + passed, own + 1, left - passed);
            }
            *nonzero |= found;
        }
        if KEEPS {
            corrections = corrections << left | take(window, place, left);
            let in_order = corrections.reverse_bits() >> 1 >> (63 - old.count_ones());
            correct(s, out, s.deposit(in_order, old), 1 << self.low_bit);
        }
        Some(place + left)
    }
}

/// Moves each coefficient that has a bit in `chosen` away from zero by `step`.
#[inline(always)]
fn correct(s: impl Simd, block: &mut [i16; 64], chosen: u64, step: i16) {
    for (number, part) in bytemuck::cast_mut::<_, [[u8; 32]; 4]>(block).iter_mut().enumerate() {
        *part = s.bytes(s.add_magnitude16(s.load(part), (chosen >> (16 * number)) as u16, step));
    }
}
