//! The built-in types that transforms act on.

mod boxes;
mod figures;
mod labels;
mod level;
mod points;
mod rasters;

pub(super) use boxes::Boxes;
pub use boxes::{BoundingBoxes, BoxFormat};
pub use figures::Coordinate;
pub(super) use figures::{Figures, Whole};
pub use labels::Labels;
pub use level::Level;
pub(super) use level::resize;
pub use points::KeyPoints;
pub use rasters::{Image, Mask, Video};
pub(super) use rasters::{Raster, size_of_planes};
