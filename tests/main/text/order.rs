//! What the rows of raw text hold, in order and shuffled, and what reading them costs.

use super::*;
use crate::conformance::{Joined, conform, run_ranks};
use crate::support::{assert_error, failure, warnings};
use forebay::{BlockShuffle, ErrorKind, Rank, Tail};
use std::collections::HashSet;
use std::sync::atomic::Ordering::Relaxed;

#[test]
fn rows_in_order_are_the_documents_cut_every_so_many_tokens() {
    let documents = documents(300, 900);
    for (files, width) in [(plain_shards(&documents, 3), 257), (gzip_shards(&documents, 2), 40_000)]
    {
        let (folder, expected) = (folder(&files), cut(&ended(&documents), width as usize));
        let rows = corpus(folder.path(), width).blocking().unwrap();
        assert_eq!(rows.samples(), expected.len() as u64);
        assert_same(&read(rows.clone()), &expected, "in order");
        assert_same(
            &read(rows.subset([2, 0])),
            &[expected[2].clone(), expected[0].clone()],
            "chosen",
        );

        let kept = read(corpus(folder.path(), width).keep_remainder().blocking().unwrap());
        assert_same(&kept.concat().concat(), &ended(&documents).concat(), "with the remainder");
    }
}

/// The ids but the end tokens, sorted. Each segment must be a run of one document.
fn content(rows: &[Row], documents: &[Range<u32>]) -> Vec<i64> {
    let ends: HashSet<_> = documents.iter().map(|document| i64::from(document.end)).collect();
    for segment in rows.iter().flatten() {
        let follows = |pair: &[i64]| {
            pair[0] != 0 && pair[1] == if ends.contains(&(pair[0] + 1)) { 0 } else { pair[0] + 1 }
        };
        assert!(segment.windows(2).all(follows), "{segment:?}");
    }
    let mut ids: Vec<_> = rows.iter().flatten().flatten().copied().filter(|&id| id != 0).collect();
    ids.sort_unstable();
    ids
}

#[test]
fn a_shuffled_epoch_has_every_token_once_and_the_next_has_other_rows() {
    let documents = documents(500, 1200);
    let every = Vec::from_iter(1..i64::from(documents[499].end));
    let settings = [
        BlockShuffle::new(1),
        BlockShuffle::new(2).lanes(5).window_bytes(700_000),
        BlockShuffle::new(3).lanes(40).window_bytes(1),
    ];
    for files in [plain_shards(&documents, 2), gzip_shards(&documents, 4)] {
        let folder = folder(&files);
        for (settings, width) in settings.into_iter().zip([128, 1000, 333]) {
            let rows = corpus(folder.path(), width).keep_remainder().blocking().unwrap();
            let both = read(rows.shuffle_blocks(settings).epochs(2));
            let (first, second) = both.split_at(both.len() / 2);
            for epoch in [first, second] {
                assert_same(&content(epoch, &documents), &every, "the ids");
                assert_eq!(epoch.concat().concat().len(), ended(&documents).concat().len());
                assert!(
                    epoch.iter().filter(|row| row.concat().len() != width as usize).count() <= 1
                );
            }
            let seen: HashSet<_> = first.iter().collect();
            assert!(second.iter().filter(|row| seen.contains(row)).count() < first.len() / 10);
            // Neither the next row of a lane nor the next document of a row is the stored neighbour.
            let meetings =
                first.iter().flat_map(|row| row.windows(2)).filter(|pair| pair[0].len() > 1);
            let (near, far): (Vec<_>, Vec<_>) =
                meetings.partition(|pair| pair[0][pair[0].len() - 2] + 1 == pair[1][0]);
            assert!(near.len() * 5 < far.len(), "{} of {}", near.len(), far.len());
        }
    }
}

#[test]
fn the_rows_of_a_long_document_do_not_follow_each_other() {
    let folder = folder(&plain_shards(&[1..20_000, 20_000..40_000], 1));
    let rows = read(corpus(folder.path(), 100).blocking().unwrap().shuffle(0));
    assert!(rows.windows(2).filter(|pair| pair[0][0][0] + 100 == pair[1][0][0]).count() < 10);
}

#[test]
fn batches_leave_out_less_than_one_batch() {
    let documents = documents(200, 900);
    let folder = folder(&gzip_shards(&documents, 3));
    let batches = as_rows(corpus(folder.path(), 100).blocking().unwrap()).shuffle(4).batch(64);
    let rows: Vec<_> =
        all(batches.blocking()).into_iter().flat_map(|batch| batch.into_inner()).collect();
    assert!(content(&rows, &documents).windows(2).all(|pair| pair[0] < pair[1]));
    assert!(ended(&documents).concat().len() - rows.len() * 100 < 64 * 100);
}

