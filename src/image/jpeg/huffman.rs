//! Huffman codes, as tables that give up to two coefficients for one look-up.
//!
//! A symbol's code is followed by the bits of its value, of which the first tells the sign. Given
//! the code and that bit, the value is all the bits read as a number, less a constant. So the
//! tables hold that constant, and the decoder needs a shift and a subtraction.

/// The bits that are looked up at once. With 12, building the tables costs more than they save.
pub(super) const AC_BITS: u32 = 11;
pub(super) const DC_BITS: u32 = 9;
/// An advance that leaves any block.
pub(super) const END_OF_BLOCK: u8 = 128;

/// What the next bits hold: a last symbol, and perhaps a first one before it.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
pub(super) struct Lookup {
    /// The bits of both, values included. It is 0 if the code is too long for the table.
    pub len: u8,
    /// The coefficients that both pass.
    pub advance: u8,
    /// The same for the first. The advance is `END_OF_BLOCK` if there is none.
    pub first_len: u8,
    pub first_advance: u8,
    pub first_value: i16,
    /// What to take from all `len` bits, to leave the last one's value.
    pub offset: u16,
}

impl Lookup {
    const LONG: Self = Self {
        len: 0,
        advance: END_OF_BLOCK,
        first_len: 0,
        first_advance: END_OF_BLOCK,
        first_value: 0,
        offset: 0,
    };

    fn single(code: u32, code_len: u32, symbol: u8, is_negative: bool) -> Self {
        let (zeros, size) = (symbol >> 4, u32::from(symbol & 15));
        let (len, offset) =
            ((code_len + size) as u8, (code << size) + u32::from(is_negative) * ((1 << size) - 1));
        let advance = if size == 0 && zeros < 15 { END_OF_BLOCK } else { zeros + 1 };
        Self { len, advance, offset: offset as u16, ..Self::LONG }
    }

    /// The last symbol's value, from bits that begin with this entry's.
    #[inline(always)]
    pub fn value(&self, bits: u64) -> i16 {
        self.value_of_len(bits, self.len)
    }

    /// The same, where its `len` has been loaded already.
    #[inline(always)]
    pub fn value_of_len(&self, bits: u64, len: u8) -> i16 {
        (bits.wrapping_shr(u32::from(len).wrapping_neg()) as u16).wrapping_sub(self.offset) as i16
    }
}

/// A code as the standard defines it, which finds a symbol of any length.
#[derive(Default)]
pub(super) struct Canonical {
    /// The counts and symbols that it was read from.
    source: Vec<u8>,
    /// For each length, the end of its codes, and what to add to a code to find its symbol.
    ends: [u32; 17],
    places: [u32; 17],
}

impl Canonical {
    /// Becomes the code of `source`, unless that is none. `each` gets every code, its length and its
    /// symbol, in order.
    pub fn read(
        &mut self,
        source: &[u8],
        mut each: impl FnMut(u32, u32, u8) -> Option<()>,
    ) -> Option<()> {
        self.source.clear();
        let ((counts, symbols), mut code, mut place) = (source.split_at(16), 0, 0);
        for (len, &count) in (1..).zip(counts) {
            (self.ends[len as usize], self.places[len as usize]) =
                (code + u32::from(count), (place as u32).wrapping_sub(code));
            // No code may be all ones.
            (code + u32::from(count) < 1 << len).then_some(())?;
            for &symbol in &symbols[place..place + usize::from(count)] {
                each(code, len, symbol)?;
                code += 1;
            }
            (code, place) = (code << 1, place + usize::from(count));
        }
        self.source.extend(source);
        Some(())
    }

    /// The code that `bits` begin with, its length and its symbol. It has at least `min_len` bits.
    #[inline(always)]
    pub fn search(&self, bits: u64, min_len: u32) -> Option<(u32, u32, u8)> {
        let code = |len: u32| (bits >> (64 - len)) as u32;
        let len = (min_len..=16).find(|&len| code(len) < self.ends[len as usize])?;
        let place = code(len).wrapping_add(self.places[len as usize]) as usize;
        Some((code(len), len, *self.source.get(16 + place)?))
    }
}

#[repr(C)]
pub(super) struct Table<const N: usize> {
    /// Each entry's `len` again. The next look-up waits for it, and an address with no scale and no
    /// offset loads a cycle sooner.
    pub lens: [u8; N],
    pub entries: [Lookup; N],
    code: Canonical,
    /// The length of the shortest code that has no entry.
    min_missing_len: u32,
}

pub(super) type DcTable = Table<{ 1 << DC_BITS }>;
pub(super) type AcTable = Table<{ 1 << AC_BITS }>;

impl<const N: usize> Table<N> {
    const BITS: u32 = N.ilog2();

    pub fn empty() -> Self {
        Self {
            lens: [0; N],
            entries: [Lookup::LONG; N],
            code: Canonical::default(),
            min_missing_len: 1,
        }
    }

    /// Makes this the table of `source`, unless that is no code. Many files have the same ones.
    pub fn build(&mut self, source: &[u8], is_ac: bool) -> Option<()> {
        if self.code.source == source {
            return Some(());
        }
        // Each entry's bits that are needed to know it.
        let mut needs = [u8::MAX; N];
        self.entries.fill(Lookup::LONG);
        self.min_missing_len = 16;
        self.code.read(source, |code, len, symbol| {
            let signs = u32::from(symbol & 15 > 0);
            // Longer values, which 8-bit pictures do not have, would outrun the bits at hand.
            if let Some(spare) = Self::BITS.checked_sub(len + signs).filter(|_| symbol & 15 <= 11) {
                for sign in 0..=signs {
                    let first = ((code << signs | sign) << spare) as usize;
                    let entry = Lookup::single(code, len, symbol, sign == 0);
                    self.entries[first..first + (1 << spare)].fill(entry);
                    needs[first..first + (1 << spare)].fill((len + signs) as u8);
                }
            } else {
                self.min_missing_len = self.min_missing_len.min(len);
            }
            (is_ac || symbol <= 15).then_some(())
        })?;
        if is_ac {
            self.pair(&needs);
            self.lens.iter_mut().zip(&self.entries).for_each(|(len, entry)| *len = entry.len);
        }
        Some(())
    }

    /// Adds a second symbol wherever the first leaves enough bits to know it.
    fn pair(&mut self, needs: &[u8; N]) {
        let (singles, mut start) = (self.entries, 0);
        while let Some(first) = singles.get(start) {
            let spare = Self::BITS.saturating_sub(first.len.into());
            if first.len == 0 || first.advance == END_OF_BLOCK || spare == 0 {
                start += 1;
                continue;
            }
            let (first_value, bits) =
                (first.value((start as u64) << (64 - Self::BITS)), start as u32 >> spare);
            for (rest, entry) in self.entries[start..start + (1 << spare)].iter_mut().enumerate() {
                let (last, need) =
                    (&singles[(rest << first.len) % N], needs[(rest << first.len) % N]);
                if u32::from(need) <= spare {
                    *entry = Lookup {
                        len: first.len + last.len,
                        advance: first.advance + last.advance,
                        first_len: first.len,
                        first_advance: first.advance,
                        first_value,
                        offset: last.offset.wrapping_add((bits << last.len) as u16),
                    };
                }
            }
            start += 1 << spare;
        }
    }

    /// The one symbol that `bits` begin with, if they have no entry and begin with any.
    #[cold]
    pub fn search(&self, bits: u64) -> Option<Lookup> {
        let (code, len, symbol) = self.code.search(bits, self.min_missing_len)?;
        Some(Lookup::single(code, len, symbol, bits << len >> 63 == 0))
    }
}
