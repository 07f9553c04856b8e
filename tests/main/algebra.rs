//! Joined, resized, mixed and weighted datasets.

use crate::block_shuffle::{indices_read, recorded, sorted};
use crate::conformance::{Joined, conform, conform_once, run_ranks};
use crate::support::pictures::{awkward_files, folder_of};
use crate::support::{Rng, all, assert_error, failure, reference, rng};
use forebay::rand::{Rng as _, RngExt};
use forebay::{BlockShuffle, Dataset, Error, ErrorKind, ImageFolder, OnCorrupt, Rank, Tail};

fn named(name: u64, samples: u64) -> Dataset<u64> {
    Dataset::from_fn(samples, move |index| Ok(name * 1000 + index))
}

/// The samples of each epoch.
type Model = Box<dyn Fn(u64) -> Vec<u64>>;

fn shuffled_model(inner: Model, seed: u64) -> Model {
    Box::new(move |epoch| {
        let samples = inner(epoch);
        reference::shuffled(samples.len() as u64, seed, epoch)
            .iter()
            .map(|&n| samples[n as usize])
            .collect()
    })
}

/// A random expression, as a dataset with no shuffle on top, and as plain vectors. Subsets of samples
/// that have moved are left to meaning.rs.
fn expression(depth: u32, rng: &mut Rng) -> (Dataset<u64>, Model) {
    if depth == 0 {
        let (name, samples) = (rng.random_range(0..99), rng.random_range(2..12));
        return (
            named(name, samples),
            Box::new(move |_| (0..samples).map(|n| name * 1000 + n).collect()),
        );
    }
    let ((dataset, model), (seed, size)) =
        (expression(depth - 1, rng), (rng.random(), rng.random_range(2..30)));
    match rng.random_range(0..6) {
        0 => (
            dataset.repeat_each(2),
            Box::new(move |epoch| model(epoch).iter().flat_map(|&n| [n, n]).collect()),
        ),
        1 if depth == 1 => {
            let numbers: Vec<_> =
                (0..size).map(|_| rng.random_range(0..dataset.samples())).collect();
            (
                dataset.subset(numbers.clone()),
                Box::new(move |epoch| numbers.iter().map(|&n| model(epoch)[n as usize]).collect()),
            )
        }
        2 => {
            let model = shuffled_model(model, seed);
            (
                dataset.seed(seed).resize(size),
                Box::new(move |epoch| {
                    model(epoch).into_iter().cycle().take(size as usize).collect()
                }),
            )
        }
        3 => {
            let (other, second) = expression(depth - 1, rng);
            let model = shuffled_model(model, seed);
            (
                dataset.shuffle(seed).append(other),
                Box::new(move |epoch| [model(epoch), second(epoch)].concat()),
            )
        }
        4 => {
            let pairs = dataset
                .clone()
                .pair(dataset.shuffle(seed))
                .par_map(|(a, b), _| Ok(a.wrapping_mul(31).wrapping_add(b)));
            let sums = move |epoch| {
                let samples = model(epoch);
                let partners = reference::shuffled(samples.len() as u64, seed, epoch);
                samples
                    .iter()
                    .zip(partners)
                    .map(|(a, b)| a.wrapping_mul(31).wrapping_add(samples[b as usize]))
                    .collect()
            };
            (pairs, Box::new(sums))
        }
        _ => {
            // With equal weights the two take turns.
            let (other, second) = expression(depth - 1, rng);
            let turns = move |epoch: u64| {
                let both =
                    (0..).flat_map(&model).zip((0..).flat_map(&second)).flat_map(<[_; 2]>::from);
                both.skip((epoch * size) as usize).take(size as usize).collect()
            };
            (Dataset::mix([(dataset, 1.0), (other, 1.0)]).resize(size), Box::new(turns))
        }
    }
}

#[test]
fn nested_algebra_equals_plain_vectors_on_any_ranks_and_after_any_resume() {
    for seed in 0..120 {
        let rng = &mut rng(seed);
        let (dataset, model) = expression(rng.random_range(1..4), rng);
        let (dataset, model) = if seed % 2 == 0 {
            (dataset.shuffle(seed), shuffled_model(model, seed))
        } else {
            (dataset, model)
        };
        let size = rng.random_range(1..9);
        let steps = |epoch| {
            model(epoch)
                .chunks(size)
                .map(|rows| Joined { epoch, rows: rows.to_vec() })
                .collect::<Vec<_>>()
        };
        println!("seed {seed}");
        conform_once(
            &|| dataset.clone().epochs(3).batch(size).tail(Tail::Short),
            &(0..3).flat_map(steps).collect::<Vec<_>>(),
            size.min(4),
            rng,
        );
    }
}

