//! TabPFN's prior of structural causal models.

use super::hyper::{Hyper, NON_NEGATIVE, hypers, join_spaces};
use super::layers::{Activation, Layer, apply_dropout, normals};
use super::math::zeroed;
use super::request::{Prior, Request};
use super::table::Table;
use crate::error::{Error, Result};
use crate::macros::setters;
use crate::rng::ranges::happens;
use crate::rng::{Noise, SampleRng};

/// TabPFN's MLP prior: each dataset is read off a noisy random network of its own.
///
/// If it is causal, x and y are units of the network. If not, x is its input and y its output. A
/// dataset that overflows has an x of 0 and a y of −100.
#[derive(Clone, Debug)]
#[must_use]
pub struct Scm {
    layers: Hyper,
    width: Hyper,
    causes: Hyper,
    dropout: Hyper,
    noise_std: Hyper,
    init_std: Hyper,
    activations: Vec<Activation>,
    causal: f64,
    blocks: f64,
    window: f64,
    sorted: f64,
    last_unit: f64,
    unit_noise: f64,
}

impl Default for Scm {
    fn default() -> Self {
        Self {
            layers: Hyper::Count(2.0, 3.0, 2.0),
            width: Hyper::Count(3.0, 100.0, 4.0),
            causes: Hyper::Count(3.0, 7.0, 2.0),
            dropout: Hyper::Share(0.6, 0.1, 5.0),
            noise_std: Hyper::Scale(1e-4, 0.3),
            init_std: Hyper::Scale(0.01, 10.0),
            activations: vec![Activation::Tanh, Activation::Identity, Activation::Relu],
            causal: 0.5,
            blocks: 0.5,
            window: 0.5,
            sorted: 0.5,
            last_unit: 0.5,
            unit_noise: 0.5,
        }
    }
}

impl Scm {
    /// With TabPFN's distributions for training. Each probability is 0.5.
    pub fn new() -> Self {
        Self::default()
    }

    hypers! {
        /// Sets the number of layers, from 2 up.
        layers;
        /// Sets the units in a layer. A causal network has at least 2F + 1.
        width;
        /// Sets the number of a causal network's inputs.
        causes;
        /// Sets the probability p, up to 0.99, that a weight after the first layer is 0. The others'
        /// standard deviation is divided by 1 − √p, as in the original.
        dropout;
        /// Sets the standard deviation of the units' noise.
        noise_std;
        /// Sets the standard deviation of the weights.
        init_std;
    }

    setters! {
        /// Sets the activations to choose from.
        activations: Vec<Activation>;
        /// Sets the probability that x and y are units of the network.
        causal: f64;
        /// Sets the probability that the weights are in diagonal blocks (`block_wise_dropout`).
        blocks: f64;
        /// Sets the probability that the chosen units are contiguous (`in_clique`).
        window: f64;
        /// Sets the probability that the features are in the network's order, before they are rotated.
        sorted: f64;
        /// Sets the probability that y is the last unit (`y_is_effect`).
        last_unit: f64;
        /// Sets the probability that each unit draws a standard deviation of its own for its noise.
        unit_noise: f64;
    }

    fn draw(&self, features: usize, rng: &mut SampleRng) -> Result<Network> {
        let mut flags = [false; 6];
        for (flag, probability) in flags.iter_mut().zip(self.probabilities()) {
            *flag = happens(probability, rng)?;
        }
        let [is_causal, has_blocks, has_window, is_sorted, y_is_last_unit, has_unit_noise] = flags;
        let (width, causes) =
            (self.width.count("width", 1, rng)?, self.causes.count("causes", 1, rng)?);
        Ok(Network {
            layers: self.layers.count("layers", 2, rng)?,
            width: if is_causal { width.max(2 * features + 1) } else { width },
            causes: if is_causal { causes } else { features },
            dropout: self.dropout.within("dropout", (0.0, 1.0), rng)?.min(0.99),
            noise_std: self.noise_std.within("noise_std", NON_NEGATIVE, rng)?,
            init_std: self.init_std.within("init_std", NON_NEGATIVE, rng)?,
            activation: *self
                .activations
                .get(rng.index(self.activations.len()))
                .ok_or_else(|| Error::config("it has no activation"))?,
            is_causal,
            has_blocks,
            has_window,
            is_sorted,
            y_is_last_unit,
            has_unit_noise,
        })
    }

    fn probabilities(&self) -> [f64; 6] {
        [self.causal, self.blocks, self.window, self.sorted, self.last_unit, self.unit_noise]
    }
}

/// A column of the dataset that is read from a unit of the network.
struct ObservedUnit {
    column: usize,
    layer: usize,
    unit: usize,
}

/// One draw of the hyperparameters.
struct Network {
    layers: usize,
    width: usize,
    causes: usize,
    dropout: f64,
    noise_std: f64,
    init_std: f64,
    activation: Activation,
    is_causal: bool,
    has_blocks: bool,
    has_window: bool,
    is_sorted: bool,
    y_is_last_unit: bool,
    has_unit_noise: bool,
}

