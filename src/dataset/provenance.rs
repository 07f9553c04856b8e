//! What a built-in source has decided about its data, beyond its fingerprint.

use crate::rng::Key;
use crate::store::TableKey;
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Provenance {
    /// Changes the fingerprint, unless it is 0. Stored checkpoints depend on it.
    pub salt: u64,
    /// A hash of some of the content: 0 if there is none, and `None` if it is unknown.
    pub content: Option<u64>,
    /// How the reading differs from the first release's, for the refusal of a checkpoint.
    pub corrections: Vec<String>,
    pub is_unlabeled: bool,
    /// The fingerprint of the tokenizers of raw text.
    #[serde(skip)]
    pub tokenizer: Option<u64>,
    /// From which the keys of the tables that are made of this data are derived.
    #[serde(skip)]
    pub tables: TableKey,
}

impl Default for Provenance {
    fn default() -> Self {
        Self {
            salt: 0,
            content: Some(0),
            corrections: vec![],
            is_unlabeled: false,
            tokenizer: None,
            tables: TableKey::default(),
        }
    }
}

/// `first`, unless there is a `second` to fold into it.
pub(super) fn folded(first: u64, second: u64) -> u64 {
    if second == 0 { first } else { Key::from_bits(first).with(second).bits() }
}

impl Provenance {
    /// That of a dataset which also has `other`'s samples.
    pub(super) fn join(&mut self, other: &Self) {
        self.salt = folded(self.salt, other.salt);
        self.content = self.content.zip(other.content).map(|(own, other)| folded(own, other));
        let new: Vec<_> = other
            .corrections
            .iter()
            .filter(|cause| !self.corrections.contains(cause))
            .cloned()
            .collect();
        self.corrections.extend(new);
        self.tokenizer = match (self.tokenizer, other.tokenizer) {
            (Some(own), Some(other)) if own != other => Some(folded(own, other)),
            (own, other) => own.or(other),
        };
        self.is_unlabeled &= other.is_unlabeled;
        self.tables = self.tables.vouched_for().and(&other.tables.vouched_for());
    }
}
