//! The suite that every source and sampler passes: whatever the threads, budgets, ranks and
//! restarts, the ranks' rows join to the expected steps.

use crate::support::{Rng, all, rng};
use forebay::rand::RngExt;
use forebay::rand::seq::IndexedRandom;
use forebay::{
    Batch, Batches, BlockShuffle, Checkpoint, Cursor, Dataset, Epoch, Rank, Result, Sampler, Step,
    Tail,
};
use std::fmt::Debug;

/// A global step, without its padding.
#[derive(Clone, Debug, PartialEq)]
pub struct Joined<T> {
    pub epoch: u64,
    pub rows: Vec<T>,
}

pub type Make<'a, T> = &'a dyn Fn() -> Batches<Vec<T>>;

/// Settings that must not change the output.
pub fn tuned_at_random<B: Send + 'static>(batches: Batches<B>, rng: &mut Rng) -> Batches<B> {
    let batches = batches.threads(rng.random_range(1..=5)).concurrency(rng.random_range(1..40));
    let batches = batches.sample_bytes(rng.random_range(0..100));
    let batches = batches.memory_budget(*[0, 300, 20_000, u64::MAX].choose(rng).unwrap());
    match rng.random_range(0..6) {
        0 => batches,
        depth => batches.prefetch(depth),
    }
}

/// Runs `world` ranks for up to `steps` steps, and checks that they agree with each other.
pub fn run_ranks<T: Send + 'static>(
    make: Make<T>,
    world: usize,
    steps: usize,
    rng: &mut Rng,
) -> (Vec<Joined<T>>, Option<Checkpoint>) {
    let run = |rank| {
        let batches = tuned_at_random(make().rank(Rank::new(rank, world).unwrap()), rng);
        let announced = batches.steps_left().unwrap().map_or(steps, |n| steps.min(n as usize));
        let batches = all(batches.blocking().take(steps));
        assert_eq!(batches.len(), announced, "rank {rank} of {world} announced other steps");
        batches.into_iter()
    };
    let mut ranks: Vec<_> = (0..world).map(run).collect();
    assert!(ranks.iter().all(|rank| rank.len() == ranks[0].len()), "the step counts differ");

    let (mut joined, mut last) = (Vec::new(), None);
    while let Some(slices) = ranks.iter_mut().map(Iterator::next).collect::<Option<Vec<Batch<_>>>>()
    {
        let (checkpoint, sizes) = (slices[0].checkpoint(), slices.iter().map(|slice| slice.len()));
        assert!(slices.iter().all(|slice| slice.checkpoint() == checkpoint));
        assert!(sizes.clone().max().unwrap() - sizes.min().unwrap() <= 1);
        assert!(checkpoint.to_string().len() < 1000);
        last = Some(checkpoint.to_string().parse().unwrap());
        let epoch = slices[0].epoch();
        let real = slices.into_iter().flat_map(|slice| {
            let padding = slice.padding().to_vec();
            slice.into_inner().into_iter().zip(padding).filter(|row| !row.1).map(|row| row.0)
        });
        joined.push(Joined { epoch, rows: real.collect() });
    }
    (joined, last)
}

/// Stops a run at a random step, resumes it on another number of ranks, and replays one step.
pub fn conform_once<T: PartialEq + Debug + Send + 'static>(
    make: Make<T>,
    expected: &[Joined<T>],
    most_ranks: usize,
    rng: &mut Rng,
) {
    let [before, after] = [(); 2].map(|()| rng.random_range(1..=most_ranks));
    let stop = rng.random_range(0..=expected.len());
    let (head, checkpoint) = run_ranks(make, before, stop, rng);
    assert_eq!(head, expected[..stop], "on {before} ranks");
    let (tail, _) = run_ranks(&|| make().resume(checkpoint.clone()), after, usize::MAX, rng);
    assert_eq!(tail, expected[stop..], "from step {stop}, on {before} and then {after} ranks");

    let step = rng.random_range(0..expected.len());
    let (replayed, _) = run_ranks(&|| make().start_at_step(step as u64), before, 1, rng);
    assert_eq!(replayed, expected[step..=step], "step {step}, replayed");
}

