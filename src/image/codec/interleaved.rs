//! From rows of pixels of any type to three or four planes of bytes.

use crate::image::geometry::Size;
use crate::image::plane::{split, thirds};
use image::ColorType;

/// Fills the planes, a row at a time.
pub(super) struct PlaneWriter<'a> {
    planes: [&'a mut [u8]; 3],
    alpha: Option<&'a mut [u8]>,
    /// One row.
    rgba: Vec<[u8; 4]>,
    background: Option<[u8; 3]>,
    pub is_premultiplied: bool,
}

impl<'a> PlaneWriter<'a> {
    /// If `out` has room for a fourth plane of `size`, that gets the alpha.
    pub fn new(out: &'a mut [u8], size: Size, background: Option<[u8; 3]>) -> Self {
        let (rgb, alpha) = out.split_at_mut(3 * size.pixels());
        let (alpha, rgba) =
            (Some(alpha).filter(|alpha| !alpha.is_empty()), vec![[0; 4]; size.width]);
        Self { planes: thirds(rgb), alpha, rgba, background, is_premultiplied: false }
    }

    pub fn needs_alpha(&self) -> bool {
        self.alpha.is_some() || self.background.is_some()
    }

    /// Takes the first pixels of `row`.
    pub fn write(&mut self, row: &[u8], colour: ColorType) {
        let (width, is_plain) =
            (self.rgba.len(), self.background.is_none() && !self.is_premultiplied);
        let row = &row[..width * usize::from(colour.bytes_per_pixel())];
        let out = (self.planes.each_mut())
            .map(|plane| plane.split_off_mut(..width).expect("it is given no more rows than fit"));
        if let Some(alpha) = self.alpha.as_mut().and_then(|plane| plane.split_off_mut(..width)) {
            to_rgba(row, colour, &mut self.rgba);
            alpha.iter_mut().zip(&self.rgba).for_each(|(alpha, pixel)| *alpha = pixel[3]);
        }
        match colour {
            ColorType::L8 => return out.into_iter().for_each(|out| out.copy_from_slice(row)),
            ColorType::Rgb8 => return split::<3>(row.as_chunks().0, out),
            ColorType::Rgba8 if is_plain => return split::<4>(row.as_chunks().0, out),
            _ => to_rgba(row, colour, &mut self.rgba),
        }
        if self.is_premultiplied {
            self.rgba.iter_mut().for_each(|pixel| *pixel = unpremultiplied(*pixel));
        }
        if let Some(under) = self.background {
            self.rgba.iter_mut().for_each(|over| *over = blend(*over, under));
        }
        split::<4>(&self.rgba, out);
    }
}

/// Converts one row, so that a large picture is never held in two types at once.
fn to_rgba(row: &[u8], colour: ColorType, out: &mut [[u8; 4]]) {
    fn convert<const N: usize>(row: &[u8], out: &mut [[u8; 4]], value: impl Fn([u8; N]) -> u8) {
        let samples = row.as_chunks().0;
        for (pixel, out) in samples.chunks_exact(samples.len() / out.len()).zip(out) {
            *out = match *pixel {
                [grey] => [value(grey), value(grey), value(grey), 255],
                [grey, alpha] => [grey, grey, grey, alpha].map(&value),
                [r, g, b] => [value(r), value(g), value(b), 255],
                _ => [pixel[0], pixel[1], pixel[2], pixel[3]].map(&value),
            };
        }
    }
    match colour.bytes_per_pixel() / colour.channel_count() {
        _ if colour == ColorType::Rgba8 => out.copy_from_slice(row.as_chunks().0),
        1 => convert(row, out, |[value]| value),
        2 => convert(row, out, |bytes| ((u32::from(u16::from_ne_bytes(bytes)) + 128) / 257) as u8),
        _ => convert(row, out, |bytes| (f32::from_ne_bytes(bytes) * 255.0).round() as u8),
    }
}

fn unpremultiplied([r, g, b, alpha]: [u8; 4]) -> [u8; 4] {
    let divide =
        |value| (u32::from(value) * 255).checked_div(alpha.into()).unwrap_or(0).min(255) as u8;
    [divide(r), divide(g), divide(b), alpha]
}

fn blend(over: [u8; 4], under: [u8; 3]) -> [u8; 4] {
    let alpha = u32::from(over[3]);
    let mix = |c: usize| {
        ((u32::from(over[c]) * alpha + u32::from(under[c]) * (255 - alpha) + 127) / 255) as u8
    };
    [mix(0), mix(1), mix(2), 0]
}
