//! The block shuffle, subsets and splits, on a source that records its reads.

use crate::conformance::{Joined, conform, run_ranks};
use crate::support::{all, assert_error, eventually, failure, rng};
use forebay::rand::RngExt;
use forebay::{
    Block, BlockShuffle, Dataset, Error, ErrorKind, OnCorrupt, Rank, Result, Row, Rows, Source,
    Tail,
};
use std::collections::HashSet;
use std::ops::Range;
use std::sync::{Arc, Mutex, Weak};

pub type Reads = Arc<Mutex<Vec<(Range<u64>, Weak<()>)>>>;

/// Samples of 10 bytes, in blocks of these lengths.
struct Recorded(Vec<u64>, Reads);

impl Source for Recorded {
    type Sample = u64;
    type Fetched = ();

    fn len(&self) -> u64 {
        self.0.iter().sum()
    }

    fn blocks(&self) -> Vec<Block> {
        self.0.iter().map(|&samples| Block::new(samples, 10 * samples)).collect()
    }

    async fn fetch(&self, rows: &Rows) -> Result<()> {
        for (slot, index) in rows.indices().enumerate() {
            let read = async |piece: Range<u64>| {
                let alive = Arc::new(());
                self.1.lock().unwrap().push((piece.clone(), Arc::downgrade(&alive)));
                Ok((piece, alive))
            };
            assert!(rows.block(slot, read).await?.is_none_or(|block| block.0.contains(&index)));
        }
        Ok(())
    }

    fn load(&self, _: &(), row: &mut Row) -> Result<u64> {
        Ok(row.index())
    }
}

pub fn recorded(lengths: Vec<u64>) -> (Dataset<u64>, Reads) {
    let reads = Reads::default();
    (Dataset::new(Recorded(lengths, reads.clone())), reads)
}

pub fn sorted(values: impl IntoIterator<Item = u64>) -> Vec<u64> {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_unstable();
    values
}

pub fn indices_read(reads: &Reads) -> Vec<u64> {
    sorted(reads.lock().unwrap().drain(..).flat_map(|read| read.0))
}

#[test]
fn any_layout_gives_each_sample_once_an_epoch_and_conforms() {
    for seed in 0..25 {
        let rng = &mut rng(seed);
        let lengths =
            (0..rng.random_range(1..25)).map(|_| rng.random_range(0..12)).chain([9]).collect();
        let (dataset, size) = (recorded(lengths).0, rng.random_range(4..30));
        let settings = BlockShuffle::new(seed).window_bytes(rng.random_range(0..1500));
        let settings =
            if seed % 3 == 0 { settings } else { settings.lanes(rng.random_range(1..20)) };
        let make =
            || dataset.clone().shuffle_blocks(settings).epochs(2).batch(size).tail(Tail::Pad);

        // A step holds the next samples of the unbatched order, in some order of its own.
        let order = all(dataset.clone().shuffle_blocks(settings).epochs(2).blocking());
        let (steps, _) = run_ranks(&make, 1, usize::MAX, rng);
        let epochs = order.chunks(dataset.samples() as usize);
        assert!(
            epochs.clone().all(|epoch| sorted(epoch.to_vec()).into_iter().eq(0..dataset.samples()))
        );
        let expected =
            epochs.flat_map(|epoch| epoch.chunks(size)).map(|rows| sorted(rows.to_vec()));
        assert!(steps.iter().map(|step| sorted(step.rows.clone())).eq(expected), "seed {seed}");
        conform(&make, &steps, 4);
    }
}

#[test]
fn the_order_is_frozen() {
    let settings = BlockShuffle::new(42).lanes(2).window_bytes(140);
    let make = || recorded(vec![3, 4, 2, 3, 4]).0.shuffle_blocks(settings).batch(8);
    let (steps, checkpoint) = run_ranks(&make, 1, 2, &mut rng(0));
    assert_eq!(
        steps,
        [[2, 15, 13, 1, 8, 11, 4, 6], [12, 0, 14, 7, 10, 5, 9, 3]]
            .map(|rows| Joined { epoch: 0, rows: rows.into() })
    );
    assert_eq!(
        serde_json::to_value(checkpoint).unwrap()["shuffle"],
        "blocks db62a1f168000c1d in 2 lanes, windows of 140 bytes"
    );
}

#[test]
fn ranks_that_divide_the_lanes_read_nothing_twice() {
    let (dataset, reads) = recorded((0..200).map(|n| 7 + n % 5).collect());
    let settings = BlockShuffle::new(1).lanes(8).window_bytes(4000);
    for world in [1, 2, 8] {
        run_ranks(
            &|| dataset.clone().shuffle_blocks(settings).batch(24),
            world,
            usize::MAX,
            &mut rng(0),
        );
        assert!(reads.lock().unwrap().len() < 200 + 8);
        assert!(indices_read(&reads).into_iter().eq(0..1800), "{world} ranks");
    }
    all(dataset.batch(4).prefetch(1).blocking());
    assert!(indices_read(&reads).into_iter().eq(0..1800), "in order");
}

