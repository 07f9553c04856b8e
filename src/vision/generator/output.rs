//! What one of a generator's arrays holds.

use super::degrade::Degradation;
use crate::error::{Error, Result};
use crate::image::{Layout, Size};
use crate::rng::ranges::{Span, ends};

/// The channels of an [`Output`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Channels {
    /// Blue, green and red, as OpenCV has them.
    #[default]
    Bgr,
    /// Red, green and blue.
    Rgb,
    /// One channel.
    Gray,
    /// That channel three times.
    TripleGray,
}

/// One square view of each picture.
///
/// Outputs share their random geometry, at any resolution, unless their seeds are shifted apart.
#[derive(Clone, Debug)]
#[must_use]
pub struct Output {
    pub(super) side: usize,
    pub(super) warps: bool,
    pub(super) is_affine: bool,
    pub(super) flips: bool,
    pub(super) channels: Channels,
    pub(super) layout: Layout,
    pub(super) range: Span,
    pub(super) seed_shift: u64,
    pub(super) warp_seed_shift: Option<u64>,
    pub(super) color_shift: f64,
    pub(super) degradations: Vec<Degradation>,
}

impl Output {
    /// The whole picture, stretched to `side` by `side` and sometimes mirrored: **BGR**, from 0 to 1,
    /// in **NHWC** order.
    pub fn new(side: usize) -> Self {
        Self {
            side,
            warps: false,
            is_affine: false,
            flips: true,
            channels: Channels::Bgr,
            layout: Layout::Nhwc,
            range: 0.0..=1.0,
            seed_shift: 0,
            warp_seed_shift: None,
            color_shift: 0.0,
            degradations: vec![],
        }
    }

    /// Bends it, by moving the inner nodes of a grid of 2, 4 or 8 cells a side by up to 0.24 of a cell.
    pub fn warp(self) -> Self {
        Self { warps: true, ..self }
    }

    /// Turns, scales and shifts it, within the generator's ranges. The edges are repeated.
    pub fn affine(self) -> Self {
        Self { is_affine: true, ..self }
    }

    /// Leaves it as it is when the sample is mirrored.
    pub fn unflipped(self) -> Self {
        Self { flips: false, ..self }
    }

    /// Sets the channels.
    pub fn channels(self, channels: Channels) -> Self {
        Self { channels, ..self }
    }

    /// Sets the order of the axes.
    pub fn layout(self, layout: Layout) -> Self {
        Self { layout, ..self }
    }

    /// Sets the values of black and white, such as `-1.0..=1.0`.
    pub fn range(self, range: Span) -> Self {
        Self { range, ..self }
    }

    /// Gives it other draws than the outputs with another shift. The default is 0.
    pub fn seed_shift(self, seed_shift: u64) -> Self {
        Self { seed_shift, ..self }
    }

    /// As [`seed_shift`](Self::seed_shift), for the warp alone. The default is that shift.
    pub fn warp_seed_shift(self, shift: u64) -> Self {
        Self { warp_seed_shift: Some(shift), ..self }
    }

    /// Before any geometry, turns the hue by up to `180 × amount` degrees, and adds up to
    /// `amount / 2` either way to the saturation and the value. `amount` is from 0 to 1.
    pub fn color_shift(self, amount: f64) -> Self {
        Self { color_shift: amount, ..self }
    }

    /// Applies this to a quarter of the samples, after the geometry. Each call adds one more.
    pub fn degrade(mut self, degradation: Degradation) -> Self {
        self.degradations.push(degradation);
        self
    }

    /// The size at which its geometry is done.
    pub(super) fn working_size(&self) -> Size {
        let side = if self.warps || self.is_affine { self.side.max(64) } else { self.side };
        Size { width: side, height: side }
    }

    pub(super) fn size(&self) -> Size {
        Size { width: self.side, height: self.side }
    }

    pub(super) fn row_shape(&self) -> [usize; 3] {
        self.layout.shape(if self.channels == Channels::Gray { 1 } else { 3 }, self.size())
    }

    pub(super) fn check(&self) -> Result<()> {
        ends("range", &self.range, f64::NEG_INFINITY)?;
        match *self {
            Self { side: side @ (0 | 16_385..), .. } => {
                Err(Error::config(format!("the side {side} is outside 1 to 16,384")))
            }
            Self { color_shift: 0.0..=1.0, .. } => Ok(()),
            Self { color_shift, .. } => {
                Err(Error::config(format!("the colour shift {color_shift} is outside 0 to 1")))
            }
        }
    }
}
