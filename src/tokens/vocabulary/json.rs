//! Vocabularies in JSON.

use crate::error::{Error, Result};
use serde::Deserialize;
use serde::de::IgnoredAny;
use std::collections::BTreeMap;

/// The parts of a Hugging Face `tokenizer.json` that hold ids.
#[derive(Deserialize)]
struct Tokenizer<V> {
    model: Model<V>,
    #[serde(default)]
    added_tokens: Vec<AddedToken>,
    padding: Option<PaddingSection>,
}

#[derive(Deserialize)]
struct Model<V> {
    vocab: V,
}

#[derive(Deserialize)]
struct AddedToken {
    id: i64,
    content: String,
}

#[derive(Deserialize)]
struct PaddingSection {
    pad_token: String,
}

/// The tokens with their ids, and the pad token if the file names one.
type ParsedVocabulary = (Vec<(String, i64)>, Option<String>);

impl<V> Tokenizer<V> {
    fn into_vocabulary(self, ids: impl FnOnce(V) -> Vec<(String, i64)>) -> ParsedVocabulary {
        let mut tokens = ids(self.model.vocab);
        tokens.extend(self.added_tokens.into_iter().map(|added| (added.content, added.id)));
        (tokens, self.padding.map(|padding| padding.pad_token))
    }
}

pub(super) fn tokens(json: &[u8]) -> Result<ParsedVocabulary> {
    let json = json.strip_prefix(b"\xef\xbb\xbf").unwrap_or(json);
    let from_map = |map: BTreeMap<String, i64>| map.into_iter().collect();
    if serde_json::from_slice::<Tokenizer<IgnoredAny>>(json).is_err() {
        let what = "it is neither a JSON object of tokens and ids, nor a pickle of protocol 2 to 5";
        return serde_json::from_slice(json)
            .map(|map| (from_map(map), None))
            .map_err(|cause| Error::corrupt(cause).context(what));
    }
    // A unigram model lists its tokens in order, each with a score.
    let from_unigram = |scored: Vec<(String, IgnoredAny)>| {
        scored.into_iter().map(|token| token.0).zip(0..).collect()
    };
    (serde_json::from_slice::<Tokenizer<_>>(json)
        .map(|tokenizer| tokenizer.into_vocabulary(from_unigram)))
    .or_else(|_| {
        serde_json::from_slice::<Tokenizer<_>>(json)
            .map(|tokenizer| tokenizer.into_vocabulary(from_map))
    })
    .map_err(|cause| Error::corrupt(cause).context("its model's vocabulary is damaged"))
}
