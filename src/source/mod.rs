//! The built-in sources.

mod closure;
mod folder;
mod memory;
mod records;

pub use folder::ImageFolder;
pub use records::{ImageRecords, Records, SavedIndex};