#[test]
fn twice_a_and_then_b() {
    let samples = all(named(1, 3).repeat_each(2).append(named(2, 2)).blocking());
    assert_eq!((samples[4], samples[6], samples.len()), (1002, 2000, 8));
}

#[test]
fn every_prefix_of_a_mixture_is_within_two_samples_of_each_share() {
    let rng = &mut rng(0);
    let random = (0..12)
        .map(|sources| (0..=sources * 4).map(|_| rng.random::<f64>().powi(sources % 5)).collect());
    let fibonacci = (0..14).map(|n| 1.618f64.powi(n)).collect();
    for weights in random.chain([fibonacci, vec![0.0, 1.0, 1e-9], vec![1.0; 37]]) {
        let (total, mut counts) = (weights.iter().sum::<f64>(), vec![0.0; weights.len()]);
        let mixed =
            Dataset::mix(weights.iter().zip(0..).map(|(&weight, name)| (named(name, 1), weight)));
        for (sample, taken) in all(mixed.blocking().take(5000)).into_iter().zip(1..) {
            counts[sample as usize / 1000] += 1.0;
            let gaps = counts
                .iter()
                .zip(&weights)
                .map(|(count, weight)| (count - f64::from(taken) * weight / total).abs());
            assert!(gaps.fold(0.0, f64::max) < 1.7, "{weights:?} after {taken}");
        }
    }
}

#[test]
fn each_source_of_a_mixture_keeps_its_own_epochs_and_shuffle() {
    let (blocks, reads) = recorded(vec![10; 40]);
    let sources = [
        blocks.shuffle_blocks(BlockShuffle::new(1).lanes(4).window_bytes(1000)),
        named(1, 7).shuffle(2),
        named(2, 5),
    ];
    let mixed = || Dataset::mix(sources.clone().into_iter().zip([2.0, 1.0, 1.0]));
    let samples = all(mixed().resize(800).blocking());
    assert!(indices_read(&reads).into_iter().eq(0..400));
    for (source, name) in sources.iter().zip(0..) {
        let own: Vec<_> = samples.iter().copied().filter(|sample| sample / 1000 == name).collect();
        assert_eq!(own, all(source.clone().repeat().blocking().take(own.len())));
    }

    let make = || mixed().resize(400).epochs(2).batch(16);
    let (steps, _) = run_ranks(&make, 1, usize::MAX, &mut rng(0));
    assert!(
        steps
            .iter()
            .map(|step| sorted(step.rows.clone()))
            .eq(samples.chunks(16).map(|rows| sorted(rows.to_vec())))
    );
    conform(&make, &steps, 4);
}

#[test]
fn a_thousand_sources_mix_for_ever_with_a_small_checkpoint() {
    let mixed = |last: f64| {
        Dataset::mix((0..1000).map(|n| {
            (named(n, 900).shuffle(n).tag("v1"), if n == 999 { last } else { 1.0 + n as f64 })
        }))
        .batch(8)
    };
    assert_eq!(mixed(1.0).steps_left().unwrap(), None);
    let late = all(mixed(1.0).start_at_step(1 << 50).blocking().take(2));
    let checkpoint = late[0].checkpoint().clone();
    assert!(checkpoint.to_string().len() < 1000);
    assert_eq!(*all(mixed(1.0).resume(checkpoint.clone()).blocking().take(1))[0], *late[1]);
    assert_error(
        &failure(mixed(2.0).resume(checkpoint).blocking()),
        ErrorKind::Checkpoint,
        &["fingerprint"],
    );
}

#[test]
fn appended_sources_are_block_shuffled_together() {
    let [(first, reads), (second, more_reads)] = [vec![5; 9], vec![3; 5]].map(recorded);
    let joined = first
        .append(second.par_map(|n, _| Ok(n + 45)))
        .shuffle_blocks(BlockShuffle::new(1).lanes(1));
    assert!(sorted(all(joined.blocking())).into_iter().eq(0..60));
    assert_eq!([&reads, &more_reads].map(|reads| reads.lock().unwrap().len()), [9, 5]);
}

#[test]
fn the_sides_of_a_pair_draw_their_own_numbers_and_are_replaced_together() {
    let drawing = || {
        named(0, 20).par_map(|n, row| {
            if n == 3 { Err(Error::corrupt("torn")) } else { Ok((n, row.rng().next_u64())) }
        })
    };
    assert_error(
        &failure(named(0, 20).pair(drawing()).blocking()),
        ErrorKind::Corrupt,
        &["3 with 3", "torn"],
    );
    let pairs = all(drawing().pair(drawing()).on_corrupt(OnCorrupt::ReplaceUpTo(1)).blocking());
    assert!(pairs.iter().all(|(a, b)| a.0 == b.0 && a.0 != 3 && a.1 != b.1));
}

