//! The bag.

use super::{assert_frequency, batches, constant, filled};
use crate::support::{assert_error, failure};
use forebay::ErrorKind;
use forebay::prior::{Bag, Prior, PriorLoader, Request, Table};
use forebay::rand::RngExt;

fn tiny(prior: impl Prior, batch: usize) -> PriorLoader {
    PriorLoader::new(prior).rows(1).features(1).batch(batch)
}

fn two() -> Vec<Box<dyn Prior>> {
    vec![constant(0.0), constant(1.0)]
}

#[test]
fn frequencies_follow_the_softmax_with_a_first_logit_of_one() {
    for (bag, second) in [
        (Bag::with_logits(two(), [2.0]), 0.731_059),
        (Bag::with_logits(two(), [0.0]), 0.268_941),
        (Bag::with_probabilities(two(), [9.0, 1.0]), 0.1),
        (Bag::with_probabilities(two(), [0.0, 0.3]), 1.0),
    ] {
        let all = batches(tiny(bag.group_size(1), 100), 50);
        assert_frequency(
            all.iter().flat_map(|batch| batch.y.as_slice()).map(|&y| y == 1.0),
            second,
        );
    }
}

#[test]
fn each_group_has_one_prior_and_one_shared_draw_and_bags_nest() {
    let drawn = |request: &mut Request| {
        assert_eq!(request.group_size(), 2);
        let shared: f32 = request.group_rng().random();
        filled(request, 2.0 + shared)
    };
    let inner =
        Bag::with_probabilities(vec![constant(1.0), Box::new(drawn.named("drawn"))], [1.0; 2])
            .group_size(2);
    let outer =
        Bag::with_probabilities(vec![constant(0.0), Box::new(inner)], [1.0; 2]).group_size(4);
    let (all, mut draws) = (batches(tiny(outer, 8).rows(5).features(3), 200), vec![]);
    for batch in &all {
        assert_eq!(batch.x.shape(), [5, 8, 3]);
        for (column, (origin, &y)) in batch.origins.iter().zip(batch.y.row(4)).enumerate() {
            let expected = [("0", &[0][..]), ("1", &[1, 0]), ("drawn", &[1, 1])][y as usize];
            assert_eq!((&origin.name[..], &origin.choices[..]), expected);
            assert!(
                y == batch.y.row(0)[column ^ 1]
                    && origin.choices[0] == batch.origins[column ^ 2].choices[0]
            );
            draws.extend((y >= 2.0 && column % 2 == 0).then_some(y.to_bits()));
        }
    }
    assert_frequency(
        all.iter().map(|batch| batch.origins[0].choices[0] == batch.origins[4].choices[0]),
        0.5,
    );
    assert_eq!(draws.iter().collect::<std::collections::BTreeSet<_>>().len(), draws.len());
}

#[test]
fn the_default_group_is_64_or_the_batch() {
    for (batch, groups) in [(10, 1), (192, 3)] {
        let runs = |batch: &forebay::Batch<forebay::prior::Tables>| {
            batch.origins.chunk_by(|a, b| a == b).count()
        };
        assert_eq!(
            batches(tiny(Bag::with_logits(two(), [1.0]), batch), 30).iter().map(runs).max(),
            Some(groups)
        );
    }
}

#[test]
fn styles_and_extras_of_every_group_reach_the_batch() {
    let styled = |value: f32| {
        Box::new(move |request: &mut Request| {
            let mut table = filled(request, value)?;
            (table.style, table.split) = (Some(vec![value, request.column() as f32]), Some(1));
            table.extras.insert(format!("only {value}"), vec![value; 1 + value as usize].into());
            Ok(table)
        }) as Box<dyn Prior>
    };
    let batch =
        batches(tiny(Bag::with_logits(vec![styled(0.0), styled(1.0)], [1.0]).group_size(2), 40), 1)
            .remove(0);
    assert_eq!((batch.split, batch.style.as_ref().unwrap().shape()), (Some(1), &[40, 2][..]));
    for (column, &y) in batch.y.as_slice().iter().enumerate() {
        assert_eq!(batch.style.as_ref().unwrap().row(column), [y, (column % 2) as f32]);
        assert_eq!(batch.extras[column][&format!("only {y}")].shape(), [1 + y as usize]);
    }
}

#[test]
fn bad_bags_and_priors_are_named() {
    let nested =
        Bag::with_logits(vec![Box::new(Bag::with_logits(two(), [1.0]).group_size(3))], [0.0; 0]);
    for (bag, batch, phrases) in [
        (
            Bag::with_logits(two(), [1.0]),
            100,
            &["groups of 64 do not divide a batch of 100", "[1, 2, 4, 5, 10, 20, 25, 50, 100]"][..],
        ),
        (nested, 8, &["its prior 0, `bag`: its groups of 3"]),
        (Bag::with_probabilities(vec![], []), 8, &["holds no prior"]),
        (Bag::with_logits(two(), [f64::NAN]), 8, &["its prior 1, `1`", "NaN"]),
        (Bag::with_probabilities(two(), [f64::NAN, 1.0]), 8, &["its prior 0, `0`", "NaN"]),
        (Bag::with_logits(two(), [1.0, 1.0]), 8, &["2 priors need 1 weights, not 2"]),
    ] {
        assert_error(
            &tiny(bag, batch).build().unwrap_err(),
            ErrorKind::Config,
            &[&["the prior `bag`"], phrases].concat(),
        );
    }

    type Change = fn(&mut Table);
    let changes: [(Change, &str); 4] = [
        (|table| table.y.push(0.0), "the prior `odd`: it gave 1 values of x and 2 of y"),
        (|table| table.target_y = Some(vec![]), "the prior `odd`: it gave 0 targets"),
        (|table| table.style = Some(vec![0.0]), "`odd` gave a style of 1"),
        (|table| table.split = Some(0), "`odd` gave no style and a split at 0"),
    ];
    for (change, message) in changes {
        let odd = move |request: &mut Request| {
            filled(request, 0.0).map(|mut table| (change(&mut table), table).1)
        };
        let bag =
            Bag::with_logits(vec![constant(0.0), Box::new(odd.named("odd"))], [1.0]).group_size(1);
        assert_error(
            &failure(tiny(bag, 32).build().unwrap().blocking()),
            ErrorKind::Config,
            &[message],
        );
    }
}
