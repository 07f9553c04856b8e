//! AVX2, with the other instructions of its generation.

use super::instructions::Simd;
use std::arch::x86_64::*;

/// Only `detect` makes one.
#[derive(Clone, Copy)]
pub(crate) struct Avx2(());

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

impl Simd for Avx2 {
    type V = V;

    fn detect() -> Option<Self> {
        let has_all = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("movbe");
        has_all.then_some(Self(()))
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
        fn interleave_lanes64(a: V) -> V = _mm256_permute4x64_epi64::<0b11_01_10_00>(a);
    }
}
