//! `forebay tokenize`

use super::failure::{Failure, Outcome};
use super::output;
use super::source::SourceArgs;
use super::text::{Encoding, describe};
use clap::Args;
use forebay::tokens::TokenType;
use futures::executor::block_on;
use std::num::NonZeroUsize;
use std::path::PathBuf;

/// Megatron stores the ids of smaller vocabularies in 16 bits.
const NARROW_VOCABULARY: u64 = 65_500;

#[derive(Args)]
pub struct Tokenize {
    /// Write PREFIX.bin and PREFIX.idx, on a local disk
    #[arg(long, value_name = "PREFIX")]
    out: PathBuf,
    /// Worker threads [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    encoding: Encoding,
}

impl Tokenize {
    pub fn run(self) -> Outcome {
        if self.out.to_string_lossy().contains("://") {
            return Err(Failure::Usage("--out takes a local path, not a URL".into()));
        }
        let (corpus, tokenizer, _) = self.encoding.corpus(&self.source, self.threads)?;
        let usual = if tokenizer.vocabulary_size() < NARROW_VOCABULARY {
            TokenType::U16
        } else {
            TokenType::I32
        };
        let dtype = self.encoding.dtype.map_or(usual, TokenType::from);
        let is_named_whole =
            self.out.extension().is_some_and(|last| last == "bin" || last == "idx");
        let prefix = if is_named_whole { self.out.with_extension("") } else { self.out };
        let corpus = corpus.progress(output::byte_progress("tokenising", true));
        let counts = block_on(corpus.write_megatron(&prefix, dtype))?;
        drop(corpus);
        output::line(format_args!(
            "wrote {} to {}.bin and .idx",
            describe(&counts),
            prefix.display()
        ))
    }
}
