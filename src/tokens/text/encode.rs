//! From documents to their ids. Indexing and training both come through here, so they agree.

use crate::error::{Error, ErrorKind, Result, guarded};
use crate::format::{self, TextShards};
use crate::record::Tokens;
use crate::rng::{Key, SampleRng};
use crate::tokens::tokenize::Tokenize;
use std::sync::Arc;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

pub(super) const SKIPPING: &str = "`Corpus::skip_bad_documents` passes over such documents, and `Corpus::field` names the text's field";

/// A document, as the hook of [`Corpus::rewrite`](super::Corpus::rewrite) sees it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Document<'a> {
    /// Its text.
    pub text: &'a str,
    /// Its ids, without the begin and end tokens. If the hook empties them, it is left out.
    pub ids: &'a mut Vec<u32>,
    /// A generator that follows from the hook's seed and the text. It is the same in every epoch.
    pub rng: SampleRng,
    /// A generator that is new in each shuffled epoch. It must not decide how many ids there are.
    pub epoch_rng: SampleRng,
}

type Hook = dyn Fn(&mut Document) -> Result<()> + Send + Sync;

#[derive(Clone)]
pub(super) struct Rewrite {
    pub tag: String,
    pub seed: u64,
    pub hook: Arc<Hook>,
}

#[derive(Clone)]
pub(super) struct Encoder {
    pub tokenizer: Arc<dyn Tokenize>,
    pub begin_token: Option<u32>,
    pub end_token: Option<u32>,
    pub rewrite: Option<Rewrite>,
    pub skips_bad: bool,
    /// A larger id is an error.
    pub max_id: u32,
}

/// A document that has tokens.
#[derive(Clone, Copy)]
pub(super) struct Counted {
    pub tokens: usize,
    /// Of its ids before any hook, which may give others in each epoch.
    pub hash: u64,
    pub end: u64,
    pub ends_page: bool,
}

/// The documents of one job.
pub(super) struct Encoded {
    pub ids: Tokens,
    pub documents: Vec<Counted>,
    pub skipped: u64,
    /// The place and the fault of the first that was skipped.
    pub first_skipped: Option<String>,
}

/// `ids` in no more memory than they need, since a window holds them for long.
fn compact(mut ids: Vec<u32>) -> Tokens {
    if ids.iter().fold(0, |bits, id| bits | id) <= u16::MAX.into() {
        return Vec::from_iter(ids.iter().map(|&id| id as u16)).into();
    }
    ids.shrink_to_fit();
    ids.into()
}

impl Encoder {
    /// Leaves a document's own ids in `ids`, and gives their hash.
    fn document(&self, text: &str, epoch: Key, ids: &mut Vec<u32>) -> Result<u64> {
        ids.clear();
        guarded("tokenise", || self.tokenizer.encode(text, ids))?;
        let hash = xxh3_64(bytemuck::cast_slice(ids));
        if let Some(Rewrite { seed, hook, .. }) = self.rewrite.as_ref().filter(|_| !ids.is_empty())
        {
            let own = xxh3_64_with_seed(text.as_bytes(), *seed);
            let (rng, epoch_rng) = (Key::from_bits(own).rng(), epoch.with(own).with(0).rng());
            guarded("rewrite", || hook(&mut Document { text, ids, rng, epoch_rng }))?;
        }
        Ok(hash)
    }

    fn check_ids(&self, ids: &[u32]) -> Result<()> {
        match (self.max_id < u32::MAX).then(|| ids.iter().copied().max()).flatten() {
            Some(id) if id > self.max_id => Err(Error::new(
                ErrorKind::Limit,
                format!(
                    "it has the id {id}, and the type of the tokens holds up to {}",
                    self.max_id
                ),
            )
            .help("choose a wider type")),
            _ => Ok(()),
        }
    }

    /// `epoch` keys the hook's second generator. Errors name the document, but not its shard.
    pub fn encode(
        &self,
        shards: &TextShards,
        documents: Vec<format::Document>,
        epoch: Key,
    ) -> Result<Encoded> {
        let mut all = Vec::with_capacity(documents.iter().map(|document| document.bytes / 3).sum());
        let (mut ids, mut counted, mut skipped, mut first_skipped) =
            (Vec::new(), Vec::new(), 0, None);
        for document in documents {
            let text = document.text(&shards.field, shards.max_bytes);
            let located = |error: Error| error.context(document.place());
            let hash = match text
                .and_then(|text| self.document(&text, epoch, &mut ids))
                .map_err(located)
            {
                Ok(_) if ids.is_empty() => continue,
                Ok(hash) => hash,
                Err(error) if error.kind() != ErrorKind::Corrupt => return Err(error),
                Err(error) if self.skips_bad => {
                    skipped += 1;
                    first_skipped.get_or_insert_with(|| format!("{error:#}"));
                    continue;
                }
                Err(error) => return Err(error.help(SKIPPING)),
            };
            let start = all.len();
            all.extend(self.begin_token);
            all.extend_from_slice(&ids);
            all.extend(self.end_token);
            self.check_ids(&all[start..]).map_err(located)?;
            let (tokens, end, ends_page) = (all.len() - start, document.end, document.ends_page);
            counted.push(Counted { tokens, hash, end, ends_page });
        }
        Ok(Encoded { ids: compact(all), documents: counted, skipped, first_skipped })
    }
}

/// Adds a document to its block's checksum, which begins as 0. Token indexes store the result.
pub(super) fn checksum(before: u64, document: &Counted) -> u64 {
    Key::from_bits(before).with(document.hash).with(document.tokens as u64).bits()
}
