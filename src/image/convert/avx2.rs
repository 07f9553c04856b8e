//! The conversion with AVX2: eight pixels become three vectors of eight values.

use super::{Conversion, Layout, Rgbx};
use bytemuck::cast;
use half::{bf16, f16};
use std::arch::x86_64::*;
use std::array::from_fn;

pub(super) const LANES: usize = 8;

pub(super) fn is_available() -> bool {
    is_x86_feature_detected!("avx2") && is_x86_feature_detected!("f16c")
}

pub(super) trait Narrow: Sized {
    /// # Safety
    /// The processor must have AVX2 and F16C.
    unsafe fn narrow(values: __m256) -> [Self; LANES];
}

/// The low halves of eight 32-bit lanes, each of which fits in 16 bits.
#[inline]
#[target_feature(enable = "avx2")]
fn pack(lanes: __m256i) -> __m128i {
    _mm_packus_epi32(_mm256_castsi256_si128(lanes), _mm256_extracti128_si256::<1>(lanes))
}

impl Narrow for f32 {
    #[inline]
    #[target_feature(enable = "avx2,f16c")]
    unsafe fn narrow(values: __m256) -> [Self; LANES] {
        cast(values)
    }
}

impl Narrow for f16 {
    #[inline]
    #[target_feature(enable = "avx2,f16c")]
    unsafe fn narrow(values: __m256) -> [Self; LANES] {
        cast(_mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(values))
    }
}

impl Narrow for bf16 {
    /// Rounds to nearest, ties to even. The values are never NaN.
    #[inline]
    #[target_feature(enable = "avx2,f16c")]
    unsafe fn narrow(values: __m256) -> [Self; LANES] {
        let bits = _mm256_castps_si256(values);
        let odd = _mm256_and_si256(_mm256_srli_epi32::<16>(bits), _mm256_set1_epi32(1));
        let rounded = _mm256_add_epi32(bits, _mm256_add_epi32(odd, _mm256_set1_epi32(0x7fff)));
        cast(pack(_mm256_srli_epi32::<16>(rounded)))
    }
}

impl Narrow for u8 {
    #[inline]
    #[target_feature(enable = "avx2,f16c")]
    unsafe fn narrow(values: __m256) -> [Self; LANES] {
        let words = pack(_mm256_cvttps_epi32(values));
        _mm_cvtsi128_si64(_mm_packus_epi16(words, words)).to_le_bytes()
    }
}

/// How one output vector is picked from eight pixels.
struct Pick {
    pixel: __m256i,
    shift: __m256i,
    scale: __m256,
    bias: __m256,
}

/// The width must be at least `LANES`.
#[target_feature(enable = "avx2,f16c")]
pub(super) fn convert<P: Narrow>(pixels: &[Rgbx], conversion: &Conversion, out: &mut [P]) {
    let &Conversion { scale, bias, layout, flip, width } = conversion;
    // The values of a pixel, and the distance between the three vectors.
    let (step, gap) = if layout == Layout::Nchw { (1, pixels.len()) } else { (3, LANES) };
    let picks: [Pick; 3] = from_fn(|vector| {
        let lanes: [(usize, usize); LANES] = from_fn(|lane| match layout {
            Layout::Nchw => (lane, vector),
            Layout::Nhwc => ((vector * LANES + lane) / 3, (vector * LANES + lane) % 3),
        });
        Pick {
            pixel: cast(lanes.map(|(x, _)| if flip { LANES - 1 - x } else { x } as u32)),
            shift: cast(lanes.map(|(_, c)| 8 * c as u32)),
            scale: cast(lanes.map(|(_, c)| scale[c])),
            bias: cast(lanes.map(|(_, c)| bias[c])),
        }
    });
    for (y, row) in pixels.chunks_exact(width).enumerate() {
        for x in (0..width).step_by(LANES) {
            let x = x.min(width - LANES); // The last eight may overlap those before.
            let from = if flip { width - LANES - x } else { x };
            let eight: __m256i = bytemuck::pod_read_unaligned(row[from..][..LANES].as_flattened());
            for (vector, pick) in picks.iter().enumerate() {
                let picked =
                    _mm256_srlv_epi32(_mm256_permutevar8x32_epi32(eight, pick.pixel), pick.shift);
                let levels = _mm256_cvtepi32_ps(_mm256_and_si256(picked, _mm256_set1_epi32(0xff)));
                let values = _mm256_add_ps(_mm256_mul_ps(levels, pick.scale), pick.bias);
                let out = out[(y * width + x) * step + vector * gap..].first_chunk_mut();
                // SAFETY: this function needs the same features.
                *out.expect("the slot has three values a pixel") = unsafe { P::narrow(values) };
            }
        }
    }
}
