//! Packing.

use super::rows;
use crate::block_shuffle::recorded;
use crate::conformance::conform_source;
use crate::support::{all, assert_error, failure, rng};
use forebay::rand::RngExt;
use forebay::tokens::{Lengths, Pack, Packing, Sequence, Side, TokenBatch};
use forebay::{BlockShuffle, Dataset, ErrorKind};

/// Each token is its sample's number, times 10,000, plus its place.
fn numbered(numbers: Dataset<u64>, lengths: &[u32]) -> Dataset<Sequence> {
    let lengths = lengths.to_vec();
    numbers.par_map(move |n, _| {
        Ok(Sequence::new((n * 10_000..).take(lengths[n as usize] as usize).collect::<Vec<_>>()))
    })
}

fn packed(lengths: &[u32], packing: Packing, seed: Option<u64>) -> Dataset<Pack> {
    let sequences = numbered(Dataset::from_fn(lengths.len() as u64, Ok), lengths);
    seed.into_iter().fold(sequences, Dataset::shuffle).pack(Lengths::new(lengths.to_vec()), packing)
}

fn segments(packs: Dataset<Pack>) -> Dataset<Vec<Vec<i64>>> {
    packs.par_map(|pack, _| {
        Ok(pack.segments().iter().map(|segment| segment.tokens.to_vec()).collect())
    })
}

fn every_token(lengths: &[u32]) -> Vec<i64> {
    lengths.iter().zip(0..).flat_map(|(&len, n)| (n * 10_000..).take(len as usize)).collect()
}

#[test]
fn rows_equal_the_sequential_references_and_conform() {
    let rng = &mut rng(0);
    let lengths: Vec<u32> = (0..90).map(|_| rng.random_range(0..=20)).collect();
    let samples = |tokens: &[i64]| -> Vec<Vec<i64>> {
        tokens.chunk_by(|a, b| a + 1 == *b).map(<[_]>::to_vec).collect()
    };
    let split: Vec<_> = every_token(&lengths).chunks(13).map(samples).collect();
    conform_source(&segments(packed(&lengths, Packing::Split(13), None)), &split);

    let (mut sorted, mut fitted) = (samples(&every_token(&lengths)), Vec::<Vec<Vec<i64>>>::new());
    sorted.sort_by_key(|tokens| std::cmp::Reverse(tokens.len()));
    for tokens in sorted {
        match fitted
            .iter_mut()
            .filter(|row| row.concat().len() + tokens.len() <= 27)
            .min_by_key(|row| 27 - row.concat().len())
        {
            Some(row) => row.push(tokens),
            None => fitted.push(vec![tokens]),
        }
    }
    conform_source(&segments(packed(&lengths, Packing::BestFit(27), None)), &fitted);
}

#[test]
fn no_token_is_lost_or_repeated_in_any_epoch_and_blocks_are_read_once() {
    let rng = &mut rng(1);
    let lengths: Vec<u32> = (0..13_000).map(|_| rng.random_range(0..8)).collect();
    for (packing, order) in [Packing::Split(64), Packing::BestFit(64)]
        .into_iter()
        .flat_map(|p| [(p, 0), (p, 1), (p, 2)])
    {
        let (numbers, reads) = recorded(vec![250; 52]);
        let numbers = match order {
            0 => numbers,
            1 => numbers.shuffle(3),
            _ => numbers.shuffle_blocks(BlockShuffle::new(3).lanes(1)),
        };
        let packs =
            segments(numbered(numbers, &lengths).pack(Lengths::new(lengths.clone()), packing));
        let count = packs.samples() as usize;
        let rows = all(packs.epochs(2).blocking());
        assert_eq!(rows[..count] == rows[count..], order == 0);
        for epoch in rows.chunks(count) {
            let mut tokens = epoch.concat().concat();
            tokens.sort_unstable();
            assert!(
                tokens == every_token(&lengths) && epoch.iter().all(|row| row.concat().len() <= 64)
            );
        }
        assert_eq!(reads.lock().unwrap().len(), if order == 1 { 0 } else { 2 * 52 });
    }
}