#[test]
fn weighted_draws_follow_their_weights_and_conform() {
    let weighted = || Dataset::from_fn(5, Ok).weighted([0.0, 1.0, 3.0, 6.0, 0.0], 1);
    for drawn in
        [all(weighted().resize(10_000).blocking()), all(weighted().epochs(2000).blocking())]
    {
        let counts =
            [0, 1, 2, 3, 4].map(|n| drawn.iter().filter(|&&drawn| drawn == n).count() as f64);
        let chi_square: f64 = counts[1..4]
            .iter()
            .zip([1000.0, 3000.0, 6000.0])
            .map(|(n, due)| (n - due).powi(2) / due)
            .sum();
        assert!(counts[0] + counts[4] == 0.0 && chi_square < 13.8, "{counts:?}"); // The 99.9th percentile.
    }
    let order = all(weighted().resize(12).epochs(2).blocking());
    let steps = order
        .chunks(4)
        .zip(0..)
        .map(|(rows, step)| Joined { epoch: step / 3, rows: rows.to_vec() });
    conform(&|| weighted().resize(12).epochs(2).batch(4), &steps.collect::<Vec<_>>(), 4);
}

#[test]
fn a_balanced_folder_gives_each_class_equally_often() {
    let files: Vec<_> = awkward_files(60)
        .into_iter()
        .zip(0..)
        .filter(|(_, n)| n % 3 == 0 || *n < 3)
        .map(|file| file.0)
        .collect();
    let folder = folder_of(&files);
    let photos = ImageFolder::open(folder.path()).blocking().unwrap();
    let labels = photos.labels().unwrap();
    assert_eq!(labels, [&[0][..], &[1; 20], &[2]].concat());
    let drawn = all(photos.balanced(&labels, 1).resize(3000).blocking());
    // Four standard deviations.
    assert!(
        (0..3).all(|label| drawn
            .iter()
            .filter(|sample| sample.label == label)
            .count()
            .abs_diff(1000)
            < 104)
    );
    assert_eq!(named(0, 3).labels(), None);
}

#[test]
fn the_orders_and_fingerprints_are_frozen() {
    let weighted = named(2, 3).weighted([1.0, 2.0, 3.0], 5);
    let mixed = Dataset::mix([
        (named(1, 2).repeat_each(2).append(named(3, 1)), 0.3),
        (weighted, 0.5),
        (named(4, 9).resize(2), 0.2),
    ]);
    let batch =
        all(mixed.resize(10).pair(named(0, 10)).par_map(|pair, _| Ok(pair.0)).batch(10).blocking())
            .remove(0);
    let fingerprint = serde_json::to_value(batch.checkpoint()).unwrap()["fingerprint"].clone();
    assert_eq!(
        (batch.into_inner(), fingerprint),
        (
            vec![2002, 1000, 2002, 4000, 2000, 1000, 2001, 4004, 2002, 1001],
            "232160be9c2b23cb".into()
        )
    );
}

#[test]
fn impossible_algebra_is_an_error() {
    let (a, mixed) = (|| named(0, 4), || Dataset::mix([(named(0, 4), 1.0)]));
    for (dataset, message) in [
        (Dataset::mix([]), "there is no dataset"),
        (Dataset::mix([(a(), 1.0), (a(), -2.0)]), "weight 1 is -2"),
        (Dataset::mix([(a(), f64::NAN)]), "weight 0 is NaN"),
        (mixed().shuffle(1), "endless mixture cannot be shuffled"),
        (mixed().append(a()), "give a mixture a length"),
        (a().repeat_each(u64::MAX), "too long"),
        (a().append(a().epochs(2)), "dataset 1: `epochs`, `repeat` and `rank` must come after"),
        (a().rank(Rank::new(0, 2).unwrap()).append(a()), "must come after"),
        (a().append(a().subset([4])), "sample 4"),
        (a().pair(named(0, 5)).par_map(|pair, _| Ok(pair.0)), "4 and 5 samples"),
        (a().weighted([1.0; 3], 0), "3 weights or labels for 4 samples"),
        (a().weighted([1.0, f64::INFINITY, 1.0, 1.0], 0), "weight 1 is inf"),
    ] {
        assert_error(&failure(dataset.blocking()), ErrorKind::Config, &[message]);
    }
    for empty in [
        a().resize(0),
        a().repeat_each(0),
        a().subset([]).resize(5),
        Dataset::mix([(a().subset([]), 1.0)]),
    ] {
        assert_error(&failure(empty.repeat().blocking()), ErrorKind::NotFound, &["no samples"]);
    }
    assert_error(
        &mixed().batch(2).steps_per_epoch().unwrap_err(),
        ErrorKind::Config,
        &["endless", "resize"],
    );
    assert_error(
        &a().resize(8).holdout(0.5, 0).unwrap_err(),
        ErrorKind::Config,
        &["from epoch to epoch"],
    );
}
