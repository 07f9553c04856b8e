//! `TokenFiles`, the builder of rows from files of token ids.

use super::dtype::{Integer, TokenType};
use super::header::{Boundaries, HEAD_BYTES, Layout};
use super::megatron;
use super::source::TokenRows;
use crate::dataset::Dataset;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::runtime;
use crate::rng::Key;
use crate::source::one_split;
use crate::store::{Listing, Location, Object, Selection, Store, TableKey, TableWriter};
use crate::tokens::pack::Pack;
use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use std::sync::Arc;
use xxhash_rust::xxh3::xxh3_64;

/// Opens files of token ids as a [`Dataset`] of full rows: await it, or call
/// [`blocking`](Self::blocking).
///
/// | Files | The type of the ids | Documents |
/// |---|---|---|
/// | Megatron's `.bin` with its `.idx` | in the `.idx` | in the `.idx` |
/// | llm.c's `.bin` | in the header | by [`end_token`](Self::end_token) |
/// | `.npy`, with one or two axes | in the header | by `end_token`, or else its rows |
/// | bare ids | by [`dtype`](Self::dtype) | by `end_token` |
///
/// The files are laid end to end and cut into rows, which can be read in any order: local files are
/// mapped, and remote ones are read by range.
///
/// ```no_run
/// use forebay::tokens::{TokenBatch, TokenFiles};
///
/// let rows = TokenFiles::open("fineweb/fineweb_train_*.bin", 1024).end_token(50256).blocking()?;
/// let batches = rows.shuffle(42).batch(512).collate(TokenBatch::with_pad_id(0).shifted_labels());
/// # Ok::<(), forebay::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "the files are opened when this is awaited"]
pub struct TokenFiles {
    location: Location,
    length: u32,
    dtype: Option<TokenType>,
    end_token: Option<u32>,
    keeps_remainder: bool,
}

fn has_extension(name: &[u8], extension: &str) -> bool {
    name.len() >= extension.len()
        && name[name.len() - extension.len()..].eq_ignore_ascii_case(extension.as_bytes())
}

fn holds_tokens(name: &[u8]) -> bool {
    has_extension(name, ".bin") || has_extension(name, ".npy")
}

impl TokenFiles {
    /// Rows of `length` tokens from `location`: one file, a pattern, or a folder's `.bin` and `.npy`
    /// files. Opening fails if those belong to several splits, such as `train.bin` and `val.bin`.
    pub fn open(location: impl Into<Location>, length: u32) -> Self {
        Self {
            location: location.into(),
            length,
            dtype: None,
            end_token: None,
            keeps_remainder: false,
        }
    }

    /// Gives the type of the ids in files that have no header. A header that states another is an error.
    pub fn dtype(self, dtype: TokenType) -> Self {
        Self { dtype: Some(dtype), ..self }
    }

    /// Names the token that ends each document, in files that have no `.idx`. Position ids and
    /// boundaries follow from it; no token is added.
    pub fn end_token(self, id: u32) -> Self {
        Self { end_token: Some(id), ..self }
    }

    /// Keeps the tokens that do not fill a last row, as a row that is padded. By default they are
    /// left out.
    pub fn keep_remainder(self) -> Self {
        Self { keeps_remainder: true, ..self }
    }

    /// Opens the files without an async runtime.
    pub fn blocking(self) -> Result<Dataset<Pack>> {
        runtime::block_on(self.into_future())
    }

    async fn files(&self) -> Result<(Store, Listing)> {
        let selection = self.location.select_any(|name| holds_tokens(name.as_bytes())).await?;
        let Selection { store, mut listing, is_folder, is_named } = selection;
        let has_known = listing.iter().any(|file| holds_tokens(file.name));
        let is_taken = |file: Object| match is_folder || has_known && !is_named {
            true => holds_tokens(file.name),
            false => !has_extension(file.name, ".idx"),
        };
        listing.retain(is_taken)?;
        if listing.len() == 0 {
            return Err(Error::new(ErrorKind::NotFound, "it has no `.bin` or `.npy` file"));
        } else if !is_named {
            one_split(&listing)?;
        }
        Ok((store, listing))
    }

