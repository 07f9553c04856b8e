//! General collators.

mod ragged;
mod stack;

pub(crate) use ragged::join_rows;
pub use ragged::{IntoRows, Ragged, RaggedRows};
pub use stack::Stack;
