//! The fill values for padding, erasing and the areas that a warp leaves empty.

use crate::error::{Error, Result};
use crate::transform::types::Level;

#[derive(Clone, Debug, Default)]
pub(in crate::transform) struct Fill {
    /// Empty for the default of 0, or one value, or one for each channel.
    pub image: Vec<f64>,
    pub mask: f64,
}

impl Fill {
    /// One value for each of `channels`.
    pub fn values<E: Level>(&self, channels: usize, is_mask: bool) -> Result<Vec<E>> {
        match self.image[..] {
            _ if is_mask => Ok(vec![E::from_f64(self.mask); channels]),
            [] => Ok(vec![E::default(); channels]),
            [all] => Ok(vec![E::from_f64(all); channels]),
            ref each if each.len() == channels => {
                Ok(each.iter().map(|&value| E::from_f64(value)).collect())
            }
            ref each => Err(Error::config(format!(
                "there are {} fill values for {channels} channels",
                each.len()
            ))),
        }
    }
}

/// Defines `fill` and `mask_fill`, which configure the `Fill` in the given field, such as `pad.fill`.
macro_rules! fill_methods {
    ($($field:ident).+) => {
        /// Sets the fill of images, in pixel values: one value, or one for each channel.
        /// The default is 0.
        pub fn fill(mut self, fill: impl Into<Vec<f64>>) -> Self {
            self.$($field).+.image = fill.into();
            self
        }

        /// Sets the fill of masks, such as the label that a loss ignores. The default is 0.
        pub fn mask_fill(mut self, fill: f64) -> Self {
            self.$($field).+.mask = fill;
            self
        }
    };
}

pub(in crate::transform) use fill_methods;
