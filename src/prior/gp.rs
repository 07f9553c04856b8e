//! The Gaussian-process prior.

use super::hyper::{Hyper, NON_NEGATIVE, hypers};
use super::math::{exp, zeroed};
use super::request::{Prior, Request};
use super::table::Table;
use crate::error::{Error, Result};
use crate::rng::Noise;
use crate::simd::dispatch;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, MatMut, MatRef, Par};
use std::cell::Cell;

/// The jitters to try on the diagonal, as fractions of the variance, until the Cholesky
/// factorisation succeeds.
const JITTERS: [f64; 4] = [0.0, 1e-10, 1e-8, 1e-6];

/// A Gaussian process: y has the covariance `variance × exp(−‖x − x′‖² / 2 lengthscale²) + noise × I`.
#[derive(Clone, Debug)]
#[must_use]
pub struct Gp {
    variance: Hyper,
    lengthscale: Hyper,
    noise: Hyper,
    is_normal: bool,
    is_target_clean: bool,
}

impl Default for Gp {
    fn default() -> Self {
        Self {
            variance: 0.1.into(),
            lengthscale: 0.1.into(),
            noise: 0.1.into(),
            is_normal: false,
            is_target_clean: false,
        }
    }
}

impl Gp {
    /// The variance, the lengthscale and the noise are all 0.1, and x is uniform from 0 to 1.
    pub fn new() -> Self {
        Self::default()
    }

    /// With TabPFN's distributions for training, and normal inputs.
    pub fn tabpfn() -> Self {
        let scale = Hyper::Scale(1e-5, 10.0);
        Self::new()
            .variance(scale.clone())
            .lengthscale(scale)
            .noise(Hyper::Choice(vec![1e-5, 1e-4, 0.01]))
            .normal_inputs()
    }

    hypers! {
        /// Sets the variance of the function.
        variance;
        /// Sets the distance over which it changes.
        lengthscale;
        /// Sets the variance of the noise.
        noise;
    }

    /// Makes x standard normal.
    pub fn normal_inputs(self) -> Self {
        Self { is_normal: true, ..self }
    }

    /// Gives `target_y` the function's values, without the noise.
    pub fn noiseless_targets(self) -> Self {
        Self { is_target_clean: true, ..self }
    }
}

trait Real:
    faer::traits::RealField
    + bytemuck::Pod
    + Into<f64>
    + std::ops::AddAssign
    + std::ops::Mul<Output = Self>
{
    fn from_f64(value: f64) -> Self;

    /// Turns the dot products of one point with others into RBF kernel values, given half of each
    /// point's squared norm. Tiny values become 0, because subnormal numbers are slow to factorise.
    fn rbf_in_place(products: &mut [Self], half_norms: &[Self], own_half_norm: Self);
}

impl Real for f32 {
    fn from_f64(value: f64) -> Self {
        value as Self
    }

    fn rbf_in_place(products: &mut [Self], half_norms: &[Self], own_half_norm: Self) {
        dispatch!(rbf_kernel, |_| for (value, half_norm) in products.iter_mut().zip(half_norms) {
            let power = *value - half_norm - own_half_norm;
            *value = if power > -20.0 { exp(power) } else { 0.0 };
        })
    }
}

impl Real for f64 {
    fn from_f64(value: f64) -> Self {
        value
    }

    fn rbf_in_place(products: &mut [Self], half_norms: &[Self], own_half_norm: Self) {
        for (value, half_norm) in products.iter_mut().zip(half_norms) {
            let power = (*value - half_norm - own_half_norm).min(0.0);
            *value = if power > -40.0 { libm::exp(power) } else { 0.0 };
        }
    }
}

/// The inputs divided by the lengthscale.
struct ScaledInputs {
    /// A column-major matrix with a row for each point.
    coordinates: Vec<f64>,
    /// Half of each point's squared norm.
    half_norms: Vec<f64>,
}

