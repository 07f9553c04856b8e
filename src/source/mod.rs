//! The built-in sources.

mod closure;
mod folder;
mod memory;

pub use folder::ImageFolder;
