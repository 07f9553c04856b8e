//! The layers of random networks, which run on all of a dataset's rows at once. Activations are
//! stored column-major: all rows of the first unit, and then those of the second.

use super::math::{tanh, zeroed};
use crate::error::Result;
use crate::rng::Noise;
use crate::simd::dispatch;
use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};

/// The activation function of a random network.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Activation {
    /// The hyperbolic tangent.
    Tanh,
    /// `x`, unchanged.
    Identity,
    /// `max(x, 0)`.
    Relu,
}

impl Activation {
    pub(super) fn apply(self, values: &mut [f32]) {
        dispatch!(activation, |_| match self {
            Self::Tanh =>
                for x in values {
                    *x = tanh(*x);
                },
            Self::Relu =>
                for x in values {
                    *x = if *x < 0.0 { 0.0 } else { *x };
                },
            Self::Identity => {}
        })
    }

    /// Stored checkpoints hold this text.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Tanh => "tanh",
            Self::Identity => "identity",
            Self::Relu => "relu",
        }
    }
}

/// A linear layer, with noise.
pub(super) struct Layer {
    /// `[units, fan_in]`, row-major.
    pub weights: Vec<f32>,
    pub biases: Vec<f32>,
    /// The standard deviation of each unit's noise.
    pub noise: Vec<f32>,
}

pub(super) fn normals(len: usize, std: f64, draws: &mut Noise) -> Result<Vec<f32>> {
    let mut values = zeroed(len)?;
    draws.fill_normal(&mut values);
    values.iter_mut().for_each(|value| *value *= std as f32);
    Ok(values)
}

/// Sets each weight to 0 with this probability.
pub(super) fn apply_dropout(
    weights: &mut [f32],
    probability: f64,
    draws: &mut Noise,
) -> Result<()> {
    let mut uniforms = zeroed(if probability > 0.0 { weights.len() } else { 0 })?;
    draws.fill_uniform(&mut uniforms, 0.0, 1.0);
    weights.iter_mut().zip(uniforms).for_each(|(weight, uniform)| {
        *weight = if uniform < probability as f32 { 0.0 } else { *weight }
    });
    Ok(())
}

impl Layer {
    /// Sets `outputs` to the values of its units, for `rows` rows.
    pub fn run(
        &self,
        inputs: &[f32],
        rows: usize,
        draws: &mut Noise,
        outputs: &mut Vec<f32>,
    ) -> Result<()> {
        let (units, fan_in) = (self.biases.len(), inputs.len() / rows);
        if outputs.len() < units * rows {
            *outputs = zeroed(units * rows)?;
        }
        outputs.truncate(units * rows);
        for ((unit, &bias), &std) in
            outputs.chunks_exact_mut(rows).zip(&self.biases).zip(&self.noise)
        {
            if std == 0.0 {
                unit.fill(bias);
                continue;
            }
            draws.fill_normal(unit);
            dispatch!(add_noise, |_| for value in unit {
                *value = bias + std * *value;
            });
        }
        let (inputs, weights) = (
            MatRef::from_column_major_slice(inputs, rows, fan_in),
            MatRef::from_column_major_slice(&self.weights, fan_in, units),
        );
        matmul(
            MatMut::from_column_major_slice_mut(outputs, rows, units),
            Accum::Add,
            inputs,
            weights,
            1.0,
            Par::Seq,
        );
        Ok(())
    }
}
