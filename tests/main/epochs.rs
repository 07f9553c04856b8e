//! What a training loop does with a stream: it runs it again, takes it by epochs, and asks its length.

use crate::support::{all, assert_error, failure, reference, rng, warnings};
use forebay::rand::RngExt;
use forebay::{Batches, Checkpoint, Dataset, DynamicBatches, Error, ErrorKind, Rank, Stack, Tail};

/// A step's epoch, its checkpoint, and its samples with a draw from each row's generator.
type Step = (u64, Checkpoint, Vec<(u64, u32)>);

fn steps(batches: &Batches<Vec<(u64, u32)>>) -> Vec<Step> {
    let batches = all(batches.into_iter()).into_iter();
    batches.map(|batch| (batch.epoch(), batch.checkpoint().clone(), batch.into_inner())).collect()
}

/// Four epochs on a random rank. Those of an odd seed differ in length.
fn random_run(seed: u64) -> Batches<Vec<(u64, u32)>> {
    let rng = &mut rng(seed);
    let world = rng.random_range(1..4);
    let rank = Rank::new(rng.random_range(0..world), world).unwrap();
    let tail = [Tail::Drop, Tail::Short, Tail::Pad][rng.random_range(0..3)];
    let data = Dataset::from_fn(rng.random_range(12..60), Ok).shuffle(seed).epochs(4).rank(rank);
    let data = data.par_map(|index, row| Ok((index, row.rng().random())));
    match seed % 2 {
        0 => data.batch(rng.random_range(3..12)).tail(tail),
        _ => data.sample(DynamicBatches::new().pool([0u8, 1]).size_by_table(0, [3, 11]).tail(tail)),
    }
}

#[test]
fn a_validation_stream_runs_as_often_as_it_is_asked() {
    let mut validation = Dataset::from_fn(100, Ok).batch(10).blocking();
    assert_eq!(validation.by_ref().count(), 10);
    warnings::listen();
    assert!(validation.next().is_none());
    assert!(!warnings::lines_with("used again after its end").is_empty());

    let validation = Dataset::from_fn(100, Ok).batch(10);
    for _ in 0..3 {
        let rows = validation.into_iter().flat_map(|batch| batch.unwrap().into_inner());
        assert!(rows.eq(0..100));
    }
}

#[test]
fn a_copy_begins_where_its_original_began() {
    let mut original = Dataset::from_fn(100, Ok).batch(10).start_at_step(3);
    let next = futures::StreamExt::next(&mut original);
    assert_eq!(futures::executor::block_on(next).unwrap().unwrap().step(), 3);
    assert_eq!(original.steps_left().unwrap(), Some(6));
    assert_eq!(all(original.clone().threads(1).blocking())[0][0], 30);

    let refused = Dataset::from_fn(100, Ok).batch(10).threads(0);
    assert_eq!(failure(refused.into_iter()).kind(), ErrorKind::Config);
}

#[test]
fn a_loader_that_is_built_for_each_epoch_has_that_epochs_order() {
    for epoch in 0..3 {
        let batches = Dataset::from_fn(40, Ok).shuffle(7).batch(10).epoch(epoch);
        let rows: Vec<_> =
            all(batches.blocking()).into_iter().flat_map(|b| b.into_inner()).collect();
        assert_eq!(rows, reference::shuffled(40, 7, epoch));
    }
}

#[test]
fn the_epochs_one_by_one_equal_one_stream_from_any_checkpoint() {
    for seed in 0..30 {
        let (run, whole) = (random_run(seed), steps(&random_run(seed)));
        let last_of_first = whole.iter().rposition(|step| step.0 == 0).unwrap();
        for taken in [0, rng(seed).random_range(1..whole.len()), last_of_first + 1, whole.len()] {
            let resumed = run.clone().resume(whole[..taken].last().map(|step| step.1.clone()));
            let mut joined = Vec::new();
            for (number, epoch) in resumed.each_epoch().unwrap() {
                let own = steps(&epoch);
                assert!(!own.is_empty() && own.iter().all(|step| step.0 == number), "seed {seed}");
                joined.extend(own);
            }
            assert_eq!(joined, whole[taken..], "seed {seed}, after {taken} steps");

            for epoch in [1, 3, 4, u64::MAX] {
                let later = whole[taken..].iter().filter(|step| step.0 >= epoch).cloned();
                let started = steps(&resumed.clone().start_at_epoch(epoch));
                assert_eq!(started, later.collect::<Vec<_>>(), "seed {seed}, epoch {epoch}");
            }
        }
    }
}

