//! Arithmetic on whole columns, in forms that vectorise.

use crate::error::{Error, Result};
use crate::rng::log;
use crate::simd::{clamp, dispatch};

pub(super) fn zeroed<T: bytemuck::Zeroable>(len: usize) -> Result<Vec<T>> {
    bytemuck::allocation::try_zeroed_vec(len)
        .map_err(|()| Error::out_of_memory(format!("{len} numbers")))
}

/// `e^power`, with a relative error of about 2e-7 for a power from −80 to 80.
#[inline(always)]
pub(super) fn exp(power: f32) -> f32 {
    // Adding this rounds to a whole number, and leaves that in the lowest bits.
    const ROUND: f32 = 12_582_912.0;
    let shifted = power * std::f32::consts::LOG2_E + ROUND;
    let exponent = shifted - ROUND;
    let x = power - exponent * (355.0 / 512.0) + exponent * 2.121_944_4e-4;
    let series = 1.0
        + x * (1.0
            + x * (0.5
                + x * (1.0 / 6.0 + x * (1.0 / 24.0 + x * (1.0 / 120.0 + x * (1.0 / 720.0))))));
    f32::from_bits(series.to_bits().wrapping_add(shifted.to_bits() << 23))
}

#[inline(always)]
pub(super) fn tanh(x: f32) -> f32 {
    let (exp_2x, square) = (exp(2.0 * clamp(x, -10.0, 10.0)), x * x);
    // Near 0 the quotient would lose its digits.
    if square >= 0.01 {
        (exp_2x - 1.0) / (exp_2x + 1.0)
    } else {
        x * (1.0 - square * (1.0 / 3.0 - square * (2.0 / 15.0)))
    }
}

/// The mean and the sample standard deviation of the values that lie from `low` to `high`. Each is 0
/// if there are too few such values to define it.
pub(super) fn moments(values: &[f32], low: f32, high: f32) -> (f64, f64) {
    const LANES: usize = 16;
    // Summing differences from one included value avoids cancellation when the mean is far from 0.
    let Some(&first) = values.iter().find(|value| (low..=high).contains(*value)) else {
        return (0.0, 0.0);
    };
    let (chunks, rest) = values.as_chunks::<LANES>();
    let last = std::array::from_fn(|lane| rest.get(lane).copied().unwrap_or(f32::NAN));
    let [count, sum, squares] = dispatch!(moments, |_| {
        let (mut counts, mut sums, mut squares) = ([0f32; LANES], [0f64; LANES], [0f64; LANES]);
        for part in [chunks, &[last]] {
            for values in part {
                for lane in 0..LANES {
                    let is_included = (values[lane] >= low) & (values[lane] <= high);
                    let difference = f64::from(if is_included { values[lane] } else { first })
                        - f64::from(first);
                    counts[lane] += if is_included { 1.0 } else { 0.0 };
                    sums[lane] += difference;
                    squares[lane] += difference * difference;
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

/// TabPFN's `remove_outliers`: softly clips values to 4 standard deviations from the mean. Both
/// statistics come from the first `context_rows` values, without those values' own outliers.
pub(super) fn remove_outliers(column: &mut [f32], context_rows: usize) {
    let bounds =
        |(mean, std): (f64, f64)| [mean - 4.0 * std, mean + 4.0 * std].map(|bound| bound as f32);
    let [low, high] = bounds(moments(&column[..context_rows], f32::MIN, f32::MAX));
    let [low, high] = bounds(moments(&column[..context_rows], low, high));
    dispatch!(remove_outliers, |_| for chunk in column.chunks_mut(32) {
        let mut any = false;
        for &x in &*chunk {
            any |= (x < low) | (x > high);
        }
        if any {
            for x in chunk {
                let margin = log(1.0 + x.abs());
                *x = if x.is_nan() { *x } else { clamp(*x, low - margin, high + margin) };
            }
        }
    })
}

/// Standardises by the statistics of the first `context_rows` values, clips to ±100, and multiplies
/// by `gain`.
pub(super) fn standardize(column: &mut [f32], context_rows: usize, gain: f32) {
    let (mean, std) = moments(&column[..context_rows], f32::MIN, f32::MAX);
    let scale = (std + 1e-6).recip() as f32;
    // The mean is split into two `f32`s, so that subtracting it keeps the precision of the `f64`.
    let high = mean as f32;
    let low = (mean - f64::from(high)) as f32;
    dispatch!(standardize, |_| for x in column {
        *x = if x.is_nan() { *x } else { clamp((*x - high - low) * scale, -100.0, 100.0) * gain };
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_and_tanh_are_as_good_as_single_precision() {
        for x in (-8000..8000).map(|step| step as f32 / 100.0).chain([1e-9, 3e-3, 0.099]) {
            let difference =
                |ours: f32, exact: f64| (f64::from(ours) - exact).abs() / exact.abs().max(1e-30);
            assert!(
                difference(exp(x), f64::from(x).exp()) < 4e-7
                    && difference(tanh(x), f64::from(x).tanh()) < 2e-6,
                "{x}"
            );
        }
    }
}
