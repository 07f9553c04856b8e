//! Resizing.

use super::geometric_op::{GeometricOp, replace_planes};
use crate::array::Array;
use crate::error::Result;
use crate::image::{Filter, Resolution, nearest};
use crate::transform::types::{Coordinates, Level, resize, spatial_size};

/// How values between pixels are found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Interpolation {
    /// PyTorch's and OpenCV's nearest neighbour, which shifts the image by up to half a pixel.
    Nearest,
    /// Pillow's nearest neighbour, which does not.
    NearestExact,
    /// From the two nearest pixels along each axis.
    Bilinear,
    /// From the four nearest.
    Bicubic,
    /// From the six nearest, as in Pillow. Only resizing has it, and always antialiases with it.
    Lanczos,
}

#[derive(Clone, Copy, Debug)]
enum OutputSize {
    Exact(Resolution),
    ShortSide(usize, Option<usize>),
}

/// Resizes. Masks use `NearestExact` if that is the interpolation, and otherwise `Nearest`.
#[derive(Clone, Copy, Debug)]
#[must_use]
#[non_exhaustive]
pub struct Resize {
    output: OutputSize,
    antialias: bool,
    /// The default is bilinear.
    pub interpolation: Interpolation,
}

impl Resize {
    /// Resizes to exactly this size.
    pub fn to(size: Resolution) -> Self {
        Self {
            output: OutputSize::Exact(size),
            antialias: true,
            interpolation: Interpolation::Bilinear,
        }
    }

    /// Keeps the aspect ratio and makes the shorter side `side`, or less if the longer side would
    /// exceed `longest`. The other side is rounded down.
    pub fn short_side(side: usize, longest: impl Into<Option<usize>>) -> Self {
        Self {
            output: OutputSize::ShortSide(side, longest.into()),
            antialias: true,
            interpolation: Interpolation::Bilinear,
        }
    }

    /// Sets the interpolation.
    pub fn interpolation(self, interpolation: Interpolation) -> Self {
        Self { interpolation, ..self }
    }

    /// Sets whether the filter widens as the image shrinks, so that every pixel counts. By
    /// default it does.
    pub fn antialias(self, antialias: bool) -> Self {
        Self { antialias, ..self }
    }

    /// The output size for an image of `size`. Fails if a side would be 0 or above 65,536.
    pub fn on(&self, size: Resolution) -> Result<Resolution> {
        let new = match self.output {
            OutputSize::Exact(new) => new,
            OutputSize::ShortSide(side, longest) => {
                let (short, long) =
                    (size.height.min(size.width).max(1), size.height.max(size.width));
                let (short, long) = match (side.saturating_mul(long) / short, longest) {
                    (long, Some(longest)) if long > longest => {
                        (longest.saturating_mul(side) / long, longest)
                    }
                    (long, _) => (side, long),
                };
                if size.width <= size.height {
                    Resolution::new(long, short)
                } else {
                    Resolution::new(short, long)
                }
            }
        };
        new.checked().map(|_| new)
    }
}

impl GeometricOp for Resize {
    fn apply_to_raster<E: Level>(&self, array: &mut Array<E>, is_mask: bool) -> Result<()> {
        let old = spatial_size(array)?;
        let new = self.on(old)?;
        let filter = match (self.interpolation, self.antialias) {
            _ if new == old => return Ok(()),
            _ if is_mask => None,
            (Interpolation::Nearest | Interpolation::NearestExact, _) => None,
            (Interpolation::Bilinear, true) => Some(Filter::Bilinear),
            (Interpolation::Bilinear, false) => Some(Filter::PlainBilinear),
            (Interpolation::Bicubic, true) => Some(Filter::Bicubic),
            (Interpolation::Bicubic, false) => Some(Filter::PlainBicubic),
            (Interpolation::Lanczos, _) => Some(Filter::Lanczos),
        };
        replace_planes(array, new, |planes, out| {
            if let Some(filter) = filter {
                out.resize(planes.len() / old.size().pixels() * new.size().pixels(), E::default());
                return resize(planes, old.size(), new.size(), filter, out);
            }
            let is_exact = self.interpolation == Interpolation::NearestExact;
            let [rows, columns] =
                [(old.height, new.height), (old.width, new.width)].map(|(old, new)| {
                    Vec::from_iter((0..new).map(|index| nearest(index, old, new, is_exact)))
                });
            for plane in planes.chunks_exact(old.size().pixels()) {
                for (index, &y) in rows.iter().enumerate() {
                    let row = &plane[y * old.width..][..old.width];
                    match index > 0 && rows[index - 1] == y {
                        true => out.extend_from_within(out.len() - new.width..),
                        false => out.extend(columns.iter().map(|&x| row[x])),
                    }
                }
            }
            Ok(())
        })
    }

    fn apply_to_coordinates(&self, coordinates: &mut dyn Coordinates) -> Result<()> {
        self.on(coordinates.size()).map(|canvas| coordinates.resize(canvas))
    }
}
