//! General collators.

mod stack;

pub use stack::Stack;
