//! Per-channel normalisation.

use crate::error::{Error, Result};

/// The mean and standard deviation of red, green and blue, on the scale 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Normalize {
    /// Subtracted first.
    pub mean: [f32; 3],
    /// Then divided by.
    pub std: [f32; 3],
}

/// ImageNet's mean and standard deviation, which most pretrained models expect.
pub const IMAGENET: Normalize =
    Normalize { mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225] };

impl Normalize {
    /// Leaves values between 0 and 1.
    pub(crate) const NONE: Self = Self { mean: [0.0; 3], std: [1.0; 3] };

    /// The scale and bias that take a level from 0 to 255 to its normalised value.
    pub(crate) fn coefficients(&self) -> Result<([f32; 3], [f32; 3])> {
        let (mean, std) = (self.mean.map(f64::from), self.std.map(f64::from));
        let scale = std.map(|std| (1.0 / (255.0 * std)) as f32);
        let bias = [0, 1, 2].map(|c| (-mean[c] / std[c]) as f32);
        match scale.iter().all(|&s| s > 0.0) && scale.iter().chain(&bias).all(|x| x.is_finite()) {
            true => Ok((scale, bias)),
            false => {
                Err(Error::config(format!("{self:?} needs finite means and positive deviations")))
            }
        }
    }
}
