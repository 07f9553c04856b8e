//! `Corpus`, the builder of rows from raw text.

use super::count::Pass;
use super::encode::{Document, Encoder, Rewrite};
use super::index::TokenCounts;
use super::indexer::{IndexOptions, Indexer};
use super::lane::Indexed;
use super::rows;
use crate::dataset::Dataset;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::runtime;
use crate::format::Framing;
use crate::plan::{Packing, Rank};
use crate::source::{Records, TextOptions, Texts};
use crate::tokens::files::{MegatronWriter, TokenType};
use crate::tokens::pack::Pack;
use crate::tokens::tokenize::Tokenize;
use crate::warning::warn;
use futures::future::BoxFuture;
use futures::{FutureExt, TryStreamExt};
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

/// A larger share of padding deserves a warning.
const MAX_PADDING: f64 = 0.2;

/// What makes one document of plain text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Documents {
    /// Each file. This is the default.
    Files,
    /// The lines between blank ones.
    Paragraphs,
    /// Each line, without its ending.
    Lines,
}

/// Raw text that is tokenised and packed as it is read. [`Records::text`] makes one; to get the
/// [`Dataset`] of its rows, await it or call [`blocking`](Self::blocking).
///
/// It reads JSON Lines and plain text, compressed or not, and a text field of Parquet, Arrow and
/// tar files. The first opening counts the tokens of each block of documents, and caches that index.
/// No tokens are stored.
///
/// ```no_run
/// use forebay::tokens::{Packing, TokenBatch, Tokenize};
/// use forebay::{Rank, Records};
///
/// # async fn train(tokenizer: impl Tokenize) -> forebay::Result<()> {
/// let batches = Records::open("s3://my-bucket/web/*.jsonl.zst")
///     .text(tokenizer)
///     .end_token(50256)
///     .packing(Packing::Split(2048))
///     .await?
///     .shuffle(42)
///     .rank(Rank::from_env()?)
///     .batch(512)
///     .collate(TokenBatch::with_pad_id(50256).shifted_labels());
/// # Ok(()) }
/// ```
///
/// # Shuffling
///
/// In each epoch the blocks, or whole compressed shards, are dealt into lanes in a new order. Each
/// lane shuffles the documents of a window, and cuts them into rows. A
/// [`BlockShuffle`](crate::BlockShuffle) sets the lanes and the windows. By default there are up to
/// 64 lanes, and the windows hold 256 MiB together, counted at 4 bytes a token. In a mixture each corpus has its own.
#[derive(Clone)]
#[must_use = "the text is opened when this is awaited"]
pub struct Corpus {
    records: Records,
    text: TextOptions,
    encoder: Encoder,
    packing: Option<Packing>,
    keeps_remainder: bool,
    indexing: IndexOptions,
}

impl Records {
    /// Takes each record as a document of raw text, which `tokenizer` encodes as it is read.
    ///
    /// The format `text` takes every file as plain text, whatever its name.
    pub fn text(self, tokenizer: impl Tokenize) -> Corpus {
        Corpus {
            records: self,
            text: TextOptions { field: "text".into(), framing: None, max_bytes: 64 << 20 },
            encoder: Encoder {
                tokenizer: Arc::new(tokenizer),
                begin_token: None,
                end_token: None,
                rewrite: None,
                skips_bad: false,
                max_id: u32::MAX,
            },
            packing: None,
            keeps_remainder: false,
            indexing: IndexOptions::default(),
        }
    }
}

impl Corpus {
    /// Sets how documents are packed into rows, and the rows' length. Opening fails without it.
    pub fn packing(self, packing: Packing) -> Self {
        Self { packing: Some(packing), ..self }
    }

    /// Keeps the tokens that do not fill a last row of [`Packing::Split`], as a row that is padded.
    /// By default they are left out.
    pub fn keep_remainder(self) -> Self {
        Self { keeps_remainder: true, ..self }
    }

    /// Puts this token before each document.
    pub fn begin_token(mut self, id: u32) -> Self {
        self.encoder.begin_token = Some(id);
        self
    }

    /// Puts this token after each document. A document with no tokens of its own gives nothing.
    pub fn end_token(mut self, id: u32) -> Self {
        self.encoder.end_token = Some(id);
        self
    }

    /// Names the field that holds the text, such as `content` or `json.body`. The default is `text`,
    /// or in a tar `txt`.
    pub fn field(mut self, name: impl Into<String>) -> Self {
        self.text.field = name.into();
        self
    }

