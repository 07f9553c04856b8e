//! Synthetic priors.

mod bag;
mod classification;
mod formulas;
mod loader;

use crate::support::all;
use forebay::prior::{Prior, PriorLoader, Request, Table, Tables};
use forebay::{Batch, Result};

fn batches(loader: PriorLoader, steps: u64) -> Vec<Batch<Tables>> {
    all(loader.steps_per_epoch(steps).build().unwrap().blocking())
}

/// One dataset of a batch: its features column by column, and its y.
fn dataset(batch: &Tables, column: usize) -> (Vec<Vec<f64>>, Vec<f64>) {
    let &[rows, _, features] = batch.x.shape() else { panic!() };
    let feature =
        |f: usize| (0..rows).map(|t| batch.x.row(t)[column * features + f].into()).collect();
    (
        (0..features).map(feature).collect(),
        (0..rows).map(|t| batch.y.row(t)[column].into()).collect(),
    )
}

fn datasets(loader: PriorLoader, steps: u64) -> Vec<(Vec<Vec<f64>>, Vec<f64>)> {
    batches(loader, steps)
        .iter()
        .flat_map(|batch| (0..batch.origins.len()).map(|column| dataset(batch, column)))
        .collect()
}

fn filled(request: &Request, value: f32) -> Result<Table> {
    Ok(Table::from_columns(
        vec![value; request.rows() * request.features()],
        vec![value; request.rows()],
    ))
}

fn constant(value: f32) -> Box<dyn Prior> {
    Box::new((move |request: &mut Request| filled(request, value)).named(value.to_string()))
}

fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) =
        values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

fn variance(values: &[f64]) -> f64 {
    let middle = mean(values.iter().copied());
    values.iter().map(|value| (value - middle).powi(2)).sum::<f64>() / (values.len() - 1) as f64
}

#[track_caller]
fn assert_near(found: f64, expected: f64, within: f64) {
    assert!((found - expected).abs() <= within, "{found} is not within {within} of {expected}");
}

/// Within four deviations of a binomial count.
#[track_caller]
fn assert_frequency(hits: impl IntoIterator<Item = bool>, expected: f64) {
    let hits: Vec<f64> = hits.into_iter().map(f64::from).collect();
    assert_near(
        mean(hits.iter().copied()),
        expected,
        4.0 * (expected * (1.0 - expected) / hits.len() as f64).sqrt(),
    );
}
