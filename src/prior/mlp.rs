//! The simple MLP prior.

use super::hyper::{Hyper, NON_NEGATIVE, hypers, join_spaces};
use super::layers::{Activation, Layer, apply_dropout, normals};
use super::request::{Prior, Request};
use super::table::Table;
use crate::error::{Error, Result};
use crate::rng::Noise;

/// Each dataset has its own random MLP. x is standard normal, and y is the MLP's output for x / √F.
#[derive(Clone, Debug)]
#[must_use]
pub struct Mlp {
    layers: Hyper,
    width: Hyper,
    init_std: Hyper,
    sparsity: Hyper,
    hidden_noise: Hyper,
    output_noise: Hyper,
    activation: Activation,
}

impl Default for Mlp {
    fn default() -> Self {
        let [layers, width, init_std, sparsity, hidden_noise, output_noise] =
            [2.0, 64.0, 0.1, 0.2, 0.0, 0.0].map(Hyper::Fixed);
        Self {
            layers,
            width,
            init_std,
            sparsity,
            hidden_noise,
            output_noise,
            activation: Activation::Tanh,
        }
    }
}

impl Mlp {
    /// Two linear layers with 64 tanh units between them, and no noise.
    pub fn new() -> Self {
        Self::default()
    }

    hypers! {
        /// Sets the number of linear layers, from 2 up.
        layers;
        /// Sets the number of units between two layers.
        width;
        /// Sets the standard deviation of the weights and the biases. The default is 0.1.
        init_std;
        /// Sets the fraction of the middle layers' weights that are 0. The others are scaled up to match.
        /// The default is 0.2.
        sparsity;
        /// Sets the standard deviation of the noise before each activation.
        hidden_noise;
        /// Sets the standard deviation of y's noise.
        output_noise;
    }

    /// Sets the activation.
    pub fn activation(self, activation: Activation) -> Self {
        Self { activation, ..self }
    }
}

impl Prior for Mlp {
    fn generate(&self, request: &mut Request) -> Result<Table> {
        let (rows, features, group_rng) =
            (request.rows(), request.features(), &mut request.group_rng);
        let (layers, width) =
            (self.layers.count("layers", 2, group_rng)?, self.width.count("width", 1, group_rng)?);
        let (std, sparsity) = (
            self.init_std.within("init_std", NON_NEGATIVE, group_rng)?,
            self.sparsity.within("sparsity", (0.0, 0.99), group_rng)?,
        );
        let noises = [
            self.hidden_noise.within("hidden_noise", NON_NEGATIVE, group_rng)?,
            self.output_noise.within("output_noise", NON_NEGATIVE, group_rng)?,
        ];

        let draws = &mut Noise::new(request.rng());
        let (x, mut values, mut spare) = (normals(rows * features, 1.0, draws)?, vec![], vec![]);
        for index in 0..layers {
            let (inputs, is_last) = (if index == 0 { &x } else { &values }, index + 1 == layers);
            let (units, dropped) =
                if is_last { (1, 0.0) } else { (width, if index > 0 { sparsity } else { 0.0 }) };
            let variance_divisor = if index == 0 { features as f64 } else { 1.0 - dropped };
            let mut weights =
                normals(units * inputs.len() / rows, std / variance_divisor.sqrt(), draws)?;
            apply_dropout(&mut weights, dropped, draws)?;
            let layer = Layer {
                weights,
                biases: normals(units, std, draws)?,
                noise: vec![noises[usize::from(is_last)] as f32; units],
            };
            layer.run(inputs, rows, draws, &mut spare)?;
            std::mem::swap(&mut values, &mut spare);
            if !is_last {
                self.activation.apply(&mut values);
            }
        }
        match values.iter().all(|value| value.is_finite()) {
            true => Ok(Table::from_columns(x, values)),
            false => Err(Error::config(format!(
                "its {layers} layers overflow with an `init_std` of {std}"
            ))),
        }
    }

    fn name(&self) -> String {
        "mlp".into()
    }

    fn settings(&self) -> String {
        let Self { layers, width, init_std, sparsity, hidden_noise, output_noise, activation } =
            self;
        format!(
            "mlp({} {})",
            join_spaces([layers, width, init_std, sparsity, hidden_noise, output_noise]),
            activation.name()
        )
    }
}
