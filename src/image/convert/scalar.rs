//! The conversion in plain Rust, which is also the reference for the others.

use super::{Conversion, Layout, Pixel, Rgbx};

pub(super) fn convert<P: Pixel>(pixels: &[Rgbx], conversion: &Conversion, out: &mut [P]) {
    let &Conversion { scale, bias, layout, flip, width } = conversion;
    let value = |pixel: &Rgbx, c: usize| P::from_level(f32::from(pixel[c]) * scale[c] + bias[c]);
    for (y, row) in pixels.chunks_exact(width).enumerate() {
        match layout {
            Layout::Nchw => {
                for c in 0..3 {
                    let out = &mut out[c * pixels.len() + y * width..][..width];
                    fill(out, row, flip, |pixel| value(pixel, c));
                }
            }
            Layout::Nhwc => {
                let out = out[y * width * 3..][..width * 3].as_chunks_mut().0;
                fill(out, row, flip, |pixel| [0, 1, 2].map(|c| value(pixel, c)));
            }
        }
    }
}

#[inline]
fn fill<T>(out: &mut [T], row: &[Rgbx], flip: bool, make: impl Fn(&Rgbx) -> T) {
    match flip {
        false => out.iter_mut().zip(row).for_each(|(out, pixel)| *out = make(pixel)),
        true => out.iter_mut().zip(row.iter().rev()).for_each(|(out, pixel)| *out = make(pixel)),
    }
}
