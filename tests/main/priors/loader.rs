//! The loader.

use super::{assert_frequency, batches, dataset, filled};
use crate::conformance::tuned_at_random;
use crate::support::{all, assert_error, failure, rng};
use forebay::prior::{Bag, Gp, Hyper, Mlp, PriorLoader, Request, Split, Table};
use forebay::{ErrorKind, Rank};

fn blank() -> PriorLoader {
    PriorLoader::new(|request: &mut Request| filled(request, 0.0)).features(1).batch(1)
}

#[test]
fn threads_ranks_resumes_and_replays_give_the_same_datasets() {
    let make = || {
        let bag = Bag::with_logits(
            vec![Box::new(Bag::tabpfn()), Box::new(Mlp::new()), Box::new(Gp::new())],
            [2.0, 0.5],
        );
        let loader = PriorLoader::new(bag.group_size(3))
            .rows_between(10..=24)
            .dynamic_batch(1.0)
            .features(4)
            .batch(6);
        loader
            .split(Split::weighted(4..20, 1.0))
            .steps_per_epoch(3)
            .seed(7)
            .build()
            .unwrap()
            .epochs(3)
    };
    let (whole, rng) = (all(make().threads(1).blocking()), &mut rng(0));
    assert!(whole.len() == 9 && whole[0].y != whole[3].y);
    for (world, from) in [(1, 0), (4, 2), (5, 4), (2, 8)] {
        let run = |rank| {
            let batches = tuned_at_random(make().rank(Rank::new(rank, world).unwrap()), rng);
            let resumes = from > 0 && rank % 2 == 0;
            all(if resumes {
                batches.resume(whole[from - 1].checkpoint().clone())
            } else {
                batches.start_at_step(from as u64)
            }
            .blocking())
        };
        let ranks: Vec<_> = (0..world).map(run).collect();
        for (step, expected) in whole[from..].iter().enumerate() {
            let parts = ranks.iter().map(|rank| &rank[step]);
            assert!(
                parts.clone().all(|part| part.split == expected.split
                    && part.checkpoint() == expected.checkpoint())
            );
            let joined =
                parts.flat_map(|part| (0..part.origins.len()).map(|column| dataset(part, column)));
            assert!(
                joined.eq((0..expected.origins.len()).map(|column| dataset(expected, column))),
                "step {step} from {from} on {world}"
            );
        }
    }

    let changed = |prior: Gp| PriorLoader::new(prior).rows(4).build().unwrap();
    let checkpoint = changed(Gp::new()).blocking().next().unwrap().unwrap().checkpoint().clone();
    assert_error(
        &failure(changed(Gp::new().noise(0.2)).resume(checkpoint).blocking()),
        ErrorKind::Checkpoint,
        &["0.2"],
    );
}

#[test]
fn split_positions_follow_their_weights() {
    for (split, fractions) in [
        (Split::weighted(0..3, 1.0), [2.0 / 11.0, 3.0 / 11.0, 6.0 / 11.0]),
        (Split::uniform(1..99), [0.0, 0.5, 0.5]),
    ] {
        let all = batches(blank().rows(3).split(split), 3000);
        (0..3).for_each(|position| {
            assert_frequency(
                all.iter().map(|batch| batch.split == Some(position)),
                fractions[position],
            )
        });
    }
}

#[test]
fn shorter_steps_get_more_datasets() {
    let all = batches(blank().batch(3).rows_between(2..=5).dynamic_batch(2.0), 100);
    let shapes: std::collections::BTreeSet<_> = all.iter().map(|batch| batch.y.shape()).collect();
    assert!(shapes.into_iter().eq([[2, 18], [3, 6], [4, 3], [5, 3]]));
}

#[test]
fn a_prior_is_told_the_shape_the_split_the_epoch_and_the_hyperparameters() {
    let echo = |request: &mut Request| {
        let x = (0..request.rows() * request.features()).map(|n| n as f32).collect();
        let y = vec![
            request.split().unwrap() as f32,
            request.epoch() as f32,
            request.hyperparameter("depth")? as f32,
        ];
        Table::from_rows(x, y)
    };
    let loader = PriorLoader::new(echo)
        .rows(3)
        .features(2)
        .batch(2)
        .split(Split::uniform(2..3))
        .steps_per_epoch(1);
    let last = all(loader
        .clone()
        .hyperparameter("depth", Hyper::Uniform(5.0, 6.0))
        .build()
        .unwrap()
        .epochs(2)
        .blocking())
    .remove(1);
    assert_eq!(
        (last.x.row(1), &last.y.as_slice()[..4]),
        (&[2.0, 3.0, 2.0, 3.0][..], &[2.0, 2.0, 1.0, 1.0][..])
    );
    assert!(
        last.y == last.target_y
            && last.y.row(2)[0] == last.y.row(2)[1]
            && (5.0..6.0).contains(&last.y.row(2)[0])
    );
    assert_error(
        &failure(loader.build().unwrap().blocking()),
        ErrorKind::Config,
        &["no hyperparameter `depth`"],
    );
}

#[test]
fn impossible_shapes_are_refused() {
    for (loader, fault) in [
        (blank().rows(0), "0 to 0 rows"),
        (blank().batch(0), "a batch of 0"),
        (blank().features(usize::MAX), "2^30 values"),
        (blank().steps_per_epoch(0), "an epoch of 0 steps"),
        (blank().dynamic_batch(f64::NAN), "exponent NaN"),
    ] {
        assert_error(&loader.build().unwrap_err(), ErrorKind::Config, &[fault]);
    }
    assert_error(
        &blank().rows(5).split(Split::uniform(5..9)).build().unwrap_err(),
        ErrorKind::Config,
        &["below 5 rows"],
    );
}

#[test]
fn a_size_for_each_rank_gives_each_that_many_datasets() {
    for world in [1, 3] {
        let loader = blank().rows(4).batch_per_rank(2).build().unwrap();
        let batch = loader.rank(Rank::new(0, world).unwrap()).blocking().next().unwrap().unwrap();
        assert_eq!(batch.x.shape(), [4, 2, 1]);
    }
}
