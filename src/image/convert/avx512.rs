//! Writes floats past the cache. A batch is too large to stay there, and an ordinary store would first
//! read what it overwrites.

use crate::image::plane::Plane;
use crate::simd::{at, avx512, with_avx512};
use std::arch::x86_64::*;

/// Below this many pixels, a whole batch may fit in the cache.
const MIN_PIXELS: usize = 128 * 128;

/// Sets `out`, which has rows of `stride`, to each level times `scale` plus `bias`. It does nothing and
/// gives false unless all the rows are whole cache lines.
pub(super) fn stream(
    plane: Plane,
    [scale, bias]: [f32; 2],
    flip: bool,
    stride: usize,
    out: &mut [f32],
) -> bool {
    let width = plane.size.width;
    let is_aligned = out.as_ptr().addr().is_multiple_of(64)
        && stride.is_multiple_of(16)
        && width.is_multiple_of(16);
    let Some(s) = avx512().filter(|_| is_aligned && plane.size.pixels() >= MIN_PIXELS) else {
        return false;
    };
    let out = &mut out[..plane.size.height * stride];
    let order: [u8; 16] = std::array::from_fn(|place| if flip { 15 - place } else { place } as u8);
    with_avx512!(normalize_plane, s, {
        // SAFETY: `s` proves the features. Each store is aligned and fills one chunk of `out`, which
        // nothing else touches before the fence. No index can be out of range, so the fence is reached.
        unsafe {
            let (scale, bias) = (_mm512_set1_ps(scale), _mm512_set1_ps(bias));
            let order = _mm_loadu_si128(order.as_ptr().cast());
            for (y, out) in out.chunks_exact_mut(stride).enumerate() {
                let row = plane.row(y);
                for (x, out) in (0..).step_by(16).zip(out[..width].as_chunks_mut::<16>().0) {
                    let levels = at::<_, 16>(row, if flip { width - 16 - x } else { x });
                    let levels = _mm_shuffle_epi8(_mm_loadu_si128(levels.as_ptr().cast()), order);
                    let floats = _mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(levels));
                    _mm512_stream_ps(
                        out.as_mut_ptr(),
                        _mm512_add_ps(_mm512_mul_ps(floats, scale), bias),
                    );
                }
            }
            _mm_sfence();
        }
    });
    true
}
