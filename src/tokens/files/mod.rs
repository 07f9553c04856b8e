//! Files of token ids that were tokenised beforehand.

mod builder;
mod dtype;
mod header;
mod megatron;
mod source;

pub use builder::TokenFiles;
pub use dtype::TokenType;
pub(super) use megatron::MegatronWriter;