    /// Says what makes one document of plain text.
    pub fn documents(mut self, documents: Documents) -> Self {
        self.text.framing = Some(match documents {
            Documents::Files => Framing::File,
            Documents::Paragraphs => Framing::Paragraph,
            Documents::Lines => Framing::Line,
        });
        self
    }

    /// Passes over the lines and records that are malformed or have no text, on every rank alike.
    /// They are counted, and a warning says how many there are. A damaged file is still an error.
    pub fn skip_bad_documents(mut self) -> Self {
        self.encoder.skips_bad = true;
        self
    }

    /// Limits the size of a document. A larger one is an error of kind
    /// [`Limit`](crate::ErrorKind::Limit). The default is 64 MiB.
    pub fn max_document_bytes(mut self, bytes: u64) -> Self {
        self.text.max_bytes = bytes;
        self
    }

    /// Lets `hook` change each document's ids before they are packed, as fill-in-the-middle does.
    ///
    /// Indexing calls it too, so it must give a document the same number of ids each time; a run
    /// fails if it does not. `tag` stands for the hook in the index and in checkpoints, so change it
    /// whenever you change the hook.
    ///
    /// ```no_run
    /// use forebay::rand::RngExt;
    ///
    /// # fn with(corpus: forebay::tokens::Corpus, [prefix, suffix, middle]: [u32; 3]) {
    /// let corpus = corpus.rewrite("fim-1", 42, move |document| {
    ///     if document.rng.random_bool(0.5) {
    ///         let mut cuts = [(); 2].map(|()| document.epoch_rng.random_range(0..=document.ids.len()));
    ///         cuts.sort();
    ///         let (ids, [from, to]) = (&document.ids, cuts);
    ///         *document.ids =
    ///             [&[prefix], &ids[..from], &[suffix], &ids[to..], &[middle], &ids[from..to]].concat();
    ///     }
    ///     Ok(())
    /// });
    /// # }
    /// ```
    pub fn rewrite(
        mut self,
        tag: impl Into<String>,
        seed: u64,
        hook: impl Fn(&mut Document) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        self.encoder.rewrite = Some(Rewrite { tag: tag.into(), seed, hook: Arc::new(hook) });
        self
    }

    /// Sets the threads of the indexing pass. The default is one for each core.
    pub fn threads(mut self, threads: usize) -> Self {
        self.indexing.threads = Some(threads);
        self
    }

    /// Calls `report` with the stored bytes that have been tokenised, and those that have to be, while
    /// the text is being indexed or written.
    pub fn progress(mut self, report: impl Fn(u64, u64) + Send + Sync + 'static) -> Self {
        self.indexing.progress = Some(Arc::new(report));
        self
    }

    /// Counts the tokens again, whatever has been cached or published.
    pub fn fresh_index(mut self) -> Self {
        self.indexing.is_fresh = true;
        self
    }

    /// Opens the text without an async runtime.
    pub fn blocking(self) -> Result<Dataset<Pack>> {
        runtime::block_on(self.into_future())
    }

    /// Saves the token index and a folder's [listing](crate::Location::cache_listing) in the cache
    /// folder. Only the shards that are new or have changed are read.
    ///
    /// One index serves [`Packing::Split`] of any length, which is assumed if no packing is set.
    pub async fn cache_index(&self) -> Result<TokenCounts> {
        let corpus = self.clone();
        let save = async move {
            let indexer = corpus.indexer(&corpus.records.clone().with_fresh_listing()).await?;
            if indexer.texts.is_folder {
                indexer.texts.location.cache_listing().await?;
            }
            Ok(indexer.obtain(true).await?.counts)
        };
        runtime::spawn(save)?.await
    }

    /// As [`cache_index`](Self::cache_index), but writes `.forebay/` beside the data, where every
    /// host finds it. Opening with a tokenizer that has no index then fails.
    pub async fn publish_index(&self) -> Result<TokenCounts> {
        Ok(self.publish_index_share(Rank::default()).await?.0)
    }

    /// Lets several hosts build the index that is published: each takes every `world`-th shard.
    /// Gives the counts of this share, and whether this host found all the shares done and joined them.
    pub async fn publish_index_share(&self, share: Rank) -> Result<(TokenCounts, bool)> {
        let corpus = self.clone();
        let publish = async move {
            let indexer = corpus.indexer(&corpus.records.clone().with_fresh_listing()).await?;
            let (counts, is_whole) = indexer.publish(share).await?;
            if is_whole {
                indexer.texts.publish().await?;
            }
            Ok((counts, is_whole))
        };
        runtime::spawn(publish)?.await
    }

