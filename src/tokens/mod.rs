//! Tokens: raw text ([`Corpus`]), files of ids ([`TokenFiles`]), chats, padding, labels for several
//! tasks, length grouping and packing.
//!
//! ```no_run
//! use forebay::Records;
//! use forebay::tokens::{LengthGrouped, Lengths, Tasks, TokenBatch, Vocabulary};
//!
//! let vocabulary = Vocabulary::load("token_dictionary.pkl")?;
//! let cells = Records::open("cells.dataset").blocking()?.sequences("input_ids");
//! let tasks = Tasks::new().class("cell_type").float("age").fit(&cells)?;
//! tasks.save("tasks.json")?; // for validation, and for serving
//!
//! let sampler = LengthGrouped::new(Lengths::of(&cells)?, 32);
//! let batches = cells.shuffle(42).sample(sampler).collate(TokenBatch::new(&vocabulary)?.tasks(tasks));
//! # Ok::<(), forebay::Error>(())
//! ```

#[cfg(feature = "tokenizer")]
mod chat;
mod files;
mod ids;
mod labels;
mod lengths;
mod pack;
mod pad;
mod sequence;
mod tasks;
mod text;
mod tokenize;
#[cfg(feature = "tokenizer")]
mod tokenizer;
mod vocabulary;

pub use crate::plan::{LengthGrouped, Lengths, Packing, TokenBudget};
pub use crate::record::Tokens;
#[cfg(feature = "tokenizer")]
pub use chat::Chat;
pub use files::{TokenFiles, TokenType};
pub use ids::TokenId;
pub use labels::{Label, TaskLabels};
pub use pack::{Pack, PackedTokens};
pub use pad::{PaddedTokens, Padding, Side, TokenBatch};
pub use sequence::{Fields, Sequence};
pub use tasks::Tasks;
pub use text::{Corpus, Document, Documents, TokenCounts};
pub use tokenize::Tokenize;
#[cfg(feature = "tokenizer")]
pub use tokenizer::Tokenizer;
pub use vocabulary::Vocabulary;
