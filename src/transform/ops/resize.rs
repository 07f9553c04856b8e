//! Resizing.

use super::{Geometry, replace_planes};
use crate::error::{Error, Result};
use crate::image::Resolution;
use crate::transform::types::{Figures, Level, Raster, size_of_planes};
use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions, Resizer};
use std::cell::RefCell;

/// How values between pixels are found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Interpolation {
    /// PyTorch's and OpenCV's nearest neighbour, which shifts the picture by up to half a pixel.
    Nearest,
    /// Pillow's nearest neighbour, which does not.
    NearestExact,
    /// Antialiased.
    Bilinear,
    /// Antialiased.
    Bicubic,
}

#[derive(Clone, Copy, Debug)]
enum Target {
    Exact(Resolution),
    ShortSide(usize, Option<usize>),
}

/// Resizes. Masks take the nearest neighbour, in the exact mode only if that is asked for.
#[derive(Clone, Copy, Debug)]
#[must_use]
#[non_exhaustive]
pub struct Resize {
    target: Target,
    /// The default is bilinear.
    pub interpolation: Interpolation,
}

impl Resize {
    /// To this size.
    pub fn to(size: Resolution) -> Self {
        Self { target: Target::Exact(size), interpolation: Interpolation::Bilinear }
    }

    /// So that the shorter side is `side`, or less if the longer one would pass `longest`. The
    /// other side is truncated.
    pub fn short_side(side: usize, longest: impl Into<Option<usize>>) -> Self {
        Self {
            target: Target::ShortSide(side, longest.into()),
            interpolation: Interpolation::Bilinear,
        }
    }

    /// Sets the interpolation.
    pub fn interpolation(self, interpolation: Interpolation) -> Self {
        Self { interpolation, ..self }
    }

    /// The size that it gives a picture of `size`. Fails if a side would be 0 or above 65,536.
    pub fn on(&self, size: Resolution) -> Result<Resolution> {
        let new = match self.target {
            Target::Exact(new) => new,
            Target::ShortSide(side, longest) => {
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

/// In single precision, as PyTorch has it: that decides ties.
fn nearest(old: usize, new: usize, is_exact: bool) -> Vec<usize> {
    let (scale, shift) = (old as f32 / new as f32, if is_exact { 0.5 } else { 0.0 });
    (0..new).map(|place| (((place as f32 + shift) * scale) as usize).min(old - 1)).collect()
}

fn filtered<E: Level>(
    plane: &[E],
    old: Resolution,
    new: Resolution,
    filter: FilterType,
    out: &mut [E],
) -> Result<()> {
    thread_local!(static RESIZER: RefCell<Resizer> = RefCell::default());
    let source = TypedImageRef::<E::Pixel>::from_buffer(
        old.width as u32,
        old.height as u32,
        bytemuck::cast_slice(plane),
    );
    let target =
        TypedImage::from_buffer(new.width as u32, new.height as u32, bytemuck::cast_slice_mut(out));
    let (source, mut target) = (source.map_err(Error::other)?, target.map_err(Error::other)?);
    let options = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(filter));
    RESIZER
        .with_borrow_mut(|resizer| resizer.resize_typed(&source, &mut target, &options))
        .map_err(Error::other)
}

impl Geometry for Resize {
    fn raster<R: Raster>(&self, raster: &mut R) -> Result<()> {
        let mut old = size_of_planes(raster.planes())?;
        let new = self.on(old)?;
        let filter = match self.interpolation {
            _ if new == old => return Ok(()),
            Interpolation::Bilinear if !R::IS_MASK => FilterType::Bilinear,
            Interpolation::Bicubic if !R::IS_MASK => {
                // Overshoot is clipped after each axis, so their order shows. Pillow does rows first.
                if new.width != old.width && new.height != old.height {
                    Self { target: Target::Exact(Resolution::new(old.height, new.width)), ..*self }
                        .raster(raster)?;
                    old.width = new.width;
                }
                FilterType::CatmullRom
            }
            mode => {
                let is_exact = mode == Interpolation::NearestExact;
                let (rows, columns) = (
                    nearest(old.height, new.height, is_exact),
                    nearest(old.width, new.width, is_exact),
                );
                return replace_planes(raster.planes(), new, |_, plane, out| {
                    rows.iter()
                        .for_each(|y| out.extend(columns.iter().map(|x| plane[y * old.width + x])));
                    Ok(())
                });
            }
        };
        replace_planes(raster.planes(), new, |_, plane, out| {
            let start = out.len();
            out.resize(start + new.height * new.width, Default::default());
            filtered(plane, old, new, filter, &mut out[start..])
        })
    }

    fn figures(&self, figures: &mut dyn Figures) -> Result<()> {
        self.on(figures.size()).map(|canvas| figures.stretch(canvas))
    }
}