    /// Tokenises the documents in file order, and writes them as Megatron's `PREFIX.bin` and
    /// `PREFIX.idx`. Megatron has no `u32`, so the wide type is [`TokenType::I32`].
    ///
    /// An id that the type cannot hold is an error. The files appear only once they are whole.
    pub async fn write_megatron(
        &self,
        prefix: impl Into<PathBuf>,
        dtype: TokenType,
    ) -> Result<TokenCounts> {
        let (corpus, prefix) = (self.clone(), prefix.into());
        if prefix.as_os_str().to_string_lossy().ends_with(std::path::is_separator) {
            return Err(Error::config(format!(
                "{} names a folder, and no file in it",
                prefix.display()
            ))
            .help("add the name that the files begin with"));
        }
        let write = async move {
            let shards = Texts::open(&corpus.records, &corpus.text).await?.shards;
            let mut writer = tokio::task::block_in_place(|| MegatronWriter::create(prefix, dtype))?;
            let encoder = Encoder { max_id: writer.max_id(), ..corpus.encoder };
            let pass = Pass::new(shards.clone(), encoder, corpus.indexing.threads)?;
            let total = shards.listing.iter().map(|file| file.size).sum();
            let report =
                |done| corpus.indexing.progress.iter().for_each(|report| report(done, total));
            let (mut counts, mut done) = (TokenCounts::default(), 0);
            for (shard, file) in shards.listing.iter().enumerate() {
                let located = |error: Error| {
                    error.context(format!("cannot tokenise {}", shards.place(shard)))
                };
                let cursor = pass.open(shard).await.map_err(located)?;
                let (read, mut own) =
                    (cursor.progress(), TokenCounts { shards: 1, ..TokenCounts::default() });
                let mut chunks = std::pin::pin!(pass.encoded(cursor));
                while let Some(chunk) = chunks.try_next().await.map_err(located)? {
                    let lengths = chunk.documents.iter().map(|document| document.tokens);
                    tokio::task::block_in_place(|| writer.push(&chunk.ids, lengths))?;
                    own.add_chunk(chunk);
                    report(done + read.load(std::sync::atomic::Ordering::Relaxed));
                }
                counts.add(&own, &file.key());
                done += file.size;
                report(done);
            }
            runtime::blocking(move || writer.finish().map(|()| counts)).await
        };
        runtime::spawn(write)?.await
    }

    async fn indexer(&self, records: &Records) -> Result<Indexer> {
        if self.packing.is_some_and(|packing| packing.width() == 0) {
            return Err(Error::config("a row must have at least 1 token"));
        }
        let is_fitted = |packing: &Packing| matches!(packing, Packing::BestFit(_));
        Ok(Indexer {
            texts: Texts::open(records, &self.text).await?,
            encoder: self.encoder.clone(),
            fitted: self.packing.filter(is_fitted).map(Packing::width),
            options: self.indexing.clone(),
        })
    }

    async fn open(self) -> Result<Dataset<Pack>> {
        let width = self.packing.map(Packing::width).ok_or_else(|| {
            Error::config("the corpus has no row length").help("set one with `Corpus::packing`")
        })?;
        let indexer = self.indexer(&self.records).await?;
        let index = indexer.obtain(false).await?;
        let Indexer { texts, encoder, fitted, .. } = indexer;
        let (location, TokenCounts { documents, skipped, first_skipped, .. }) =
            (&texts.location, &index.counts);
        if let Some(first) = first_skipped {
            let all = documents.saturating_add(*skipped);
            warn(format!(
                "{location}: passing over {skipped} of {all} documents, which are bad; the first is {first}"
            ));
        }
        let tokens = index.tape.tokens();
        let padding = 1.0 - index.counts.tokens as f64 / tokens as f64;
        if padding > MAX_PADDING {
            warn(format!(
                "{location}: {:.0}% of the rows is padding; best fit packs only the documents of one file together, \
                 so join small files, or use `Packing::Split`",
                100.0 * padding
            ));
        }
        match if self.keeps_remainder { tokens.div_ceil(width) } else { tokens / width } {
            0 => Err(Error::new(
                ErrorKind::NotFound,
                format!("{location} has {tokens} tokens, which do not fill a row of {width}"),
            )),
            rows => Ok(rows::dataset(
                Indexed { shards: texts.shards, encoder: encoder.into(), index, fitted },
                width,
                rows,
            )),
        }
    }
}

impl IntoFuture for Corpus {
    type Output = Result<Dataset<Pack>>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        async { runtime::spawn(self.open())?.await }.boxed()
    }
}

impl fmt::Debug for Corpus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_struct("Corpus");
        out.field("records", &self.records).field("packing", &self.packing).finish_non_exhaustive()
    }
}
