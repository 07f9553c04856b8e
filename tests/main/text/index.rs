//! The token index is made once, and is never used for other text or another tokenizer.

use super::*;
use crate::support::{assert_error, failure};
use forebay::{ErrorKind, Rank};
use futures::executor::block_on;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

fn with(tokenizer: &Counting, location: impl Into<Location>) -> Corpus {
    Records::open(location).text(tokenizer.clone()).end_token(END).packing(Packing::Split(300))
}

/// Shards that are large enough for their indexes to be cached.
fn padded(documents: &[Range<u32>], count: usize) -> Files {
    shards(documents, count, "jsonl", |own| (json_lines(own) + &" ".repeat(300_000)).into())
}

fn tokens(documents: &[Range<u32>]) -> u64 {
    documents.iter().map(|document| document.len() as u64).sum()
}

#[test]
fn a_second_opening_tokenises_only_the_shards_that_are_new_or_changed() {
    let (documents, tokenizer) = (documents(120, 900), Counting::default());
    let files = padded(&documents, 3);
    let folder = folder(&files[..2]);
    let cost = |corpus: Corpus| corpus.blocking().map(|_| tokenizer.made.swap(0, Relaxed)).unwrap();
    let open = || with(&tokenizer, folder.path());
    assert_eq!(cost(open()), tokens(&documents[..80]));
    assert_eq!([cost(open()), cost(open().packing(Packing::Split(77)))], [0, 0]);
    write(folder.path(), &files[2].0, &files[2].1);
    assert_eq!(cost(open()), tokens(&documents[80..]));
    for other in [open().fresh_index(), open().end_token(5), open().packing(Packing::BestFit(300))]
    {
        assert_eq!(cost(other), tokens(&documents));
    }
    let _in_use = open().blocking().unwrap();
    assert_eq!(cost(open().fresh_index()), tokens(&documents));
    assert_error(
        &open().max_document_bytes(9).blocking().unwrap_err(),
        ErrorKind::Limit,
        &["line 1"],
    );
    let another = Counting { fingerprint: 1, ..tokenizer.clone() };
    assert_eq!(cost(with(&another, folder.path())), tokens(&documents));
    assert_same(&read(open().blocking().unwrap()), &cut(&ended(&documents), 300), "from the cache");
}

#[test]
fn progress_rises_to_the_size_of_the_files() {
    let files = padded(&documents(120, 900), 3);
    let (folder, reports) = (folder(&files), Arc::new(Mutex::new(vec![])));
    let sink = reports.clone();
    let _ = corpus(folder.path(), 9)
        .progress(move |done, total| sink.lock().unwrap().push((done, total)))
        .blocking()
        .unwrap();
    let (reports, total) =
        (reports.lock().unwrap(), files.iter().map(|file| file.1.len() as u64).sum());
    assert!(reports.len() > 3 && reports.is_sorted(), "{reports:?}");
    assert_eq!([reports[0], reports[reports.len() - 1]], [(0, total), (total, total)]);
}

/// The same files in a place that no cache knows.
fn copied(from: &Path) -> TempDir {
    let files = walkdir::WalkDir::new(from)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file());
    let name = |path: &Path| path.strip_prefix(from).unwrap().to_str().unwrap().to_owned();
    folder(&Vec::from_iter(
        files.map(|file| (name(file.path()), std::fs::read(file.path()).unwrap())),
    ))
}

#[test]
fn hosts_build_a_published_index_in_shares_and_then_nobody_counts() {
    let (documents, tokenizer) = (documents(140, 900), Counting::default());
    let folder = folder(&gzip_shards(&documents, 7));
    for (share, shards, is_last) in [(2, 2, false), (0, 3, false), (1, 2, true)] {
        let published = block_on(
            with(&tokenizer, folder.path()).publish_index_share(Rank::new(share, 3).unwrap()),
        );
        assert_eq!(
            published.map(|(counts, is_whole)| (counts.shards, is_whole)).unwrap(),
            (shards, is_last)
        );
    }
    assert_eq!(tokenizer.made.swap(0, Relaxed), tokens(&documents));

    let copy = copied(folder.path());
    let rows = with(&tokenizer, copy.path()).blocking().unwrap();
    assert_eq!(tokenizer.made.load(Relaxed), 0);
    assert_same(&read(rows), &cut(&ended(&documents), 300), "by the published index");

    let another = with(&Counting { fingerprint: 0xabc, ..tokenizer }, copy.path());
    let error = another.clone().blocking().unwrap_err();
    assert_error(
        &error,
        ErrorKind::Index,
        &[".forebay/tokens", "another tokenizer", "0000000000000abc"],
    );
    block_on(another.publish_index()).unwrap();
    assert!(another.blocking().is_ok() && corpus(copy.path(), 300).blocking().is_ok());
}

