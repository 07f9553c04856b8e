//! The values that one feature of a step can take.

use crate::error::{Error, Result};
use std::any::{Any, TypeId, type_name};
use std::fmt;
use std::sync::Arc;

/// The values that a [`DynamicBatches`](crate::DynamicBatches) draws one of for each step. An array
/// or a vector converts into a pool of equally likely values.
///
/// They are drawn in shuffled cycles of fixed composition: with weights 3 and 1, every four steps
/// hold the first value three times and the second once.
///
/// ```
/// let mostly_small = forebay::Pool::new([128usize, 256]).weights([3.0, 1.0]);
/// ```
#[derive(Clone)]
#[must_use]
pub struct Pool {
    pub(super) values: Vec<Arc<dyn Any + Send + Sync>>,
    pub(super) kind: TypeId,
    pub(super) name: &'static str,
    weights: Option<Vec<f64>>,
}

/// Weights that no shorter cycle has exactly are rounded to shares of this.
const LONGEST_CYCLE: u64 = 4096;

/// The sum of `weights`, if they are fit to draw by.
pub(crate) fn total_weight(weights: &[f64]) -> Result<f64> {
    if let Some(place) = weights.iter().position(|weight| !(0.0..f64::INFINITY).contains(weight)) {
        return Err(Error::config(format!(
            "weight {place} is {}, but must be finite and not negative",
            weights[place]
        )));
    }
    match weights.iter().sum::<f64>() {
        total if total > 0.0 && total.is_finite() => Ok(total),
        total => Err(Error::config(format!("the {} weights add up to {total}", weights.len()))),
    }
}

impl Pool {
    /// Equally likely `values`. Rows get the drawn one by its type, from
    /// [`Row::params`](crate::Row::params).
    pub fn new<T: Any + Send + Sync>(values: impl IntoIterator<Item = T>) -> Self {
        let values = values.into_iter().map(|value| Arc::new(value) as _).collect();
        Self { values, kind: TypeId::of::<T>(), name: type_name::<T>(), weights: None }
    }

    /// Sets how often each value is drawn, relative to the others. A cycle has at most about 4,096
    /// steps, so odd ratios are rounded; a value with any weight comes at least once in it.
    pub fn weights(self, weights: impl IntoIterator<Item = f64>) -> Self {
        Self { weights: Some(weights.into_iter().collect()), ..self }
    }

    /// How often each value comes in a cycle. Stored checkpoints depend on it.
    pub(super) fn counts(&self) -> Result<Vec<u64>> {
        let weights = match &self.weights {
            _ if self.values.is_empty() => return Err(Error::config("it is empty")),
            None => return Ok(vec![1; self.values.len()]),
            Some(weights) if weights.len() == self.values.len() => weights,
            Some(weights) => {
                return Err(Error::config(format!(
                    "it has {} values, but {} weights",
                    self.values.len(),
                    weights.len()
                )));
            }
        };
        let total = total_weight(weights)?;
        let shares = |cycle: u64| weights.iter().map(move |weight| weight / total * cycle as f64);
        let is_exact =
            |&cycle: &u64| shares(cycle).all(|n| n == 0.0 || (n - n.round().max(1.0)).abs() < 1e-9);
        let cycle = (1..LONGEST_CYCLE).find(is_exact).unwrap_or(LONGEST_CYCLE);
        Ok(shares(cycle).map(|n| (n.round() as u64).max((n > 0.0).into())).collect())
    }
}

impl<T: Any + Send + Sync, const N: usize> From<[T; N]> for Pool {
    fn from(values: [T; N]) -> Self {
        Self::new(values)
    }
}

impl<T: Any + Send + Sync> From<Vec<T>> for Pool {
    fn from(values: Vec<T>) -> Self {
        Self::new(values)
    }
}

impl fmt::Debug for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pool({} of {})", self.values.len(), self.name)
    }
}
