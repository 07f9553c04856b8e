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
    /// Always this.
    Fixed(f64),
    /// Uniform between the two.
    Uniform(f64, f64),
    /// Uniform in its logarithm, between the two.
    LogUniform(f64, f64),
    /// One of these.
    Choice(Vec<f64>),
    /// TabPFN's for counts: the third number plus a rounded gamma draw, whose shape is log-uniform
    /// from 1 to the first, and whose mean is uniform up to the second.
    Count(f64, f64, f64),
    /// TabPFN's for scales: a normal draw above 0, whose mean is log-uniform between the two, and
    /// whose deviation is log-uniform from 0.01 to 1 times that.
    Scale(f64, f64),
    /// TabPFN's for shares: the first number times a beta draw, whose two parameters are each uniform
    /// between the other two.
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
            Self::Count(shape, mean, least) if is_positive(1.0, shape) && mean >= 0.0 => {
                let (shape, mean) = (rng.log_uniform(1.0, shape), rng.between(0.0, mean));
                least + (libm::exp(rng.log_gamma(shape)) * mean / shape).round()
            }
            Self::Scale(low, high) if is_positive(low, high) => {
                let (mean, spread) = (rng.log_uniform(low, high), rng.log_uniform(0.01, 1.0));
                mean * std::iter::repeat_with(|| 1.0 + spread * rng.normal())
                    .find(|&factor| factor > 0.0)
                    .expect("it is endless")
            }
            Self::Share(most, low, high) if is_positive(low, high) => {
                let (a, b) = (rng.between(low, high), rng.between(low, high));
                most * rng.beta(a, b)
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

    /// As `within`, for a whole number from `least` up.
    pub(super) fn count(&self, what: &str, least: usize, rng: &mut SampleRng) -> Result<usize> {
        self.within(what, (least as f64, 16_384.0), rng).map(|count| count.round() as usize)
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
            Self::Count(shape, mean, least) => ("count", vec![shape, mean, least]),
            Self::Scale(low, high) => ("scale", vec![low, high]),
            Self::Share(most, low, high) => ("share", vec![most, low, high]),
        };
        write!(f, "{name}({})", listed(numbers))
    }
}

pub(super) fn listed(items: impl IntoIterator<Item = impl fmt::Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(" ")
}

/// The bounds of a deviation, a variance or a scale.
pub(super) const FROM_ZERO: (f64, f64) = (0.0, f64::MAX);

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