#[cfg(feature = "_s3-server")]
#[test]
fn publishing_to_a_bucket_again_counts_only_the_new_shard() {
    crate::support::warnings::listen();
    let (documents, tokenizer) = (documents(90, 900), Counting::default());
    let files = gzip_shards(&documents, 3);
    let bucket = crate::support::bucket::Bucket::with(&files[..2]);
    let open = || with(&tokenizer, bucket.at("part-*"));
    block_on(open().publish_index()).unwrap();
    bucket.put(&files[2..]);
    for publishes in [false, true] {
        tokenizer.made.store(0, Relaxed);
        let fresh = with(&tokenizer, bucket.at("part-*").fresh_listing());
        if publishes {
            block_on(fresh.publish_index()).map(drop)
        } else {
            fresh.blocking().map(drop)
        }
        .unwrap();
        assert_eq!(tokenizer.made.swap(0, Relaxed), tokens(&documents[60..]));
    }
    assert_eq!(
        crate::support::warnings::lines_with("is stale for s3://photos/train/part-002.jsonl.gz")
            .len(),
        1
    );
    let rows = with(&tokenizer, bucket.at("part-*").fresh_listing()).blocking().unwrap();
    assert_eq!(tokenizer.made.load(Relaxed), 0);
    assert_same(&read(rows), &cut(&ended(&documents), 300), "with the new shard");
}

#[test]
fn text_that_differs_from_its_published_index_is_an_error() {
    let folder = folder(&plain_shards(&[10..30, 30..50], 1));
    block_on(corpus(folder.path(), 4).publish_index()).unwrap();
    let copy = copied(folder.path());
    for same_size in
        [json_lines(&[10..30, 31..51]), json_lines(&[10..30, 30..50]).replace('}', " ")]
    {
        write(copy.path(), "part-000.jsonl", same_size);
        let error = failure(corpus(copy.path(), 4).blocking().unwrap().blocking());
        assert_error(
            &error,
            ErrorKind::Index,
            &["bytes 0 to 86", "part-000.jsonl", "stale", "--fresh"],
        );
    }
    let index = std::fs::read_dir(folder.path().join(".forebay/tokens"))
        .unwrap()
        .flatten()
        .find(|file| file.file_name() != "latest");
    std::fs::write(index.unwrap().path(), b"FBAYTOKS\x01\0\0\0 and the rest is lost").unwrap();
    assert_error(
        &corpus(folder.path(), 4).blocking().unwrap_err(),
        ErrorKind::Index,
        &[".forebay/tokens/", "damaged"],
    );
    block_on(corpus(folder.path(), 4).publish_index()).unwrap();
    assert_eq!(read(corpus(folder.path(), 4).blocking().unwrap()).len(), 10);
}

#[test]
fn a_checkpoint_survives_recompression_but_not_another_tokenizer_or_other_text() {
    let documents = documents(100, 900);
    let batches = |corpus: Corpus, seed| corpus.blocking().unwrap().shuffle(seed).batch(4);
    let original = folder(&gzip_shards(&documents, 2));
    let checkpoint = all(batches(corpus(original.path(), 300), 1).blocking().take(3))
        .remove(2)
        .checkpoint()
        .clone();
    assert!(checkpoint.to_string().starts_with("{\"forebay_checkpoint\":3,"));

    let renamed = folder(&shards(&documents, 2, "json.gz", |own| {
        gzip(json_lines(own).replace('\n', "\r\n").as_bytes())
    }));
    assert_eq!(
        batches(corpus(renamed.path(), 300), 1)
            .resume(checkpoint.clone())
            .blocking()
            .next()
            .unwrap()
            .unwrap()
            .step(),
        3
    );

    let swapped =
        folder(&gzip_shards(&[&documents[1..2], &documents[..1], &documents[2..]].concat(), 2));
    let another = Counting { fingerprint: 7, ..Counting::default() };
    for (corpus, seed, cause) in [
        (
            with(&another, original.path()),
            1,
            "the tokenizer was 0000000000000000 and is now 0000000000000007",
        ),
        (corpus(swapped.path(), 300), 1, "fingerprint"),
        (corpus(original.path(), 300).end_token(1), 1, "fingerprint"),
        (corpus(original.path(), 300).rewrite("same", 0, |_| Ok(())), 1, "fingerprint"),
        (corpus(original.path(), 300), 2, "the seed was 1"),
    ] {
        assert_error(
            &failure(batches(corpus, seed).resume(checkpoint.clone()).blocking()),
            ErrorKind::Checkpoint,
            &[cause],
        );
    }
}

#[test]
fn a_checkpoint_knows_the_lanes_of_text_within_another_dataset() {
    let folder = folder(&gzip_shards(&documents(100, 900), 2));
    let rows = corpus(folder.path(), 300).blocking().unwrap();
    let batches = |lanes| {
        rows.clone()
            .shuffle_blocks(forebay::BlockShuffle::new(1).lanes(lanes))
            .repeat_each(2)
            .batch(4)
    };
    let checkpoint = batches(2).blocking().next().unwrap().unwrap().checkpoint().clone();
    assert_error(
        &failure(batches(3).resume(checkpoint).blocking()),
        ErrorKind::Checkpoint,
        &["another run"],
    );
}