#[test]
fn only_the_current_windows_are_in_memory_and_refilled_by_a_resume() {
    let (dataset, reads) = recorded(vec![10; 1000]);
    let batches = |rank| {
        dataset
            .clone()
            .shuffle_blocks(BlockShuffle::new(1).lanes(4).window_bytes(2000))
            .rank(rank)
            .batch(8)
            .prefetch(1)
    };
    let alive = || reads.lock().unwrap().iter().filter(|read| read.1.strong_count() > 0).count();
    let mut running = batches(Rank::default()).blocking();
    let last =
        running.by_ref().take(600).inspect(|_| assert!(alive() <= 20 + 4, "{}", alive())).last();
    drop(running);
    eventually("the windows were freed", || alive() == 0);

    reads.lock().unwrap().clear();
    let resumed =
        batches(Rank::new(1, 2).unwrap()).resume(last.unwrap().unwrap().checkpoint().clone());
    all(resumed.blocking().take(5));
    // Two lanes, each in at most two windows of five blocks.
    assert!(reads.lock().unwrap().len() <= 20);
}

#[test]
fn other_lanes_windows_or_blocks_are_refused() {
    let settings = BlockShuffle::new(1).lanes(2);
    let batches = |lengths, settings| recorded(lengths).0.shuffle_blocks(settings).batch(2);
    let checkpoint = all(batches(vec![4, 4], settings).blocking())[0].checkpoint().clone();
    for other in [
        batches(vec![4, 4], settings.lanes(4)),
        batches(vec![4, 4], settings.window_bytes(9)),
        batches(vec![3, 5], settings),
    ] {
        assert_error(
            &failure(other.resume(checkpoint.clone()).blocking()),
            ErrorKind::Checkpoint,
            &["the shuffle was", "2 lanes"],
        );
    }
    assert_error(
        &failure(batches(vec![4], settings.lanes(0)).blocking()),
        ErrorKind::Config,
        &["1 lane"],
    );
}

#[test]
fn a_split_is_disjoint_complete_seeded_and_keeps_the_blocks() {
    for (samples, share, held) in [(1000, 0.1, 100), (103, 0.5, 52), (50, 0.9, 45), (2, 0.4, 1)] {
        let (dataset, reads) = recorded(vec![samples / 2, samples - samples / 2]);
        let sides = |seed| <[_; 2]>::from(dataset.clone().holdout(share, seed).unwrap());
        let [train, validation] =
            sides(1).map(|side| all(side.shuffle_blocks(BlockShuffle::new(3).lanes(1)).blocking()));
        assert!((2..=4).contains(&reads.lock().unwrap().len()));
        assert_eq!(validation.len(), held);
        assert!(sorted(train.into_iter().chain(validation.clone())).into_iter().eq(0..samples));
        let again = |seed| all(sides(seed)[1].clone().blocking());
        assert_eq!(again(1), sorted(validation));
        assert!((2..9).any(|seed| again(seed) != again(1)));
    }
    for share in [0.0, 1.0, 0.01, f64::NAN, -1.0] {
        assert_error(
            &Dataset::from_fn(10, Ok).holdout(share, 0).unwrap_err(),
            ErrorKind::Config,
            &["one side empty"],
        );
    }
}

#[test]
fn stand_ins_and_checkpoints_stay_within_their_side_of_a_split() {
    let torn =
        Dataset::from_fn(200, |n| if n % 3 == 0 { Err(Error::corrupt("torn")) } else { Ok(n) });
    let held: HashSet<_> =
        all(Dataset::from_fn(200, Ok).holdout(0.5, 1).unwrap().1.blocking()).into_iter().collect();
    let (train, validation) = torn.on_corrupt(OnCorrupt::ReplaceUpTo(200)).holdout(0.5, 1).unwrap();
    let batches = all(train.batch(10).blocking());
    assert!(batches.iter().flat_map(|batch| batch.iter()).all(|n| !held.contains(n)));
    let swapped = validation.batch(10).resume(batches[0].checkpoint().clone());
    assert_error(&failure(swapped.blocking()), ErrorKind::Checkpoint, &["fingerprint"]);
}

#[test]
fn a_subset_keeps_its_own_order() {
    let dataset = recorded(vec![5, 5]).0;
    assert_eq!(all(dataset.clone().subset([9, 2, 2, 7]).subset([0, 1, 2]).blocking()), [9, 2, 2]);
    assert_error(
        &failure(dataset.subset([10]).blocking()),
        ErrorKind::Config,
        &["sample 10", "10 samples"],
    );
}
