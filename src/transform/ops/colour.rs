//! The operations that mix an image's channels.

use super::shade::{Colour, Shade, factor, grey_or_rgb, planes, within};
use crate::array::Array;
use crate::error::{Error, Result};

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

fn grey<E: Shade>([r, g, b]: [f32; 3]) -> f32 {
    let grey = 0.2989 * r + 0.587 * g + 0.114 * b;
    if E::IS_INTEGER { E::from_f32(grey).to_f32() } else { grey }
}

/// The greys of one RGB picture.
fn greys<E: Shade>(picture: &[E]) -> impl Iterator<Item = f32> {
    let [r, g, b] = [0, 1, 2].map(|c| &picture[c * (picture.len() / 3)..][..picture.len() / 3]);
    r.iter().zip(g).zip(b).map(|((&r, &g), &b)| grey::<E>([r, g, b].map(E::to_f32)))
}

/// Replaces each RGB pixel by a function of it. A grey picture is left alone.
fn map_rgb<E: Shade>(array: &mut Array<E>, change: impl Fn([f32; 3]) -> [E; 3]) -> Result<()> {
    let (3, pixels) = grey_or_rgb(array)? else { return Ok(()) };
    for picture in array.as_mut_slice().chunks_exact_mut(3 * pixels) {
        let (r, rest) = picture.split_at_mut(pixels);
        let (g, b) = rest.split_at_mut(pixels);
        for ((r, g), b) in r.iter_mut().zip(g).zip(b) {
            [*r, *g, *b] = change([*r, *g, *b].map(E::to_f32));
        }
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
            let sum: f64 = match channels {
                3 => greys(picture).map(f64::from).sum(),
                _ => picture.iter().map(|value| f64::from(value.to_f32())).sum(),
            };
            let base = (1.0 - factor) * (sum / pixels as f64) as f32;
            E::map(picture, |x| E::from_f32(factor * x + base));
        }
        Ok(())
    }
}

impl Colour for Saturation {
    fn pixels<E: Shade>(&self, array: &mut Array<E>) -> Result<()> {
        let factor = factor(self.0)?;
        map_rgb(array, |pixel| {
            pixel.map(|x| E::from_f32(factor * x + (1.0 - factor) * grey::<E>(pixel)))
        })
    }
}

impl Colour for Hue {
    /// The largest and the smallest channel keep their values; the hue decides which they are, and
    /// the one between.
    fn pixels<E: Shade>(&self, array: &mut Array<E>) -> Result<()> {
        let turn = 6.0 * within("hue shift", self.0, -0.5..=0.5)?;
        map_rgb(array, |[r, g, b]| {
            let (high, low) = (r.max(g).max(b), r.min(g).min(b));
            let (sector, lean) = if high == r {
                (0.0, g - b)
            } else if high == g {
                (2.0, b - r)
            } else {
                (4.0, r - g)
            };
            let hue = sector + lean / (high - low).max(f32::MIN_POSITIVE) + turn;
            [5.0f32, 3.0, 1.0].map(|offset| {
                let place = offset + hue;
                let place = place
                    + if place < 0.0 {
                        6.0
                    } else if place >= 12.0 {
                        -12.0
                    } else if place >= 6.0 {
                        -6.0
                    } else {
                        0.0
                    };
                E::from_share(
                    (high - (high - low) * place.min(4.0 - place).clamp(0.0, 1.0)) / E::WHITE,
                )
            })
        })
    }
}

impl Colour for Grayscale {
    fn pixels<E: Shade>(&self, array: &mut Array<E>) -> Result<()> {
        if ![1, 3].contains(&self.0) {
            return Err(Error::config(format!("it gives 1 or 3 channels, not {}", self.0)));
        }
        if grey_or_rgb(array)?.0 == 3 {
            rechannel(array, 1, |picture, out| out.extend(greys(picture).map(E::from_f32)))?;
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
