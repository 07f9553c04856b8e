//! Resizing, as Pillow and torchvision do it: along the rows, and then down the columns.
//!
//! The kernels are the project's own, so that pixels stay in planes from the decoder to the batch.

mod across;
mod down;
mod taps;

pub(crate) use taps::Filter;

use super::geometry::{Rect, Size};
use super::plane::{Plane, room};
use crate::error::Result;
use crate::simd::{Simd, dispatch};
use across::Across;
use std::cell::Cell;
use taps::{Fixed, Taps};

thread_local!(static BETWEEN: Cell<Vec<u8>> = const { Cell::new(Vec::new()) });

/// The weights that take planes of one size to another.
pub(crate) struct Resizer {
    across: Across,
    down: Fixed,
    size: Size,
}

impl Resizer {
    /// `shown` is the left, top, width and height of the part of `source` that becomes `size`.
    pub fn new(source: Size, shown: [f64; 4], size: Size, filter: Filter) -> Self {
        let across = Taps::new(source.width, [shown[0], shown[2]], size.width, filter).fixed();
        let down = Taps::new(source.height, [shown[1], shown[3]], size.height, filter).fixed();
        Self { across: Across::new(across), down, size }
    }

    pub fn whole(source: Size, size: Size, filter: Filter) -> Self {
        Self::new(source, [0.0, 0.0, source.width as f64, source.height as f64], size, filter)
    }

    /// Resizes each of `planes` into its part of `out`.
    pub fn resize(&self, planes: &[Plane], out: &mut [u8]) -> Result<()> {
        let mut between = BETWEEN.take();
        for (&plane, out) in planes.iter().zip(out.chunks_exact_mut(self.size.pixels())) {
            let between = &mut between;
            dispatch!(|simd| self.passes(simd, plane, between, out))?;
        }
        if between.len() < 16 << 20 {
            BETWEEN.set(between);
        }
        Ok(())
    }

    #[inline(always)]
    fn passes(
        &self,
        s: impl Simd,
        plane: Plane,
        between: &mut Vec<u8>,
        out: &mut [u8],
    ) -> Result<()> {
        let rows = self.down.sources();
        let plane = plane.part(Rect { top: rows.start, height: rows.len(), ..plane.size.whole() });
        let stride = self.size.width.next_multiple_of(32);
        let between = room(between, stride * rows.len().next_multiple_of(across::BAND))?;
        self.across.run(s, plane, between, stride);
        let size = Size { height: rows.len(), ..self.size };
        down::run(s, &self.down, Plane { levels: between, stride, size }, out);
        Ok(())
    }
}

/// Resizes planes of floats, with no rounding or clipping.
pub(crate) fn resize_floats(planes: &[f32], old: Size, new: Size, filter: Filter, out: &mut [f32]) {
    let [across, down] = [(old.width, new.width), (old.height, new.height)]
        .map(|(old, new)| Taps::new(old, [0.0, old as f64], new, filter));
    let mut between = vec![0.0; old.height * new.width];
    for (plane, out) in planes.chunks_exact(old.pixels()).zip(out.chunks_exact_mut(new.pixels())) {
        for (row, out) in plane.chunks_exact(old.width).zip(between.chunks_exact_mut(new.width)) {
            for ((start, weights), out) in across.each().zip(out) {
                *out = weights.iter().zip(&row[start..]).map(|(weight, x)| weight * x).sum();
            }
        }
        for ((start, weights), out) in down.each().zip(out.chunks_exact_mut(new.width)) {
            out.fill(0.0);
            for (weight, row) in weights.iter().zip(between[start * new.width..].chunks(new.width))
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
            let new = Size { width: side([5, 40, 90][case % 3]), height: side(12) };
            let filter = [Filter::Bilinear, Filter::Bicubic, Filter::Lanczos, Filter::PlainBicubic]
                [case % 4];
            // Nothing overshoots from these levels, so nothing is clipped.
            let levels: Vec<_> =
                (0..old.pixels()).map(|i| 80 + (mix(i as u64) % 96) as u8).collect();
            let (resizer, plane) = (Resizer::whole(old, new, filter), Plane::whole(&levels, old));
            let [mut fast, mut plain] = [(); 2].map(|()| vec![0; new.pixels()]);
            resizer.resize(&[plane], &mut fast).unwrap();
            resizer.passes(Plain, plane, &mut vec![], &mut plain).unwrap();
            assert_eq!(fast, plain, "{old:?} to {new:?}");

            let (floats, mut exact): (Vec<_>, _) =
                (levels.iter().map(|&level| f32::from(level)).collect(), vec![0.0; new.pixels()]);
            resize_floats(&floats, old, new, filter, &mut exact);
            let is_near = |(&level, exact): (&u8, &f32)| (f32::from(level) - exact).abs() < 1.3;
            assert!(fast.iter().zip(&exact).all(is_near), "{old:?} to {new:?}, {filter:?}");
        }
    }
}
