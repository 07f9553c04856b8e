//! AVX-512, as of Ice Lake and Zen 4. Earlier processors lack its byte permutes, and use AVX2.

use super::slices::{at, at_mut};
use super::wide::Wide;
use std::arch::x86_64::*;

/// Only `detect` makes one.
#[derive(Clone, Copy)]
pub(crate) struct Avx512(());

pub(crate) type W = __m512i;

macro_rules! instructions {
    ($($(#[$doc:meta])* $vis:vis fn $name:ident($($argument:ident: $type:ty),*) -> $output:ty = $body:expr;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        $vis fn $name(self, $($argument: $type),*) -> $output {
            // SAFETY: `self` proves the features, and a load or store stays within its slice.
            unsafe { $body }
        }
    )*};
}

impl Avx512 {
    pub(super) fn detect() -> Option<Self> {
        let has_all = is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512vl")
            && is_x86_feature_detected!("avx512vbmi")
            && is_x86_feature_detected!("avx512vbmi2")
            && is_x86_feature_detected!("avx512vnni");
        has_all.then_some(Self(()))
    }

    instructions! {
        pub fn load(bytes: &[u8; 64]) -> W = std::mem::transmute::<[u8; 64], W>(*bytes);
        pub fn bytes(a: W) -> [u8; 64] = std::mem::transmute::<W, [u8; 64]>(a);
        /// Up to 64 of `bytes`, and then zeros.
        pub fn load_start(bytes: &[u8]) -> W = _mm512_maskz_loadu_epi8(
            _bzhi_u64(u64::MAX, bytes.len().min(64) as u32),
            bytes.as_ptr().cast(),
        );
        pub fn add8(a: W, b: W) -> W = _mm512_add_epi8(a, b);
        pub fn mullo16(a: W, b: W) -> W = _mm512_mullo_epi16(a, b);
        pub fn add32(a: W, b: W) -> W = _mm512_add_epi32(a, b);
        pub fn sub32(a: W, b: W) -> W = _mm512_sub_epi32(a, b);
        /// The byte at each of `places`, from any lane.
        pub fn permute8(a: W, places: W) -> W = _mm512_permutexvar_epi8(places, a);
        /// As `permute8`, but only the even places count, and give 16 bits each.
        pub fn permute8_wide(a: W, places: W) -> W =
            _mm512_maskz_permutexvar_epi8(0x5555_5555_5555_5555, places, a);
        /// The element at each of `places`, among those of `a` and then `b`.
        pub fn permute2x8(a: W, b: W, places: W) -> W = _mm512_permutex2var_epi8(a, places, b);
        pub fn permute2x16(a: W, b: W, places: W) -> W = _mm512_permutex2var_epi16(a, places, b);
        /// A bit for each byte that is `byte`.
        pub fn equal8(a: W, byte: u8) -> u64 = _mm512_cmpeq_epi8_mask(a, _mm512_set1_epi8(byte as i8));
        /// The bytes that have a bit in `kept`, moved together.
        pub fn compress8(a: W, kept: u64) -> W = _mm512_maskz_compress_epi8(kept, a);
    }
}

impl Wide for Avx512 {
    type W = W;
    const LEN: usize = 64;

    #[inline(always)]
    fn load_at(self, bytes: &[u8], start: usize) -> W {
        self.load(at(bytes, start))
    }

    #[inline(always)]
    fn store_at(self, bytes: &mut [u8], start: usize, a: W) {
        *at_mut(bytes, start) = self.bytes(a);
    }

    instructions! {
        fn madd_add16(sums: W, a: W, b: W) -> W = _mm512_dpwssd_epi32(sums, a, b);
        fn splat32(value: i32) -> W = _mm512_set1_epi32(value);
        fn pair16(a: i16, b: i16) -> W = _mm512_set1_epi32(i32::from(a as u16) | i32::from(b) << 16);
        fn add16(a: W, b: W) -> W = _mm512_add_epi16(a, b);
        fn mulhrs16(a: W, b: W) -> W = _mm512_mulhrs_epi16(a, b);
        fn sra32(a: W, bits: i32) -> W = _mm512_srav_epi32(a, _mm512_set1_epi32(bits));
        fn unpack8(a: W, b: W) -> [W; 2] = [_mm512_unpacklo_epi8(a, b), _mm512_unpackhi_epi8(a, b)];
        fn unpack16(a: W, b: W) -> [W; 2] = [_mm512_unpacklo_epi16(a, b), _mm512_unpackhi_epi16(a, b)];
        fn packs32(a: W, b: W) -> W = _mm512_packs_epi32(a, b);
        fn packus16(a: W, b: W) -> W = _mm512_packus_epi16(a, b);
    }
}
