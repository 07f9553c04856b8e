//! The distributions of hyperparameters.

use crate::error::{Error, Result};
use crate::rng::SampleRng;
use std::fmt;

/// A hyperparameter's distribution. A number converts into one that is fixed.
///
/// The built-in priors draw each of theirs once for a group of datasets.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Hyper {
    /// A constant.
    Fixed(f64),
    /// `Uniform(low, high)`.
    Uniform(f64, f64),
    /// `LogUniform(low, high)`: its logarithm is uniform.
    LogUniform(f64, f64),
    /// One of these values, each as likely.
    Choice(Vec<f64>),
    /// `Count(max_shape, max_mean, min)`, which TabPFN uses for counts: `min` plus a rounded gamma
    /// draw, whose shape is log-uniform from 1 to `max_shape` and whose mean is uniform from 0 to
    /// `max_mean`.
    Count(f64, f64, f64),
    /// `Scale(low, high)`, which TabPFN uses for scales: a normal draw truncated to positive values.
    /// Its mean is log-uniform from `low` to `high`, and its standard deviation is log-uniform from
    /// 0.01 to 1 times the mean.
    Scale(f64, f64),
    /// `Share(max, low, high)`, which TabPFN uses for probabilities: `max` times a beta draw, whose
    /// two parameters are each uniform from `low` to `high`.
    Share(f64, f64, f64),
}

impl From<f64> for Hyper {
    fn from(value: f64) -> Self {
        Self::Fixed(value)
    }
}

impl Hyper {
    /// Fails if a number is not finite, or a range is empty or not above 0 where it must be.
    pub fn draw(&self, rng: &mut SampleRng) -> Result<f64> {
        let is_positive =
            |low: f64, high: f64| low.is_normal() && 0.0 < low && low <= high && high.is_finite();
        let value = match *self {
            Self::Fixed(value) => value,
            Self::Uniform(low, high) if low <= high => rng.between(low, high),
            Self::LogUniform(low, high) if is_positive(low, high) => rng.log_uniform(low, high),
            Self::Choice(ref values)
                if !values.is_empty() && values.iter().all(|value| value.is_finite()) =>
            {
                values[rng.index(values.len())]
            }
            Self::Count(shape, mean, min) if is_positive(1.0, shape) && mean >= 0.0 => {
                let (shape, mean) = (rng.log_uniform(1.0, shape), rng.between(0.0, mean));
                min + (libm::exp(rng.log_gamma(shape)) * mean / shape).round()
            }
            Self::Scale(low, high) if is_positive(low, high) => {
                let (mean, spread) = (rng.log_uniform(low, high), rng.log_uniform(0.01, 1.0));
                mean * std::iter::repeat_with(|| 1.0 + spread * rng.normal())
                    .find(|&factor| factor > 0.0)
                    .expect("it is endless")
            }
            Self::Share(max, low, high) if is_positive(low, high) => {
                let (a, b) = (rng.between(low, high), rng.between(low, high));
                max * rng.beta(a, b)
            }
            _ => f64::NAN,
        };
        if value.is_finite() {
            Ok(value)
        } else {
            Err(Error::config(format!("no finite number can be drawn from {self}")))
        }
    }

    /// As `draw`, for the setting `what`, which must lie from `low` to `high`.
    pub(super) fn within(
        &self,
        what: &str,
        (low, high): (f64, f64),
        rng: &mut SampleRng,
    ) -> Result<f64> {
        match self.draw(rng).map_err(|error| error.context(format!("`{what}`")))? {
            value if (low..=high).contains(&value) => Ok(value),
            value => {
                Err(Error::config(format!("`{what}` is {value}, outside {low:e} to {high:e}")))
            }
        }
    }

    /// As `within`, for a whole number from `min` up.
    pub(super) fn count(&self, what: &str, min: usize, rng: &mut SampleRng) -> Result<usize> {
        self.within(what, (min as f64, 16_384.0), rng).map(|count| count.round() as usize)
    }
}

// Stored checkpoints hold this text.
impl fmt::Display for Hyper {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, numbers) = match *self {
            Self::Fixed(value) => return write!(f, "{value}"),
            Self::Uniform(low, high) => ("uniform", vec![low, high]),
            Self::LogUniform(low, high) => ("log-uniform", vec![low, high]),
            Self::Choice(ref values) => ("choice", values.clone()),
            Self::Count(shape, mean, min) => ("count", vec![shape, mean, min]),
            Self::Scale(low, high) => ("scale", vec![low, high]),
            Self::Share(max, low, high) => ("share", vec![max, low, high]),
        };
        write!(f, "{name}({})", join_spaces(numbers))
    }
}

pub(super) fn join_spaces(items: impl IntoIterator<Item = impl fmt::Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(" ")
}

/// The bounds of a standard deviation, a variance or a scale.
pub(super) const NON_NEGATIVE: (f64, f64) = (0.0, f64::MAX);

/// Defines builder methods that each set the `Hyper` of their name.
macro_rules! hypers {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        pub fn $name(self, $name: impl Into<Hyper>) -> Self {
            Self { $name: $name.into(), ..self }
        }
    )*};
}

pub(super) use hypers;
