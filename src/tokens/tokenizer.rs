//! Hugging Face's `tokenizer.json`.

use super::tokenize::Tokenize;
use crate::error::{Error, Result, library_call};
use crate::record::{Value, parse_json};
use crate::store::Location;
use std::fmt;
use std::sync::Arc;
use tokenizers::models::bpe::BPE;
use tokenizers::pipeline::Model;
use tokenizers::{DecodeOptions, EncodeOptions, Tokenizer as Engine};
use xxhash_rust::xxh3::Xxh3;

const MAX_BYTES: u64 = 256 << 20;
/// For each thread, at 33 bytes a word. Eight times as many are slower again.
const CACHED_WORDS: usize = 1 << 17;
/// The parts of the file that have no say in a document's ids.
const UNUSED_PARTS: [&str; 4] = ["truncation", "padding", "post_processor", "decoder"];

/// Any `tokenizer.json`, on Hugging Face's own engine. It is cheap to clone.
///
/// Text is encoded without the special tokens that the file would add, and is neither truncated nor
/// padded. A special token that is spelt out in the text gets its id, as in Python.
///
/// ```no_run
/// use forebay::tokens::{Tokenize, Tokenizer};
///
/// let (tokenizer, mut ids) = (Tokenizer::load("gpt2/tokenizer.json")?, Vec::new());
/// tokenizer.encode("Hello world", &mut ids)?;
/// ids.push(tokenizer.id("<|endoftext|>")?);
/// assert_eq!(ids, [15496, 995, 50256]);
/// # Ok::<(), forebay::Error>(())
/// ```
#[derive(Clone)]
pub struct Tokenizer {
    engine: Engine,
    name: Arc<str>,
    fingerprint: u64,
}

/// Reads a JSON file of a tokenizer, and gives its name too. It blocks.
pub(super) fn read_text(location: Location) -> Result<(String, String)> {
    let (name, bytes) = location.read_file_blocking(MAX_BYTES)?;
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok((name, text.into_owned())),
        _ => Err(Error::corrupt(format!("cannot load {name}: it is not UTF-8"))),
    }
}

/// A hash of the values, so that the file can be saved in another layout. Stored checkpoints and
/// token indexes depend on it.
fn fingerprint(json: &str) -> Result<u64> {
    let Value::Struct(parts) = parse_json(json).map_err(Error::corrupt)? else {
        return Err(Error::corrupt("it is not a JSON object"));
    };
    if !parts.iter().any(|part| part.0 == "model") {
        return Err(Error::corrupt("it has no `model`").help("name a file such as tokenizer.json"));
    }
    let mut hash = Xxh3::new();
    for (name, value) in parts.iter().filter(|part| !UNUSED_PARTS.contains(&&*part.0)) {
        value.encode_field(name, &mut |bytes| hash.update(bytes));
    }
    Ok(hash.digest())
}

/// The same tokenizer with a larger cache of words, if it is a BPE that has no normaliser, which could
/// not be copied. Merging the words that the usual cache misses takes up to a third of the time.
fn with_larger_cache(engine: Engine) -> tokenizers::Result<Engine> {
    let (Model::BPE(model), [], None) =
        (engine.get_model(), engine.get_normalizers(), engine.get_piece_normalizer())
    else {
        return Ok(engine);
    };
    let mut settings = model.to_config()?;
    settings.cache_capacity = CACHED_WORDS;
    Ok(Engine::from_parts(
        engine.get_added_vocabulary().clone(),
        vec![],
        None,
        engine.get_pre_tokenizer().clone(),
        Model::BPE(BPE::from_config(settings)?),
        Default::default(),
        engine.get_decoder().cloned(),
        Default::default(),
        None,
        None,
    ))
}

impl Tokenizer {
    /// Reads the file at a path or a URL. It blocks.
    pub fn load(location: impl Into<Location>) -> Result<Self> {
        let (name, json) = read_text(location.into())?;
        let parse = || {
            let fingerprint = fingerprint(&json)?;
            let engine = library_call("tokenizer", || {
                tokenizers::from_str(&json).and_then(with_larger_cache)
            })?;
            Ok(Self {
                engine: engine.map_err(Error::corrupt)?,
                name: name.as_str().into(),
                fingerprint,
            })
        };
        parse().map_err(|error: Error| error.context(format!("cannot load the tokenizer {name}")))
    }

    /// The id of a token such as `<|endoftext|>`. Fails if there is no such token.
    pub fn id(&self, token: &str) -> Result<u32> {
        self.engine.token_to_id(token).ok_or_else(|| {
            Error::config(format!("the tokenizer {} has no token {token:?}", self.name))
        })
    }

    /// One more than the largest id: the rows that an embedding table needs.
    pub fn vocabulary_size(&self) -> u64 {
        self.engine.get_vocab(true).map(|token| u64::from(token.1) + 1).max().unwrap_or(0)
    }

    /// The text of some ids, special tokens included.
    pub fn decode(&self, ids: &[u32]) -> Result<String> {
        let decode = || self.engine.decode(ids, &DecodeOptions::keep_specials());
        library_call("tokenizer", decode)?.map_err(Error::corrupt)
    }
}

impl Tokenize for Tokenizer {
    fn encode(&self, text: &str, ids: &mut Vec<u32>) -> Result<()> {
        let options = EncodeOptions::no_specials().without_truncation().without_padding();
        let mut tokens = Vec::with_capacity(text.len() / 3);
        library_call("tokenizer", || self.engine.encode_into(text, &options, &mut tokens))?
            .map_err(|cause| Error::corrupt(cause).context("the tokenizer refuses it"))?;
        ids.extend(tokens.iter().map(|token| token.id()));
        Ok(())
    }

    fn fingerprint(&self) -> u64 {
        self.fingerprint
    }
}

impl fmt::Debug for Tokenizer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tokenizer({} {:016x})", self.name, self.fingerprint)
    }
}
