//! Best fit, begin tokens, shifted labels and hooks.

use super::*;
use crate::support::{assert_error, failure, warnings};
use forebay::rand::Rng as _;
use forebay::tokens::{Lengths, Sequence, Side, TokenBatch};
use forebay::{Block, Error, ErrorKind, Rank, Result, Rows, Source};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[test]
fn best_fit_cuts_only_what_is_longer_than_a_row_and_wastes_little() {
    let documents = documents(900, 700);
    let folder = folder(&gzip_shards(&documents, 2));
    let mut expected: Vec<_> =
        ended(&documents).iter().flat_map(|ids| ids.chunks(512).map(<[_]>::to_vec)).collect();
    expected.sort();
    let rows = corpus(folder.path(), 1).packing(Packing::BestFit(512)).blocking().unwrap();
    let orders = [read(rows.clone()), read(rows.clone().shuffle(1))];
    assert_ne!(orders[0], orders[1]);
    for rows in orders {
        assert!(rows.iter().all(|row| row.concat().len() <= 512));
        assert!(expected.concat().len() as f64 > 0.97 * (512 * rows.len()) as f64);
        let mut pieces = rows.concat();
        pieces.sort();
        assert_same(&pieces, &expected, "the pieces");
    }
}

#[test]
fn best_fit_warns_of_files_that_are_shorter_than_a_row() {
    warnings::listen();
    let folder = folder(&plain_shards(&[1..37, 37..73], 2));
    assert_eq!(
        corpus(folder.path(), 1).packing(Packing::BestFit(100)).blocking().unwrap().samples(),
        2
    );
    assert_eq!(warnings::lines_with("63% of the rows is padding").len(), 1);
}

#[test]
fn a_batch_has_positions_boundaries_and_labels_that_reach_across_rows() {
    let folder = folder(&plain_shards(&[10..12, 5..5, 20..25], 1));
    let rows = corpus(folder.path(), 6).begin_token(1).keep_remainder().blocking().unwrap();
    let batch = all(rows.batch(2).collate(TokenBatch::with_pad_id(7).shifted_labels()).blocking())
        .remove(0);
    assert_eq!(batch.input_ids.as_slice(), [1, 10, 11, 0, 1, 20, 21, 22, 23, 24, 0, 7]);
    assert_eq!(
        batch.token_labels.as_ref().unwrap().as_slice(),
        [10, 11, 0, -100, 20, 21, 22, 23, 24, 0, -100, -100]
    );
    assert_eq!(batch.position_ids.as_slice(), [0, 1, 2, 3, 0, 1, 0, 1, 2, 3, 4, 0]);
    assert_eq!(batch.cumulative_lengths.as_slice(), [0, 4, 6, 11, 12]);
}

#[test]
fn labels_are_shifted_and_the_end_token_is_kept_in_padded_and_packed_rows() {
    let labeled =
        Sequence::new(vec![1, 2, 3, 9, 4, 9]).token_labels(vec![-100, 2, 3, 9, -100, -100]);
    let samples = Dataset::from_vec(vec![labeled, Sequence::new(vec![5, 6])]);
    let padded = |collator: TokenBatch| {
        let batch = all(samples.clone().batch(2).collate(collator.shifted_labels()).blocking())
            .remove(0)
            .into_inner();
        (batch.input_ids.as_slice().to_vec(), batch.token_labels.unwrap().as_slice().to_vec())
    };
    let truncated = TokenBatch::with_pad_id(0).truncate(3, Side::Right);
    assert_eq!(
        padded(truncated.clone()),
        (vec![1, 2, 3, 5, 6, 0], vec![2, 3, -100, 6, -100, -100])
    );
    assert_eq!(
        padded(truncated.keep_end_token(9)),
        (vec![1, 2, 9, 5, 6, 0], vec![2, 9, -100, 6, -100, -100])
    );

    let rows = samples.clone().pack(Lengths::of(&samples).unwrap(), Packing::Split(2)).batch(4);
    let batch = all(rows.collate(TokenBatch::with_pad_id(0).shifted_labels()).blocking()).remove(0);
    assert_eq!(
        batch.token_labels.as_ref().unwrap().as_slice(),
        [2, 3, 9, -100, -100, -100, 6, -100]
    );
}

#[test]
fn a_row_with_nothing_to_learn_in_a_labelled_batch_is_named() {
    warnings::listen();
    let sample = |index| match index {
        7001 => Sequence::new(vec![1]),
        7003 => Sequence::new(vec![1]).token_labels(vec![-100]),
        _ => Sequence::new(vec![1]).token_labels(vec![1]),
    };
    for first in [7000, 7002] {
        let samples =
            Dataset::from_fn(8000, move |index| Ok(sample(index))).subset([first, first + 1]);
        all(samples.batch(2).collate(TokenBatch::with_pad_id(0)).blocking());
        let warned =
            |index| warnings::lines_with(&format!("sample {index} has no token label")).len();
        assert_eq!([warned(first), warned(first + 1)], [0, 1]);
    }
}

