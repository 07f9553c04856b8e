//! Settings of the parts of a joined dataset, sizes for each rank, and what the windows hold.

use crate::block_shuffle::{indices_read, recorded, sorted};
use crate::support::{all, assert_error, failure};
use forebay::tokens::{LengthGrouped, Lengths};
use forebay::{
    AspectBuckets, BlockShuffle, Dataset, Error, ErrorKind, OnCorrupt, Rank, Resolution,
};

/// Ten samples, of which the first `bad` are corrupt.
fn torn(bad: u64) -> Dataset<u64> {
    Dataset::from_fn(10, move |n| if n < bad { Err(Error::corrupt("torn")) } else { Ok(n) })
}

#[test]
fn each_part_keeps_its_own_policy_and_limit() {
    let lenient = |bad, limit| torn(bad).on_corrupt(OnCorrupt::ReplaceUpTo(limit));
    let joins: [fn(_, _) -> Dataset<u64>; 2] =
        [Dataset::append, |a, b| Dataset::mix([(a, 1.0), (b, 1.0)]).resize(20)];
    for join in joins {
        for (first, second) in
            [(torn(0), lenient(2, 2)), (lenient(1, 1), lenient(3, 3)), (lenient(1, 3), torn(2))]
        {
            assert_eq!(all(join(first, second).batch(5).blocking()).len(), 4);
        }
        for (first, second, message) in [
            (torn(1), lenient(2, 9), "of source 0): torn"),
            (lenient(1, 9), torn(1).on_corrupt(OnCorrupt::Fail), "of source 1): torn"),
            (lenient(1, 9), lenient(3, 2), "the limit of 2"),
        ] {
            assert_error(
                &failure(join(first, second).batch(5).blocking()),
                ErrorKind::Corrupt,
                &[message],
            );
        }
        let overridden = join(torn(0), lenient(1, 9)).on_corrupt(OnCorrupt::Fail);
        assert_error(&failure(overridden.blocking()), ErrorKind::Corrupt, &["torn"]);
    }
    assert_eq!(all(torn(0).append(torn(0).append(lenient(2, 2))).blocking()).len(), 30);
    assert_eq!(all(torn(0).pair(lenient(2, 2)).blocking()).len(), 10);
}

#[test]
fn a_validation_set_has_one_epoch_and_all_its_samples() {
    let (train, validation) =
        Dataset::from_fn(1000, Ok).shuffle(1).epochs(3).holdout(0.1, 0).unwrap();
    let sizes: Vec<_> =
        all(validation.batch(64).blocking()).iter().map(|batch| batch.len()).collect();
    assert_eq!((sizes, train.batch(64).steps_left().unwrap()), (vec![64, 36], Some(3 * 14)));
}

#[test]
fn a_table_for_pairs_that_are_new_in_each_epoch_is_refused() {
    let pairs = torn(0).shuffle(1).pair(torn(0)).weighted([1.0; 10], 0);
    assert_error(&failure(pairs.blocking()), ErrorKind::Config, &["new in each epoch"]);
    let weights = (0..10).map(|n| f64::from(n % 2));
    let pairs = torn(0).pair(torn(0).shuffle(1)).weighted(weights, 0).epochs(5);
    assert!(all(pairs.blocking()).iter().all(|pair| pair.0 % 2 == 1));
}

#[test]
fn a_finished_part_gives_up_its_blocks() {
    let (parts, reads): (Vec<_>, Vec<_>) = (0..6).map(|_| recorded(vec![10; 8])).unzip();
    let parts = parts.into_iter().map(|part| part.shuffle_blocks(1));
    let mut batches = Dataset::concatenate(parts).batch(8).prefetch(1).blocking();
    assert_eq!(batches.by_ref().take(55).count(), 55);
    let alive: Vec<_> = reads
        .iter()
        .map(|reads| reads.lock().unwrap().iter().any(|read| read.1.strong_count() > 0))
        .collect();
    assert_eq!(alive[..5], [false; 5]);
}

const BUCKETS: [Resolution; 3] =
    [Resolution::new(2, 4), Resolution::new(3, 3), Resolution::new(4, 2)];

fn buckets(samples: usize, size: usize) -> AspectBuckets {
    AspectBuckets::new(BUCKETS, (0..samples).map(|n| BUCKETS[(n % 7).min(2)]), size).unwrap()
}

#[test]
fn aspect_buckets_read_each_block_once() {
    let (dataset, reads) = recorded(vec![50; 80]);
    let shuffled = dataset.shuffle_blocks(BlockShuffle::new(1).lanes(4).window_bytes(8000));
    let rows = all(shuffled.sample(buckets(4000, 8)).blocking())
        .into_iter()
        .flat_map(|batch| batch.into_inner());
    let rows = sorted(rows);
    assert!(rows.len() > 4000 - 3 * 8 && rows.is_sorted_by(|a, b| a < b));
    assert!(indices_read(&reads).into_iter().eq(0..4000));
}

#[test]
fn a_size_for_each_rank_gives_each_that_many_rows() {
    let samples = |world| Dataset::from_fn(600, Ok).shuffle(1).rank(Rank::new(0, world).unwrap());
    let per_rank = |world| samples(world).sample(buckets(600, 4).per_rank());
    let (ours, global) =
        (all(per_rank(3).blocking()), all(samples(3).sample(buckets(600, 12)).blocking()));
    assert!(ours.iter().map(|batch| &**batch).eq(global.iter().map(|batch| &**batch)));
    let elsewhere = per_rank(2).resume(ours[0].checkpoint().clone());
    assert_error(&failure(elsewhere.blocking()), ErrorKind::Checkpoint, &["3 ranks", "2 ranks"]);

    // Five steps on three ranks and the rest on two give each sample once.
    let grouped = |rank, world| {
        let sampler =
            LengthGrouped::new(Lengths::new((0..600).map(|n| n * 37 % 101)), 5).per_rank();
        samples(1).rank(Rank::new(rank, world).unwrap()).sample(sampler.tail(forebay::Tail::Short))
    };
    let head: Vec<_> = (0..3).flat_map(|rank| all(grouped(rank, 3).blocking().take(5))).collect();
    let rest = (0..2)
        .flat_map(|rank| all(grouped(rank, 2).resume(head[4].checkpoint().clone()).blocking()));
    let batches: Vec<_> = rest.collect::<Vec<_>>().into_iter().chain(head).collect();
    assert_eq!(batches.iter().filter(|batch| batch.len() != 5).count(), 2);
    assert!(
        sorted(batches.into_iter().flat_map(|batch| batch.into_inner())).into_iter().eq(0..600)
    );
}
