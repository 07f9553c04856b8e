//! Gets a corpus's token index: from the cache, from beside the data, or by tokenising.

use super::count::Pass;
use super::encode::{Encoder, SKIPPING};
use super::index::{IndexWriter, ShardTokens, TokenCounts, TokenIndex};
use super::published::{self, Entries, FOLDER, Latest};
use crate::error::{Error, ErrorKind, Result};
use crate::exec::runtime;
use crate::format::{TextFormat, TextShards, stamp, still_holds};
use crate::plan::Rank;
use crate::source::Texts;
use crate::store::{Listing, Store, TableKey, TableWriter};
use crate::warning::warn;
use futures::{Stream, StreamExt, TryStreamExt, stream};
use serde::Serialize;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

/// Less text than this is tokenised again in less time than a table takes to write.
const MIN_SAVED_BYTES: u64 = 256 << 10;
/// Indexing more than this, unasked, deserves a word.
const SLOW_BYTES: u64 = 2 << 30;

/// Gets the stored bytes that are done, and those in all.
pub(super) type Progress = Arc<dyn Fn(u64, u64) + Send + Sync>;

#[derive(Clone, Default)]
pub(super) struct IndexOptions {
    pub threads: Option<usize>,
    pub progress: Option<Progress>,
    /// Whether to use nothing that was saved.
    pub is_fresh: bool,
}

/// Its async methods need the I/O runtime.
pub(super) struct Indexer {
    pub texts: Texts,
    pub encoder: Encoder,
    /// The width of the rows, if they are packed by best fit.
    pub fitted: Option<u64>,
    pub options: IndexOptions,
}

impl Indexer {
    fn shards(&self) -> &TextShards {
        &self.texts.shards
    }

    /// A hash of all that a shard's index depends on, but for the shard. It names the published file,
    /// so raise the revision in it whenever the same shard would give another index.
    fn settings(&self) -> String {
        let Encoder { tokenizer, begin_token, end_token, rewrite, .. } = &self.encoder;
        let framing = if let TextFormat::Lines(framing) = self.shards().format {
            Some(framing)
        } else {
            None
        };
        let rewrite = rewrite.as_ref().map(|rewrite| (&rewrite.tag, rewrite.seed));
        let reading = (&self.shards().field, framing, self.shards().max_bytes);
        let all =
            (1, tokenizer.fingerprint(), begin_token, end_token, rewrite, self.fitted, reading);
        format!("{:016x}", xxh3_64(&serde_json::to_vec(&all).expect("the settings are plain data")))
    }

    fn published_name(&self) -> String {
        format!("{FOLDER}/{}", self.settings())
    }

    fn tokenizer(&self) -> String {
        format!("{:016x}", self.encoder.tokenizer.fingerprint())
    }

    /// `state` is what else goes into the table, and may change.
    async fn key(&self, files: &Listing, kind: &str, state: impl Serialize) -> Result<TableKey> {
        let key =
            TableKey::of_content(&self.texts.location, &self.shards().store, files, false).await?;
        let bytes = files.iter().fold(0u64, |sum, file| sum.saturating_add(file.size));
        let key = key
            .named(kind, &self.settings())
            .at(&state)
            .shared_if(bytes >= MIN_SAVED_BYTES)
            .cached_only();
        if self.options.is_fresh && !tokio::task::block_in_place(|| key.forget()) {
            warn(
                "the cached token index is in use, so it is not replaced; stop the runs that use it, and index again",
            );
            return Ok(TableKey::default());
        }
        Ok(key)
    }

    /// A shard's index, from the cache or else from a pass. So an interrupted indexing goes on.
    async fn count(
        &self,
        pass: &Pass,
        shard: usize,
        advanced: impl Fn(u64) + Send + 'static,
    ) -> Result<ShardTokens> {
        let build = async {
            let (pass, fitted) = (pass.clone(), self.fitted);
            let counted =
                runtime::spawn(async move { pass.count(shard, fitted, advanced).await })?.await;
            let ShardTokens { header, blocks } = counted?;
            let (blocks, table) = TableWriter::of(&blocks);
            Ok(((header, blocks), table))
        };
        let listing = &self.shards().listing;
        let key = match listing.get(shard) {
            file if file.size < MIN_SAVED_BYTES => TableKey::default(),
            file => self.key(&Listing::of([file])?, "shard-tokens-1", pass.cuts(shard)).await?,
        };
        let ((header, blocks), table) = key.get_or_await(build).await?;
        // It is copied, because a process can have only so many mappings.
        Ok(ShardTokens { header, blocks: table.get(blocks)?.to_vec().into() })
    }

