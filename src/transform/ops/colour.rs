//! The operations that mix an image's channels.

use super::pixel_op::{Intensity, PixelOp, check_range, dims, factor, gray_or_rgb_dims};
use crate::array::Array;
use crate::error::{Error, Result};
use crate::image::{hsv, thirds};
use crate::simd::dispatch;

/// Blends with the mean grey: 0 gives that grey, and 1 changes nothing.
#[derive(Clone, Copy, Debug)]
pub struct Contrast(pub f64);

/// Blends with each pixel's grey: 0 gives a grey image, and 1 changes nothing.
#[derive(Clone, Copy, Debug)]
pub struct Saturation(pub f64);

/// Shifts the hue by this fraction of a full turn, from −0.5 to 0.5.
#[derive(Clone, Copy, Debug)]
pub struct Hue(pub f64);

/// Gives 0.2989 R + 0.587 G + 0.114 B, in this many channels: 1 or 3.
#[derive(Clone, Copy, Debug)]
pub struct Grayscale(pub usize);

/// Gives a grey image three equal channels.
#[derive(Clone, Copy, Debug)]
pub struct ToRgb;

/// Reorders the channels: output channel `i` is input channel `.0[i]`.
#[derive(Clone, Debug)]
pub struct PermuteChannels(pub Vec<usize>);

#[inline(always)]
fn luma<E: Intensity>(r: E, g: E, b: E) -> E {
    let luma = 0.2989 * r.to_f32() + 0.587 * g.to_f32() + 0.114 * b.to_f32();
    if E::IS_INTEGER { E::from_f32(luma) } else { E::rounded(luma) }
}

/// Appends the luma of each pixel of one planar RGB image.
fn append_luma<E: Intensity>(image: &[E], out: &mut Vec<E>) {
    let (pixels, start) = (image.len() / 3, out.len());
    let [r, g, b] = [0, 1, 2].map(|c| &image[c * pixels..][..pixels]);
    out.resize(start + pixels, E::default());
    dispatch!(to_grayscale, |_| for (((out, &r), &g), &b) in
        out[start..].iter_mut().zip(r).zip(g).zip(b)
    {
        *out = luma(r, g, b);
    })
}

fn mean<E: Intensity>(values: &mut [E]) -> f32 {
    let sum: f64 = match E::bytes(values) {
        Some(bytes) => {
            let sums = bytes
                .chunks(256)
                .map(|chunk| chunk.iter().map(|&byte| u16::from(byte)).sum::<u16>());
            sums.map(f64::from).sum()
        }
        None => values.iter().map(|value| value.to_f64()).sum(),
    };
    (sum / values.len() as f64) as f32
}

/// Applies `change`, which should vectorise, to each RGB pixel. A grey image is left alone.
fn map_rgb<E: Intensity>(
    array: &mut Array<E>,
    change: impl Copy + Fn(E, E, E) -> [f32; 3],
) -> Result<()> {
    let (3, pixels) = gray_or_rgb_dims(array)? else { return Ok(()) };
    for [r, g, b] in array.as_mut_slice().chunks_exact_mut(3 * pixels).map(thirds) {
        dispatch!(map_rgb, |_| for ((r, g), b) in r.iter_mut().zip(g).zip(b) {
            let new = change(*r, *g, *b);
            (*r, *g, *b) = (E::from_f32(new[0]), E::from_f32(new[1]), E::from_f32(new[2]));
        })
    }
    Ok(())
}

/// Replaces each image by the `channels` planes that `fill` appends.
fn replace_channels<E: Intensity>(
    array: &mut Array<E>,
    channels: usize,
    fill: impl Fn(&[E], &mut Vec<E>),
) -> Result<()> {
    let ((old, pixels), shape) = (dims(array)?, array.shape());
    let mut values = Vec::with_capacity(array.as_slice().len() / old.max(1) * channels);
    array.as_slice().chunks_exact(old.max(1) * pixels).for_each(|image| fill(image, &mut values));
    let shape =
        [&shape[..shape.len().saturating_sub(3)], &[channels], &shape[shape.len() - 2..]].concat();
    Array::from_vec(&shape, values).map(|new| *array = new)
}

impl PixelOp for Contrast {
    fn apply_to_pixels<E: Intensity>(&self, array: &mut Array<E>) -> Result<()> {
        let (factor, (channels, pixels)) = (factor(self.0)?, gray_or_rgb_dims(array)?);
        for image in array.as_mut_slice().chunks_exact_mut(channels * pixels) {
            let mut luma = Vec::new();
            if channels == 3 {
                append_luma(image, &mut luma);
            }
            let base = (1.0 - factor) * mean(if channels == 3 { &mut luma } else { image });
            E::map(image, move |x| E::from_f32(factor * x + base));
        }
        Ok(())
    }
}

impl PixelOp for Saturation {
    fn apply_to_pixels<E: Intensity>(&self, array: &mut Array<E>) -> Result<()> {
        let factor = factor(self.0)?;
        map_rgb(
            array,
            #[inline(always)]
            move |r, g, b| {
                let base = (1.0 - factor) * luma(r, g, b).to_f32();
                [factor * r.to_f32() + base, factor * g.to_f32() + base, factor * b.to_f32() + base]
            },
        )
    }
}

impl PixelOp for Hue {
    /// A hue shift keeps a pixel's largest and smallest values. It changes only which channels hold
    /// them, and the value of the third channel.
    fn apply_to_pixels<E: Intensity>(&self, array: &mut Array<E>) -> Result<()> {
        let hue_shift = 6.0 * check_range("hue shift", self.0, -0.5..=0.5)?;
        let gain = if E::IS_INTEGER { 255.999 / 255.0 } else { 1.0 };
        map_rgb(
            array,
            #[inline(always)]
            move |r, g, b| {
                let [hue, high, low] = hsv::from_rgb([r.to_f32(), g.to_f32(), b.to_f32()]);
                hsv::to_rgb([hue + hue_shift, high * gain, low * gain])
            },
        )
    }
}

impl PixelOp for Grayscale {
    fn apply_to_pixels<E: Intensity>(&self, array: &mut Array<E>) -> Result<()> {
        if ![1, 3].contains(&self.0) {
            return Err(Error::config(format!("it gives 1 or 3 channels, not {}", self.0)));
        }
        if gray_or_rgb_dims(array)?.0 == 3 {
            replace_channels(array, 1, append_luma)?;
        }
        if self.0 == 3 { ToRgb.apply_to_pixels(array) } else { Ok(()) }
    }
}

impl PixelOp for ToRgb {
    fn apply_to_pixels<E: Intensity>(&self, array: &mut Array<E>) -> Result<()> {
        match dims(array)?.0 {
            1 => replace_channels(array, 3, |plane, out| {
                (0..3).for_each(|_| out.extend_from_slice(plane))
            }),
            _ => Ok(()),
        }
    }
}

impl PixelOp for PermuteChannels {
    fn apply_to_pixels<E: Intensity>(&self, array: &mut Array<E>) -> Result<()> {
        let (channels, pixels) = dims(array)?;
        if self.0.len() != channels || !(0..channels).all(|channel| self.0.contains(&channel)) {
            return Err(Error::config(format!(
                "{:?} is not an order of {channels} channels",
                self.0
            )));
        }
        replace_channels(array, channels, |image, out| {
            self.0.iter().for_each(|c| out.extend_from_slice(&image[c * pixels..][..pixels]))
        })
    }
}
