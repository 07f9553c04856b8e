//! Random runs against a sequential reference.

use crate::conformance::{Joined, conform_once, run_ranks};
use crate::support::{Rng, reference, rng};
use forebay::rand::seq::IndexedRandom;
use forebay::rand::{Rng as _, RngExt};
use forebay::{Dataset, Error, OnCorrupt, Tail};
use std::time::Duration;

/// A sample's index, and what each of the two maps drew for it.
type Sample = (u64, u64, u64);

#[derive(Clone, Debug)]
struct Case {
    samples: u64,
    size: usize,
    seed: u64,
    shuffled: bool,
    epochs: u64,
    tail: Tail,
    /// Each corrupt sample, with the stage that finds it out.
    corrupt: Vec<(u64, u8)>,
    slow: u64,
}

impl Case {
    fn random(rng: &mut Rng) -> Self {
        let most = *[4, 20, 130].choose(rng).unwrap();
        let samples = rng.random_range(1..=most);
        let count = rng.random_range(0..=samples / 3);
        Self {
            samples,
            size: rng.random_range(1..=samples.min(24)) as usize,
            seed: rng.random(),
            shuffled: rng.random_bool(0.7),
            epochs: rng.random_range(1..=3),
            tail: *[Tail::Drop, Tail::Short, Tail::Pad].choose(rng).unwrap(),
            corrupt: (0..count)
                .map(|_| (rng.random_range(0..samples), rng.random_range(0..3)))
                .collect(),
            slow: rng.random_range(0..11),
        }
    }

    fn dataset(&self) -> Dataset<Sample> {
        let checker = |stage| {
            let corrupt = self.corrupt.clone();
            move |index| match corrupt.contains(&(index, stage)) {
                true => Err(Error::corrupt("planted")),
                false => Ok(index),
            }
        };
        let (slow, [read, first, second]) = (self.slow, [0, 1, 2].map(checker));
        let source = Dataset::from_async_fn(self.samples, move |index| {
            let read = read(index);
            async move {
                if index % 37 == slow {
                    tokio::time::sleep(Duration::from_millis(1)).await;
                }
                read
            }
        });
        let mapped = source
            .par_map(move |index, row| {
                if index % 11 == slow {
                    std::thread::sleep(Duration::from_micros(200));
                }
                Ok((first(index)?, row.rng().next_u64()))
            })
            .par_map_async(move |(index, drawn), mut row| {
                let index = second(index);
                async move { Ok((index?, drawn, row.rng().next_u64())) }
            });
        let ordered =
            if self.shuffled { mapped.shuffle(self.seed) } else { mapped.seed(self.seed) };
        ordered.epochs(self.epochs).on_corrupt(OnCorrupt::ReplaceUpTo(self.samples))
    }

    /// The row at each position of an epoch. An evaluation does not count stand-ins.
    fn rows(&self, epoch: u64) -> Vec<Option<Sample>> {
        let Self { samples, seed, .. } = *self;
        let sound = |index: &u64| self.corrupt.iter().all(|bad| bad.0 != *index);
        let order = match self.shuffled {
            true => reference::shuffled(samples, seed, epoch),
            false => (0..samples).collect(),
        };
        let row = |(index, position)| {
            let index = match sound(&index) {
                true => index,
                false if self.tail != Tail::Drop => return None,
                false => {
                    reference::stand_ins(samples, seed, epoch, position).into_iter().find(sound)?
                }
            };
            let draw = |stage| reference::first_draw(seed, epoch, stage, position);
            Some((index, draw(1), draw(2)))
        };
        order.into_iter().zip(0..).map(row).collect()
    }

    fn steps(&self) -> Vec<Joined<Sample>> {
        let mut steps = Vec::new();
        for epoch in 0..self.epochs {
            for rows in self.rows(epoch).chunks(self.size) {
                if rows.len() == self.size || self.tail != Tail::Drop {
                    steps.push(Joined { epoch, rows: rows.iter().flatten().copied().collect() });
                }
            }
        }
        steps
    }
}

#[test]
fn any_run_equals_the_sequential_reference() {
    for seed in 0..200 {
        let rng = &mut rng(seed);
        let case = Case::random(rng);
        println!("seed {seed}: {case:?}");
        let make = || case.dataset().batch(case.size).tail(case.tail);
        conform_once(&make, &case.steps(), case.size.min(6), rng);
    }
}

#[test]
fn with_a_size_per_rank_another_rank_count_repeats_and_skips_nothing() {
    for seed in 0..60 {
        let rng = &mut rng(seed);
        let case = Case { tail: Tail::Short, ..Case::random(rng) };
        let size = rng.random_range(1..5);
        let make = || case.dataset().batch_per_rank(size).tail(Tail::Short);

        let (mut delivered, mut checkpoint) = (Vec::new(), None);
        for steps in [rng.random_range(1..9), rng.random_range(1..9), usize::MAX] {
            let (world, resumed) = (rng.random_range(1..=5), || make().resume(checkpoint.clone()));
            let (steps, last) = run_ranks(&resumed, world, steps, rng);
            delivered.extend(steps.into_iter().flat_map(|step| step.rows));
            checkpoint = last.or(checkpoint);
        }
        let expected: Vec<_> =
            (0..case.epochs).flat_map(|epoch| case.rows(epoch)).flatten().collect();
        assert_eq!(delivered, expected, "seed {seed}: {case:?}");
    }
}

#[test]
fn a_run_on_512_ranks_resumes_on_384() {
    let make = || Dataset::from_fn(5000, Ok).shuffle(3).batch(1024);
    let rng = &mut rng(0);
    let (before, checkpoint) = run_ranks(&make, 512, 1, rng);
    let (after, _) = run_ranks(&|| make().resume(checkpoint.clone()), 384, usize::MAX, rng);
    let rows: Vec<_> = before.into_iter().chain(after).flat_map(|step| step.rows).collect();
    assert_eq!(rows, reference::shuffled(5000, 3, 0)[..4096]);
}
