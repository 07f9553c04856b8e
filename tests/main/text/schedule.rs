//! Mixtures whose weights follow a schedule.

use super::*;
use crate::conformance::run_ranks;
use crate::support::{assert_error, failure};
use forebay::{Batches, ErrorKind, Schedule};
use std::sync::atomic::Ordering::Relaxed;

/// Each sample is its source and its number.
fn mixed(schedule: &Schedule, sources: usize, size: usize) -> Batches<Vec<(usize, u64)>> {
    Batches::mix(
        (0..sources).map(|source| Dataset::from_fn(1 << 40, move |n| Ok((source, n)))),
        schedule,
        size,
    )
}

#[test]
fn each_source_keeps_to_its_share_and_goes_on_from_its_place() {
    let weights =
        [[5.0, 3.0, 2.0, 0.0, 0.01], [1.0, 0.0, 1.0, 2.0, 0.01], [0.0, 1.0, 1.0, 1.0, 0.0]];
    let schedule = Schedule::new(weights[0]).ramp(100..300, weights[1]).switch(400, weights[2]);
    let share =
        |phase: usize, source: usize| weights[phase][source] / weights[phase].iter().sum::<f64>();
    let (mut due, mut given) = ([0.0; 5], [0; 5]);
    for (step, batch) in all(mixed(&schedule, 5, 7).blocking().take(500)).into_iter().enumerate() {
        let done = ((step as f64 - 100.0) / 200.0).clamp(0.0, 1.0);
        let now = |source| {
            if step < 400 {
                share(0, source) * (1.0 - done) + share(1, source) * done
            } else {
                share(2, source)
            }
        };
        for &(source, number) in batch.iter() {
            assert_eq!(number, given[source]);
            assert!(now(source) > 0.0, "step {step} has source {source}");
            given[source] += 1;
        }
        for source in 0..5 {
            due[source] += 7.0 * now(source);
            assert!(
                (due[source] - given[source] as f64).abs() < 2.0,
                "step {step}: {due:?} {given:?}"
            );
        }
    }
}

#[test]
fn a_long_ramp_is_followed_closely_from_any_step() {
    let schedule = Schedule::new([1.0, 0.0]).ramp(0..1_000_000, [0.0, 1.0]);
    let batch =
        mixed(&schedule, 2, 1000).start_at_step(800_000).blocking().next().unwrap().unwrap();
    let late: Vec<_> = batch.iter().filter(|sample| sample.0 == 1).collect();
    assert!((796..=801).contains(&late.len()));
    assert!((late[0].1 as f64 / 320e6 - 1.0).abs() < 0.005);
}

#[test]
fn a_run_resumes_under_any_schedule_with_the_same_past() {
    let planned = Schedule::new([3.0, 1.0, 0.0]).ramp(5..50, [1.0, 1.0, 0.0]);
    let checkpoint = all(mixed(&planned, 3, 9).blocking().take(20))
        .remove(19)
        .checkpoint()
        .to_string()
        .parse()
        .ok();
    let steps = |batches: Batches<Vec<_>>, count| {
        Vec::from_iter(
            all(batches.blocking().take(count)).into_iter().map(|batch| batch.into_inner()),
        )
    };
    let rescaled =
        Schedule::new([0.75, 0.25, 0.0]).switch(2, [6.0, 2.0, 0.0]).ramp(5..50, [1.0, 1.0, 0.0]);
    for later in [
        planned.clone().switch(20, [0.0, 1.0, 2.0]),
        planned.clone().ramp(25..30, [0.0, 0.0, 1.0]),
        rescaled,
    ] {
        let unbroken = steps(mixed(&later, 3, 9), 40);
        assert_eq!(unbroken[..20], steps(mixed(&planned, 3, 9), 20));
        assert_eq!(
            steps(mixed(&later, 3, 9).resume(Option::clone(&checkpoint)), 20),
            unbroken[20..]
        );
    }
    for other in [
        planned.clone().switch(19, [0.0, 1.0, 2.0]),
        Schedule::new([3.0, 1.0, 0.0]).ramp(5..51, [1.0, 1.0, 0.0]),
    ] {
        let error = failure(mixed(&other, 3, 9).resume(Option::clone(&checkpoint)).blocking());
        assert_error(&error, ErrorKind::Checkpoint, &["other weights before step 20"]);
    }
}

