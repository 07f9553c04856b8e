//! What sources, closures and collators are told about the rows that they work on.

mod rows;
mod single;

pub use rows::Rows;
pub(crate) use rows::{BatchAllocator, COLLATOR, Catalog, Phase, SOURCE};
pub use single::Row;
