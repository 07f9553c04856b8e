//! The `Collate` trait and the general collators.

mod collator;
mod ragged;
mod stack;

pub use collator::Collate;
pub(crate) use ragged::join_rows;
pub use ragged::{IntoRows, Ragged, RaggedRows};
pub use stack::Stack;
