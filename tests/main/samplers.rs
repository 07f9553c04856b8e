//! Dynamic batches, resolutions and aspect buckets.

use crate::block_shuffle::sorted;
use crate::conformance::{Joined, conform, conform_once, run_ranks};
use crate::support::pictures::{encode, picture};
use crate::support::{all, assert_error, failure, reference, rng};
use forebay::rand::RngExt;
use forebay::rand::seq::IndexedRandom;
use forebay::{
    AspectBuckets, Batches, Cropping, Dataset, DynamicBatches, EncodedImage, ErrorKind, ImageBatch,
    Layout, Pool, Rank, Resolution, Tail,
};
use std::collections::HashSet;

#[derive(Clone, Copy, Debug, PartialEq)]
struct Bucket(usize);

/// A sample, with what the two pools drew.
type Row = (u64, Bucket, char);

fn dynamic(sizes: &[usize]) -> DynamicBatches {
    let buckets: Vec<_> = (0..sizes.len()).map(Bucket).collect();
    DynamicBatches::new().pool(['a', 'b', 'c']).pool(buckets).size_by_table(1, sizes.to_vec())
}

fn sampled(dataset: Dataset<u64>, sampler: DynamicBatches) -> Batches<Vec<Row>> {
    dataset.par_map(|n, row| Ok((n, *row.params()?, *row.params()?))).sample(sampler)
}

#[test]
fn any_dynamic_run_equals_the_sequential_reference() {
    for seed in 0..60 {
        let rng = &mut rng(seed);
        let sizes: Vec<usize> =
            (0..rng.random_range(1..6)).map(|_| rng.random_range(3..12)).collect();
        let (samples, shuffled) = (rng.random_range(11..150), rng.random());
        let tail = *[Tail::Drop, Tail::Short, Tail::Pad].choose(rng).unwrap();

        let mut expected = Vec::new();
        for epoch in 0..3 {
            let order = if shuffled {
                reference::shuffled(samples, seed, epoch)
            } else {
                (0..samples).collect()
            };
            let mut left = &order[..];
            for step in 0.. {
                let letter = ['a', 'b', 'c'][reference::drawn(3, seed, epoch, 0, step)];
                let bucket = reference::drawn(sizes.len() as u64, seed, epoch, 1, step);
                if left.is_empty() || tail == Tail::Drop && left.len() < sizes[bucket] {
                    break;
                }
                let rows = left.split_off(..sizes[bucket].min(left.len())).unwrap();
                expected.push(Joined {
                    epoch,
                    rows: rows.iter().map(|&n| (n, Bucket(bucket), letter)).collect(),
                });
            }
        }
        let dataset = Dataset::from_fn(samples, Ok).epochs(3);
        let dataset = if shuffled { dataset.shuffle(seed) } else { dataset.seed(seed) };
        conform_once(&|| sampled(dataset.clone(), dynamic(&sizes).tail(tail)), &expected, 3, rng);
    }
}

fn per_rank() -> Batches<Vec<Row>> {
    sampled(Dataset::from_fn(1000, Ok).shuffle(7), dynamic(&[4, 2, 1, 1]).per_rank())
}

#[test]
fn ranks_share_features_and_leave_out_less_than_a_batch() {
    for world in [1, 2, 3, 8] {
        let (steps, _) = run_ranks(&per_rank, world, usize::MAX, &mut rng(0));
        for Joined { rows, .. } in &steps {
            assert!(rows.iter().all(|row| (row.1, row.2) == (rows[0].1, rows[0].2)));
            assert_eq!(rows.len(), world * [4, 2, 1, 1][rows[0].1.0]);
        }
        let seen: Vec<_> = steps.iter().flat_map(|step| &step.rows).map(|row| row.0).collect();
        assert_eq!(seen.iter().collect::<HashSet<_>>().len(), seen.len());
        assert!(1000 - seen.len() < 4 * world, "{} on {world} ranks", seen.len());
    }
}

#[test]
fn sizes_per_rank_resume_on_other_ranks_from_the_same_sample() {
    let (head, checkpoint) = run_ranks(&per_rank, 8, 13, &mut rng(0));
    let (tail, _) =
        run_ranks(&|| per_rank().resume(checkpoint.clone()), 3, usize::MAX, &mut rng(1));
    let seen: Vec<_> =
        head.iter().chain(&tail).flat_map(|step| &step.rows).map(|row| row.0).collect();
    assert!(seen.len() > 1000 - 12 && reference::shuffled(1000, 7, 0).starts_with(&seen));
    let stored = serde_json::to_value(checkpoint).unwrap();
    assert_eq!(
        stored["sampler"],
        "batch sizes [4, 2, 1, 1] per rank by pool 1, cycles [[1, 2, 3], [1, 2, 3, 4]], tail usual"
    );
}

