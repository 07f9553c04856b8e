//! The flags for raw text and for files of tokens.

use super::failure::{Failure, Outcome};
use super::output;
use super::source::{SourceArgs, bytes, with, with_switch};
use clap::{Args, ValueEnum};
use forebay::Dataset;
use forebay::tokens::{
    Corpus, Documents, Pack, Packing, TokenCounts, TokenFiles, TokenType, Tokenizer,
};
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;

#[derive(Clone, Copy, ValueEnum)]
enum Unit {
    Files,
    Paragraphs,
    Lines,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Dtype {
    U16,
    U32,
    I32,
}

impl From<Dtype> for TokenType {
    fn from(dtype: Dtype) -> Self {
        match dtype {
            Dtype::U16 => Self::U16,
            Dtype::U32 => Self::U32,
            Dtype::I32 => Self::I32,
        }
    }
}

/// How documents become tokens.
#[derive(Args)]
#[command(next_help_heading = "Text")]
pub struct Encoding {
    /// A tokenizer.json, as a path or a URL
    #[arg(long, value_name = "FILE")]
    tokenizer: Option<PathBuf>,
    /// The token after each document, such as `<|endoftext|>`; without --tokenizer, its id
    #[arg(long, value_name = "TOKEN", allow_hyphen_values = true)]
    end_token: Option<String>,
    /// A token before each document
    #[arg(long, value_name = "TOKEN", allow_hyphen_values = true)]
    begin_token: Option<String>,
    /// The field that holds the text [default: text, or in a tar txt]
    #[arg(long, value_name = "NAME")]
    text_field: Option<String>,
    /// What makes one document of plain text [default: files]
    #[arg(long, value_enum)]
    documents: Option<Unit>,
    /// Pass over malformed lines and records that have no text, and count them
    #[arg(long)]
    skip_bad_documents: bool,
    /// Refuse larger documents [default: 64 MiB]
    #[arg(long, value_name = "BYTES", value_parser = bytes)]
    max_document_bytes: Option<u64>,
    /// The type of the ids in a file of tokens
    #[arg(long, value_enum)]
    pub dtype: Option<Dtype>,
}

/// How tokens become rows.
#[derive(Args)]
#[command(next_help_heading = "Text")]
pub struct Text {
    #[command(flatten)]
    encoding: Encoding,
    /// The tokens in a row
    #[arg(long, value_name = "L")]
    length: Option<NonZeroU32>,
    /// Pack whole documents by best fit, rather than cutting every L tokens
    #[arg(long)]
    best_fit: bool,
}

fn needed<T>(value: Option<T>, flag: &str) -> Outcome<T> {
    value.ok_or_else(|| Failure::Usage(format!("{flag} is needed")))
}

/// Fails with the first flag that is given.
pub fn refuse<const N: usize>(flags: [(bool, &str); N], why: &str) -> Outcome {
    match flags.into_iter().find(|flag| flag.0) {
        Some((_, flag)) => Err(Failure::Usage(format!("{flag} {why}"))),
        None => Ok(()),
    }
}

pub fn describe(
    TokenCounts { shards, documents, tokens, skipped, first_skipped, .. }: &TokenCounts,
) -> String {
    let bad = first_skipped.as_ref().map(|first| {
        format!("; passed over {skipped} bad documents, of which the first is {first}")
    });
    format!(
        "{tokens} tokens of {documents} documents in {shards} shards{}",
        bad.unwrap_or_default()
    )
}

/// A number could be meant as an id, and its digits are often a token too.
fn id_of(tokenizer: &Tokenizer, token: &str) -> Outcome<u32> {
    match token.parse().ok().and_then(|id| tokenizer.decode(&[id]).ok()) {
        Some(text) => Err(Failure::Usage(format!(
            "give a token's text, not a number: the id {token} is {text:?}"
        ))),
        None => Ok(tokenizer.id(token)?),
    }
}

impl Encoding {
    fn tokenizer(&self, source: &SourceArgs) -> Outcome<Tokenizer> {
        Ok(Tokenizer::load(source.reach(needed(self.tokenizer.as_ref(), "--tokenizer")?))?)
    }

