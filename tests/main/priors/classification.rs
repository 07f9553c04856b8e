//! The classification wrapper.

use super::{assert_frequency, assert_near, batches, dataset, datasets, mean, variance};
use forebay::prior::{Bag, Classification, Prior, PriorLoader, Request, Split, Table, Target};
use std::collections::BTreeSet;

/// Every feature, and y, is the row's number.
fn counting() -> Classification<impl Prior> {
    Classification::new(|request: &mut Request| {
        let y: Vec<_> = (0..request.rows()).map(|row| row as f32).collect();
        Ok(Table::from_columns(y.repeat(request.features()), y))
    })
}

fn classes(labels: &[f64]) -> BTreeSet<i64> {
    labels.iter().map(|&label| label as i64).collect()
}

#[test]
fn context_and_queries_share_their_classes_and_nothing_is_nan() {
    let loader = PriorLoader::new(Bag::tabpfn().group_size(2))
        .rows(60)
        .features(5)
        .batch(8)
        .split(Split::uniform(2..55));
    let mut labelled = vec![];
    for (batch, column) in
        batches(loader, 40).iter().flat_map(|batch| (0..8).map(move |column| (batch, column)))
    {
        let (x, y) = dataset(batch, column);
        let (all, (context, queries)) = (classes(&y), y.split_at(batch.split.unwrap()));
        assert!(
            classes(context) == classes(queries)
                && x.concat().iter().all(|value| value.abs() <= 500.0)
        );
        assert!(
            all == [-100].into()
                || (2..=10).contains(&all.len()) && all.iter().copied().eq(0..all.len() as i64)
        );
        labelled.push(f64::from(all.len() > 1));
    }
    assert!((0.5..1.0).contains(&mean(labelled)));
}

#[test]
fn features_are_standardised_scaled_and_padded_and_stay_with_their_labels() {
    let loader = PriorLoader::new(counting().categorical(0.0))
        .rows(200)
        .features(3)
        .batch(1)
        .split(Split::uniform(100..101));
    let (all, mut counts) = (datasets(loader, 500), vec![]);
    for (x, y) in &all {
        let used = x.iter().take_while(|column| column[0] != 0.0).count();
        assert!(x[used..].concat().iter().all(|&value| value == 0.0));
        assert_near(mean(x[0].iter().copied()), 0.0, 1e-5);
        assert_near(variance(&x[0]).sqrt(), 3.0 / used as f64, 1e-5);
        // Sorted by x again, each class is one run.
        let mut rows: Vec<_> = x[0].iter().zip(y).collect();
        rows.sort_by(|a, b| a.0.total_cmp(b.0));
        assert_eq!(rows.chunk_by(|a, b| a.1 == b.1).count(), classes(y).len());
        counts.push(used);
    }
    assert_frequency(counts.iter().map(|&used| used == 2), 0.5);
    let unsplit = datasets(PriorLoader::new(counting()).rows(400).features(1).batch(1), 800);
    assert_frequency(
        unsplit.iter().map(|dataset| classes(&dataset.1).len() <= 2),
        0.5 + 0.5 / 16.0,
    );
    assert_frequency(
        unsplit.iter().map(|dataset| dataset.0[0].chunk_by(|a, b| a == b).count() < 400),
        0.2 * 0.5,
    );
}

#[test]
fn an_outlier_is_held_to_four_deviations_of_the_rest_and_its_logarithm() {
    let spiked = |_: &mut Request| {
        let x: Vec<_> = (0..100).map(|row| [-1.0, 1.0][row % 2]).chain([1e6]).collect();
        Ok(Table::from_columns(x.clone(), x))
    };
    let prior = Classification::new(spiked).categorical(0.0).target(Target::Regression);
    let (x, y) = datasets(PriorLoader::new(prior).rows(101).features(1).batch(1), 1).remove(0);
    let unit = (x[0][1] - x[0][0]) / 2.0;
    assert_near(
        (x[0][100] - x[0][0]) / unit - 1.0,
        4.0 * (100f64 / 99.0).sqrt() + 1_000_001f64.ln(),
        1e-3,
    );
    assert_eq!([y[0], y[100]], [0.0, 1.0]);
}

#[test]
fn the_median_is_each_datasets_own_and_the_context_can_set_the_scale() {
    let shifted = |request: &mut Request| {
        let y: Vec<_> = (0..10).map(|row| (100 * request.column() + row * 7 % 10) as f32).collect();
        Ok(Table::from_columns(y.clone(), y))
    };
    let prior = Classification::new(shifted)
        .categorical(0.0)
        .target(Target::Median)
        .standardize_by_context();
    for (x, y) in datasets(
        PriorLoader::new(prior).rows(10).features(1).batch(4).split(Split::uniform(4..5)),
        3,
    ) {
        assert_eq!(y.iter().sum::<f64>(), 5.0);
        assert_near(mean(x[0][..4].iter().copied()), 0.0, 1e-5);
        assert_near(variance(&x[0][..4]), 1.0, 1e-5);
    }
}