    /// The layout that the `.idx` beside a `.bin` gives, if there is one. Its documents are saved as a
    /// table, so one process of a host reads and checks it.
    async fn indexed(&self, store: &Store, bin: Object<'_>) -> Result<Option<Layout>> {
        let Some(name) = bin.key().strip_suffix(".bin").map(|stem| format!("{stem}.idx")) else {
            return Ok(None);
        };
        let idx = match store.stat(&name).await {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Denied) => {
                return Ok(None);
            }
            found => found?,
        };
        let build = async {
            let (bytes, size) = (store.read_large(idx).await?, bin.size);
            let (code, starts) =
                runtime::blocking(move || megatron::read_index(&bytes, size)).await?;
            let (starts, table) = tokio::task::block_in_place(|| TableWriter::of(&starts));
            Ok(((code, starts), table))
        };
        let key = TableKey::of_content(&self.location, store, &Listing::of([idx])?, false).await?;
        let built = key.named("megatron-1", &()).at(&bin.size).get_or_await(build).await;
        let ((code, starts), table) = built.map_err(|error| error.context(store.locate(&name)))?;
        let (dtype, boundaries) =
            (megatron::dtype_of(code)?, Boundaries::Listed(table.get(starts)?));
        Ok(Some(Layout { dtype, offset: 0, tokens: bin.size / dtype.bytes, boundaries }))
    }

    /// A file's layout, and a hash of its first bytes.
    async fn layout(&self, store: &Store, file: Object<'_>) -> Result<(Layout, u64)> {
        let head = match file.size {
            0 => Default::default(),
            size => store.read_uncached(file, 0..size.min(HEAD_BYTES), &Default::default()).await?,
        };
        let layout = match self.indexed(store, file).await? {
            Some(layout) => layout,
            None => Layout::of(
                &head,
                file.size,
                has_extension(file.name, ".npy") && self.dtype.is_none(),
                self.dtype,
            )?,
        };
        let (stated, name) = (layout.dtype, layout.dtype.name());
        if let Some(given) =
            self.dtype.map(Integer::from).filter(|given| given.bytes != stated.bytes)
        {
            return Err(Error::config(format!(
                "its ids are {name}, but `TokenFiles::dtype` says {}",
                given.name()
            )));
        }
        match self.end_token.filter(|&id| u128::from(id) >> (8 * stated.bytes) > 0) {
            Some(id) => Err(Error::config(format!(
                "its ids are {name}, which cannot hold the end token {id}"
            ))),
            None => Ok((layout, xxh3_64(&head))),
        }
    }

    async fn rows(self) -> Result<Dataset<Pack>> {
        let in_place = |error: Error| error.context(format!("cannot open {}", self.location));
        if self.length == 0 {
            return Err(Error::config("a row must have at least 1 token"));
        }
        let (store, listing) = self.files().await.map_err(in_place)?;
        let layout = async |index| {
            let file = listing.get(index);
            let located =
                |error: Error| error.context(format!("cannot open {}", store.locate(&file.key())));
            self.layout(&store, file).await.map_err(located)
        };
        let found: Vec<_> =
            stream::iter(0..listing.len()).map(layout).buffered(16).try_collect().await?;

        let width = u64::from(self.length);
        let mut key = Key::from_bits(width).with(self.end_token.map_or(u64::MAX, u64::from));
        let (mut starts, mut layouts) = (vec![0], Vec::new());
        for (layout, head) in found {
            key = key.with(layout.tokens).with(layout.dtype.bytes).with(head);
            starts.push(starts[layouts.len()] + layout.tokens);
            layouts.push(layout);
        }
        let tokens = starts[layouts.len()];
        let rows = if self.keeps_remainder { tokens.div_ceil(width) } else { tokens / width };
        if rows == 0 {
            let problem = format!("it has {tokens} tokens, which do not fill a row of {width}");
            return Err(in_place(Error::new(ErrorKind::NotFound, problem)));
        }
        let (maps, end_token) =
            (layouts.iter().map(|_| Default::default()).collect(), self.end_token);
        let source = TokenRows {
            store,
            listing,
            layouts,
            starts,
            maps,
            width,
            rows,
            end_token,
            fingerprint: key.bits(),
        };
        let layout = source.layout();
        Ok(Dataset::in_blocks(Arc::new(source), layout))
    }
}

impl IntoFuture for TokenFiles {
    type Output = Result<Dataset<Pack>>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        async { runtime::spawn(self.rows())?.await }.boxed()
    }
}