#[test]
fn a_constant_size_is_the_fixed_sampler() {
    let sizes = |samples, world, tail| {
        let sampler = DynamicBatches::new().size(4).per_rank().tail(tail);
        let rank = Rank::new(0, world).unwrap();
        let dataset = Dataset::from_fn(samples, Ok).shuffle(1).rank(rank);
        let rows = |batches: Batches<Vec<u64>>| {
            batches
                .blocking()
                .map(|batch| batch.map(|b| b.into_inner()).map_err(|e| e.to_string()))
                .collect::<Result<Vec<_>, _>>()
        };
        let dynamic = rows(dataset.clone().sample(sampler));
        assert_eq!(dynamic, rows(dataset.batch_per_rank(4).tail(tail)));
        dynamic.map(|batches| batches.iter().map(Vec::len).collect::<Vec<_>>())
    };
    assert_eq!(sizes(10, 2, Tail::Drop).unwrap(), [4]);
    assert_eq!(sizes(10, 1, Tail::Short).unwrap(), [4, 4, 2]);
    assert!(sizes(7, 2, Tail::Drop).unwrap_err().contains("7 samples do not fill one batch of 8"));
}

#[test]
fn weights_set_each_cycles_composition_and_a_budget_the_sizes() {
    let run = |weights: [f64; 3], steps| {
        let pool = Pool::new([3, 5, 50].map(Bucket)).weights(weights);
        let sampler =
            DynamicBatches::new().pool(pool).size_by_budget(0, 16, |views: &Bucket| views.0);
        let batches = Dataset::from_fn(1 << 40, Ok).shuffle(1).sample(sampler);
        all(batches.blocking().take(steps))
            .iter()
            .map(|batch| batch.len() as u64)
            .collect::<Vec<_>>()
    };
    let sizes = run([0.5, 1.0 / 3.0, 1.0 / 6.0], 60);
    assert!(sizes.chunks(6).all(|cycle| sorted(cycle.to_vec()) == [1, 3, 3, 5, 5, 5]));
    assert!(sizes.chunks(6).collect::<HashSet<_>>().len() > 5);

    let odd = run([std::f64::consts::PI, 1.0, 0.0], 4096);
    assert_eq!([5, 3].map(|size| odd.iter().filter(|&&n| n == size).count()), [3107, 989]);
}

#[test]
fn the_length_and_any_step_of_a_trillion_samples_come_by_arithmetic() {
    let batches = || sampled(Dataset::from_fn(1 << 40, Ok).epochs(3), dynamic(&[4, 2, 1, 1]));
    assert_eq!(batches().steps_left().unwrap(), Some(3 << 39));
    let late = batches().start_at_step((2 << 39) + 400).blocking().next().unwrap().unwrap();
    assert_eq!((late.epoch(), late[0].0), (2, 800));
    assert!(batches().start_at_step(u64::MAX).blocking().next().is_none());
}

#[test]
fn bad_samplers_are_refused_when_built() {
    let two = || DynamicBatches::new().pool([1u8, 2]);
    let weighted = |weights: &[f64]| {
        DynamicBatches::new().pool(Pool::new([1u8, 2]).weights(weights.to_vec())).size(1)
    };
    for (sampler, message) in [
        (two().pool([0u16; 0]).size(1), "pool 1: it is empty"),
        (two(), "no batch size"),
        (two().size(0), "must be at least 1"),
        (two().size_by_table(0, [4, 0]), "batch size 1 of [4, 0]"),
        (two().size_by_table(0, [4]), "2 values, but there are 1 batch sizes"),
        (two().size_by_table(1, [4, 2]), "pool 1 is to set the batch size, but there are 1 pools"),
        (two().size_by(0, |_: &u16| 1), "holds u8, not u16"),
        (two().size_by_budget(0, 0, |&n: &u8| n.into()), "must be at least 1"),
        (two().pool([3u8]).size(1), "two pools hold u8"),
        (weighted(&[1.0, -1.0]), "pool 0: weight 1 is -1"),
        (weighted(&[f64::NAN, 1.0]), "weight 0 is NaN"),
        (weighted(&[0.0, 0.0]), "add up to 0"),
        (weighted(&[1.0]), "2 values, but 1 weights"),
    ] {
        let batches = Dataset::from_fn(100, Ok).sample(sampler);
        assert_error(&batches.steps_per_epoch().unwrap_err(), ErrorKind::Config, &[message]);
        assert_error(&failure(batches.blocking()), ErrorKind::Config, &[message]);
    }
    // Before any step, though the first ones would have worked.
    let ranked = Dataset::from_fn(99, Ok).rank(Rank::new(0, 2).unwrap());
    let first = sampled(ranked, dynamic(&[8, 8, 8, 8, 8, 1])).blocking().next().unwrap();
    assert_error(&first.unwrap_err(), ErrorKind::Config, &["too small for 2 ranks"]);
}

