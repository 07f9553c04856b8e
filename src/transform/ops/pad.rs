//! Padding.

use super::{Geometry, channels, replace_planes};
use crate::error::{Error, Result};
use crate::image::Resolution;
use crate::transform::types::{Figures, Raster, Resample, size_of_planes};

/// What padding holds, shown for two values before `1 2 3`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PadMode {
    /// The fill.
    Constant,
    /// `1 1`
    Edge,
    /// `3 2`
    Reflect,
    /// `2 1`
    Symmetric,
}

/// Adds margins. Boxes and keypoints take only constant padding: any other would show their
/// objects again, unmarked.
#[derive(Clone, Debug)]
#[must_use]
#[non_exhaustive]
pub struct Pad {
    /// Left, top, right and bottom.
    pub margins: [usize; 4],
    /// What the margins hold.
    pub mode: PadMode,
    /// One value, or one for each channel.
    pub fill: Vec<f64>,
    /// The fill of masks.
    pub mask_fill: f64,
}

impl Pad {
    /// Margins of zeros: left, top, right and bottom.
    pub fn new(margins: [usize; 4]) -> Self {
        Self { margins, mode: PadMode::Constant, fill: vec![0.0], mask_fill: 0.0 }
    }

    /// Sets what the margins hold.
    pub fn mode(self, mode: PadMode) -> Self {
        Self { mode, ..self }
    }

    /// Sets the fill of pictures: one value, or one for each channel.
    pub fn fill(self, fill: impl Into<Vec<f64>>) -> Self {
        Self { fill: fill.into(), ..self }
    }

    /// Sets the fill of masks, such as the label that a loss ignores.
    pub fn mask_fill(self, mask_fill: f64) -> Self {
        Self { mask_fill, ..self }
    }

    fn padded(&self, size: Resolution) -> Result<Resolution> {
        let [left, top, right, bottom] = self.margins;
        let reach = usize::from(self.mode == PadMode::Reflect);
        let mirrors = matches!(self.mode, PadMode::Reflect | PadMode::Symmetric);
        if mirrors
            && (left.max(right) > size.width - reach || top.max(bottom) > size.height - reach)
        {
            let Resolution { height, width } = size;
            return Err(Error::config(format!(
                "margins of {:?} are too wide to mirror {width}×{height}",
                self.margins
            )));
        }
        let grown =
            |side: usize, before: usize, after| side.saturating_add(before).saturating_add(after);
        let size = Resolution::new(grown(size.height, top, bottom), grown(size.width, left, right));
        size.checked().map(|_| size)
    }

    /// Which of `len` values is shown at `place`, when `before` places come first.
    fn source(&self, place: usize, before: usize, len: usize) -> Option<usize> {
        let reach = usize::from(self.mode == PadMode::Reflect);
        match (self.mode, place.checked_sub(before)) {
            (_, Some(inside)) if inside < len => Some(inside),
            (PadMode::Constant, _) => None,
            (PadMode::Edge, after) => Some(after.map_or(0, |_| len - 1)),
            (_, None) => Some(before - place - 1 + reach),
            (_, Some(after)) => Some(2 * len - 1 - after - reach),
        }
    }
}

impl Geometry for Pad {
    fn raster<R: Raster>(&self, raster: &mut R) -> Result<()> {
        let (array, [left, top, ..]) = (raster.planes(), self.margins);
        let (old, channels) = (size_of_planes(array)?, channels(array));
        let (new, fills) =
            (self.padded(old)?, if R::IS_MASK { &[self.mask_fill][..] } else { &self.fill });
        if ![1, channels].contains(&fills.len()) {
            return Err(Error::config(format!(
                "there are {} fill values for {channels} channels",
                fills.len()
            )));
        }
        replace_planes(array, new, |number, plane, out| {
            let fill = R::Level::from_f64(fills[number % fills.len()]);
            for y in 0..new.height {
                let Some(row) =
                    self.source(y, top, old.height).map(|y| &plane[y * old.width..][..old.width])
                else {
                    out.resize(out.len() + new.width, fill);
                    continue;
                };
                let margin = |x| self.source(x, left, old.width).map_or(fill, |x| row[x]);
                out.extend((0..left).map(margin));
                out.extend_from_slice(row);
                out.extend((left + old.width..new.width).map(margin));
            }
            Ok(())
        })
    }

    fn figures(&self, figures: &mut dyn Figures) -> Result<()> {
        if self.mode != PadMode::Constant {
            return Err(Error::config(format!(
                "boxes and keypoints cannot be padded in the mode {:?}",
                self.mode
            )));
        }
        let by = [self.margins[0], self.margins[1]].map(|margin| margin as f32);
        self.padded(figures.size()).map(|canvas| figures.shift(by, canvas))
    }
}
