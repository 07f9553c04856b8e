//! Per-channel normalisation.

use crate::error::{Error, Result};
use std::borrow::Cow;

/// Subtracts each channel's mean and divides by its standard deviation, both on the scale 0 to 1.
///
/// It is a setting of the image collators, and an [operation](crate::transform) on `f32` pictures.
#[derive(Clone, Debug, PartialEq)]
pub struct Normalize {
    mean: Cow<'static, [f32]>,
    std: Cow<'static, [f32]>,
}

/// ImageNet's mean and standard deviation, which most pretrained models expect.
pub const IMAGENET: Normalize = Normalize {
    mean: Cow::Borrowed(&[0.485, 0.456, 0.406]),
    std: Cow::Borrowed(&[0.229, 0.224, 0.225]),
};

impl Normalize {
    /// Leaves values between 0 and 1.
    pub(crate) const NONE: Self = Self { mean: Cow::Borrowed(&[0.0]), std: Cow::Borrowed(&[1.0]) };

    /// Each list has one value, or one for each channel.
    pub fn new(mean: impl Into<Vec<f32>>, std: impl Into<Vec<f32>>) -> Self {
        Self { mean: mean.into().into(), std: std.into().into() }
    }

    /// What is subtracted first.
    pub fn mean(&self) -> &[f32] {
        &self.mean
    }

    /// What is then divided by.
    pub fn std(&self) -> &[f32] {
        &self.std
    }

    /// The scale and bias that normalise one of `channels`, whose white is `white`.
    pub(crate) fn of_channel(
        &self,
        channel: usize,
        channels: usize,
        white: f64,
    ) -> Result<[f32; 2]> {
        let [mean, std] = [&self.mean, &self.std].map(|values| match values[..] {
            [all] => Some(f64::from(all)),
            _ => (values.len() == channels).then(|| values[channel].into()),
        });
        let (Some(mean), Some(std)) = (mean, std) else {
            return Err(Error::config(format!("{self:?} does not suit {channels} channels")));
        };
        let [scale, bias] = [1.0 / (white * std), -mean / std].map(|x| x as f32);
        match scale > 0.0 && scale.is_finite() && bias.is_finite() {
            true => Ok([scale, bias]),
            false => {
                Err(Error::config(format!("{self:?} needs finite means and positive deviations")))
            }
        }
    }

    /// The scales and biases that take the levels of up to `N` `channels` to values of type `P`. `None`
    /// leaves values as they are in `u8`.
    pub(crate) fn for_channels<P: super::Pixel, const N: usize>(
        this: Option<&Self>,
        channels: usize,
    ) -> Result<([f32; N], [f32; N])> {
        let (mut scale, mut bias) = ([1.0; N], [0.0; N]);
        match (P::IS_FLOAT, this) {
            (false, None) => {}
            (false, Some(_)) => {
                return Err(Error::config("u8 images cannot be normalised")
                    .help("choose a float type, or use `normalize_on_device`"));
            }
            (true, this) => {
                for channel in 0..channels.min(N) {
                    [scale[channel], bias[channel]] =
                        this.unwrap_or(&Self::NONE).of_channel(channel, channels, 255.0)?;
                }
            }
        }
        Ok((scale, bias))
    }

    /// As `for_channels`, for red, green and blue.
    pub(crate) fn for_type<P: super::Pixel>(this: Option<&Self>) -> Result<([f32; 3], [f32; 3])> {
        Self::for_channels::<P, 3>(this, 3)
    }
}
