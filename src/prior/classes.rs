//! Turning continuous values into class labels.

use crate::rng::SampleRng;

/// Draws a number of classes: 2 with a probability of 0.5, and otherwise 2 to `max_classes`.
pub(super) fn class_count(max_classes: usize, rng: &mut SampleRng) -> usize {
    if rng.chance(0.5) { 2 } else { rng.between(2.0, max_classes as f64).round() as usize }
}

/// Draws `count` of the values, with replacement.
pub(super) fn sample_values(values: &[f32], count: usize, rng: &mut SampleRng) -> Vec<f32> {
    (0..count).map(|_| values[rng.index(values.len())]).collect()
}

/// Replaces each value by `labels[n]`, where `n` thresholds lie strictly below it. NaN stays.
pub(super) fn bucketize(values: &mut [f32], thresholds: &[f32], labels: &[f32]) {
    let mut buckets = vec![0u32; values.len()];
    for threshold in thresholds {
        buckets
            .iter_mut()
            .zip(&*values)
            .for_each(|(bucket, value)| *bucket += u32::from(threshold < value));
    }
    values.iter_mut().zip(buckets).for_each(|(value, bucket)| {
        *value = if value.is_nan() { *value } else { labels[bucket as usize] }
    });
}

/// The labels of `count` classes: shuffled, unless their order is kept, and reversed half the time.
pub(super) fn labels(count: usize, keeps_order: bool, rng: &mut SampleRng) -> Vec<f32> {
    let mut labels: Vec<_> = (0..count).map(|label| label as f32).collect();
    if !keeps_order {
        rng.shuffle(&mut labels);
    }
    if rng.chance(0.5) {
        labels.reverse();
    }
    labels
}

/// The distinct labels other than NaN, sorted.
pub(super) fn distinct(labels: impl Iterator<Item = f32>) -> Vec<f32> {
    let mut seen = Vec::new();
    for label in labels.filter(|label| !label.is_nan()) {
        if !seen.contains(&label) {
            seen.push(label);
        }
    }
    seen.sort_unstable_by(f32::total_cmp);
    seen
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_counts_the_thresholds_strictly_below() {
        let mut y = [0.1, 0.5, 0.9, 0.3];
        bucketize(&mut y, &[0.5, 0.3], &[0.0, 1.0, 2.0]);
        assert_eq!(y, [0.0, 1.0, 2.0, 0.0]);
    }
}