pub fn conform<T: PartialEq + Debug + Send + 'static>(
    make: Make<T>,
    expected: &[Joined<T>],
    most_ranks: usize,
) {
    (0..6).for_each(|seed| conform_once(make, expected, most_ranks, &mut rng(seed)));
}

/// Checks a source that should hold `samples`, in order and under both shuffles.
pub fn conform_source<T: Clone + PartialEq + Debug + Send + 'static>(
    dataset: &Dataset<T>,
    samples: &[T],
) {
    assert_eq!(all(dataset.clone().blocking()), samples);
    let size = samples.len().min(7);

    let steps = samples.chunks(size).map(|rows| Joined { epoch: 0, rows: rows.to_vec() });
    conform(&|| dataset.clone().batch(size), &steps.collect::<Vec<_>>(), size.min(4));

    let mut expected = Vec::new();
    for epoch in 0..2 {
        for indices in
            crate::support::reference::shuffled(samples.len() as u64, 5, epoch).chunks_exact(size)
        {
            let rows = indices.iter().map(|&index| samples[index as usize].clone()).collect();
            expected.push(Joined { epoch, rows });
        }
    }
    conform(&|| dataset.clone().shuffle(5).epochs(2).batch(size), &expected, size.min(4));

    let make = || {
        dataset.clone().shuffle_blocks(BlockShuffle::new(5).lanes(2)).batch(size).tail(Tail::Short)
    };
    let (mut seen, mut expected) = (Vec::new(), Vec::new());
    for batch in all(make().blocking()) {
        seen.extend_from_slice(batch.indices());
        let rows = batch.indices().iter().map(|&index| samples[index as usize].clone()).collect();
        expected.push(Joined { epoch: 0, rows });
    }
    seen.sort_unstable();
    assert!(seen.into_iter().eq(0..samples.len() as u64));
    conform(&make, &expected, size.min(4));
}

#[test]
fn vectors_and_closures_conform() {
    let samples: Vec<String> = (0..40).map(|n| format!("sample {n}")).collect();
    conform_source(&samples.iter().cloned().collect(), &samples);
    conform_source(&Dataset::from_fn(40, |n| Ok(format!("sample {n}"))), &samples);
    let later = |n| async move {
        tokio::task::yield_now().await;
        Ok(format!("sample {n}"))
    };
    conform_source(&Dataset::from_async_fn(40, later), &samples);
}

/// Steps of 3, 4, 5, … rows, from the end of the order backwards, each with a parameter.
struct Growing;

impl Sampler for Growing {
    fn settings(&self) -> String {
        "growing".into()
    }

    fn step(&self, epoch: &Epoch, cursor: Cursor) -> Result<Option<Step>> {
        let positions = cursor.offset()..cursor.offset() + 3 + cursor.epoch_step();
        let fits = positions.end <= epoch.samples();
        let indices = positions.map(|position| epoch.index(epoch.samples() - 1 - position));
        Ok(fits.then(|| Step::of(indices.collect()).with_params(cursor.epoch_step())))
    }
}

#[test]
fn a_sampler_of_the_users_conforms() {
    let make = || {
        let samples = Dataset::from_fn(14, Ok).par_map(|n, row| Ok((n, *row.params::<u64>()?)));
        samples.epochs(2).sample(Growing)
    };
    let steps = [vec![13, 12, 11], vec![10, 9, 8, 7], vec![6, 5, 4, 3, 2]];
    let expected = (0..2).flat_map(|epoch| {
        let rows =
            steps.iter().zip(0..).map(|(rows, step)| rows.iter().map(|&n| (n, step)).collect());
        rows.map(move |rows| Joined { epoch, rows })
    });
    conform(&make, &expected.collect::<Vec<_>>(), 3);
}