impl Network {
    /// Draws layer `number`, which has `units` units. Only those in `wanted` are made.
    fn layer(
        &self,
        number: usize,
        units: usize,
        wanted: &[usize],
        rng: &mut SampleRng,
        draws: &mut Noise,
    ) -> Result<Layer> {
        let (fan_in, dropout) =
            if number == 0 { (self.causes, 0.0) } else { (self.width, self.dropout) };
        let mut weights;
        if self.has_blocks {
            let count = 1 + rng.index((units.min(fan_in) as f64).sqrt().ceil() as usize);
            let (block_units, block_inputs) = (units / count, fan_in / count);
            let density = (count * block_units * block_inputs) as f64 / (units * fan_in) as f64;
            let block_rows =
                normals(wanted.len() * block_inputs, self.init_std / density.sqrt(), draws)?;
            weights = zeroed(wanted.len() * fan_in)?;
            let rows = weights.chunks_exact_mut(fan_in).zip(block_rows.chunks_exact(block_inputs));
            for ((row, block_row), unit) in rows.zip(wanted) {
                // Units beyond the last whole block keep weights of 0.
                let block = unit / block_units;
                if block < count {
                    row[block * block_inputs..][..block_inputs].copy_from_slice(block_row);
                }
            }
        } else {
            weights =
                normals(wanted.len() * fan_in, self.init_std / (1.0 - dropout.sqrt()), draws)?;
            apply_dropout(&mut weights, dropout, draws)?;
        }
        let (mut biases, bound) = (vec![0.0; wanted.len()], (fan_in as f32).sqrt().recip());
        draws.fill_uniform(&mut biases, -bound, bound);
        let noise = match (number, self.has_unit_noise) {
            (0, _) => vec![0.0; wanted.len()],
            (_, false) => vec![self.noise_std as f32; wanted.len()],
            (_, true) => normals(wanted.len(), self.noise_std, draws)?,
        };
        Ok(Layer { weights, biases, noise })
    }

    /// Chooses the units that become the features, and last the one that becomes y. Units are
    /// numbered consecutively through all layers after the first.
    fn choose_units(&self, features: usize, rng: &mut SampleRng) -> Vec<usize> {
        let all = (self.layers - 1) * self.width;
        // The last unit is a feature only in a window, and never if it is y.
        let (candidates, count) = (
            all - usize::from(self.y_is_last_unit || !self.has_window),
            features + usize::from(!self.y_is_last_unit),
        );
        let start = if self.has_window { rng.index(candidates - count + 1) } else { 0 };
        let mut units: Vec<_> =
            (start..if self.has_window { start + count } else { candidates }).collect();
        rng.shuffle(&mut units);
        units.truncate(count);
        units.extend(self.y_is_last_unit.then_some(all - 1));
        if self.is_sorted {
            units[..features].sort_unstable();
        }
        units
    }

    /// Runs the network, and returns the columns of the features followed by that of y.
    fn run(&self, rows: usize, features: usize, rng: &mut SampleRng) -> Result<Vec<f32>> {
        let draws = &mut Noise::new(rng);
        let (mut values, mut spare) = (normals(rows * self.causes, 1.0, draws)?, vec![]);
        for cause in values.chunks_exact_mut(rows) {
            let mean = rng.normal() as f32;
            let std = (mean * rng.normal() as f32).abs();
            cause.iter_mut().for_each(|value| *value = mean + std * *value);
        }
        let mut columns = zeroed((features + 1) * rows)?;
        let observed: Vec<_> = if self.is_causal {
            let locate = |(column, unit): (usize, usize)| ObservedUnit {
                column,
                layer: 1 + unit / self.width,
                unit: unit % self.width,
            };
            self.choose_units(features, rng).into_iter().enumerate().map(locate).collect()
        } else {
            columns[..features * rows].copy_from_slice(&values);
            vec![ObservedUnit { column: features, layer: self.layers, unit: 0 }]
        };

        // Layers after the deepest observed one are skipped, and so are its unobserved units.
        let deepest = observed.iter().map(|source| source.layer).max().expect("y is observed");
        for number in 0..=deepest {
            let in_layer = observed.iter().filter(|source| source.layer == number);
            let units = if number == self.layers { 1 } else { self.width };
            let wanted: Vec<_> = if number == deepest {
                in_layer.clone().map(|source| source.unit).collect()
            } else {
                (0..units).collect()
            };
            self.layer(number, units, &wanted, rng, draws)?
                .run(&values, rows, draws, &mut spare)?;
            std::mem::swap(&mut values, &mut spare);
            for (index, source) in in_layer.enumerate() {
                let output = if number == deepest { index } else { source.unit };
                columns[source.column * rows..][..rows]
                    .copy_from_slice(&values[output * rows..][..rows]);
            }
            if number < deepest {
                self.activation.apply(&mut values);
            }
        }
        Ok(columns)
    }
}

impl Prior for Scm {
    fn generate(&self, request: &mut Request) -> Result<Table> {
        let (rows, features) = (request.rows(), request.features());
        let mut columns =
            self.draw(features, request.group_rng())?.run(rows, features, request.rng())?;
        if !columns.iter().fold(true, |all, value| all & value.is_finite()) {
            return Ok(Table::from_columns(zeroed(rows * features)?, vec![-100.0; rows]));
        }
        let y = columns.split_off(features * rows);
        columns.rotate_left(request.rng().index(features) * rows);
        Ok(Table::from_columns(columns, y))
    }

    fn name(&self) -> String {
        "scm".into()
    }

    fn settings(&self) -> String {
        let Self { layers, width, causes, dropout, noise_std, init_std, activations, .. } = self;
        let (hypers, activations) = (
            join_spaces([layers, width, causes, dropout, noise_std, init_std]),
            join_spaces(activations.iter().map(|kind| kind.name())),
        );
        format!("scm({hypers}; {activations}; {})", join_spaces(self.probabilities()))
    }
}
