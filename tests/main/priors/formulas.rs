//! The priors' draws, against moments that were worked out by hand.

use super::{assert_frequency, assert_near, batches, dataset, datasets, mean, variance};
use crate::support::{all, assert_error, failure};
use forebay::prior::{Activation, Gp, Hyper, Mlp, Prior, PriorLoader, Scm};
use forebay::{Dataset, ErrorKind};

fn shaped(prior: impl Prior, rows: usize, features: usize) -> PriorLoader {
    PriorLoader::new(prior).rows(rows).features(features)
}

/// `y`, divided by the Cholesky factor of its kernel matrix.
fn whitened(x: &[Vec<f64>], y: &[f64], [scale, length, noise]: [f64; 3]) -> Vec<f64> {
    let (mut factor, mut white) = (Vec::<Vec<f64>>::new(), Vec::new());
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    for i in 0..y.len() {
        let mut row = Vec::new();
        for (j, above) in factor.iter().enumerate() {
            let distance: f64 = x.iter().map(|column| (column[i] - column[j]).powi(2)).sum();
            row.push(
                (scale * (-distance / (2.0 * length * length)).exp() - dot(&row, above)) / above[j],
            );
        }
        row.push((scale + noise - dot(&row, &row)).sqrt());
        white.push((y[i] - dot(&row, &white)) / row[i]);
        factor.push(row);
    }
    white
}

#[track_caller]
fn assert_standard_normal(values: &[f64]) {
    let error = 4.0 / (values.len() as f64).sqrt();
    assert_near(mean(values.iter().copied()), 0.0, error);
    assert_near(variance(values), 1.0, 2f64.sqrt() * error);
    assert_near(mean(values.windows(2).map(|two| two[0] * two[1])), 0.0, error);
    assert_frequency(values.iter().map(|value| value.abs() < 1.0), 0.682_69);
}

#[test]
fn gp_draws_whitened_by_their_own_kernel_are_standard_normal() {
    for (gp, features, kernel) in [
        (Gp::new(), 1, [0.1; 3]),
        (Gp::new().variance(4.0).lengthscale(2.0).noise(1e-5).normal_inputs(), 3, [4.0, 2.0, 1e-5]),
        (Gp::new().lengthscale(0.3).noise(0.01).noiseless_targets(), 2, [0.1, 0.3, 0.01]),
    ] {
        let all = datasets(shaped(gp, 70, features), 2);
        assert_standard_normal(
            &all.iter().flat_map(|(x, y)| whitened(x, y, kernel)).collect::<Vec<_>>(),
        );
        let x: Vec<_> = all.iter().flat_map(|dataset| dataset.0.concat()).collect();
        if features == 3 {
            assert_standard_normal(&x)
        } else {
            assert_frequency(x.iter().map(|x| (0.25..1.0).contains(x)), 0.75)
        }
    }
    let batch = batches(shaped(Gp::new().noise(0.04).noiseless_targets(), 70, 1), 1).remove(0);
    let noise = batch
        .y
        .as_slice()
        .iter()
        .zip(batch.target_y.as_slice())
        .map(|(y, target)| f64::from(y - target) / 0.2);
    assert_standard_normal(&noise.collect::<Vec<_>>());
}

#[test]
fn a_kernel_that_cannot_be_factored_and_a_bad_setting_name_their_prior() {
    for (loader, message) in [
        (
            shaped(Gp::new().variance(1e-300).noise(1e300), 9, 1),
            "the prior `gp`: its kernel matrix",
        ),
        (shaped(Gp::new().noise(-1.0), 9, 1), "the prior `gp`: `noise` is -1"),
        (shaped(Mlp::new().layers(1.0), 9, 1), "the prior `mlp`: `layers` is 1"),
        (
            shaped(Scm::new().init_std(Hyper::Scale(0.0, 1.0)), 9, 1),
            "the prior `scm`: `init_std`: no finite number",
        ),
        (shaped(Scm::new().activations(vec![]), 9, 1), "the prior `scm`: it has no activation"),
    ] {
        assert_error(&failure(loader.build().unwrap().blocking()), ErrorKind::Config, &[message]);
    }
}

/// The mean square of y, over 12,800 datasets.
fn power(prior: impl Prior, features: usize) -> f64 {
    mean(
        datasets(shaped(prior, 2, features).batch(640), 20)
            .iter()
            .flat_map(|dataset| &dataset.1)
            .map(|y| y * y),
    )
}

