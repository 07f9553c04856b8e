//! Arithmetic on whole columns, in forms that vectorise.

use crate::error::{Error, Result};
use crate::rng::log;
use crate::simd::{clamp, dispatch};

pub(super) fn zeroed<T: bytemuck::Zeroable>(len: usize) -> Result<Vec<T>> {
    bytemuck::allocation::try_zeroed_vec(len)
        .map_err(|()| Error::config(format!("there is no memory for {len} numbers")))
}

/// Within 2e-7 of the truth, for a power from −80 to 80.
#[inline(always)]
pub(super) fn exp(power: f32) -> f32 {
    // Adding this rounds to a whole number, and leaves that in the lowest bits.
    const ROUND: f32 = 12_582_912.0;
    let shifted = power * std::f32::consts::LOG2_E + ROUND;
    let twos = shifted - ROUND;
    let x = power - twos * (355.0 / 512.0) + twos * 2.121_944_4e-4;
    let series = 1.0
        + x * (1.0
            + x * (0.5
                + x * (1.0 / 6.0 + x * (1.0 / 24.0 + x * (1.0 / 120.0 + x * (1.0 / 720.0))))));
    f32::from_bits(series.to_bits().wrapping_add(shifted.to_bits() << 23))
}

#[inline(always)]
pub(super) fn tanh(x: f32) -> f32 {
    let (grown, square) = (exp(2.0 * clamp(x, -10.0, 10.0)), x * x);
    // Near 0 the quotient would lose its digits.
    if square >= 0.01 {
        (grown - 1.0) / (grown + 1.0)
    } else {
        x * (1.0 - square * (1.0 / 3.0 - square * (2.0 / 15.0)))
    }
}

/// The mean and the sample deviation of the values from `low` to `high`. Both are 0 where too few are.
pub(super) fn moments(values: &[f32], low: f32, high: f32) -> (f64, f64) {
    const LANES: usize = 16;
    // Sums about a value that counts keep their digits, however far from 0 the column lies.
    let Some(&first) = values.iter().find(|value| (low..=high).contains(*value)) else {
        return (0.0, 0.0);
    };
    let (whole, rest) = values.as_chunks::<LANES>();
    let last = std::array::from_fn(|lane| rest.get(lane).copied().unwrap_or(f32::NAN));
    let [count, sum, squares] = dispatch!(|_| {
        let (mut counts, mut sums, mut squares) = ([0f32; LANES], [0f64; LANES], [0f64; LANES]);
        for part in [whole, &[last]] {
            for values in part {
                for lane in 0..LANES {
                    let counts_in = (values[lane] >= low) & (values[lane] <= high);
                    let gap =
                        f64::from(if counts_in { values[lane] } else { first }) - f64::from(first);
                    counts[lane] += if counts_in { 1.0 } else { 0.0 };
                    sums[lane] += gap;
                    squares[lane] += gap * gap;
                }
            }
        }
        [counts.map(f64::from), sums, squares]
    })
    .map(|lanes| lanes.iter().sum::<f64>());
    (
        f64::from(first) + sum / count,
        ((squares - sum * sum / count) / (count - 1.0).max(1.0)).max(0.0).sqrt(),
    )
}

/// Pulls in what lies beyond 4 deviations, as the first `known` values have them without such outliers.
pub(super) fn soften_outliers(column: &mut [f32], known: usize) {
    let bounds = |(mean, deviation): (f64, f64)| {
        [mean - 4.0 * deviation, mean + 4.0 * deviation].map(|bound| bound as f32)
    };
    let [low, high] = bounds(moments(&column[..known], f32::MIN, f32::MAX));
    let [low, high] = bounds(moments(&column[..known], low, high));
    dispatch!(|_| for some in column.chunks_mut(32) {
        let mut any = false;
        for &x in &*some {
            any |= (x < low) | (x > high);
        }
        if any {
            for x in some {
                let slack = log(1.0 + x.abs());
                *x = if x.is_nan() { *x } else { clamp(*x, low - slack, high + slack) };
            }
        }
    })
}

/// By the first `known` values, and clipped to ±100. Then times `gain`.
pub(super) fn standardise(column: &mut [f32], known: usize, gain: f32) {
    let (mean, deviation) = moments(&column[..known], f32::MIN, f32::MAX);
    let (high, share) = (mean as f32, (deviation + 1e-6).recip() as f32);
    let low = (mean - f64::from(high)) as f32;
    dispatch!(|_| for x in column {
        *x = if x.is_nan() { *x } else { clamp((*x - high - low) * share, -100.0, 100.0) * gain };
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_and_tanh_are_as_good_as_single_precision() {
        for x in (-8000..8000).map(|step| step as f32 / 100.0).chain([1e-9, 3e-3, 0.099]) {
            let gap =
                |ours: f32, exact: f64| (f64::from(ours) - exact).abs() / exact.abs().max(1e-30);
            assert!(
                gap(exp(x), f64::from(x).exp()) < 4e-7 && gap(tanh(x), f64::from(x).tanh()) < 2e-6,
                "{x}"
            );
        }
    }
}
