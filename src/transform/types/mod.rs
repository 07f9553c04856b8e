//! The built-in types that transforms act on.

mod boxes;
mod rasters;

pub(super) use boxes::Figures;
pub use boxes::{BoundingBoxes, BoxFormat, Coordinate, KeyPoints};
pub use rasters::{Image, Level, Mask, Video};
pub(super) use rasters::{Raster, sealed::Sealed as Resample, size_of_planes};
