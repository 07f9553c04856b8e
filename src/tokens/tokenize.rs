//! The trait of tokenizers.

use crate::error::Result;
use std::sync::Arc;

/// Turns text into token ids, for a [`Corpus`](super::Corpus). With the feature `tokenizer`,
/// `Tokenizer` does that for any `tokenizer.json`.
///
/// ```
/// use forebay::{Result, tokens::Tokenize};
///
/// struct Utf8;
///
/// impl Tokenize for Utf8 {
///     fn encode(&self, text: &str, ids: &mut Vec<u32>) -> Result<()> {
///         ids.extend(text.bytes().map(u32::from));
///         Ok(())
///     }
///
///     fn fingerprint(&self) -> u64 {
///         1
///     }
/// }
/// ```
pub trait Tokenize: Send + Sync + 'static {
    /// Appends the ids of `text`, without begin or end tokens. They must depend on `text` alone.
    ///
    /// Return [`Error::corrupt`](crate::Error::corrupt) for text that cannot be encoded.
    fn encode(&self, text: &str, ids: &mut Vec<u32>) -> Result<()>;

    /// A number that changes whenever the ids would. Token indexes and checkpoints hold it.
    fn fingerprint(&self) -> u64;
}

impl<T: Tokenize + ?Sized> Tokenize for Arc<T> {
    fn encode(&self, text: &str, ids: &mut Vec<u32>) -> Result<()> {
        T::encode(self, text, ids)
    }

    fn fingerprint(&self) -> u64 {
        T::fingerprint(self)
    }
}