    /// The indexes of some shards, in order. Those that `known` has are not read.
    async fn each<'a>(
        &'a self,
        shards: Vec<usize>,
        known: &'a (impl Fn(usize) -> Option<ShardTokens> + Sync),
    ) -> Result<impl Stream<Item = Result<(usize, ShardTokens)>> + 'a> {
        let size = |shard: usize| self.shards().listing.get(shard).size;
        let missing = shards.iter().filter(|&&shard| known(shard).is_none());
        let total = missing.fold(0u64, |sum, &shard| sum.saturating_add(size(shard)));
        let own =
            if total > 0 { self.texts.for_indexing().await? } else { self.texts.shards.clone() };
        let pass = Pass::new(own, self.encoder.clone(), self.options.threads)?;
        let (done, progress) = (Arc::new(AtomicU64::new(0)), self.options.progress.clone());
        match &progress {
            Some(report) => report(0, total),
            None if total >= SLOW_BYTES => warn(format!(
                "counting the tokens of {:.1} GB in {}; `forebay index --publish` does that once for all hosts",
                total as f64 / 1e9,
                self.texts.location
            )),
            None => {}
        }
        // Inflating is serial, and keeps a few workers busy.
        let at_once = match self.shards().store {
            Store::Local(_) => (pass.threads() / 2).max(2),
            Store::Remote(_) => pass.threads().max(8),
        };
        let one = move |shard: usize| {
            let (pass, done, progress, own) =
                (pass.clone(), done.clone(), progress.clone(), Arc::new(AtomicU64::new(0)));
            let advanced = move |bytes: u64| {
                let more = bytes.saturating_sub(own.fetch_max(bytes, Relaxed));
                let all = done.fetch_add(more, Relaxed) + more;
                progress.iter().filter(|_| more > 0).for_each(|report| report(all, total));
            };
            async move {
                if let Some(tokens) = known(shard) {
                    return Ok((shard, tokens));
                }
                let tokens = self.count(&pass, shard, advanced.clone()).await;
                let tokens = tokens.map_err(|error| {
                    error.context(format!("cannot index {}", self.shards().place(shard)))
                })?;
                advanced(size(shard));
                Ok((shard, tokens))
            }
        };
        Ok(stream::iter(shards).map(one).buffered(at_once))
    }

    /// Fails if the data's index is for another tokenizer, since every host would then tokenise it all.
    async fn check_latest(&self) -> Result<()> {
        let (store, name) = (&self.shards().store, format!("{FOLDER}/latest"));
        let Some(file) = published::find(store, &name).await? else { return Ok(()) };
        let Ok(Latest { tokenizer, .. }) = serde_json::from_slice(&file.read().await?) else {
            return Ok(());
        };
        let (place, own) = (store.locate(FOLDER), self.tokenizer());
        if tokenizer == own {
            warn(format!(
                "the token index in {place} is for other settings, so the text is indexed again"
            ));
            return Ok(());
        }
        let problem = format!(
            "the token index in {place} was made with another tokenizer: {tokenizer}, and this is {own}"
        );
        Err(Error::new(ErrorKind::Index, problem)
            .help("use that tokenizer, or run `forebay index` with this one"))
    }

    /// The whole index. Unless `is_asked_for`, it is not made where one for another tokenizer is published.
    pub async fn obtain(&self, is_asked_for: bool) -> Result<TokenIndex> {
        let (TextShards { store, listing, .. }, name) = (self.shards(), self.published_name());
        let file = published::find(store, &name).await?;
        let key = self.key(listing, "tokens-1", file.as_ref().map(|file| file.state)).await?;
        let build = async {
            let entries = match &file {
                _ if self.options.is_fresh => Entries::new(),
                Some(file) => published::read(store, &name, file).await?,
                None if is_asked_for => Entries::new(),
                None => self.check_latest().await.map(|()| Entries::new())?,
            };
            let known = |shard: usize| {
                let now = stamp(store, listing.get(shard));
                entries
                    .get(&now.name)
                    .filter(|entry| still_holds(&entry.0, &now))
                    .map(|entry| entry.1.clone())
            };
            if let Some(shard) =
                (0..listing.len()).find(|&shard| !entries.is_empty() && known(shard).is_none())
            {
                let (index, shard) = (store.locate(&name), self.shards().place(shard));
                warn(format!(
                    "{index} is stale for {shard}, so each host indexes what is new; run `forebay index --publish`"
                ));
            }
            let mut index = IndexWriter::default();
            let mut shards = std::pin::pin!(self.each((0..listing.len()).collect(), &known).await?);
            while let Some((shard, tokens)) = shards.try_next().await? {
                index.push(&tokens, &listing.get(shard).key())?;
            }
            runtime::blocking(|| index.finish()).await
        };
        let (stored, table) = key.get_or_await(build).await?;
        let index = TokenIndex::load(stored, &table)?;
        self.check_skipped(&index.counts).map(|()| index)
    }

    /// An index may have been made by someone who passed over bad documents.
    fn check_skipped(&self, counts: &TokenCounts) -> Result<()> {
        match counts.first_skipped.as_ref().filter(|_| !self.encoder.skips_bad) {
            Some(first) => {
                Err(Error::corrupt(format!("cannot index {}", self.shards().store.locate(first)))
                    .help(SKIPPING))
            }
            None => Ok(()),
        }
    }

    /// The entries of a published file, or none if it is missing or damaged.
    async fn entries(&self, name: &str) -> Result<Entries> {
        let store = &self.shards().store;
        let Some(file) = published::find(store, name).await? else { return Ok(Entries::new()) };
        published::read(store, name, &file).await.or_else(|error| match error.kind() {
            ErrorKind::Index => Ok(Entries::new()),
            _ => Err(error),
        })
    }

    async fn write(&self, name: &str, entries: Entries) -> Result<()> {
        let bytes = runtime::blocking(move || published::encode(&entries)).await?;
        self.shards().store.write(name, bytes).await
    }

    /// The file of one share. Shares of other selections of the folder's files have other names.
    fn share_name(&self, share: usize, shares: usize) -> String {
        let mut hash = Xxh3::new();
        for file in self.shards().listing.iter() {
            hash.update(&file.size.to_le_bytes());
            hash.update(file.name);
        }
        format!("{}.{:016x}.{share}-of-{shares}", self.published_name(), hash.digest())
    }

    /// Indexes a share of the shards, and publishes that. Gives whether the whole index is now
    /// published: whoever finds all the shares there joins them.
    pub async fn publish(&self, share: Rank) -> Result<(TokenCounts, bool)> {
        let (TextShards { store, listing, .. }, name) = (self.shards(), self.published_name());
        let (mut all, mut own, mut counts) =
            (self.entries(&name).await?, Entries::new(), TokenCounts::default());
        // A local file can change and keep its version, which only the cache notices.
        let known = |shard: usize| {
            let now = stamp(store, listing.get(shard));
            let is_current =
                !self.options.is_fresh && matches!(store, Store::Remote(_)) && now.version != 0;
            all.get(&now.name)
                .filter(|entry| is_current && entry.0 == now)
                .map(|entry| entry.1.clone())
        };
        let mine = (share.index()..listing.len()).step_by(share.world()).collect();
        let add = |(shard, tokens): (usize, ShardTokens)| {
            let stamp = stamp(store, listing.get(shard));
            counts.add(&tokens.header.counts, &stamp.name);
            own.insert(stamp.name.clone(), (stamp, tokens));
            std::future::ready(Ok(()))
        };
        self.each(mine, &known).await?.try_for_each(add).await?;
        self.check_skipped(&counts)?;

        if share.world() > 1 {
            let name = |index| self.share_name(index, share.world());
            self.write(&name(share.index()), own.clone()).await?;
            let others = || (0..share.world()).filter(|&index| index != share.index()).map(name);
            // Most hosts stop here, before they have downloaded anything.
            for other in others() {
                if published::find(store, &other).await?.is_none() {
                    return Ok((counts, false));
                }
            }
            for other in others() {
                own.append(&mut self.entries(&other).await?);
            }
            let is_there = |file| {
                let now = stamp(store, file);
                own.get(&now.name).is_some_and(|entry| still_holds(&entry.0, &now))
            };
            if !listing.iter().all(is_there) {
                return Ok((counts, false));
            }
        }
        // Other patterns in this folder keep their entries.
        all.append(&mut own);
        self.write(&name, all).await?;
        let latest = Latest { forebay_token_index: 1, tokenizer: self.tokenizer() };
        let latest = serde_json::to_vec(&latest).expect("it is plain data");
        store.write(&format!("{FOLDER}/latest"), latest.into()).await.map(|()| (counts, true))
    }
}
