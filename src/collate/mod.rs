//! The `Collate` trait and the general collators.

mod collator;
mod pad;
mod ragged;
mod stack;
mod structs;

pub use collator::Collate;
pub use pad::{PadBatch, Padded};
pub(crate) use ragged::join_rows;
pub use ragged::{IntoRows, Ragged, RaggedRows};
pub use stack::Stack;
pub(crate) use structs::in_field;
pub use structs::{FieldOf, by_fields};
