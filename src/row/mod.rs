//! What sources, closures and collators are told about the rows that they work on.

mod allocate;
mod catalog;
mod derive;
mod fetch;
mod progress;
mod rows;
mod single;

pub(crate) use allocate::BatchAllocator;
pub(crate) use catalog::{Catalog, Reordered, name_of};
pub(crate) use progress::Phase;
pub use rows::Rows;
pub(crate) use rows::{COLLATOR, SOURCE};
pub use single::Row;