#[test]
fn a_hook_may_change_lengths_by_its_seed_and_ids_by_the_epoch() {
    let documents = documents(200, 300);
    let folder = folder(&plain_shards(&documents, 2));
    let hooked = |seed| {
        let corpus = corpus(folder.path(), 1).packing(Packing::BestFit(400)).rewrite(
            "marks",
            seed,
            |document| {
                match document.rng.next_u32() % 3 {
                    0 => document.ids.clear(),
                    1 => document.ids.push(1_000_000 + document.epoch_rng.next_u32() % 1_000_000),
                    _ => {}
                }
                Ok(())
            },
        );
        corpus.blocking().unwrap().shuffle(1)
    };
    let sorted = |rows: &[Row]| {
        let mut segments = rows.concat();
        segments.sort();
        segments
    };
    let both = read(hooked(1).epochs(2));
    let [first, second] =
        [0, 1].map(|epoch| sorted(both.chunks(both.len() / 2).nth(epoch).unwrap()));
    let marked = first.iter().filter(|ids| ids[ids.len() - 2] >= 1_000_000).count();
    assert!(
        (110..155).contains(&first.len()) && (45..90).contains(&marked),
        "{} {marked}",
        first.len()
    );
    assert!(first.iter().zip(&second).all(|(a, b)| (a[0], a.len()) == (b[0], b.len())));
    assert_eq!(first.iter().zip(&second).filter(|(a, b)| a != b).count(), marked);
    assert_same(&read(hooked(1).threads(3)), &both[..both.len() / 2], "on other threads");
    assert_ne!(sorted(&read(hooked(2))), first);

    let unsteady = corpus(folder.path(), 100).rewrite("unsteady", 0, |document| {
        document.ids.extend((document.epoch_rng.next_u32() % 2 == 0).then_some(1));
        Ok(())
    });
    let error = failure(unsteady.blocking().unwrap().shuffle(1).blocking());
    assert_error(
        &error,
        ErrorKind::Index,
        &["part-00", "not those that were counted", "the same number of ids"],
    );
}

/// Books of 5,000 tokens, in blocks of five.
struct Books(Arc<AtomicU64>);

impl Source for Books {
    type Sample = Sequence;
    type Fetched = ();

    fn len(&self) -> u64 {
        40
    }

    async fn fetch(&self, _: &Rows) -> Result<()> {
        Ok(())
    }

    fn load(&self, _: &(), row: &mut forebay::Row) -> Result<Sequence> {
        self.0.fetch_add(1, Relaxed);
        Ok(Sequence::new(Vec::from_iter(row.index() * 5000..(row.index() + 1) * 5000)))
    }

    fn blocks(&self) -> Vec<Block> {
        vec![Block::new(5, 1000); 8]
    }
}

#[test]
fn pack_loads_a_sequence_that_lies_in_many_rows_once() {
    let loads = Arc::new(AtomicU64::new(0));
    let books = || Dataset::new(Books(loads.clone()));
    let pack = |books: Dataset<Sequence>| books.pack(Lengths::new([5000; 40]), Packing::Split(96));
    let orders = [
        pack(books()),
        pack(books()).shuffle_blocks(1),
        pack(books()).shuffle(1),
        pack(books().shuffle(1)),
    ];
    for rows in orders {
        let batches = all(as_rows(rows.clone()).batch(8).tail(forebay::Tail::Short).blocking());
        let mut ids: Vec<_> = batches.iter().flat_map(|batch| batch.concat().concat()).collect();
        ids.sort_unstable();
        assert!(ids.into_iter().eq(0..200_000));
        assert_eq!(loads.swap(0, Relaxed), 40);
        all(rows.rank(Rank::new(1, 2).unwrap()).batch(8).blocking());
        assert_eq!(loads.swap(0, Relaxed), 40, "on one of two ranks");
    }
    warnings::listen();
    // The budget bounds what is kept, at the price of loading again.
    all(pack(books()).shuffle(1).memory_budget(400_000).blocking());
    assert!(loads.load(Relaxed) > 1000);
    assert_eq!(warnings::lines_with("loading long sequences again").len(), 1);

    let bad = books()
        .par_map(|book, row| if row.index() == 3 { Err(Error::corrupt("torn")) } else { Ok(book) });
    assert_error(
        &failure(pack(bad).batch(8).blocking()),
        ErrorKind::Corrupt,
        &["sample 3", "torn"],
    );
}
