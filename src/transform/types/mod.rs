//! The built-in types that transforms act on.

mod boxes;
mod coordinates;
mod labels;
mod level;
mod points;
mod rasters;

pub(super) use boxes::AnyBoxes;
pub use boxes::{BoundingBoxes, BoxFormat};
pub use coordinates::Coordinate;
pub(super) use coordinates::{Coordinates, Truncation};
pub use labels::Labels;
pub use level::Level;
pub(super) use level::resize;
pub use points::KeyPoints;
pub use rasters::{Image, Mask, Video};
pub(super) use rasters::{Raster, num_channels, spatial_size};
