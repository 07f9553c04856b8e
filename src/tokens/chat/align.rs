//! Finds the tokens of a part of a text. The engine gives no offsets, so prefixes are encoded.

use crate::error::Result;
use crate::tokens::tokenize::Tokenize;
use crate::tokens::tokenizer::Tokenizer;
use std::ops::Range;

/// A token may hold only a part of a character, which takes up to so many.
const CONTEXT: usize = 4;

/// How many of `ids` lie wholly within `prefix`, and whether the next lies across its end.
fn boundary(tokenizer: &Tokenizer, prefix: &str, ids: &[u32]) -> Result<(usize, bool)> {
    let mut own = Vec::new();
    tokenizer.encode(prefix, &mut own)?;
    let common = own.iter().zip(ids).take_while(|(own, whole)| own == whole).count();
    if common == own.len() {
        return Ok((common, false));
    }
    // What follows has changed the last tokens, so they are compared by the text that they stand for.
    let from = common.saturating_sub(CONTEXT);
    let wanted = tokenizer.decode(&own[from..])?;
    let wanted = wanted.chars().count();
    for end in common + 1..=ids.len() {
        let text = tokenizer.decode(&ids[from..end])?;
        let (whole, len) =
            (text.trim_end_matches('\u{fffd}').chars().count(), text.chars().count());
        if whole == wanted && len == wanted {
            return Ok((end, false));
        } else if whole >= wanted {
            return Ok((end - 1, true));
        }
    }
    Ok((ids.len(), false))
}

/// The tokens that overlap the bytes `part` of `text`, whose tokens are `ids`.
pub(super) fn tokens_in(
    tokenizer: &Tokenizer,
    text: &str,
    ids: &[u32],
    part: Range<usize>,
) -> Result<Range<usize>> {
    if part.is_empty() {
        return Ok(0..0);
    }
    let (start, _) = boundary(tokenizer, &text[..part.start], ids)?;
    let (end, is_within_token) = boundary(tokenizer, &text[..part.end], ids)?;
    Ok(start..end + usize::from(is_within_token))
}
