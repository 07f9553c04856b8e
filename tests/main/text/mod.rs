//! Rows of tokens from raw text and from files of ids.

mod bad_input;
#[cfg(feature = "tokenizer")]
mod chat;
#[cfg(all(feature = "cli", feature = "_s3-server"))]
mod command;
mod files;
mod formats;
mod index;
mod order;
mod packing;
#[cfg(feature = "tokenizer")]
mod python;
mod schedule;

use crate::support::counting::Counting;
use crate::support::shards::{Files, gzip};
use crate::support::{all, rng, write};
use forebay::rand::RngExt;
use forebay::tokens::{Corpus, Pack, Packing};
use forebay::{Dataset, Location, Records};
use std::ops::Range;
use tempfile::TempDir;

const END: u32 = 0;

/// A row's segments.
type Row = Vec<Vec<i64>>;

/// Documents of up to `longest` tokens, in which no id comes twice.
fn documents(count: usize, longest: u32) -> Vec<Range<u32>> {
    let (mut rng, mut end) = (rng(count as u64), 1);
    let next = |_| {
        let start = end;
        end += rng.random_range(0..=longest);
        start..end
    };
    (0..count).map(next).collect()
}

fn text_of(document: &Range<u32>) -> String {
    format!("{document:?}")
}

fn json_lines(documents: &[Range<u32>]) -> String {
    let line = |document| {
        format!("{{\"id\": [1, {{\"text\": 2}}], \"text\": \"{}\"}}\n", text_of(document))
    };
    documents.iter().map(line).collect()
}

/// `documents` in so many files, which `write` makes.
fn shards(
    documents: &[Range<u32>],
    count: usize,
    extension: &str,
    write: impl Fn(&[Range<u32>]) -> Vec<u8>,
) -> Files {
    let shard = |(number, own)| (format!("part-{number:03}.{extension}"), write(own));
    documents.chunks(documents.len().div_ceil(count)).enumerate().map(shard).collect()
}

fn plain_shards(documents: &[Range<u32>], count: usize) -> Files {
    shards(documents, count, "jsonl", |own| json_lines(own).into())
}

fn gzip_shards(documents: &[Range<u32>], count: usize) -> Files {
    shards(documents, count, "jsonl.gz", |own| gzip(json_lines(own).as_bytes()))
}

fn folder(files: &[(String, Vec<u8>)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, bytes)| write(folder.path(), name, bytes));
    folder
}

fn corpus(location: impl Into<Location>, width: u32) -> Corpus {
    Records::open(location).text(Counting::default()).end_token(END).packing(Packing::Split(width))
}

/// Each document that has tokens, with its end token.
fn ended(documents: &[Range<u32>]) -> Vec<Vec<i64>> {
    let ids = |document: &Range<u32>| document.clone().chain([END]).map(i64::from).collect();
    documents.iter().filter(|document| !document.is_empty()).map(ids).collect()
}

/// The sequential reference: the documents end to end, cut every `width` tokens.
fn cut(documents: &[Vec<i64>], width: usize) -> Vec<Row> {
    let tokens: Vec<_> = documents
        .iter()
        .enumerate()
        .flat_map(|(n, ids)| ids.iter().map(move |&id| (n, id)))
        .collect();
    let segments = |row: &[(usize, i64)]| {
        row.chunk_by(|a, b| a.0 == b.0)
            .map(|own| own.iter().map(|token| token.1).collect())
            .collect()
    };
    tokens.chunks_exact(width).map(segments).collect()
}

fn as_rows(packs: Dataset<Pack>) -> Dataset<Row> {
    packs.par_map(|pack, _| {
        Ok(pack.segments().iter().map(|segment| segment.tokens.to_vec()).collect())
    })
}

fn read(packs: Dataset<Pack>) -> Vec<Row> {
    all(as_rows(packs).blocking())
}

/// Compares long lists without printing them.
#[track_caller]
fn assert_same<T: PartialEq + std::fmt::Debug>(found: &[T], expected: &[T], what: &str) {
    let first = found.iter().zip(expected).position(|(a, b)| a != b);
    assert!(
        first.is_none(),
        "{what}: {:?}",
        first.map(|place| (place, &found[place], &expected[place]))
    );
    assert_eq!(found.len(), expected.len(), "{what}");
}
