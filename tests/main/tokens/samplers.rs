//! Length grouping and token budgets, against sequential references.

use crate::block_shuffle::recorded;
use crate::conformance::{Joined, conform_once, run_ranks};
use crate::support::{all, assert_error, failure, reference, rng};
use forebay::rand::RngExt;
use forebay::tokens::{LengthGrouped, Lengths, TokenBudget};
use forebay::{BlockShuffle, Dataset, ErrorKind, Rank, Tail};
use std::cmp::Reverse;

fn random_lengths(count: u64, range: std::ops::Range<u32>, seed: u64) -> Vec<u32> {
    let rng = &mut rng(seed);
    (0..count).map(|_| rng.random_range(range.clone())).collect()
}

#[test]
fn grouping_equals_the_sequential_reference() {
    for seed in 0..30 {
        let rng = &mut rng(seed);
        let (count, size) = (
            rng.random_range(8..if seed < 3 { 900 } else { 120 }),
            rng.random_range(1..if seed < 3 { 4 } else { 8 }),
        );
        let (lengths, tail) = (
            random_lengths(count, 0..300, seed),
            [Tail::Drop, Tail::Short, Tail::Pad][seed as usize % 3],
        );
        let (len, mut expected) = (|number: &u64| lengths[*number as usize], vec![]);
        for epoch in 0..2 {
            let mut order = reference::shuffled(count, seed, epoch);
            order.truncate(if tail == Tail::Drop {
                order.len() / size * size
            } else {
                order.len()
            });
            let span = size * (count as usize / (4 * size)).clamp(1, 50);
            order
                .chunks_mut(span)
                .for_each(|chunk| chunk.sort_by_key(|number| Reverse(len(number))));
            let longest =
                (0..order.len()).min_by_key(|&index| Reverse(len(&order[index]))).unwrap();
            order.swap(0, longest);
            expected.extend(order.chunks(size).map(|rows| Joined { epoch, rows: rows.into() }));
        }
        let sampler = LengthGrouped::new(Lengths::new(lengths.clone()), size).tail(tail);
        conform_once(
            &|| Dataset::from_fn(count, Ok).shuffle(seed).epochs(2).sample(sampler.clone()),
            &expected,
            size.min(4),
            rng,
        );
    }
}

#[test]
fn a_budget_equals_the_sequential_reference() {
    for seed in 0..30 {
        let rng = &mut rng(seed);
        let (count, window, tokens) =
            (rng.random_range(1..150), rng.random_range(1..40), rng.random_range(128..500));
        let (lengths, mut expected) =
            (random_lengths(count, 0..33, seed), Vec::<Joined<u64>>::new());
        let len = |number: &u64| lengths[*number as usize];
        for epoch in 0..2 {
            let mut order = reference::shuffled(count, seed, epoch);
            for (window_index, chunk) in order.chunks_mut(window).enumerate() {
                chunk.sort_by_key(|number| Reverse(len(number)));
                (0..window_index % 2).for_each(|_| chunk.reverse());
            }
            for number in order {
                let cost = |rows: &[u64]| {
                    (rows.len() as u32 + 1)
                        * rows
                            .iter()
                            .chain([&number])
                            .map(len)
                            .max()
                            .unwrap()
                            .max(1)
                            .next_multiple_of(4)
                };
                match expected
                    .last_mut()
                    .filter(|step| step.epoch == epoch && cost(&step.rows) <= tokens)
                {
                    Some(step) => step.rows.push(number),
                    None => expected.push(Joined { epoch, rows: vec![number] }),
                }
            }
        }
        let sampler = TokenBudget::new(Lengths::new(lengths.clone()), tokens.into())
            .window(window as u64)
            .multiple_of(4);
        conform_once(
            &|| Dataset::from_fn(count, Ok).shuffle(seed).epochs(2).sample(sampler.clone()),
            &expected,
            4,
            rng,
        );
    }
}