#[test]
fn text_conforms() {
    let documents = documents(160, 1200);
    let cases = [
        (plain_shards(&documents, 2), Packing::Split(1500)),
        (gzip_shards(&documents, 3), Packing::Split(1500)),
        (gzip_shards(&documents, 3), Packing::BestFit(1500)),
    ];
    for (files, packing) in cases {
        let folder = folder(&files);
        let rows = as_rows(corpus(folder.path(), 1).packing(packing).blocking().unwrap());
        let steps = all(rows.clone().blocking());
        let steps: Vec<_> =
            steps.chunks(7).map(|rows| Joined { epoch: 0, rows: rows.to_vec() }).collect();
        conform(&|| rows.clone().batch(7), &steps, 4);

        let shuffled = rows.shuffle_blocks(BlockShuffle::new(5).lanes(3).window_bytes(400_000));
        let make = || shuffled.clone().epochs(2).batch(7).tail(Tail::Short);
        let (steps, _) = run_ranks(&make, 1, usize::MAX, &mut rng(0));
        let last = steps.iter().filter(|step| step.epoch == 1).flat_map(|step| step.rows.clone());
        assert!(
            content(&Vec::from_iter(last), &documents).len() + 1500 >= documents[159].end as usize
        );
        conform(&make, &steps, 4);
    }
}

#[test]
fn the_ranks_together_tokenise_an_epoch_about_once_and_a_resume_only_its_windows() {
    let documents = documents(4000, 1000);
    let (folder, tokenizer) = (folder(&gzip_shards(&documents, 40)), Counting::default());
    let corpus = Records::open(folder.path()).text(tokenizer.clone()).packing(Packing::Split(512));
    let rows = corpus.blocking().unwrap();
    let tokens = tokenizer.made.swap(0, Relaxed) as f64;
    assert_eq!(tokens, f64::from(documents[3999].end - 1), "indexing is one pass");
    for world in [1, 4, 8] {
        for rank in (0..world).map(|index| Rank::new(index, world).unwrap()) {
            all(rows.clone().shuffle(1).rank(rank).batch(64).blocking());
        }
        let factor = tokenizer.made.swap(0, Relaxed) as f64 / tokens;
        assert!((0.97..1.1).contains(&factor), "{factor} on {world} ranks");
    }
    let batches = rows.shuffle_blocks(BlockShuffle::new(1).lanes(4).window_bytes(1)).batch(4);
    let last = batches.steps_per_epoch().unwrap() - 1;
    assert_eq!(all(batches.start_at_step(last).blocking()).len(), 1);
    assert!(tokenizer.made.load(Relaxed) < 8 * 18_000);
}

#[test]
fn a_shuffle_follows_its_seed_through_other_combinators() {
    let documents = documents(100, 900);
    let folder = folder(&gzip_shards(&documents, 3));
    let rows = || corpus(folder.path(), 500).blocking().unwrap();
    let (one, len) = (read(rows().shuffle(1).epochs(2)), rows().samples() as usize);
    assert_same(&read(rows().shuffle_blocks(9).seed(1)), &one[..len], "seeded later");
    assert_same(&read(rows().seed(1).resize(10)), &one[..10], "resized");
    assert_ne!(read(rows().shuffle(2))[..], one[..len]);

    let mixed = as_rows(Dataset::mix([(rows().shuffle(1), 1.0), (rows(), 1.0)]));
    let mixed = all(mixed.blocking().take(4 * len));
    let sides = [0, 1].map(|side| Vec::from_iter(mixed.iter().skip(side).step_by(2).cloned()));
    assert!(sides.contains(&one) && sides.contains(&read(rows().epochs(2))));
    let joined = read(rows().append(rows().shuffle(1)));
    assert_same(&joined[len..], &one[..len], "appended");

    assert_error(
        &rows().shuffle(1).holdout(0.1, 0).unwrap_err(),
        ErrorKind::Config,
        &["would share"],
    );
    assert_error(
        &failure(rows().shuffle_blocks(BlockShuffle::new(1).lanes(0)).blocking()),
        ErrorKind::Config,
        &["1 lane"],
    );
}

#[test]
fn rows_that_are_read_one_by_one_are_right_and_bring_a_warning() {
    warnings::listen();
    let documents = documents(200, 500);
    let folder = folder(&gzip_shards(&documents, 200));
    let (train, validation) =
        corpus(folder.path(), 20).blocking().unwrap().holdout(0.5, 0).unwrap();
    let mut rows = [read(train.shuffle(1)), read(validation)].concat();
    let mut expected = cut(&ended(&documents), 20);
    rows.sort();
    expected.sort();
    assert_same(&rows, &expected, "both sides");
    assert_eq!(warnings::lines_with("raw text are being read one by one").len(), 1);
}