#[test]
fn each_resolution_gives_what_a_collator_of_that_size_gives() {
    let file = EncodedImage::new(encode(&picture(90, 70, 1), image::ImageFormat::Png));
    let (square, wide) = (Resolution::new(14, 14), Resolution::new(14, 28));
    let images = |collator: ImageBatch| {
        let sampler = DynamicBatches::new().pool([square, wide]).size(2);
        let batches = Dataset::from_vec(vec![file.clone(); 16]).sample(sampler);
        all(batches.collate(collator.layout(Layout::Nhwc)).blocking())
    };
    let wide_crops =
        ImageBatch::new(14, 28, Cropping::random(0.08..=1.0, 1.5..=8.0 / 3.0)).flip(0.5);
    for (stepped, fixed) in [
        (ImageBatch::train(224), [ImageBatch::train(14), wide_crops]),
        // 8/7 of 14 by 28 is 16 by 32, which 70 by 90 covers at 25 by 32.
        (
            ImageBatch::eval(224),
            [
                ImageBatch::new(14, 14, Cropping::center(16)),
                ImageBatch::new(14, 28, Cropping::center(25)),
            ],
        ),
        (
            ImageBatch::new(1, 1, Cropping::cover()),
            [
                ImageBatch::new(14, 14, Cropping::center(14)),
                ImageBatch::new(14, 28, Cropping::center(22)),
            ],
        ),
    ] {
        let fixed = fixed.map(&images);
        for (step, batch) in images(stepped.sized_by_step()).iter().enumerate() {
            assert!(
                **batch
                    == *fixed[usize::from(*batch.params::<Resolution>().unwrap() == wide)][step]
            );
        }
    }
    let unsized_steps =
        Dataset::from_vec(vec![file]).batch(1).collate(ImageBatch::train(8).sized_by_step());
    assert_error(
        &failure(unsized_steps.blocking()),
        ErrorKind::Config,
        &["no parameters of type", "Resolution"],
    );
}

#[test]
fn aspect_buckets_keep_proportions_together_and_conform() {
    let buckets = [Resolution::new(8, 16), Resolution::new(12, 12), Resolution::new(16, 8)];
    let files: Vec<_> = (0..50)
        .map(|n| EncodedImage::new(format!("P5 {} 10 255 ", [19, 11, 6, 30][n % 4])))
        .collect();
    let sampler =
        AspectBuckets::new(buckets, files.iter().map(|file| file.size().unwrap()), 4).unwrap();
    let dataset =
        Dataset::from_fn(50, Ok).epochs(2).par_map(|n, row| Ok((n, *row.params::<Resolution>()?)));

    // The buckets have 25, 13 and 12 pictures.
    for (dataset, rows) in [(dataset.clone().shuffle(1), 24 + 12 + 12), (dataset, 50)] {
        let make = || dataset.clone().sample(sampler.clone());
        let (steps, _) = run_ranks(&make, 1, usize::MAX, &mut rng(0));
        let first: Vec<_> =
            steps.iter().filter(|step| step.epoch == 0).flat_map(|step| &step.rows).collect();
        assert!(first.iter().all(|(n, shape)| *shape == buckets[[0, 1, 2, 0][*n as usize % 4]]));
        assert_eq!((first.len(), first.iter().collect::<HashSet<_>>().len()), (rows, rows));
        assert_eq!(steps[0].rows == steps[steps.len() / 2].rows, rows == 50);
        conform(&make, &steps, 4);
    }
    assert_error(
        &failure(Dataset::from_fn(9, Ok).sample(sampler).blocking()),
        ErrorKind::Config,
        &["50 pictures"],
    );
}
