//! Random trees of combinators, samplers and policies, against a model that works on lists. It checks
//! what the batches mean, and that all threads, ranks and resumes give the same ones.

use crate::block_shuffle::{recorded, sorted};
use crate::conformance::{Joined, conform_once, run_ranks};
use crate::support::{Rng, all, rng};
use forebay::rand::RngExt;
use forebay::rand::seq::{IndexedRandom, SliceRandom};
use forebay::tokens::{LengthGrouped, Lengths, Sequence, TokenBudget};
use forebay::{
    AspectBuckets, Batches, BlockShuffle, Dataset, DynamicBatches, Error, OnCorrupt, Resolution,
    Tail,
};
use std::collections::{BTreeMap, BTreeSet};

/// A dataset of numbers that differ from source to source, and what it should hold.
#[derive(Clone)]
struct Tree {
    dataset: Dataset<u64>,
    /// The sample that each row of a table is for, and its share of an epoch.
    table: Vec<(u64, f64)>,
    /// Whether each epoch has each row once.
    is_exact: bool,
    is_appended: bool,
}

impl Tree {
    fn new(dataset: Dataset<u64>, mut table: Vec<(u64, f64)>, is_exact: bool) -> Self {
        let total: f64 = table.iter().map(|row| row.1).sum();
        table.iter_mut().for_each(|row| row.1 /= total);
        Self { dataset, table, is_exact, is_appended: false }
    }

    fn column<T>(&self, value: impl Fn(u64) -> T) -> Vec<T> {
        self.table.iter().map(|row| value(row.0)).collect()
    }

    fn scaled(&self, factor: impl Fn(u64) -> f64) -> Vec<(u64, f64)> {
        self.table.iter().map(|&(sample, share)| (sample, share * factor(sample))).collect()
    }

    /// The share of the samples in each group.
    fn shares(&self, group: impl Fn(u64) -> u64) -> BTreeMap<u64, f64> {
        let mut shares = BTreeMap::new();
        self.table.iter().for_each(|row| *shares.entry(group(row.0)).or_default() += row.1);
        shares
    }
}

fn length(sample: u64) -> u32 {
    [3, 4, 5, 6, 40, 90][(sample * 7 % 6) as usize]
}

fn class(sample: u64) -> u64 {
    u64::from(sample.is_multiple_of(5))
}

fn shape(sample: u64) -> Resolution {
    BUCKETS[usize::from(sample.is_multiple_of(3))]
}

const BUCKETS: [Resolution; 2] = [Resolution::new(2, 4), Resolution::new(4, 2)];

fn leaf(names: &mut u64, rng: &mut Rng) -> Tree {
    *names += 1000;
    let (name, blocks) = (*names, (0..rng.random_range(4..9)).map(|_| rng.random_range(6..12)));
    let dataset = recorded(blocks.collect()).0.par_map(move |index, _| Ok(name + index));
    let table = (0..dataset.samples()).map(|index| (name + index, 1.0)).collect();
    Tree::new(dataset, table, true)
}

fn shuffled_at_random(tree: Tree, rng: &mut Rng) -> Tree {
    let blocks = BlockShuffle::new(rng.random()).lanes(2).window_bytes(400);
    let dataset = match rng.random_range(0..3) {
        0 => tree.dataset,
        1 => tree.dataset.shuffle(rng.random()),
        _ => tree.dataset.shuffle_blocks(blocks),
    };
    Tree { dataset, ..tree }
}

fn tree(depth: u32, names: &mut u64, rng: &mut Rng) -> Tree {
    if depth == 0 {
        return shuffled_at_random(leaf(names, rng), rng);
    }
    let (one, size) = (tree(depth - 1, names, rng), rng.random_range(60..200));
    let (dataset, len) = (one.dataset.clone(), one.dataset.samples());
    match rng.random_range(0..8) {
        0 => {
            let table = one.table.iter().flat_map(|&row| [row; 2]).collect();
            Tree::new(dataset.repeat_each(2), table, one.is_exact)
        }
        1 => Tree::new(dataset.resize(size), one.table, false),
        2 => {
            let weight = |sample| (sample % 4) as f64;
            Tree::new(dataset.weighted(one.column(weight), size), one.scaled(weight), false)
        }
        3 => {
            let classes = one.shares(class);
            let table = one.scaled(|sample| 1.0 / classes[&class(sample)].max(f64::MIN_POSITIVE));
            Tree::new(dataset.balanced(&one.column(class), size), table, false)
        }
        4 if one.is_exact => {
            let mut numbers: Vec<_> = (0..len).filter(|_| rng.random_bool(0.8)).collect();
            if rng.random() {
                numbers.shuffle(rng);
            }
            let table = numbers.iter().map(|&number| one.table[number as usize]).collect();
            Tree::new(dataset.subset(numbers), table, true)
        }
        5 => {
            let other = tree(depth - 1, names, rng);
            let table = [one.scaled(|_| 3.0), other.table].concat();
            Tree::new(
                Dataset::mix([(dataset, 3.0), (other.dataset, 1.0)]).resize(size),
                table,
                false,
            )
        }
        _ => {
            let other = tree(depth - 1, names, rng);
            let other_len = other.dataset.samples() as f64;
            let table = [one.scaled(|_| len as f64), other.scaled(|_| other_len)].concat();
            let joined =
                Tree::new(dataset.append(other.dataset), table, one.is_exact && other.is_exact);
            let joined = Tree { is_appended: true, ..joined };
            if rng.random() { shuffled_at_random(joined, rng) } else { joined }
        }
    }
}

fn for_each_tree(count: u64, check: impl Fn(Tree, &mut Rng)) {
    for seed in 0..count {
        println!("seed {seed}");
        let rng = &mut rng(seed);
        check(tree(rng.random_range(1..4), &mut 0, rng), rng);
    }
}

