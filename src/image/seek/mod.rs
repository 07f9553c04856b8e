//! Seek indexes, and their files.

mod add;
mod index;
mod log;

pub use index::SeekIndex;