#[test]
fn an_endless_mixture_has_no_second_epoch() {
    let mixture = Dataset::mix([(Dataset::from_fn(5, Ok), 1.0), (Dataset::from_fn(9, Ok), 1.0)]);
    let error = failure(mixture.batch(2).start_at_epoch(1).blocking());
    assert_error(&error, ErrorKind::Config, &["never reaches epoch 1", "resize"]);
}

#[test]
fn the_size_hint_counts_down_exactly() {
    fn assert_exact<T>(mut items: impl Iterator<Item = T>, count: usize) {
        for left in (0..=count).rev() {
            assert_eq!(items.size_hint(), (left, Some(left)));
            assert_eq!(items.next().is_some(), left > 0);
        }
    }
    for seed in 0..20 {
        let (run, delivered) = (random_run(seed), all(random_run(seed).blocking()));
        let real =
            delivered.iter().flat_map(|batch| batch.padding()).filter(|&&flag| !flag).count();
        assert_eq!(run.samples_left().unwrap(), Some(real as u64));
        if seed % 2 == 1 {
            run.steps_left().unwrap();
        }
        assert_exact(run.blocking(), delivered.len());
    }
    let share = Dataset::from_fn(10, Ok).epochs(2).rank(Rank::new(1, 3).unwrap());
    assert_exact(share.blocking(), 6);
    assert_eq!(Dataset::from_fn(10, Ok).repeat().batch(2).blocking().size_hint(), (0, None));
}

#[test]
fn a_question_mark_takes_ordinary_errors() {
    let texts = || Dataset::from_vec(vec!["7", "seven"]);
    let error = failure(texts().par_map(|text, _| Ok(text.parse::<i32>()?)).blocking());
    assert_error(&error, ErrorKind::Other, &["sample 1", "invalid digit"]);

    let address = |text: &str, _: &mut _| Ok(text.parse::<std::net::IpAddr>()?);
    let error = failure(texts().try_par_map(address).blocking());
    assert_error(&error, ErrorKind::Other, &["sample 0", "invalid IP address"]);
    let corrupt = texts().try_par_map::<()>(|_, _| Err(Error::corrupt("torn"))?);
    assert_error(&failure(corrupt.blocking()), ErrorKind::Corrupt, &["torn"]);
}

#[test]
fn filter_takes_a_bool_or_a_future_of_one() {
    use futures::executor::block_on_stream;
    let is_even = |item: &forebay::Result<u64>| item.as_ref().is_ok_and(|n| n % 2 == 0);
    let plain = Dataset::from_fn(6, Ok).filter(is_even);
    let later = Dataset::from_fn(6, Ok).filter(|item| std::future::ready(is_even(item)));
    assert_eq!([all(block_on_stream(plain)), all(block_on_stream(later))], [[0, 2, 4]; 2]);
}

#[test]
fn mapped_batches_keep_their_steps_and_report_a_panic() {
    let batches = Dataset::from_vec((0..6i64).collect()).batch(2).collate(Stack);
    let sums = batches.clone().map_batches(|rows| Ok(rows.as_slice().iter().sum::<i64>()));
    let found: Vec<_> = all(sums.blocking()).iter().map(|sum| (sum.step(), **sum)).collect();
    assert_eq!(found, [(0, 1), (1, 5), (2, 9)]);
    let error = failure(batches.map_batches::<()>(|_| panic!("planted")).blocking());
    assert_error(&error, ErrorKind::Panic, &["planted"]);
}

#[test]
fn the_summary_says_when_the_build_is_not_optimised() {
    let summary = Dataset::from_fn(4, Ok).batch(2).stats().summary().to_string();
    assert_eq!(summary.contains("not optimised"), cfg!(debug_assertions), "{summary}");
}
