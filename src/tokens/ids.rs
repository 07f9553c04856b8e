//! The types that ids are delivered in, and the check that they fit.

use super::sequence::Sequence;
use super::vocabulary::Vocabulary;
use crate::array::Element;
use crate::error::{Error, Result};
use crate::record::Tokens;

pub(super) mod sealed {
    pub trait Sealed: PartialEq + Sized {
        const MAX_ID: i128;

        fn from_i64(value: i64) -> Self;
        fn write(tokens: &super::Tokens, out: &mut [Self]);
    }
}

/// A type that token ids can be delivered in: `i64` or `i32`.
pub trait TokenId: Element + sealed::Sealed {}

macro_rules! ids {
    ($($type:ty: $write:ident),*) => {$(
        impl TokenId for $type {}

        impl sealed::Sealed for $type {
            const MAX_ID: i128 = <$type>::MAX as i128;

            fn from_i64(value: i64) -> Self {
                value as Self
            }

            fn write(tokens: &Tokens, out: &mut [Self]) {
                tokens.$write(out)
            }
        }
    )*};
}

ids!(i64: write_i64, i32: write_i32);

/// Fails if a token is not in the vocabulary, or if a token or a token label does not fit in an `I`.
pub(super) fn check<I: TokenId>(
    sequence: &Sequence,
    vocabulary: Option<&Vocabulary>,
) -> Result<()> {
    sequence.check_token_labels()?;
    let (tokens, name) = (&sequence.tokens, std::any::type_name::<I>());
    if let Some([low, high]) = sequence.token_labels.as_ref().and_then(Tokens::extremes)
        && (low < -I::MAX_ID - 1 || high > I::MAX_ID)
    {
        return Err(Error::corrupt(format!(
            "its token labels run from {low} to {high}, which {name} cannot hold"
        )));
    }
    let Some([low, high]) = tokens.extremes() else { return Ok(()) };
    if low >= 0
        && high <= I::MAX_ID
        && vocabulary.is_none_or(|vocabulary| vocabulary.contains_ids_up_to(high as i64))
    {
        return Ok(());
    }
    for (index, token) in tokens.to_vec().into_iter().enumerate() {
        let why = match vocabulary {
            Some(vocabulary) if !vocabulary.contains_id(token) => {
                format!("outside the vocabulary of {}", vocabulary.len())
            }
            _ if !(0..=I::MAX_ID).contains(&token.into()) => {
                format!("negative or too large for {name}")
            }
            _ => continue,
        };
        return Err(Error::corrupt(format!("its token {index} is {token}, which is {why}")));
    }
    Ok(())
}
