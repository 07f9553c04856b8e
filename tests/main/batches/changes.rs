//! Resuming with other batches, and repeated augmentation.

use crate::conformance::{Joined, conform, run_ranks};
use crate::support::reference::shuffled;
use crate::support::{all, assert_error, failure, rng};
use forebay::rand::{Rng, RngExt};
use forebay::{Checkpoint, Dataset, ErrorKind, Rank, RepeatedAugmentation, Tail};

fn draws() -> Dataset<(u64, u32)> {
    Dataset::from_fn(100, Ok).shuffle(3).epochs(2).par_map(|n, row| Ok((n, row.rng().next_u32())))
}

#[test]
fn the_same_total_over_other_ranks_gives_the_same_batches() {
    let rng = &mut rng(0);
    for tail in [Tail::Drop, Tail::Short, Tail::Pad] {
        let (unbroken, _) = run_ranks(&|| draws().batch(32).tail(tail), 1, usize::MAX, rng);
        for stop in 1..unbroken.len() {
            let (_, checkpoint) = run_ranks(&|| draws().batch_per_rank(8).tail(tail), 4, stop, rng);
            let (_, global) = run_ranks(&|| draws().batch(32).tail(tail), 4, stop, rng);
            for checkpoint in [checkpoint, global] {
                let per_rank = || draws().batch_per_rank(16).tail(tail).resume(checkpoint.clone());
                assert_eq!(run_ranks(&per_rank, 2, usize::MAX, rng).0, unbroken[stop..]);
                assert_eq!(
                    run_ranks(
                        &|| draws().batch(32).tail(tail).resume(checkpoint.clone()),
                        3,
                        usize::MAX,
                        rng
                    )
                    .0,
                    unbroken[stop..]
                );
                assert_error(
                    &failure(per_rank().blocking()),
                    ErrorKind::Checkpoint,
                    &["the batching", "`Batches::allow_changes`"],
                );
            }
        }
    }
}

#[test]
fn a_checkpoint_that_does_not_state_its_total_shows_it_by_its_steps() {
    let first =
        all(draws().rank(Rank::new(0, 4).unwrap()).batch_per_rank(8).blocking().take(1)).remove(0);
    let text = first.checkpoint().to_string();
    let earlier: Checkpoint = text.replace("\"rows\":32,", "").parse().unwrap();
    assert!(earlier.to_string().len() < text.len());
    assert_eq!(
        *all(draws().batch(32).resume(earlier.clone()).blocking())[0],
        *all(draws().batch(32).blocking())[1]
    );
    assert_error(
        &failure(draws().batch(16).resume(earlier).blocking()),
        ErrorKind::Checkpoint,
        &["the batching"],
    );
}

#[test]
fn with_changes_allowed_no_sample_is_repeated_or_skipped() {
    let rng = &mut rng(1);
    let expected = all(draws().blocking());
    assert_eq!(expected.len(), 200);
    for _ in 0..20 {
        let (mut seen, mut checkpoint, mut steps) = (Vec::new(), None, 0);
        while seen.len() < expected.len() {
            let (size, tail) =
                (rng.random_range(3..40), [Tail::Short, Tail::Pad][rng.random_range(0..2)]);
            let make = || draws().batch(size).tail(tail).resume(checkpoint.clone()).allow_changes();
            let (joined, next) =
                run_ranks(&make, rng.random_range(1..=3), rng.random_range(1..4), rng);
            (steps, checkpoint) = (steps + joined.len() as u64, next);
            seen.extend(joined.into_iter().flat_map(|step| step.rows));
            assert_eq!(checkpoint.as_ref().unwrap().step(), steps);
        }
        assert_eq!(seen, expected);
    }
}

#[test]
fn allowing_changes_allows_no_others() {
    let after = |batches: forebay::Batches<Vec<(u64, u32)>>| {
        all(batches.blocking().take(1))[0].checkpoint().clone()
    };
    let reseeded = Dataset::from_fn(100, Ok)
        .shuffle(4)
        .batch(5)
        .resume(after(draws().batch(10)))
        .allow_changes();
    assert_error(&failure(reseeded.blocking()), ErrorKind::Checkpoint, &["the seed was 3"]);
    let scheduled =
        |size| forebay::Batches::mix([draws().epochs(1)], &forebay::Schedule::new([1.0]), size);
    assert_error(
        &failure(scheduled(5).resume(after(scheduled(10))).allow_changes().blocking()),
        ErrorKind::Checkpoint,
        &["the batching"],
    );
    let repeated = || draws().sample(RepeatedAugmentation::new(10, 2));
    assert_error(
        &failure(draws().batch(10).resume(after(repeated())).allow_changes().blocking()),
        ErrorKind::Checkpoint,
        &["the batching"],
    );
    assert_error(
        &failure(repeated().allow_changes().blocking()),
        ErrorKind::Config,
        &["does not apply"],
    );
}

#[test]
fn repeated_augmentation_has_each_sample_three_times_with_other_draws() {
    let sampler = RepeatedAugmentation::new(12, 3);
    let steps = |epoch| {
        let order = shuffled(50, 3, epoch);
        Vec::from_iter(order.chunks(4).take(4).map(|four| Joined { epoch, rows: four.repeat(3) }))
    };
    conform(
        &|| Dataset::from_fn(50, Ok).shuffle(3).epochs(2).sample(sampler),
        &[steps(0), steps(1)].concat(),
        4,
    );

    let uneven = all(draws().epochs(1).sample(RepeatedAugmentation::new(10, 3)).blocking());
    let rows = std::collections::BTreeSet::from_iter(
        uneven.iter().flat_map(|batch| batch.iter().copied()),
    );
    let count = |sample: &u64| rows.iter().filter(|row| row.0 == *sample).count();
    assert!(shuffled(100, 3, 0)[..34].iter().map(count).eq([3; 33].into_iter().chain([1])));
    assert_error(
        &failure(Dataset::from_fn(50, Ok).sample(sampler).blocking()),
        ErrorKind::Config,
        &["shuffle"],
    );
}
