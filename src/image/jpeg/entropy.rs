//! From a scan's bits to coefficients. There is no unchecked access: every index is a byte, into an
//! array that is long enough for any byte.
//!
//! It runs one stream. Three rows in lock step, without branches, take a quarter off this loop. But
//! they need a seek index, and their blocks must then be reordered: a whole decode gains 6% at best,
//! and loses more at quality 75. Two symbols a look-up have already hidden most of the latency.
//!
//! `None` means that the data is irregular. The library decoder then has the last word on it.

use super::frame::{Frame, ZIGZAG};
use super::huffman::{AC_BITS, AcTable, DC_BITS, DcTable, END, Entry};
use super::stream::{REACH, Stream};
use crate::simd::{at, at_mut, dispatch};

/// A block's 64 coefficients, and what follows them, which may be written to.
pub(super) const SPILL: usize = 256;

/// As `ZIGZAG`, and past the block for anything after its last coefficient.
const PLACES: [u8; 256] = {
    let mut places = [64; 256];
    places.first_chunk_mut::<64>().unwrap().copy_from_slice(&ZIGZAG);
    places
};

/// The state of the decoder between two units.
#[derive(Clone, Copy, Default)]
pub(super) struct Cursor {
    pub unit: usize,
    pub bit: usize,
    /// Each component's last DC coefficient.
    pub dc: [i16; 3],
}

/// Each component's two tables.
pub(super) struct Codes(Box<[(DcTable, AcTable); 3]>);

impl Default for Codes {
    fn default() -> Self {
        Self(Box::new([(); 3].map(|()| (DcTable::empty(), AcTable::empty()))))
    }
}

pub(super) struct Scan<'a> {
    stream: &'a Stream,
    interval: usize,
    /// For each block of a unit: its component, and that one's tables.
    blocks: Vec<(usize, &'a (DcTable, AcTable))>,
}

impl<'a> Scan<'a> {
    pub fn new(frame: &Frame, stream: &'a Stream, Codes(tables): &'a mut Codes) -> Option<Self> {
        (stream.bounds.len() > frame.units.pixels().div_ceil(frame.interval)).then_some(())?;
        let mut owners = Vec::new();
        for (number, component) in frame.components.iter().enumerate() {
            let owner = frame.components.iter().position(|other| other.codes == component.codes)?;
            tables[owner]
                .0
                .build(component.codes[0], false)
                .and(tables[owner].1.build(component.codes[1], true))?;
            owners.extend(std::iter::repeat_n(
                (number, owner),
                component.blocks[0] * component.blocks[1],
            ));
        }
        let blocks = owners.into_iter().map(|(number, owner)| (number, &tables[owner])).collect();
        Some(Self { stream, interval: frame.interval, blocks })
    }

    /// The last restart up to `unit`. Its place is known without decoding anything.
    pub fn restart_before(&self, unit: usize) -> Cursor {
        let number = unit / self.interval;
        Cursor { unit: number * self.interval, bit: self.stream.bounds[number], dc: [0; 3] }
    }

    /// Moves on to unit `end`, reading only what it must.
    pub fn skip(&self, cursor: &mut Cursor, end: usize) -> Option<()> {
        dispatch!(|_| self.run::<0>(cursor, end, &mut []))
    }

    /// Moves on to unit `end`, and writes each block's 64 coefficients, or else only its first. `out`
    /// has `SPILL` values to spare.
    pub fn decode(
        &self,
        cursor: &mut Cursor,
        end: usize,
        out: &mut [i16],
        only_dc: bool,
    ) -> Option<()> {
        match only_dc {
            true => dispatch!(|_| self.run::<1>(cursor, end, out)),
            false => dispatch!(|_| self.run::<64>(cursor, end, out)),
        }
    }

    #[inline(always)]
    fn run<const KEPT: usize>(
        &self,
        cursor: &mut Cursor,
        end: usize,
        out: &mut [i16],
    ) -> Option<()> {
        let (mut written, mut unused, bytes) = (0, [0; SPILL], &self.stream.bytes[..]);
        while cursor.unit < end {
            let number = cursor.unit / self.interval;
            if cursor.unit.is_multiple_of(self.interval) {
                // An interval ends in less than a byte of padding.
                (cursor.bit.next_multiple_of(8) == self.stream.bounds[number]).then_some(())?;
                *cursor = self.restart_before(cursor.unit);
            }
            let (stop, Cursor { mut bit, mut dc, .. }) =
                (end.min((number + 1) * self.interval), *cursor);
            for _ in cursor.unit..stop {
                for &(component, tables) in &self.blocks {
                    let out = if KEPT == 0 { &mut unused } else { at_mut(out, written) };
                    bit = block::<KEPT>(bytes, bit, tables, &mut dc[component], out)?;
                    written += KEPT;
                }
            }
            *cursor = Cursor { unit: stop, bit, dc };
            (bit <= self.stream.bounds[number + 1]).then_some(())?;
        }
        Some(())
    }
}

/// At least 57 bits, from bit number `place` on.
#[inline(always)]
fn peek(window: &[u8; REACH], place: usize) -> u64 {
    u64::from_be_bytes(*at(window, usize::from((place / 8) as u8))) << (place % 8)
}

/// Decodes the block at bit `start`, and gives the bit after it.
#[inline(always)]
fn block<const KEPT: usize>(
    bytes: &[u8],
    start: usize,
    (dc_table, ac_table): &(DcTable, AcTable),
    dc: &mut i16,
    out: &mut [i16; SPILL],
) -> Option<usize> {
    let (window, mut place) = (bytes.get(start / 8..)?.first_chunk()?, start % 8);
    let mut bits = peek(window, place);
    let mut entry = dc_table.entries[(bits >> (64 - DC_BITS)) as usize];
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
        ($entry:expr) => {{
            let entry: &Entry = $entry;
            if KEPT > 1 {
                out[usize::from(PLACES[(last + usize::from(entry.first_advance)) % 256])] =
                    entry.first_value;
                out[usize::from(PLACES[(last + usize::from(entry.advance)) % 256])] =
                    entry.value(bits);
            }
            (last, place) = (last + usize::from(entry.advance), place + usize::from(entry.len));
            bits = bits.wrapping_shl(entry.len.into());
            last >= 63
        }};
    }
    loop {
        // An entry takes at most 20 bits, so one load serves two, and leaves enough to look up the
        // next while the following load is under way.
        let entry = loop {
            let entry = &ac_table.entries[(bits >> (64 - AC_BITS)) as usize];
            bits = peek(window, place);
            if take!(entry) {
                break entry;
            }
            let entry = &ac_table.entries[(bits >> (64 - AC_BITS)) as usize];
            if take!(entry) {
                break entry;
            }
        };
        let before = last - usize::from(entry.advance);
        if entry.len > 0 {
            // If the first of two symbols filled the block, the second was read from the next one's bits.
            let first = before + usize::from(entry.first_advance);
            let is_first = (63..END.into()).contains(&first);
            last = std::hint::select_unpredictable(is_first, first, last);
            place -= std::hint::select_unpredictable(
                is_first,
                usize::from(entry.len - entry.first_len),
                0,
            );
            break;
        }
        (last, bits) = (before, peek(window, place));
        if take!(&ac_table.search(bits)?) {
            break;
        }
    }
    (!(64..END.into()).contains(&last)).then_some(start / 8 * 8 + place)
}
