//! From a sequential scan's bits to coefficients. There is no unchecked access: every index is a byte, into an
//! array that is long enough for any byte.
//!
//! It runs one stream. Three rows in lock step, without branches, take a quarter off this loop. But
//! they need a seek index, and their blocks must then be reordered: a whole decode gains 6% at best,
//! and loses more at quality 75. Two symbols a look-up have already hidden most of the latency.
//!
//! `None` means that the data is irregular. The library decoder then has the last word on it.

use super::bitstream::{Bitstream, peek};
use super::frame::Frame;
use super::huffman::{AC_BITS, AcTable, DC_BITS, DcTable, END_OF_BLOCK, Lookup};
use crate::simd::{at_mut, dispatch};

/// A block's 64 coefficients, and what follows them, which may be written to.
pub(super) const SPILL: usize = 256;

/// The state of the decoder between two MCUs.
#[derive(Clone, Copy, Default)]
pub(super) struct ScanState {
    pub mcu: usize,
    pub bit: usize,
    /// Each component's last DC coefficient.
    pub dc: [i16; 3],
}

#[repr(C)]
struct TablePair {
    ac: AcTable,
    dc: DcTable,
}

/// Each component's two tables.
pub(super) struct HuffmanTables(Box<[TablePair; 3]>);

impl Default for HuffmanTables {
    fn default() -> Self {
        Self(Box::new([(); 3].map(|()| TablePair { ac: AcTable::empty(), dc: DcTable::empty() })))
    }
}

pub(super) struct Scan<'a> {
    stream: &'a Bitstream,
    restart_interval: usize,
    /// For each block of an MCU: its component, and that one's tables.
    blocks: Vec<(usize, &'a TablePair)>,
}

impl<'a> Scan<'a> {
    pub fn new(
        frame: &Frame,
        stream: &'a Bitstream,
        HuffmanTables(tables): &'a mut HuffmanTables,
    ) -> Option<Self> {
        let (header, mcus) = (&frame.first_scan, frame.mcus.pixels());
        let restart_interval = header.restart_interval(mcus);
        (!frame.is_progressive && stream.bounds.len() > mcus.div_ceil(restart_interval))
            .then_some(())?;
        let mut owners = Vec::new();
        for (number, component) in frame.components.iter().enumerate() {
            let own @ [dc, ac] = header.components[number].huffman_tables;
            let owner = header.components.iter().position(|other| other.huffman_tables == own)?;
            tables[owner].dc.build(dc?, false).and(tables[owner].ac.build(ac?, true))?;
            owners.extend(std::iter::repeat_n(
                (number, owner),
                component.blocks[0] * component.blocks[1],
            ));
        }
        let blocks = owners.into_iter().map(|(number, owner)| (number, &tables[owner])).collect();
        Some(Self { stream, restart_interval, blocks })
    }

    /// The last restart up to `mcu`. Its place is known without decoding anything.
    pub fn restart_before(&self, mcu: usize) -> ScanState {
        let number = mcu / self.restart_interval;
        ScanState {
            mcu: number * self.restart_interval,
            bit: self.stream.bounds[number],
            dc: [0; 3],
        }
    }

    /// Moves on to MCU `end`, reading only what it must.
    pub fn skip(&self, state: &mut ScanState, end: usize) -> Option<()> {
        dispatch!(huffman_skip, |_| self.run::<0>(state, end, &mut []))
    }

    /// Moves on to MCU `end`, and writes each block's 64 coefficients, or else only its first. `out`
    /// has `SPILL` values to spare.
    pub fn decode(
        &self,
        state: &mut ScanState,
        end: usize,
        out: &mut [i16],
        only_dc: bool,
    ) -> Option<()> {
        match only_dc {
            true => dispatch!(huffman_decode_dc, |_| self.run::<1>(state, end, out)),
            false => dispatch!(huffman_decode, |_| self.run::<64>(state, end, out)),
        }
    }

