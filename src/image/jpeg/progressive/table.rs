//! The Huffman code of a progressive scan. Each scan has its own, so it must be quick to build.

use crate::image::jpeg::huffman::Canonical;

const BITS: u32 = 10;

/// A symbol, and the extra bits that follow its code.
#[derive(Clone, Copy, Default)]
#[repr(C, align(8))]
pub(super) struct Symbol {
    /// The bits of both. It is 0 in the table if the code is too long for that.
    pub len: u8,
    /// The zeros before its value. Sixteen zeros are fifteen, and a value of zero.
    pub run: u8,
    /// Whether it ends this block's band, and perhaps those of the next blocks.
    pub is_end: bool,
    /// `1 << run`.
    pub run_bit: u16,
    /// A one for each extra bit.
    pub mask: u16,
}

impl Symbol {
    fn new(code_len: u32, symbol: u8, is_ac: bool) -> Self {
        let (run, size) = (symbol >> 4, symbol & 15);
        let is_end = is_ac && size == 0 && run < 15;
        let extra = if is_end { run } else { size };
        Self { len: code_len as u8 + extra, run, is_end, run_bit: 1 << run, mask: (1 << extra) - 1 }
    }

    #[inline(always)]
    fn extra(self, bits: u64) -> u16 {
        bits.wrapping_shr(u32::from(self.len).wrapping_neg()) as u16 & self.mask
    }

    /// Its value, from bits that begin with its code.
    #[inline(always)]
    pub fn value(self, bits: u64) -> i16 {
        let extra = self.extra(bits);
        let is_negative = u16::from(extra <= self.mask >> 1);
        extra.wrapping_sub(self.mask & is_negative.wrapping_neg()) as i16
    }

    /// How many blocks it ends, besides its own.
    #[inline(always)]
    pub fn further_ends(self, bits: u64) -> usize {
        usize::from(self.mask + self.extra(bits))
    }
}

pub(super) struct Table {
    symbols: Box<[Symbol; 1 << BITS]>,
    code: Canonical,
    is_ac: bool,
}

impl Default for Table {
    fn default() -> Self {
        let symbols = Box::new([Symbol::default(); 1 << BITS]);
        Self { symbols, code: Canonical::default(), is_ac: false }
    }
}

impl Table {
    /// Makes this the table of `source`, unless that is no code or has values of over `max_size` bits.
    pub fn build(&mut self, source: &[u8], is_ac: bool, max_size: u8) -> Option<()> {
        let size = |&symbol: &u8| if is_ac { symbol & 15 } else { symbol };
        source[16..].iter().all(|symbol| size(symbol) <= max_size).then_some(())?;
        let mut rest = &mut self.symbols[..];
        self.code.read(source, |_, len, symbol| {
            if let Some(spare) = BITS.checked_sub(len) {
                rest.split_off_mut(..1 << spare)?.fill(Symbol::new(len, symbol, is_ac));
            }
            Some(())
        })?;
        rest.fill(Symbol::default());
        self.is_ac = is_ac;
        Some(())
    }

    /// The symbol that `bits` begin with. Of `early`, which is known sooner, only the first ten bits
    /// need be the same.
    #[inline(always)]
    pub fn get(&self, early: u64, bits: u64) -> Option<Symbol> {
        let symbol = self.symbols[(early >> (64 - BITS)) as usize];
        if symbol.len > 0 { Some(symbol) } else { self.search(bits) }
    }

    #[cold]
    fn search(&self, bits: u64) -> Option<Symbol> {
        self.code
            .search(bits, BITS + 1)
            .map(|(_, len, symbol)| Symbol::new(len, symbol, self.is_ac))
    }
}
