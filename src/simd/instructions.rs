//! The operations that every instruction set provides.

/// Proof that the processor has an instruction set, and that set's instructions.
///
/// A vector is 32 bytes, in two lanes of 16. Nothing crosses between the lanes unless it says so.
/// The names follow x86's, and a number is the width of the elements taken. Sums and products wrap.
pub(crate) trait Simd: Copy {
    type V: Copy;

    /// The instruction set, if the processor has it.
    fn detect() -> Option<Self>;

    fn load(self, bytes: &[u8; 32]) -> Self::V;
    fn load_lanes(self, low: &[u8; 16], high: &[u8; 16]) -> Self::V;
    /// Makes each byte 16 bits.
    fn load_wide(self, bytes: &[u8; 16]) -> Self::V;
    fn bytes(self, a: Self::V) -> [u8; 32];
    fn splat32(self, value: i32) -> Self::V;

    fn add16(self, a: Self::V, b: Self::V) -> Self::V;
    fn sub16(self, a: Self::V, b: Self::V) -> Self::V;

    fn mullo16(self, a: Self::V, b: Self::V) -> Self::V;
    /// `a × b / 2^15`, rounded. `b` is never −32,768.
    fn mulhrs16(self, a: Self::V, b: Self::V) -> Self::V;
    /// The sum of the products of each two neighbours, in 32 bits.
    fn madd16(self, a: Self::V, b: Self::V) -> Self::V;
    fn add32(self, a: Self::V, b: Self::V) -> Self::V;
    fn sub32(self, a: Self::V, b: Self::V) -> Self::V;
    /// Shifts right, keeping the sign.
    fn sra32(self, a: Self::V, bits: i32) -> Self::V;

    /// Interleaves: first the lower halves of each lane, then the upper ones.
    fn unpack8(self, a: Self::V, b: Self::V) -> [Self::V; 2];
    fn unpack16(self, a: Self::V, b: Self::V) -> [Self::V; 2];
    fn unpack32(self, a: Self::V, b: Self::V) -> [Self::V; 2];
    /// The byte at each of `places`, which are below 16; or 0 for a place from 128 up.
    fn shuffle8(self, a: Self::V, places: Self::V) -> Self::V;
    /// `a` and then `b` in each lane, saturated to `i16`.
    fn packs32(self, a: Self::V, b: Self::V) -> Self::V;
    /// `a` and then `b` in each lane, saturated to `u8`.
    fn packus16(self, a: Self::V, b: Self::V) -> Self::V;
    /// Interleaves the two lanes' elements.
    fn interleave_lanes32(self, a: Self::V) -> Self::V;
    fn interleave_lanes64(self, a: Self::V) -> Self::V;

    /// Moves every byte up one place, across the lanes, and puts `first` in front.
    #[inline(always)]
    fn shift_in8(self, a: Self::V, first: u8) -> Self::V {
        let mut shifted = [first; 32];
        shifted[1..].copy_from_slice(&self.bytes(a)[..31]);
        self.load(&shifted)
    }

    /// Moves each element that has a bit in `chosen` away from zero by `step`. Zero stays.
    #[inline(always)]
    fn add_magnitude16(self, a: Self::V, chosen: u16, step: i16) -> Self::V {
        let mut values: [i16; 16] = bytemuck::cast(self.bytes(a));
        for (place, value) in values.iter_mut().enumerate() {
            let step = if chosen & 1 << place != 0 { step } else { 0 };
            *value = value.wrapping_add(step.wrapping_mul(value.signum()));
        }
        self.load(&bytemuck::cast(values))
    }

    /// Deals the lowest of `bits` to the places that are set in `mask`, as `pdep` does.
    #[inline(always)]
    fn deposit(self, bits: u64, mask: u64) -> u64 {
        deposit(bits, mask)
    }

    /// `a` and `b` in turn, for [`madd16`](Self::madd16).
    #[inline(always)]
    fn pair16(self, a: i16, b: i16) -> Self::V {
        self.splat32(i32::from(a as u16) | i32::from(b) << 16)
    }

    #[inline(always)]
    fn splat16(self, value: i16) -> Self::V {
        self.pair16(value, value)
    }
}

#[inline(always)]
pub(super) fn deposit(mut bits: u64, mut mask: u64) -> u64 {
    let mut dealt = 0;
    while bits != 0 {
        dealt |= mask & mask.wrapping_neg() & (bits & 1).wrapping_neg();
        (bits, mask) = (bits >> 1, mask & mask.wrapping_sub(1));
    }
    dealt
}
