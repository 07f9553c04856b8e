//! Tokens and their ids.

mod json;
mod pickle;

use crate::error::{Error, Result};
use crate::store::Location;
use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

/// Several times the size of any real tokenizer's file.
const MAX_FILE_BYTES: u64 = 128 << 20;
const PAD_TOKENS: [&str; 7] =
    ["<pad>", "[PAD]", "<PAD>", "[pad]", "<|pad|>", "<|padding|>", "<|finetune_right_pad_id|>"];

/// A map from tokens to ids. Cloning it is cheap.
///
/// It reads a JSON object of tokens and ids, a Hugging Face `tokenizer.json`, or a pickled Python
/// dictionary whose values may be NumPy integers. A pickle is read as data: nothing in it is run.
///
/// ```
/// let vocabulary = forebay::tokens::Vocabulary::from_bytes(br#"{"<pad>": 0, "ENSG00000000003": 2}"#)?;
/// assert_eq!((vocabulary.pad_id()?, vocabulary.id("ENSG00000000003")), (0, Some(2)));
/// # Ok::<(), forebay::Error>(())
/// ```
#[derive(Clone)]
pub struct Vocabulary {
    table: Arc<TokenIds>,
    pad_token: Option<String>,
    /// For messages.
    name: String,
}

struct TokenIds {
    ids: HashMap<String, i64>,
    /// The distinct ids.
    sorted: Vec<i64>,
}

impl Vocabulary {
    /// Makes one from pairs of a token and its id. A token that comes twice keeps its last id. Fails if an id is negative.
    pub fn new(tokens: impl IntoIterator<Item = (impl Into<String>, i64)>) -> Result<Self> {
        let ids: HashMap<_, _> = tokens.into_iter().map(|(token, id)| (token.into(), id)).collect();
        if let Some((id, token)) =
            ids.iter().map(|(token, id)| (*id, token)).min().filter(|least| least.0 < 0)
        {
            return Err(Error::corrupt(format!("the token {token:?} has the negative id {id}")));
        }
        let mut sorted: Vec<_> = ids.values().copied().collect();
        sorted.sort_unstable();
        sorted.dedup();
        Ok(Self {
            table: Arc::new(TokenIds { ids, sorted }),
            pad_token: None,
            name: "the vocabulary".into(),
        })
    }

    /// Reads a file from a path or a URL, as [`from_bytes`](Self::from_bytes) does. It blocks.
    pub fn load(location: impl Into<Location>) -> Result<Self> {
        let (name, bytes) = location.into().read_file_blocking(MAX_FILE_BYTES)?;
        match Self::from_bytes(&bytes) {
            Ok(vocabulary) => Ok(Self { name, ..vocabulary }),
            Err(error) => Err(error.context(format!("cannot load {name}"))),
        }
    }

    /// The content decides the format. Fails if it is damaged or larger than 128 MiB, and for a pickle
    /// that asks for any callable but NumPy's scalars, has more than 2^23 values, or nests deeper than 16.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        match bytes {
            _ if bytes.len() as u64 > MAX_FILE_BYTES => {
                Err(Error::corrupt("it is larger than 128 MiB"))
            }
            [0x80, ..] => Self::new(pickle::dictionary(bytes)?),
            _ if bytes.starts_with(b"version https://git-lfs") => {
                Err(Error::corrupt("it is a Git LFS pointer, not the file"))
            }
            _ => {
                let (tokens, pad_token) = json::tokens(bytes)?;
                Ok(Self { pad_token, ..Self::new(tokens)? })
            }
        }
    }

    /// Names the pad token, such as the end-of-text token of a model that has no other.
    #[must_use]
    pub fn pad_token(self, token: impl Into<String>) -> Self {
        Self { pad_token: Some(token.into()), ..self }
    }

    /// The id of the pad token: the one that was named here or in a `tokenizer.json`, or else `<pad>`,
    /// `[PAD]` or the like. Fails if there is none.
    pub fn pad_id(&self) -> Result<i64> {
        let names = self.pad_token.as_deref().map_or(PAD_TOKENS.into(), |named| vec![named]);
        names.iter().find_map(|name| self.id(name)).ok_or_else(|| {
            Error::config(format!("{} has no pad token {}", self.name, names.join(" or ")))
                .help("`Vocabulary::pad_token` names another")
        })
    }

    /// A token's id.
    pub fn id(&self, token: &str) -> Option<i64> {
        self.table.ids.get(token).copied()
    }

    /// Each token and its id, in no order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, i64)> {
        self.table.ids.iter().map(|(token, id)| (token.as_str(), *id))
    }

    /// The number of tokens.
    pub fn len(&self) -> usize {
        self.table.ids.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(super) fn contains_id(&self, id: i64) -> bool {
        self.contains_ids_up_to(id) || self.table.sorted.binary_search(&id).is_ok()
    }

    pub(super) fn contains_ids_up_to(&self, id: i64) -> bool {
        usize::try_from(id).is_ok_and(|index| self.table.sorted.get(index) == Some(&id))
    }
}

impl fmt::Debug for Vocabulary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Vocabulary({} tokens)", self.len())
    }
}