#[test]
fn the_mlps_output_has_the_variance_of_its_layers() {
    let plain = Mlp::new().width(8.0).init_std(0.5).activation(Activation::Identity);
    // A hidden unit has 0.25 from the inputs, however many, and 0.25 from its bias.
    assert_near(power(plain.clone(), 5) / (8.0 * 0.25 * 0.5 + 0.25), 1.0, 0.06);
    assert_near(
        power(plain.clone().activation(Activation::Relu), 5) / (8.0 * 0.25 * 0.25 + 0.25),
        1.0,
        0.06,
    );
    let deep = plain.layers(3.0).sparsity(0.5).hidden_noise(1.0).output_noise(2.0);
    assert_near(power(deep, 5) / (2.0 * (2.0 * 1.5 + 1.25) + 0.25 + 4.0), 1.0, 0.06);
    // By default a unit's sum has the variance 0.02, and its tanh a mean square of 0.01924.
    assert_near(power(Mlp::new(), 5) / (64.0 * 0.01 * 0.01924 + 0.01), 1.0, 0.06);
}

#[test]
fn the_scms_output_has_the_variance_of_its_layers() {
    let plain = Scm::new()
        .causal(0.0)
        .layers(2.0)
        .width(9.0)
        .init_std(0.3)
        .noise_std(1.0)
        .activations(vec![Activation::Identity]);
    // A cause has a mean square of 2, and a bias one of 1 / (3 × its inputs).
    let expected = |gain: f64| {
        [0, 1].iter().fold(6.0 * 0.09 * 2.0 + 1.0 / 18.0, |input, _| {
            9.0 * 0.09 * gain * input + 1.0 / 27.0 + 1.0
        })
    };
    assert_near(power(plain.clone().blocks(0.0).dropout(0.0), 6) / expected(1.0), 1.0, 0.1);
    // Three quarters of the weights are left, and their deviation is divided by 1 − √0.25.
    assert_near(power(plain.clone().blocks(0.0).dropout(0.25), 6) / expected(3.0), 1.0, 0.1);
    assert_near(power(plain.blocks(1.0).dropout(0.25), 6) / expected(1.0), 1.0, 0.1);
}

#[test]
fn y_is_never_among_a_causal_networks_features_and_nothing_is_nan() {
    let small = Scm::new().causal(1.0).layers(2.0).width(1.0).noise_std(0.1).init_std(1.0);
    for (mut columns, y) in datasets(shaped(small, 4, 3).batch(4), 300) {
        columns.push(y);
        assert!((0..4).all(|i| (0..i).all(|j| columns[i] != columns[j])));
    }
    let all = datasets(shaped(Scm::new(), 8, 5).batch(2), 300);
    assert!(
        all.iter().flat_map(|(x, y)| x.iter().flatten().chain(y)).all(|value| value.is_finite())
    );
    let huge = Scm::new()
        .layers(9.0)
        .init_std(1e20)
        .blocks(0.0)
        .causal(0.0)
        .activations(vec![Activation::Identity]);
    assert_eq!(
        dataset(&batches(shaped(huge, 2, 1), 1)[0], 0),
        (vec![vec![0.0; 2]], vec![-100.0; 2])
    );
}

#[test]
fn hyperparameters_have_their_means() {
    let draws = |hyper: Hyper| {
        all(Dataset::from_fn(20_000, Ok).par_map(move |_, row| hyper.draw(row.rng())).blocking())
    };
    let (widths, fractions, scales) = (
        draws(Hyper::Count(3.0, 100.0, 4.0)),
        draws(Hyper::Share(0.6, 0.1, 5.0)),
        draws(Hyper::Scale(0.01, 10.0)),
    );
    assert_near(mean(widths.iter().copied()), 54.0, 1.6);
    // The mean's square averages 100² / 3, and one over the shape (2/3) / ln 3.
    assert_near(variance(&widths), 1e4 / 3.0 * (1.0 + 2.0 / 3.0 / 3f64.ln()) - 2500.0, 260.0);
    assert_near(mean(fractions.iter().copied()), 0.3, 0.006);
    assert_near(mean(scales.iter().map(|scale| scale.log10())), -0.5, 0.03);
    assert!(
        widths.iter().all(|width| width.fract() == 0.0 && *width >= 4.0)
            && fractions.iter().all(|fraction| (0.0..=0.6).contains(fraction))
    );
    assert_frequency(
        draws(Hyper::LogUniform(1.0, 1000.0)).iter().map(|&value| value < 10.0),
        1.0 / 3.0,
    );
}
