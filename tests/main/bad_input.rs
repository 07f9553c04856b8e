//! Each mistake gives one clear error, and then the stream ends.

use crate::support::{assert_error, failure};
use forebay::ErrorKind::{Config, Corrupt, NotFound, Other, Panic};
use forebay::{Cursor, Dataset, Epoch, Error, OnCorrupt, Rank, Result, Sampler, Stack, Step, Tail};

fn ten() -> Dataset<u64> {
    Dataset::from_fn(10, Ok)
}

#[test]
fn impossible_settings_fail_at_the_start() {
    let eight = Rank::new(7, 8).unwrap();
    for (batches, message) in [
        (ten().batch(0), "the batch size must be at least 1"),
        (ten().batch_per_rank(0), "the batch size must be at least 1"),
        (ten().shuffle(1).batch(11), "10 samples do not fill one batch of 11"),
        (ten().shuffle(1).repeat().rank(eight).batch_per_rank(2), "one batch of 16"),
        (ten().rank(eight).batch(7), "a batch of 7 is too small for 8 ranks"),
        (ten().batch(usize::MAX).tail(Tail::Pad), "too large"),
        (ten().batch(2).threads(0), "`threads` needs at least 1"),
        (ten().prefetch(0).batch(2), "`prefetch` needs at least 1"),
        (ten().batch(2).concurrency(0), "`concurrency` needs at least 1"),
        (ten().batch(2).start_at_step(1).start_at_step(2), "second starting point"),
    ] {
        let first = batches.blocking().next().unwrap();
        assert_error(&first.unwrap_err(), Config, &[message]);
    }
    assert_error(&Rank::new(4, 4).unwrap_err(), Config, &["rank 4 is out of range"]);
    assert_error(&Rank::new(0, 0).unwrap_err(), Config, &["at least 1"]);
}

#[test]
fn an_empty_dataset_is_an_error_and_not_an_endless_wait() {
    let empty = || Dataset::<u8>::from_vec(vec![]).shuffle(1).repeat();
    assert_error(&failure(empty().blocking()), NotFound, &["no samples"]);
    assert_error(&failure(empty().batch(1).blocking()), NotFound, &["no samples"]);
}

#[test]
fn a_combinator_after_the_first_poll_is_an_error() {
    let started = || {
        let mut samples = ten().blocking();
        samples.next();
        samples.into_inner()
    };
    assert_error(
        &failure(started().shuffle(1).blocking()),
        Config,
        &["`shuffle` was applied after"],
    );
    assert_error(&failure(started().batch(2).blocking()), Config, &["`batch` was applied after"]);
}

fn explode(index: u64) -> Result<u64> {
    assert!(index != 7, "seven is unlucky");
    Ok(index)
}

#[test]
fn a_panic_in_a_closure_names_the_sample_and_is_never_replaced() {
    for (dataset, stage) in [
        (Dataset::from_fn(10, explode), "cannot read sample 7"),
        (Dataset::from_async_fn(10, |index| async move { explode(index) }), "cannot read sample 7"),
        (ten().par_map(|index, _| explode(index)), "cannot transform sample 7"),
        (
            ten().par_map_async(|index, _| async move { explode(index) }),
            "cannot transform sample 7",
        ),
    ] {
        let dataset = dataset.on_corrupt(OnCorrupt::ReplaceUpTo(9));
        assert_eq!(dataset.clone().blocking().take_while(Result::is_ok).count(), 7);
        assert_error(&failure(dataset.clone().blocking()), Panic, &[stage, "seven is unlucky"]);
        assert_error(&failure(dataset.batch(3).blocking()), Panic, &[stage, "seven is unlucky"]);
    }
    let collated = ten().batch(7).collate(|rows: Vec<u64>| explode(rows[0]));
    assert_error(&failure(collated.blocking()), Panic, &["cannot collate", "sample 7", "unlucky"]);
}

#[test]
fn the_programs_own_error_keeps_its_cause() {
    let parsed = Dataset::from_vec(vec!["1", "x"])
        .par_map(|text, _| text.parse::<u8>().map_err(Error::other));
    let error = failure(parsed.on_corrupt(OnCorrupt::ReplaceUpTo(9)).blocking());
    assert_error(&error, Other, &["sample 1", "invalid digit"]);
    assert!(std::error::Error::source(&error).unwrap().is::<std::num::ParseIntError>());
}

#[test]
fn a_wholly_corrupt_dataset_fails_instead_of_searching_for_ever() {
    let ruined = Dataset::<u8>::from_fn(1 << 40, |_| Err(Error::corrupt("torn")));
    let error = failure(ruined.on_corrupt(OnCorrupt::ReplaceUpTo(u64::MAX)).batch(2).blocking());
    assert_error(&error, Corrupt, &["sample 0", "corrupt too"]);
}

#[test]
fn samples_of_other_shapes_are_named() {
    let ragged = Dataset::from_vec(vec![vec![0u8; 2], vec![0; 2], vec![0; 3]]).batch(3);
    assert_error(&failure(ragged.collate(Stack).blocking()), Config, &["sample 2", "[3]", "[2]"]);
}

struct Always(fn() -> Option<Step>);

impl Sampler for Always {
    fn settings(&self) -> String {
        "broken".into()
    }

    fn step(&self, _: &Epoch, _: Cursor) -> Result<Option<Step>> {
        Ok(self.0())
    }
}

#[test]
fn a_faulty_sampler_is_blamed() {
    let fault = |step| failure(ten().repeat().sample(Always(step)).blocking());
    assert_error(&fault(|| None), Config, &["\"broken\"", "no step in epoch 0"]);
    assert_error(&fault(|| Some(Step::next(0))), Config, &["0 rows"]);
    assert_error(&fault(|| Some(Step::of(vec![10]))), Config, &["index 10"]);
    assert_error(&fault(|| panic!("no plan")), Panic, &["no plan"]);
}