    #[inline(always)]
    fn run<const KEPT: usize>(
        &self,
        state: &mut ScanState,
        end: usize,
        out: &mut [i16],
    ) -> Option<()> {
        let (mut written, mut unused, bytes) = (0, [0; SPILL], &self.stream.bytes[..]);
        while state.mcu < end {
            let number = state.mcu / self.restart_interval;
            if state.mcu.is_multiple_of(self.restart_interval) {
                // An interval ends in less than a byte of padding.
                (state.bit.next_multiple_of(8) == self.stream.bounds[number]).then_some(())?;
                *state = self.restart_before(state.mcu);
            }
            let (stop, ScanState { mut bit, mut dc, .. }) =
                (end.min((number + 1) * self.restart_interval), *state);
            let mut early = peek(bytes.get(bit / 8..)?.first_chunk()?, bit % 8);
            for _ in state.mcu..stop {
                for &(component, tables) in &self.blocks {
                    let out = if KEPT == 0 { &mut unused } else { at_mut(out, written) };
                    (bit, early) =
                        block::<KEPT>(bytes, (bit, early), tables, &mut dc[component], out)?;
                    written += KEPT;
                }
            }
            *state = ScanState { mcu: stop, bit, dc };
            (bit <= self.stream.bounds[number + 1]).then_some(())?;
        }
        Some(())
    }
}

/// Decodes the block at bit `start`, and gives the bit after it. With each goes enough of what follows
/// for one look-up, which then need not wait for a load.
#[inline(always)]
fn block<const KEPT: usize>(
    bytes: &[u8],
    (start, early): (usize, u64),
    TablePair { dc: dc_table, ac: ac_table }: &TablePair,
    dc: &mut i16,
    out: &mut [i16; SPILL],
) -> Option<(usize, u64)> {
    let (window, mut place) = (bytes.get(start / 8..)?.first_chunk()?, start % 8);
    let mut bits = peek(window, place);
    let mut entry = dc_table.entries[(early >> (64 - DC_BITS)) as usize];
    if entry.len == 0 {
        entry = dc_table.search(bits)?;
    }
    *dc = dc.wrapping_add(entry.value(bits));
    if KEPT > 0 {
        out[..KEPT].fill(0);
        out[0] = *dc;
    }
    (bits, place) = (bits << entry.len, place + usize::from(entry.len));

    // The number of the last coefficient that has been passed.
    let mut last = 0;
    macro_rules! take {
        ($entry:expr, $len:expr) => {{
            let (entry, len): (&Lookup, u8) = ($entry, $len);
            if KEPT > 1 {
                out[(last + usize::from(entry.first_advance)) % 256] = entry.first_value;
                out[(last + usize::from(entry.advance)) % 256] = entry.value_of_len(bits, len);
            }
            (last, place) = (last + usize::from(entry.advance), place + usize::from(len));
            bits = bits.wrapping_shl(len.into());
            last >= 63
        }};
    }
    loop {
        // An entry takes at most 21 bits, so one load serves two, and leaves enough to look up the
        // next while the following load is under way.
        let entry = loop {
            let index = (bits >> (64 - AC_BITS)) as usize;
            let entry = &ac_table.entries[index];
            bits = peek(window, place);
            if take!(entry, ac_table.lens[index]) {
                break entry;
            }
            let index = (bits >> (64 - AC_BITS)) as usize;
            let entry = &ac_table.entries[index];
            if take!(entry, ac_table.lens[index]) {
                break entry;
            }
        };
        let before = last - usize::from(entry.advance);
        if entry.len > 0 {
            // If the first of two symbols filled the block, the second was read from the next one's bits.
            let first = before + usize::from(entry.first_advance);
            if (63..END_OF_BLOCK.into()).contains(&first) {
                (last, place) = (first, place - usize::from(entry.len - entry.first_len));
                bits = peek(window, place);
            }
            break;
        }
        (last, bits) = (before, peek(window, place));
        let long = &ac_table.search(bits)?;
        if take!(long, long.len) {
            break;
        }
    }
    (!(64..END_OF_BLOCK.into()).contains(&last)).then_some((start / 8 * 8 + place, bits))
}
