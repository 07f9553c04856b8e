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

    /// The scales and biases that take values of red, green and blue to their normalised values.
    pub(crate) fn coefficients(&self) -> Result<([f32; 3], [f32; 3])> {
        let of = |channel| self.of_channel(channel, 3, 255.0);
        let all = [of(0)?, of(1)?, of(2)?];
        Ok((all.map(|pair| pair[0]), all.map(|pair| pair[1])))
    }

    /// As `coefficients`, for output of type `P`, where `None` leaves values as they are in `u8`.
    pub(crate) fn for_type<P: super::Pixel>(this: Option<&Self>) -> Result<([f32; 3], [f32; 3])> {
        match (P::IS_FLOAT, this) {
            (true, this) => this.unwrap_or(&Self::NONE).coefficients(),
            (false, None) => Ok(([1.0; 3], [0.0; 3])),
            (false, Some(_)) => Err(Error::config("u8 images cannot be normalised")
                .help("choose a float type, or use `normalize_on_device`")),
        }
    }
}
