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
    added_tokens: Vec<Added>,
    padding: Option<Padding>,
}

#[derive(Deserialize)]
struct Model<V> {
    vocab: V,
}

#[derive(Deserialize)]
struct Added {
    id: i64,
    content: String,
}

#[derive(Deserialize)]
struct Padding {
    pad_token: String,
}

/// The tokens with their ids, and the pad token if the file names one.
type Found = (Vec<(String, i64)>, Option<String>);

impl<V> Tokenizer<V> {
    fn found(self, ids: impl FnOnce(V) -> Vec<(String, i64)>) -> Found {
        let mut tokens = ids(self.model.vocab);
        tokens.extend(self.added_tokens.into_iter().map(|added| (added.content, added.id)));
        (tokens, self.padding.map(|padding| padding.pad_token))
    }
}

pub(super) fn tokens(json: &[u8]) -> Result<Found> {
    let json = json.strip_prefix(b"\xef\xbb\xbf").unwrap_or(json);
    let listed = |map: BTreeMap<String, i64>| map.into_iter().collect();
    if serde_json::from_slice::<Tokenizer<IgnoredAny>>(json).is_err() {
        let what = "it is neither a JSON object of tokens and ids, nor a pickle of protocol 2 to 5";
        return serde_json::from_slice(json)
            .map(|map| (listed(map), None))
            .map_err(|cause| Error::corrupt(cause).context(what));
    }
    // A unigram model lists its tokens in order, each with a score.
    let numbered = |scored: Vec<(String, IgnoredAny)>| {
        scored.into_iter().map(|token| token.0).zip(0..).collect()
    };
    (serde_json::from_slice::<Tokenizer<_>>(json).map(|tokenizer| tokenizer.found(numbered)))
        .or_else(|_| {
            serde_json::from_slice::<Tokenizer<_>>(json).map(|tokenizer| tokenizer.found(listed))
        })
        .map_err(|cause| Error::corrupt(cause).context("its model's vocabulary is damaged"))
}
