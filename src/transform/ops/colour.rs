//! The operations that mix an image's channels.

use super::shade::{Colour, Shade, factor, grey_or_rgb, planes, within};
use crate::array::Array;
use crate::error::{Error, Result};
use crate::image::{hsv, thirds};
use crate::simd::dispatch;

/// Blends with the mean grey: 0 gives that grey, and 1 changes nothing.
#[derive(Clone, Copy, Debug)]
pub struct Contrast(pub f64);

/// Blends with each pixel's grey: 0 gives a grey picture, and 1 changes nothing.
#[derive(Clone, Copy, Debug)]
pub struct Saturation(pub f64);

/// Turns the hue by this share of the circle, from −0.5 to 0.5.
#[derive(Clone, Copy, Debug)]
pub struct Hue(pub f64);

/// Gives 0.2989 R + 0.587 G + 0.114 B, in this many channels: 1 or 3.
#[derive(Clone, Copy, Debug)]
pub struct Grayscale(pub usize);

/// Gives a grey picture three equal channels.
#[derive(Clone, Copy, Debug)]
pub struct ToRgb;

/// Makes the old channel `.0[i]` channel `i`.
#[derive(Clone, Debug)]
pub struct PermuteChannels(pub Vec<usize>);

#[inline(always)]
fn grey<E: Shade>(r: E, g: E, b: E) -> E {
    let grey = 0.2989 * r.to_f32() + 0.587 * g.to_f32() + 0.114 * b.to_f32();
    if E::IS_INTEGER { E::from_f32(grey) } else { E::rounded(grey) }
}

/// Appends the greys of one RGB picture.
fn greys<E: Shade>(picture: &[E], out: &mut Vec<E>) {
    let (pixels, start) = (picture.len() / 3, out.len());
    let [r, g, b] = [0, 1, 2].map(|c| &picture[c * pixels..][..pixels]);
    out.resize(start + pixels, E::default());
    dispatch!(|_| for (((out, &r), &g), &b) in out[start..].iter_mut().zip(r).zip(g).zip(b) {
        *out = grey(r, g, b);
    })
}

fn mean<E: Shade>(values: &mut [E]) -> f32 {
    let sum: f64 = match E::bytes(values) {
        Some(levels) => {
            let sums = levels
                .chunks(256)
                .map(|some| some.iter().map(|&level| u16::from(level)).sum::<u16>());
            sums.map(f64::from).sum()
        }
        None => values.iter().map(|value| value.to_f64()).sum(),
    };
    (sum / values.len() as f64) as f32
}

/// Replaces each RGB pixel by a function of it, which must vectorise. A grey picture is left alone.
fn map_rgb<E: Shade>(
    array: &mut Array<E>,
    change: impl Copy + Fn(E, E, E) -> [f32; 3],
) -> Result<()> {
    let (3, pixels) = grey_or_rgb(array)? else { return Ok(()) };
    for [r, g, b] in array.as_mut_slice().chunks_exact_mut(3 * pixels).map(thirds) {
        dispatch!(|_| for ((r, g), b) in r.iter_mut().zip(g).zip(b) {
            let new = change(*r, *g, *b);
            (*r, *g, *b) = (E::from_f32(new[0]), E::from_f32(new[1]), E::from_f32(new[2]));
        })
    }
    Ok(())
}

/// Replaces each picture by the `channels` planes that `fill` appends.
fn rechannel<E: Shade>(
    array: &mut Array<E>,
    channels: usize,
    fill: impl Fn(&[E], &mut Vec<E>),
) -> Result<()> {
    let ((old, pixels), shape) = (planes(array)?, array.shape());
    let mut values = Vec::with_capacity(array.as_slice().len() / old.max(1) * channels);
    array
        .as_slice()
        .chunks_exact(old.max(1) * pixels)
        .for_each(|picture| fill(picture, &mut values));
    let shape =
        [&shape[..shape.len().saturating_sub(3)], &[channels], &shape[shape.len() - 2..]].concat();
    Array::from_vec(&shape, values).map(|new| *array = new)
}

impl Colour for Contrast {
    fn pixels<E: Shade>(&self, array: &mut Array<E>) -> Result<()> {
        let (factor, (channels, pixels)) = (factor(self.0)?, grey_or_rgb(array)?);
        for picture in array.as_mut_slice().chunks_exact_mut(channels * pixels) {
            let mut grey = Vec::new();
            if channels == 3 {
                greys(picture, &mut grey);
            }
            let base = (1.0 - factor) * mean(if channels == 3 { &mut grey } else { picture });
            E::map(picture, move |x| E::from_f32(factor * x + base));
        }
        Ok(())
    }
}

impl Colour for Saturation {
    fn pixels<E: Shade>(&self, array: &mut Array<E>) -> Result<()> {
        let factor = factor(self.0)?;
        map_rgb(
            array,
            #[inline(always)]
            move |r, g, b| {
                let base = (1.0 - factor) * grey(r, g, b).to_f32();
                [factor * r.to_f32() + base, factor * g.to_f32() + base, factor * b.to_f32() + base]
            },
        )
    }
}

impl Colour for Hue {
    /// The largest and the smallest channel keep their values; the hue decides which they are, and
    /// the one between.
    fn pixels<E: Shade>(&self, array: &mut Array<E>) -> Result<()> {
        let turn = 6.0 * within("hue shift", self.0, -0.5..=0.5)?;
        let gain = if E::IS_INTEGER { 255.999 / 255.0 } else { 1.0 };
        map_rgb(
            array,
            #[inline(always)]
            move |r, g, b| {
                let [hue, high, low] = hsv::from_rgb([r.to_f32(), g.to_f32(), b.to_f32()]);
                hsv::to_rgb([hue + turn, high * gain, low * gain])
            },
        )
    }
}

impl Colour for Grayscale {
    fn pixels<E: Shade>(&self, array: &mut Array<E>) -> Result<()> {
        if ![1, 3].contains(&self.0) {
            return Err(Error::config(format!("it gives 1 or 3 channels, not {}", self.0)));
        }
        if grey_or_rgb(array)?.0 == 3 {
            rechannel(array, 1, greys)?;
        }
        if self.0 == 3 { ToRgb.pixels(array) } else { Ok(()) }
    }
}

impl Colour for ToRgb {
    fn pixels<E: Shade>(&self, array: &mut Array<E>) -> Result<()> {
        match planes(array)?.0 {
            1 => {
                rechannel(array, 3, |plane, out| (0..3).for_each(|_| out.extend_from_slice(plane)))
            }
            _ => Ok(()),
        }
    }
}

impl Colour for PermuteChannels {
    fn pixels<E: Shade>(&self, array: &mut Array<E>) -> Result<()> {
        let (channels, pixels) = planes(array)?;
        if self.0.len() != channels || !(0..channels).all(|channel| self.0.contains(&channel)) {
            return Err(Error::config(format!(
                "{:?} is not an order of {channels} channels",
                self.0
            )));
        }
        rechannel(array, channels, |picture, out| {
            self.0.iter().for_each(|c| out.extend_from_slice(&picture[c * pixels..][..pixels]))
        })
    }
}
