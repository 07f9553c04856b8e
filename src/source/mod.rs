//! The built-in sources.

mod closure;
mod folder;
mod memory;
mod records;
mod whole;

pub use folder::ImageFolder;
pub(crate) use folder::is_image;
pub use records::{ImageRecords, Records, SavedIndex};
pub(crate) use whole::WholeFiles;