#[test]
fn a_budget_for_each_rank_holds_and_loses_nothing_across_rank_counts() {
    let (lengths, rng) = (random_lengths(500, 1..101, 0), &mut rng(0));
    let sampler = TokenBudget::new(Lengths::new(lengths.clone()), 256).per_rank().window(64);
    let make = || Dataset::from_fn(500, Ok).shuffle(1).sample(sampler.clone());
    let (first, checkpoint) = run_ranks(&make, 3, 11, rng);
    let (rest, _) = run_ranks(&|| make().resume(checkpoint.clone()), 5, usize::MAX, rng);
    let mut seen: Vec<_> = first.into_iter().chain(rest).flat_map(|step| step.rows).collect();
    seen.sort_unstable();
    assert!(seen.into_iter().eq(0..500));
    for batch in (0..5).flat_map(|rank| all(make().rank(Rank::new(rank, 5).unwrap()).blocking())) {
        assert!(batch.iter().all(|&number| lengths[number as usize] as usize * batch.len() <= 256));
    }
}

#[test]
fn grouping_leaves_under_three_percent_of_padding() {
    let lengths = random_lengths(20_000, 500..2049, 0);
    let batches = Dataset::from_vec(lengths.clone())
        .shuffle(1)
        .sample(LengthGrouped::new(Lengths::new(lengths.clone()), 32));
    let padded_tokens: u32 =
        all(batches.blocking()).iter().map(|batch| 32 * batch.iter().max().unwrap()).sum();
    let padding = 1.0 - f64::from(lengths.iter().sum::<u32>()) / f64::from(padded_tokens);
    println!("{:.2}% padding", 100.0 * padding);
    assert!((0.0..0.03).contains(&padding));
}

#[test]
fn sorting_by_length_reads_each_block_about_once_and_lets_it_go() {
    let lengths = Lengths::new(random_lengths(6000, 1..100, 0));
    for (is_shuffled, is_grouped) in [(false, false), (false, true), (true, false), (true, true)] {
        let (dataset, reads) = recorded(vec![30; 200]);
        let dataset = if is_shuffled {
            dataset.shuffle_blocks(BlockShuffle::new(1).lanes(2).window_bytes(2400))
        } else {
            dataset
        };
        let batches = match is_grouped {
            true => dataset.sample(LengthGrouped::new(lengths.clone(), 4)),
            false => dataset.sample(TokenBudget::new(lengths.clone(), 400).window(200)),
        };
        let (mut rows, mut max_alive) = (0, 0);
        for batch in batches.prefetch(1).memory_budget(0).blocking() {
            let alive =
                reads.lock().unwrap().iter().filter(|read| read.1.strong_count() > 0).count();
            (rows, max_alive) = (rows + batch.unwrap().len(), max_alive.max(alive));
        }
        // The longest sample's block is read once more, as is the one that it changes places with.
        let reads = reads.lock().unwrap().len();
        assert!(
            rows == 6000 && (200..=202).contains(&reads) && max_alive < 60,
            "{reads} reads, {max_alive} alive"
        );
    }
}

#[test]
fn lengths_that_do_not_fit_are_named() {
    let (three, lengths) = (|| Dataset::from_fn(3, Ok), Lengths::new([4, 90, 5]));
    let error = failure(
        three()
            .sample(TokenBudget::new(lengths.clone(), 100))
            .rank(Rank::new(0, 2).unwrap())
            .blocking(),
    );
    assert_error(
        &error,
        ErrorKind::Config,
        &["sample 1 has 90 tokens, but a rank's budget holds 50", "capped"],
    );
    assert_eq!(all(three().sample(TokenBudget::new(lengths.capped(5), 15)).blocking()).len(), 1);
    let error =
        failure(three().subset(0..2).sample(LengthGrouped::new(lengths.clone(), 1)).blocking());
    assert_error(&error, ErrorKind::Config, &["3 lengths for 2 samples"]);
    assert_error(
        &failure(three().sample(TokenBudget::new(lengths.clone(), 0)).blocking()),
        ErrorKind::Config,
        &["no row"],
    );

    let first = all(three().sample(LengthGrouped::new(lengths, 1)).blocking()).remove(0);
    let changed = three()
        .sample(LengthGrouped::new(Lengths::new([4, 9, 5]), 1))
        .resume(first.checkpoint().clone());
    assert_error(&failure(changed.blocking()), ErrorKind::Checkpoint, &["lengths"]);
}
