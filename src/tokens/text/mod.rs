//! Rows of tokens straight from raw text.
//!
//! One pass counts the tokens of each block of documents. From then on the plan is arithmetic on
//! those counts, and a window's blocks are tokenised again when its lane reaches it.

mod backlog;
mod corpus;
mod count;
mod encode;
mod index;
mod indexer;
mod lane;
mod published;
mod rows;
mod window;

pub use corpus::{Corpus, Documents};
pub use encode::Document;
pub use index::TokenCounts;
