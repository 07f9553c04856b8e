//! AVX2, with the other instructions of its generation.

use super::instructions::{Simd, deposit};
use std::arch::x86_64::*;

/// Only `detect` makes one.
#[derive(Clone, Copy)]
pub(crate) struct Avx2 {
    has_fast_pdep: bool,
}

/// Before Zen 3, AMD's processors and Hygon's take up to 300 cycles for `pdep`.
#[allow(unused_unsafe)]
fn has_fast_pdep() -> bool {
    // SAFETY: every x86-64 processor has these two leaves.
    let (vendor, version) = unsafe { (__cpuid(0).ebx, __cpuid(1).eax) };
    let family = (version >> 8 & 15) + (version >> 20 & 255);
    !matches!(&vendor.to_le_bytes(), b"Auth" | b"Hygo") || family >= 0x19
}

macro_rules! instructions {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $output:ty = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name(self, $($argument: $type),*) -> $output {
            // SAFETY: `self` proves the features, and a load reads no more than its array.
            unsafe { $body }
        }
    )*};
}

type V = __m256i;

const PLACE_BITS: [u16; 16] =
    [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384, 32768];

impl Simd for Avx2 {
    type V = V;

    fn detect() -> Option<Self> {
        let has_all = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("movbe")
            && is_x86_feature_detected!("popcnt");
        has_all.then(|| Self { has_fast_pdep: has_fast_pdep() })
    }

    #[inline(always)]
    fn deposit(self, bits: u64, mask: u64) -> u64 {
        // SAFETY: `self` proves the feature.
        if self.has_fast_pdep { unsafe { _pdep_u64(bits, mask) } } else { deposit(bits, mask) }
    }

    instructions! {
        fn load(bytes: &[u8; 32]) -> V = std::mem::transmute::<[u8; 32], V>(*bytes);
        fn load_lanes(low: &[u8; 16], high: &[u8; 16]) -> V =
            _mm256_loadu2_m128i(high.as_ptr().cast(), low.as_ptr().cast());
        fn load_wide(bytes: &[u8; 16]) -> V =
            _mm256_cvtepu8_epi16(_mm_loadu_si128(bytes.as_ptr().cast()));
        fn bytes(a: V) -> [u8; 32] = std::mem::transmute::<V, [u8; 32]>(a);
        fn splat32(value: i32) -> V = _mm256_set1_epi32(value);
        fn add16(a: V, b: V) -> V = _mm256_add_epi16(a, b);
        fn sub16(a: V, b: V) -> V = _mm256_sub_epi16(a, b);
        fn mullo16(a: V, b: V) -> V = _mm256_mullo_epi16(a, b);
        fn mulhrs16(a: V, b: V) -> V = _mm256_mulhrs_epi16(a, b);
        fn madd16(a: V, b: V) -> V = _mm256_madd_epi16(a, b);
        fn add32(a: V, b: V) -> V = _mm256_add_epi32(a, b);
        fn sub32(a: V, b: V) -> V = _mm256_sub_epi32(a, b);
        fn sra32(a: V, bits: i32) -> V = _mm256_srav_epi32(a, _mm256_set1_epi32(bits));
        fn unpack8(a: V, b: V) -> [V; 2] = [_mm256_unpacklo_epi8(a, b), _mm256_unpackhi_epi8(a, b)];
        fn unpack16(a: V, b: V) -> [V; 2] = [_mm256_unpacklo_epi16(a, b), _mm256_unpackhi_epi16(a, b)];
        fn unpack32(a: V, b: V) -> [V; 2] = [_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b)];
        fn shuffle8(a: V, places: V) -> V = _mm256_shuffle_epi8(a, places);
        fn packs32(a: V, b: V) -> V = _mm256_packs_epi32(a, b);
        fn packus16(a: V, b: V) -> V = _mm256_packus_epi16(a, b);
        fn interleave_lanes32(a: V) -> V =
            _mm256_permutevar8x32_epi32(a, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
        fn add_magnitude16(a: V, chosen: u16, step: i16) -> V = {
            let own: V = std::mem::transmute::<[u16; 16], V>(PLACE_BITS);
            let is_chosen = _mm256_cmpeq_epi16(_mm256_and_si256(_mm256_set1_epi16(chosen as i16), own), own);
            _mm256_add_epi16(a, _mm256_sign_epi16(_mm256_and_si256(is_chosen, _mm256_set1_epi16(step)), a))
        };
        fn shift_in8(a: V, first: u8) -> V = {
            let before = _mm256_permute2x128_si256::<0x20>(_mm256_set1_epi8(first as i8), a);
            _mm256_alignr_epi8::<15>(a, before)
        };
        fn interleave_lanes64(a: V) -> V = _mm256_permute4x64_epi64::<0b11_01_10_00>(a);
    }
}
