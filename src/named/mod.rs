//! Batches that are maps from names to arrays.

mod arrays;
mod collator;
mod flatten;

pub use arrays::{AnyArray, NamedArrays};
pub use collator::NamedBatch;
pub use flatten::IntoNamed;
