//! Resizing, as Pillow and torchvision do it: a horizontal pass, and then a vertical one.
//!
//! The kernels are the project's own, so that pixels stay in planes from the decoder to the batch.

mod horizontal;
mod memo;
mod taps;
mod vertical;

pub(crate) use taps::Filter;

use super::geometry::{Rect, Size};
use super::plane::{Plane, ensure_len};
use crate::error::Result;
use crate::simd::dispatch_wide;
use horizontal::HorizontalPass;
use memo::Memo;
use std::cell::Cell;
use std::sync::Arc;
use taps::{FixedPointTaps, Taps};

thread_local!(static INTERMEDIATE: Cell<Vec<u8>> = const { Cell::new(Vec::new()) });

/// The weights that take planes of one size to another.
pub(crate) struct Resizer {
    horizontal: Arc<HorizontalPass>,
    vertical: Arc<FixedPointTaps>,
    size: Size,
}

impl Resizer {
    /// `shown` is the left, top, width and height of the part of `source` that becomes `size`.
    pub fn new(source: Size, shown: [f64; 4], size: Size, filter: Filter) -> Self {
        static HORIZONTAL: Memo<HorizontalPass> = Memo::new();
        static VERTICAL: Memo<FixedPointTaps> = Memo::new();
        let [left, top, width, height] = shown;
        Self {
            horizontal: HORIZONTAL
                .get((source.width, [left, width], size.width, filter), HorizontalPass::new),
            vertical: VERTICAL
                .get((source.height, [top, height], size.height, filter), |taps| taps),
            size,
        }
    }

    pub fn whole(source: Size, size: Size, filter: Filter) -> Self {
        Self::new(source, [0.0, 0.0, source.width as f64, source.height as f64], size, filter)
    }

    /// Resizes each of `planes` into its part of `out`.
    pub fn resize(&self, planes: &[Plane], out: &mut [u8]) -> Result<()> {
        let (mut buffer, rows) = (INTERMEDIATE.take(), self.vertical.sources());
        let stride = self.size.width.next_multiple_of(64);
        let len = stride * rows.len().next_multiple_of(horizontal::BAND);
        // Loads that straddle two cache lines take twice as long.
        let intermediate = ensure_len(&mut buffer, len + 63)?;
        let skipped = intermediate.as_ptr().addr().wrapping_neg() % 64;
        let (intermediate, taps) = (&mut intermediate[skipped..][..len], &*self.vertical);
        for (plane, out) in planes.iter().zip(out.chunks_exact_mut(self.size.pixels())) {
            let plane =
                plane.part(Rect { top: rows.start, height: rows.len(), ..plane.size.whole() });
            self.horizontal.run(plane, intermediate, stride);
            let rows = Plane {
                values: intermediate,
                stride,
                size: Size { height: rows.len(), ..self.size },
            };
            dispatch_wide!(resize_vertical, |s| vertical::run(s, taps, rows, out));
        }
        if buffer.len() < 16 << 20 {
            INTERMEDIATE.set(buffer);
        }
        Ok(())
    }
}

/// Which of `old` pixels is pixel `index` of `new`. With `is_exact` it is the one under its centre, and
/// otherwise under its corner. It uses `f32`, as PyTorch does, so that ties round alike.
pub(crate) fn nearest(index: usize, old: usize, new: usize, is_exact: bool) -> usize {
    let (scale, shift) = (old as f32 / new as f32, if is_exact { 0.5 } else { 0.0 });
    (((index as f32 + shift) * scale) as usize).min(old - 1)
}

/// Resizes planes of floats, with no rounding or clipping.
pub(crate) fn resize_floats(planes: &[f32], old: Size, new: Size, filter: Filter, out: &mut [f32]) {
    let [horizontal, vertical] = [(old.width, new.width), (old.height, new.height)]
        .map(|(old, new)| Taps::new(old, [0.0, old as f64], new, filter));
    let mut intermediate = vec![0.0; old.height * new.width];
    for (plane, out) in planes.chunks_exact(old.pixels()).zip(out.chunks_exact_mut(new.pixels())) {
        for (row, out) in
            plane.chunks_exact(old.width).zip(intermediate.chunks_exact_mut(new.width))
        {
            for ((start, weights), out) in horizontal.each().zip(out) {
                *out = weights.iter().zip(&row[start..]).map(|(weight, x)| weight * x).sum();
            }
        }
        for ((start, weights), out) in vertical.each().zip(out.chunks_exact_mut(new.width)) {
            out.fill(0.0);
            for (weight, row) in
                weights.iter().zip(intermediate[start * new.width..].chunks(new.width))
            {
                out.iter_mut().zip(row).for_each(|(sum, x)| *sum += weight * x);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rng::{Key, mix};
    use crate::simd::Plain;

    #[test]
    fn bytes_follow_floats_at_any_scale_and_on_any_instruction_set() {
        let rng = &mut Key::from_bits(1).rng();
        for case in 0..300 {
            let mut side = |most| 1 + rng.below(most) as usize;
            let old = Size { width: side(300), height: side(30) };
            let new = Size { width: side([5, 40, 200][case % 3]), height: side(12) };
            let filter = [Filter::Bilinear, Filter::Bicubic, Filter::Lanczos, Filter::PlainBicubic]
                [case % 4];
            // Nothing overshoots from these values, so nothing is clipped.
            let values: Vec<_> =
                (0..old.pixels()).map(|i| 80 + (mix(i as u64) % 96) as u8).collect();
            let (resizer, plane) = (Resizer::whole(old, new, filter), Plane::whole(&values, old));
            let [mut fast, mut plain] = [(); 2].map(|()| vec![0; new.pixels()]);
            resizer.resize(&[plane], &mut fast).unwrap();
            let taps = |old: usize, new| Taps::new(old, [0.0, old as f64], new, filter).fixed();
            let (vertical, mut rows) = (taps(old.height, new.height), [0; 256 * 32]);
            horizontal::Lanes::new(taps(old.width, new.width)).run(
                Plain,
                plane,
                &mut rows[..256 * old.height.next_multiple_of(4)],
                256,
            );
            let values_from_first = &rows[256 * vertical.sources().start..];
            vertical::run(
                Plain,
                &vertical,
                Plane { values: values_from_first, stride: 256, size: new },
                &mut plain,
            );
            assert_eq!(fast, plain, "{old:?} to {new:?}");

            let (floats, mut exact): (Vec<_>, _) =
                (values.iter().map(|&level| f32::from(level)).collect(), vec![0.0; new.pixels()]);
            resize_floats(&floats, old, new, filter, &mut exact);
            let is_near = |(&level, exact): (&u8, &f32)| (f32::from(level) - exact).abs() < 1.3;
            assert!(fast.iter().zip(&exact).all(is_near), "{old:?} to {new:?}, {filter:?}");
        }
    }
}