    /// With its tokenizer, and its end token's id. The progress bar lasts as long as the corpus.
    pub fn corpus(
        &self,
        source: &SourceArgs,
        threads: Option<NonZeroUsize>,
    ) -> Outcome<(Corpus, Tokenizer, u32)> {
        let end_token = needed(self.end_token.as_ref(), "--end-token")?;
        let tokenizer = self.tokenizer(source)?;
        let end_token = id_of(&tokenizer, end_token)?;
        let begin_token =
            self.begin_token.as_ref().map(|token| id_of(&tokenizer, token)).transpose()?;
        let documents = self.documents.map(|unit| match unit {
            Unit::Files => Documents::Files,
            Unit::Paragraphs => Documents::Paragraphs,
            Unit::Lines => Documents::Lines,
        });
        let corpus = source.records().text(tokenizer.clone()).end_token(end_token);
        let corpus = with(corpus, begin_token, Corpus::begin_token);
        let corpus = with(corpus, self.text_field.as_ref(), Corpus::field);
        let corpus = with(corpus, documents, Corpus::documents);
        let corpus = with(corpus, self.max_document_bytes, Corpus::max_document_bytes);
        let corpus = with(corpus, threads.map(usize::from), Corpus::threads);
        let corpus = with_switch(corpus, self.skip_bad_documents, Corpus::skip_bad_documents);
        Ok((corpus.progress(output::byte_progress("tokenising", false)), tokenizer, end_token))
    }
}

impl Text {
    /// The flags that only raw text can use.
    fn raw_flags(&self) -> [(bool, &'static str); 6] {
        let Encoding {
            begin_token,
            text_field,
            documents,
            skip_bad_documents,
            max_document_bytes,
            ..
        } = &self.encoding;
        [
            (begin_token.is_some(), "--begin-token"),
            (text_field.is_some(), "--text-field"),
            (documents.is_some(), "--documents"),
            (*skip_bad_documents, "--skip-bad-documents"),
            (max_document_bytes.is_some(), "--max-document-bytes"),
            (self.best_fit, "--best-fit"),
        ]
    }

    /// Fails if any of these flags is given.
    pub fn check_unused(&self) -> Outcome {
        let Encoding { tokenizer, end_token, dtype, .. } = &self.encoding;
        let others = [
            (tokenizer.is_some(), "--tokenizer"),
            (end_token.is_some(), "--end-token"),
            (self.length.is_some(), "--length"),
        ];
        refuse(others, "needs --workload text")?;
        refuse(self.raw_flags(), "needs --workload text")?;
        refuse([(dtype.is_some(), "--dtype")], "needs --workload tokens")
    }

    pub fn length(&self) -> Outcome<u32> {
        needed(self.length, "--length").map(u32::from)
    }

    /// With the id that pads its rows. Only best fit needs a length to be indexed.
    pub fn corpus(
        &self,
        source: &SourceArgs,
        threads: Option<NonZeroUsize>,
    ) -> Outcome<(Corpus, u32)> {
        refuse([(self.encoding.dtype.is_some(), "--dtype")], "needs --workload tokens")?;
        let packing = match self.best_fit {
            true => Some(Packing::BestFit(self.length()?)),
            false => self.length.map(|length| Packing::Split(length.get())),
        };
        let (corpus, _, end_token) = self.encoding.corpus(source, threads)?;
        Ok((with(corpus, packing, Corpus::packing), end_token))
    }

    pub fn token_files(&self, source: &SourceArgs) -> Outcome<Dataset<Pack>> {
        refuse(self.raw_flags(), "needs --workload text")?;
        let id = |token: &String| match self.encoding.tokenizer {
            Some(_) => Ok(self.encoding.tokenizer(source)?.id(token)?),
            None => token
                .parse()
                .map_err(|_| Failure::Usage("without --tokenizer, --end-token takes an id".into())),
        };
        let files = TokenFiles::open(source.location(), self.length()?);
        let files = with(
            files,
            self.encoding.end_token.as_ref().map(id).transpose()?,
            TokenFiles::end_token,
        );
        Ok(with(files, self.encoding.dtype.map(TokenType::from), TokenFiles::dtype).blocking()?)
    }
}