#[test]
fn best_fit_fills_over_98_percent_of_its_rows() {
    let rng = &mut rng(2);
    let mut normal = || {
        (-2.0 * rng.random::<f64>().ln()).sqrt()
            * (std::f64::consts::TAU * rng.random::<f64>()).cos()
    };
    let lengths: Vec<u32> =
        (0..50_000).map(|_| (500.0 * normal().exp()).min(4096.0) as u32).collect();
    let rows = packed(&lengths, Packing::BestFit(4096), Some(1)).samples();
    let filled = f64::from(lengths.iter().sum::<u32>()) / (rows * 4096) as f64;
    println!("{:.2}% filled", 100.0 * filled);
    assert!((0.98..=1.0).contains(&filled));
}

#[test]
fn a_batch_says_where_each_segment_lies() {
    let labeled = |tokens: Vec<i32>| {
        Sequence::new(tokens.clone())
            .token_labels(tokens.iter().map(|token| -token).collect::<Vec<_>>())
    };
    let texts: Dataset<_> =
        [vec![1, 2, 3], vec![], vec![4, 5, 6], vec![7]].into_iter().map(labeled).collect();
    let batches = texts.clone().pack(Lengths::of(&texts).unwrap(), Packing::Split(5)).batch(2);
    let batch =
        all(batches.collate(TokenBatch::with_pad_id(9).dtype::<i32>()).blocking()).remove(0);
    assert_eq!(rows(&batch.input_ids), [[1, 2, 3, 4, 5], [6, 7, 9, 9, 9]]);
    assert_eq!(rows(&batch.position_ids), [[0, 1, 2, 0, 1], [0, 0, 0, 1, 2]]);
    assert_eq!(rows(&batch.segment_ids), [[1, 1, 1, 2, 2], [1, 2, 0, 0, 0]]);
    assert_eq!(rows(batch.token_labels.as_ref().unwrap())[1], [-6, -7, -100, -100, -100]);
    assert_eq!(
        (batch.cumulative_lengths.as_slice(), batch.max_length),
        (&[0, 3, 5, 6, 7, 10][..], 3)
    );
    assert!(batch.keys().eq(["0+2", "2+3"]));
}

#[test]
fn a_sample_that_does_not_fit_or_has_another_length_is_named() {
    let error = failure(packed(&[3, 9], Packing::BestFit(8), None).blocking());
    assert_error(&error, ErrorKind::Config, &["sample 1", "9 tokens, but a row holds 8"]);
    let texts = || numbered(Dataset::from_fn(2, Ok), &[3, 9]);
    let cut = texts().pack(Lengths::of(&texts()).unwrap().capped(2), Packing::BestFit(8));
    assert_eq!(all(segments(cut).blocking()), [[[0, 1], [10_000, 10_001]]]);
    let error = failure(texts().pack(Lengths::new([3, 8]), Packing::Split(8)).blocking());
    assert_error(
        &error,
        ErrorKind::Corrupt,
        &["sample 1", "9 tokens, but its length was given as 8"],
    );
    assert_error(
        &failure(packed(&[0], Packing::Split(8), None).blocking()),
        ErrorKind::NotFound,
        &["no samples"],
    );
    let left = packed(&[3], Packing::Split(8), None)
        .batch(1)
        .collate(TokenBatch::with_pad_id(0).side(Side::Left));
    assert_error(&failure(left.blocking()), ErrorKind::Config, &["no setting for padding"]);

    let first = all(packed(&[3, 9], Packing::Split(4), None).batch(1).blocking()).remove(0);
    let other =
        packed(&[4, 8], Packing::Split(4), None).batch(1).resume(first.checkpoint().clone());
    assert_eq!(failure(other.blocking()).kind(), ErrorKind::Checkpoint);
}