impl ScaledInputs {
    /// Multiplies `white_noise` by the Cholesky factor of the RBF kernel matrix, with `nugget` added
    /// to its diagonal. Returns `None` if the factorisation fails.
    fn sample_correlated<R: Real>(
        &self,
        nugget: f64,
        white_noise: &[f32],
    ) -> Result<Option<Vec<f64>>> {
        // A fresh matrix would cost a page fault for every 4 kB.
        thread_local!(static MATRIX: Cell<Vec<f64>> = const { Cell::new(Vec::new()) });
        let (rows, mut memory) = (white_noise.len(), MATRIX.take());
        // A stride that is a power of two would map all columns to the same cache sets.
        let stride = rows.next_multiple_of(32) + 16;
        let words = stride.saturating_mul(rows).div_ceil(8 / size_of::<R>());
        if memory.len() < words {
            memory = zeroed(words)?;
        }
        let values = &mut bytemuck::cast_slice_mut::<_, R>(&mut memory)[..stride * rows];
        let [coordinates, half_norms] = [&self.coordinates, &self.half_norms]
            .map(|all| all.iter().map(|&value| R::from_f64(value)).collect::<Vec<_>>());
        let x = MatRef::from_column_major_slice(&coordinates, rows, coordinates.len() / rows);
        let (dense, lower) = (BlockStructure::Rectangular, BlockStructure::TriangularLower);
        triangular::matmul(
            square(values, rows),
            lower,
            Accum::Replace,
            x,
            dense,
            x.transpose(),
            dense,
            R::from_f64(1.0),
            Par::Seq,
        );
        for (j, column) in values.chunks_exact_mut(stride).enumerate() {
            R::rbf_in_place(&mut column[j..rows], &half_norms[j..], half_norms[j]);
            column[j] = R::from_f64(1.0 + nugget);
        }

        let mut scratch =
            MemBuffer::new(cholesky_in_place_scratch::<R>(rows, Par::Seq, Default::default()));
        let factored = cholesky_in_place(
            square(values, rows),
            Default::default(),
            Par::Seq,
            MemStack::new(&mut scratch),
            Default::default(),
        );
        let mut sums = vec![R::from_f64(0.0); rows];
        for (j, (column, &draw)) in values.chunks_exact(stride).zip(white_noise).enumerate() {
            sums[j..]
                .iter_mut()
                .zip(&column[j..])
                .for_each(|(sum, &factor)| *sum += factor * R::from_f64(draw.into()));
        }
        if memory.len() <= 8 << 20 {
            MATRIX.set(memory);
        }
        let sums: Vec<f64> = sums.into_iter().map(Into::into).collect();
        Ok((factored.is_ok() && sums.iter().all(|sum| sum.is_finite())).then_some(sums))
    }
}

fn square<R>(values: &mut [R], rows: usize) -> MatMut<'_, R> {
    MatMut::from_column_major_slice_mut(values, values.len() / rows, rows).subrows_mut(0, rows)
}

impl Prior for Gp {
    fn generate(&self, request: &mut Request) -> Result<Table> {
        let (rows, features, group_rng) =
            (request.rows(), request.features(), &mut request.group_rng);
        let variance = self.variance.within("variance", (1e-300, f64::MAX), group_rng)?;
        let lengthscale = self.lengthscale.within("lengthscale", (1e-100, f64::MAX), group_rng)?;
        let noise = self.noise.within("noise", NON_NEGATIVE, group_rng)?;

        let (mut draws, mut x, mut white_noise) =
            (Noise::new(request.rng()), zeroed(rows * features)?, zeroed(rows)?);
        if self.is_normal {
            draws.fill_normal(&mut x)
        } else {
            draws.fill_uniform(&mut x, 0.0, 1.0)
        }
        draws.fill_normal(&mut white_noise);
        let (center, inverse_lengthscale, mut half_norms) =
            (if self.is_normal { 0.0 } else { 0.5 }, lengthscale.recip(), vec![0.0; rows]);
        let coordinates: Vec<_> =
            x.iter().map(|&x| (f64::from(x) - center) * inverse_lengthscale).collect();
        for column in coordinates.chunks_exact(rows) {
            half_norms
                .iter_mut()
                .zip(column)
                .for_each(|(half_norm, coordinate)| *half_norm += coordinate * coordinate / 2.0);
        }

        // `f32` is twice as fast, and is used whenever its rounding error is far below the noise.
        let nugget = if self.is_target_clean { 0.0 } else { noise / variance };
        let error = 2e-7 * (half_norms.iter().copied().fold(0.0, f64::max) + rows as f64);
        let inputs = ScaledInputs { coordinates, half_norms };
        let mut values = if nugget > 100.0 * error && nugget < 1e30 {
            inputs.sample_correlated::<f32>(nugget, &white_noise)?
        } else {
            None
        };
        for jitter in JITTERS {
            if values.is_none() {
                values = inputs.sample_correlated::<f64>(nugget + jitter, &white_noise)?;
            }
        }
        let values = values.map(|values| {
            values.iter().map(|value| (value * variance.sqrt()) as f32).collect::<Vec<_>>()
        });
        let Some(values) = values.filter(|values| values.iter().all(|value| value.is_finite()))
        else {
            return Err(Error::config(format!(
                "its kernel matrix of variance {variance:e}, lengthscale {lengthscale:e} and noise {noise:e} has no finite \
                 factor, even with a jitter of 1e-6 of the variance"
            )));
        };

        let mut table = Table::from_columns(x, values);
        if self.is_target_clean {
            draws.fill_normal(&mut white_noise);
            let noisy = table
                .y
                .iter()
                .zip(white_noise)
                .map(|(value, draw)| value + noise.sqrt() as f32 * draw)
                .collect();
            table.target_y = Some(std::mem::replace(&mut table.y, noisy));
        }
        Ok(table)
    }

    fn name(&self) -> String {
        "gp".into()
    }

    fn settings(&self) -> String {
        let Self { variance, lengthscale, noise, is_normal, is_target_clean } = self;
        format!("gp({variance} {lengthscale} {noise} {is_normal} {is_target_clean})")
    }
}
