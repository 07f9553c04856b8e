//! Trains a bigram language model straight from raw text, and goes on from its checkpoint if it is
//! stopped. With no source, it reads forebay's own manual, one byte to a token.
//!
//!     cargo run --release --features tokenizer --example pretrain_text [SOURCE TOKENIZER END_TOKEN]

#[path = "common/arguments.rs"]
mod arguments;

use forebay::tokens::{Packing, TokenBatch, Tokenize, Tokenizer};
use forebay::{Checkpoint, Error, Rank, Records, Result};
use futures::TryStreamExt;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::path::PathBuf;

const USAGE: &str = "pretrain_text [SOURCE TOKENIZER END_TOKEN] [--length N] [--batch N] [--steps N] [--state FILE]";

/// A tokenizer of your own needs two methods.
struct Bytes;

impl Tokenize for Bytes {
    fn encode(&self, text: &str, ids: &mut Vec<u32>) -> Result<()> {
        ids.extend(text.bytes().map(u32::from));
        Ok(())
    }

    fn fingerprint(&self) -> u64 {
        1
    }
}

/// The model, which counts how often each token has followed each other, and the loader's place.
#[derive(Default, Serialize, Deserialize)]
struct State {
    followers: HashMap<i64, (f64, HashMap<i64, f64>)>,
    checkpoint: Option<Checkpoint>,
}

impl State {
    /// Learns one pair, and gives its loss before that.
    fn learn(&mut self, token: i64, next: i64, vocabulary: f64) -> f64 {
        let (all, each) = self.followers.entry(token).or_default();
        let count = each.entry(next).or_default();
        let loss = -((*count + 1.0 / vocabulary) / (*all + 1.0)).ln();
        (*all, *count) = (*all + 1.0, *count + 1.0);
        loss
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let arguments = arguments::Arguments::parse(USAGE, &[0, 3]);
    let (corpus, vocabulary) = match &arguments.plain[..] {
        [source, tokenizer, end_token] => {
            let tokenizer = Tokenizer::load(tokenizer)?;
            let (end_token, vocabulary) = (tokenizer.id(end_token)?, tokenizer.vocabulary_size());
            (Records::open(source).text(tokenizer).end_token(end_token), vocabulary)
        }
        _ => {
            let manual = Records::open(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/*.md"));
            (manual.format("text").text(Bytes).end_token(256), 257)
        }
    };
    let rows = corpus.packing(Packing::Split(arguments.value("--length").unwrap_or(256))).await?;
    println!("an epoch has {} rows", rows.samples());

    let file: Option<PathBuf> = arguments.value("--state");
    let mut state = match file.as_ref().filter(|file| file.exists()) {
        Some(file) => serde_json::from_slice(&std::fs::read(file)?).map_err(Error::other)?,
        None => State::default(),
    };
    let mut batches = rows
        .shuffle(42)
        .repeat()
        .rank(Rank::from_env()?)
        .batch(arguments.value("--batch").unwrap_or(16))
        .collate(TokenBatch::with_pad_id(0).shifted_labels())
        .resume(state.checkpoint.clone());

    let steps = arguments.value("--steps").unwrap_or(40);
    while let Some(batch) = batches.try_next().await?.filter(|batch| batch.step() < steps) {
        let labels = batch.token_labels.as_ref().expect("the labels are shifted");
        let pairs =
            batch.input_ids.as_slice().iter().zip(labels.as_slice()).filter(|pair| *pair.1 != -100);
        let losses: Vec<_> =
            pairs.map(|(&token, &next)| state.learn(token, next, vocabulary as f64)).collect();
        let (loss, documents) = (
            losses.iter().sum::<f64>() / losses.len() as f64,
            batch.cumulative_lengths.shape()[0] - 1,
        );
        println!("step {}: loss {loss:.3} on parts of {documents} documents", batch.step());

        // The model and the loader's place are saved together, or not at all.
        state.checkpoint = Some(batch.checkpoint().clone());
        if let Some(file) = &file {
            let unfinished = file.with_extension("unfinished");
            std::fs::write(&unfinished, serde_json::to_vec(&state).map_err(Error::other)?)?;
            std::fs::rename(unfinished, file)?;
        }
    }
    Ok(())
}