fn rows(dataset: Dataset<u64>, epochs: u64) -> Vec<u64> {
    let batches = dataset.epochs(epochs).batch(4096).tail(Tail::Short);
    all(batches.blocking()).into_iter().flat_map(|batch| batch.into_inner()).collect()
}

#[test]
fn each_sample_gets_its_share_and_none_with_no_weight_is_drawn() {
    for_each_tree(80, |tree, _| {
        if tree.is_exact {
            return assert_eq!(
                sorted(rows(tree.dataset.clone(), 1)),
                sorted(tree.column(|sample| sample))
            );
        }
        let (drawn, each) = (rows(tree.dataset.clone(), 60), tree.shares(|sample| sample));
        assert!(drawn.iter().all(|sample| each[sample] > 0.0));
        for group in [class, |sample| sample % 4, |sample| sample / 1000] {
            for (name, share) in tree.shares(group) {
                let count = drawn.iter().filter(|&&sample| group(sample) == name).count();
                // Six standard deviations of 3,600 independent draws.
                assert!(
                    (count as f64 / drawn.len() as f64 - share).abs() < 0.05,
                    "{name}: {share}"
                );
            }
        }
    });
}

#[test]
fn the_sides_of_a_split_share_no_sample_in_any_epoch() {
    for_each_tree(80, |tree, rng| {
        let side = |is_held: bool| {
            let rows = (0..).zip(&tree.table).filter(|(_, row)| (row.0 % 3 == 1) == is_held);
            tree.dataset.clone().subset(rows.map(|(number, _)| number))
        };
        // There the numbers could be places in the epoch, and are taken as those with a warning.
        let is_ambiguous = tree.is_appended && tree.dataset.samples() != tree.table.len() as u64;
        for is_held in [false, true].into_iter().filter(|_| !is_ambiguous) {
            assert!(rows(side(is_held), 5).iter().all(|sample| (sample % 3 == 1) == is_held));
        }
        let samples = BTreeSet::from_iter(tree.column(|sample| sample));
        if tree.is_exact && samples.len() == tree.table.len() {
            let (train, validation) = tree.dataset.epochs(3).holdout(0.2, rng.random()).unwrap();
            let held = all(validation.batch(7).blocking())
                .into_iter()
                .flat_map(|batch| batch.into_inner());
            let trained = BTreeSet::from_iter(rows(train, 5));
            assert_eq!(sorted(held.chain(trained)), Vec::from_iter(samples));
        }
    });
}

#[test]
fn budgets_and_buckets_hold_for_stand_ins_too_on_any_ranks() {
    for_each_tree(60, |tree, rng| {
        let lengths = Lengths::new(tree.column(length));
        let is_corrupt = |sample: &u64| sample % 23 == 9;
        let torn = move |sample, _: &mut _| {
            if is_corrupt(&sample) { Err(Error::corrupt("torn")) } else { Ok(sample) }
        };
        let dataset =
            tree.dataset.clone().par_map(torn).on_corrupt(OnCorrupt::ReplaceUpTo(1000)).epochs(2);
        let kind = *["budget", "buckets", "grouped", "dynamic", "evaluation"].choose(rng).unwrap();
        let make = || -> Batches<Vec<u64>> {
            let dataset = dataset.clone();
            match kind {
                "budget" => dataset.sample(TokenBudget::new(lengths.clone(), 400).window(50)),
                "buckets" => {
                    dataset.sample(AspectBuckets::new(BUCKETS, tree.column(shape), 4).unwrap())
                }
                "grouped" => dataset.sample(LengthGrouped::new(lengths.clone(), 4)),
                "dynamic" => {
                    dataset.sample(DynamicBatches::new().pool([0u8, 1]).size_by_table(0, [4, 6]))
                }
                _ => dataset.batch(6).tail(Tail::Pad),
            }
        };
        for batch in all(make().blocking()) {
            let longest = batch.iter().map(|&sample| length(sample)).max().unwrap();
            let is_stand_in = |row| batch.replaced().iter().any(|replaced| replaced.row == row);
            let own = || {
                batch.iter().zip(0..).filter(|&(_, row)| !batch.padding()[row] || is_stand_in(row))
            };
            assert!(!batch.iter().any(is_corrupt));
            match kind {
                "budget" => assert!(longest * batch.len() as u32 <= 400, "{:?}", *batch),
                "buckets" => assert!(own().all(|row| shape(*row.0) == *batch.params().unwrap())),
                // The epoch's longest sample changes places with another.
                "grouped" if batch.replaced().is_empty() => {
                    let lengths: Vec<_> = own().map(|row| length(*row.0)).skip(1).collect();
                    assert!(
                        lengths.windows(2).filter(|pair| pair[0] < pair[1]).count() <= 1,
                        "{lengths:?}"
                    );
                }
                _ => {}
            }
        }
        let (steps, _) = run_ranks(&make, 1, usize::MAX, rng);
        if kind == "evaluation" && tree.is_exact {
            let counted = steps
                .iter()
                .filter(|step| step.epoch == 0)
                .flat_map(|Joined { rows, .. }| rows.clone());
            let sound =
                tree.column(|sample| sample).into_iter().filter(|sample| !is_corrupt(sample));
            assert_eq!(sorted(counted), sorted(sound));
        }
        conform_once(&make, &steps, 4, rng);
    });
}

#[test]
fn lengths_that_are_read_from_a_dataset_follow_its_samples() {
    for_each_tree(20, |tree, _| {
        let sequences = tree
            .dataset
            .clone()
            .par_map(|sample, _| Ok(Sequence::new(vec![0; length(sample) as usize])));
        assert_eq!(Lengths::of(&sequences).unwrap().as_slice(), tree.column(length));
    });
}