#[test]
fn a_bad_schedule_is_refused() {
    let even = || Schedule::new([1.0, 1.0]);
    for (schedule, cause) in [
        (Schedule::new([1.0]), "1 weights for 2 datasets"),
        (even().switch(5, [0.0, 0.0]), "add up to 0"),
        (even().switch(5, [f64::NAN, 1.0]), "finite"),
        (even().switch(5, [1.0, 2.0]).switch(4, [2.0, 1.0]), "out of order"),
    ] {
        assert_error(&failure(mixed(&schedule, 2, 4).blocking()), ErrorKind::Config, &[cause]);
    }
}

#[test]
fn a_mixture_of_text_has_its_shares_of_tokens_on_any_ranks() {
    let documents = documents(200, 900);
    let (web, books) = (
        folder(&gzip_shards(&documents, 4)),
        folder(&plain_shards(&[1 << 20..(1 << 20) + 9000, 0..0], 1)),
    );
    let sources = [&web, &books]
        .map(|folder| as_rows(corpus(folder.path(), 200).blocking().unwrap()).shuffle(3));
    let schedule = Schedule::new([3.0, 1.0]).switch(20, [1.0, 3.0]);
    let make = || Batches::mix(sources.clone(), &schedule, 8);
    let (steps, _) = run_ranks(&make, 1, 40, &mut rng(0));
    let is_book = |row: &&Row| row.concat().iter().any(|&id| id >= 1 << 20);
    assert!(
        steps
            .iter()
            .map(|step| step.rows.iter().filter(is_book).count())
            .eq([2; 20].into_iter().chain([6; 20]))
    );
    let (head, checkpoint) = run_ranks(&make, 3, 17, &mut rng(1));
    let (tail, _) = run_ranks(&|| make().resume(checkpoint.clone()), 5, 23, &mut rng(2));
    assert_same(&[head, tail].concat(), &steps, "resumed");
}

#[test]
fn a_stand_in_comes_from_the_source_of_its_row() {
    let source = |source| {
        Dataset::from_fn(
            50,
            move |n| if n == 3 { Err(forebay::Error::corrupt("torn")) } else { Ok(source) },
        )
    };
    let batches =
        Batches::mix([0, 1].map(source), &Schedule::new([1.0, 0.0]).switch(9, [0.0, 1.0]), 5);
    let first =
        batches.on_corrupt(forebay::OnCorrupt::ReplaceUpTo(1)).blocking().next().unwrap().unwrap();
    assert_eq!((first.replaced().len(), &first[..]), (1, &[0; 5][..]));
}

#[test]
fn ranks_keep_to_their_lanes_in_a_mixture_or_are_warned() {
    crate::support::warnings::listen();
    let (folder, tokenizer) =
        (folder(&gzip_shards(&documents(1280, 1000), 640)), Counting::default());
    let rows = Records::open(folder.path())
        .text(tokenizer.clone())
        .packing(Packing::Split(32))
        .blocking()
        .unwrap();
    let tokenised = |world: usize, lanes| {
        let source = |seed| {
            rows.clone()
                .shuffle_blocks(forebay::BlockShuffle::new(seed).lanes(lanes).window_bytes(1))
        };
        tokenizer.made.store(0, Relaxed);
        for rank in (0..world).map(|index| forebay::Rank::new(index, world).unwrap()) {
            let batches =
                Batches::mix([1, 2].map(source), &Schedule::new([0.7, 0.3]), 128).rank(rank);
            // With no room to read ahead, only what these steps need is tokenised.
            all(batches.memory_budget(0).blocking().take(120));
        }
        tokenizer.made.load(Relaxed) as f64
    };
    let factor = tokenised(4, 64) / tokenised(1, 64);
    assert!(factor < 1.15, "{factor}");
    tokenised(7, 4);
    let warned = |world| {
        crate::support::warnings::lines_with(&format!(
            "{world} ranks share the lanes of the mixture"
        ))
        .len()
    };
    assert_eq!([warned(4), warned(7)], [0, 1]);
}
