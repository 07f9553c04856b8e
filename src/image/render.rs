//! From a file to resized pixels, in the thread's own memory.

use super::codec::Picture;
use super::geometry::{Rect, Size};
use super::plane::{Plane, Rgb, ensure_len};
use super::resize::Resizer;
use super::scratch::with_scratch;
use super::window::Window;
use crate::error::Result;
use crate::simd::dispatch;

/// One output that is made of a picture.
#[derive(Clone, Copy)]
pub(crate) struct Target {
    pub window: Window,
    pub size: Size,
    /// 1 for grey, 3 for RGB and 4 for RGBA.
    pub channels: usize,
}

/// Decodes what `window` needs, resizes it to `size`, and lends the pixels to `deliver`.
pub(crate) fn render(
    picture: Picture,
    window: Window,
    size: Size,
    mut deliver: impl FnMut(&[Plane]) -> Result<()>,
) -> Result<()> {
    render_all(picture, &[Target { window, size, channels: 3 }], |_, planes| deliver(planes))
}

/// As `render` for each of `targets`, which are not none, from one decoding of all that they need.
pub(crate) fn render_all(
    picture: Picture,
    targets: &[Target],
    mut deliver: impl FnMut(usize, &[Plane]) -> Result<()>,
) -> Result<()> {
    // The filter still has the last word, so that the decoder's boxes do not alias.
    const HEADROOM: f64 = 1.25;
    let shrinks_by = |Target { window, size, .. }: &Target| {
        (window.shown[2] / size.width as f64).min(window.shown[3] / size.height as f64)
    };
    let max_scale = targets.iter().map(shrinks_by).fold(f64::INFINITY, f64::min) / HEADROOM;
    let region = targets
        .iter()
        .map(|target| target.window.region)
        .fold(targets[0].window.region, Rect::union);
    let picture =
        picture.with_alpha(targets.iter().any(|target| target.channels == 4)).prepared(max_scale);
    with_scratch(picture.scratch_bytes(region), |scratch, buffer| {
        let (rgb, alpha, reduction) = picture.decode_reduced(region, scratch)?;
        for (number, &Target { window, size, channels }) in targets.iter().enumerate() {
            let (part, shown) = reduction.locate(window.region.relative_to(region), window.shown);
            let (rgb, grey_len) = (
                rgb.map(|plane| plane.part(part)),
                if channels == 1 { part.size().pixels() } else { 0 },
            );
            let (grey, out) =
                ensure_len(buffer, grey_len + channels * size.pixels())?.split_at_mut(grey_len);
            let resizer = Resizer::new(part.size(), shown, size, window.filter);
            match (channels, alpha) {
                (1, _) => resizer.resize(&[to_grey(rgb, grey)], out)?,
                (4, Some(alpha)) => {
                    resizer.resize(&[rgb[0], rgb[1], rgb[2], alpha.part(part)], out)?
                }
                _ => {
                    resizer.resize(&rgb, out)?;
                    out[3 * size.pixels()..].fill(u8::MAX);
                }
            }
            deliver(number, &Plane::all(out, size))?;
        }
        Ok(())
    })
}

/// Pillow's `convert("L")`.
fn to_grey<'a>(rgb: Rgb, out: &'a mut [u8]) -> Plane<'a> {
    let size = rgb[0].size;
    let rows = out.chunks_exact_mut(size.width);
    dispatch!(to_grey, |_| for (y, out) in rows.enumerate() {
        for (((out, &r), &g), &b) in
            out.iter_mut().zip(rgb[0].row(y)).zip(rgb[1].row(y)).zip(rgb[2].row(y))
        {
            *out = ((19_595 * u32::from(r) + 38_470 * u32::from(g) + 7471 * u32::from(b) + 0x8000)
                >> 16) as u8;
        }
    });
    Plane::whole(out, size)
}
