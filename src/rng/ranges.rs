//! Draws from the ranges that users give, which are checked first.

use super::SampleRng;
use crate::error::{Error, Result};
use std::ops::RangeInclusive;

pub(crate) type Span = RangeInclusive<f64>;

/// The ends of `range`, if it is finite, in order, and not below `least`.
pub(crate) fn ends(what: &str, range: &Span, least: f64) -> Result<(f64, f64)> {
    let (low, high) = range.clone().into_inner();
    let floor = if least.is_finite() { format!(", from {least} up") } else { String::new() };
    match least <= low && low <= high && (high - low).is_finite() {
        true => Ok((low, high)),
        false => Err(Error::config(format!(
            "the {what} {range:?} must be finite and run from low to high{floor}"
        ))),
    }
}

pub(crate) fn uniform(what: &str, range: &Span, rng: &mut SampleRng) -> Result<f64> {
    ends(what, range, f64::NEG_INFINITY).map(|(low, high)| rng.between(low, high))
}

/// As `uniform`, for a range that must not go below 0.
pub(crate) fn positive(what: &str, range: &Span, rng: &mut SampleRng) -> Result<f64> {
    ends(what, range, 0.0).map(|(low, high)| rng.between(low, high))
}

pub(crate) fn whole(
    what: &str,
    range: RangeInclusive<usize>,
    rng: &mut SampleRng,
) -> Result<usize> {
    match range.end().checked_sub(*range.start()) {
        Some(gap) => Ok(range.start() + rng.index(gap.saturating_add(1))),
        None => Err(Error::config(format!("the {what} {range:?} must run from low to high"))),
    }
}

pub(crate) fn happens(probability: f64, rng: &mut SampleRng) -> Result<bool> {
    match (0.0..=1.0).contains(&probability) {
        true => Ok(rng.chance(probability)),
        false => Err(Error::config(format!("the probability {probability} is outside 0 to 1"))),
    }
}
