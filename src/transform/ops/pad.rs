//! Padding.

use super::fill::{Fill, fill_methods};
use super::geometric_op::{GeometricOp, replace_planes};
use crate::array::Array;
use crate::error::{Error, Result};
use crate::image::Resolution;
use crate::transform::types::{Coordinates, Level, num_channels, spatial_size};

/// How padding is filled. Each variant shows the two values that it puts before `1 2 3`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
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

/// Adds margins. Boxes and keypoints allow only constant padding, because any other mode would
/// repeat their objects without annotations.
#[derive(Clone, Debug)]
#[must_use]
#[non_exhaustive]
pub struct Pad {
    /// Left, top, right and bottom.
    pub margins: [usize; 4],
    /// What the margins hold.
    pub mode: PadMode,
    pub(in crate::transform) fill: Fill,
}

impl Pad {
    /// Margins of zeros: left, top, right and bottom.
    pub fn new(margins: [usize; 4]) -> Self {
        Self { margins, mode: PadMode::Constant, fill: Fill::default() }
    }

    /// Sets what the margins hold.
    pub fn mode(self, mode: PadMode) -> Self {
        Self { mode, ..self }
    }

    fill_methods!(fill);

    fn output_size(&self, size: Resolution) -> Result<Resolution> {
        let [left, top, right, bottom] = self.margins;
        let skips_edge = usize::from(self.mode == PadMode::Reflect);
        let mirrors = matches!(self.mode, PadMode::Reflect | PadMode::Symmetric);
        if mirrors
            && (left.max(right) > size.width - skips_edge
                || top.max(bottom) > size.height - skips_edge)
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

    /// The index of the input pixel that appears at `position` of a padded line, or `None` for the
    /// fill. The input line has `len` pixels, and `before` pixels of padding precede it.
    fn source_index(&self, position: usize, before: usize, len: usize) -> Option<usize> {
        let skips_edge = usize::from(self.mode == PadMode::Reflect);
        match (self.mode, position.checked_sub(before)) {
            (_, Some(inside)) if inside < len => Some(inside),
            (PadMode::Constant, _) => None,
            (PadMode::Edge, after) => Some(after.map_or(0, |_| len - 1)),
            (_, None) => Some(before - position - 1 + skips_edge),
            (_, Some(after)) => Some(2 * len - 1 - after - skips_edge),
        }
    }
}

impl GeometricOp for Pad {
    fn apply_to_raster<E: Level>(&self, array: &mut Array<E>, is_mask: bool) -> Result<()> {
        let (old, [left, top, right, _]) = (spatial_size(array)?, self.margins);
        let (new, fills) =
            (self.output_size(old)?, self.fill.values::<E>(num_channels(array), is_mask)?);
        let columns = [0..left, left + old.width..new.width].map(|margin| {
            margin.filter_map(|x| self.source_index(x, left, old.width)).collect::<Vec<_>>()
        });
        replace_planes(array, new, |planes, out| {
            for (plane, &fill) in planes.chunks_exact(old.size().pixels()).zip(fills.iter().cycle())
            {
                for y in 0..new.height {
                    let Some(y) = self.source_index(y, top, old.height) else {
                        out.resize(out.len() + new.width, fill);
                        continue;
                    };
                    let row = &plane[y * old.width..][..old.width];
                    let margin = |out: &mut Vec<E>, columns: &[usize], len| match self.mode {
                        PadMode::Constant => out.resize(out.len() + len, fill),
                        _ => out.extend(columns.iter().map(|&x| row[x])),
                    };
                    margin(out, &columns[0], left);
                    out.extend_from_slice(row);
                    margin(out, &columns[1], right);
                }
            }
            Ok(())
        })
    }

    fn apply_to_coordinates(&self, coordinates: &mut dyn Coordinates) -> Result<()> {
        if self.mode != PadMode::Constant {
            return Err(Error::config(format!(
                "boxes and keypoints cannot be padded in the mode {:?}",
                self.mode
            )));
        }
        let offset = [self.margins[0], self.margins[1]].map(|margin| margin as f32);
        self.output_size(coordinates.size()).map(|canvas| coordinates.translate(offset, canvas))
    }
}
