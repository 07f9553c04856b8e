//! From numbers to classes.

use crate::rng::SampleRng;

/// Two half the time, and otherwise up to `most`.
pub(super) fn class_count(most: usize, rng: &mut SampleRng) -> usize {
    if rng.chance(0.5) { 2 } else { rng.between(2.0, most as f64).round() as usize }
}

/// The values of `count` random rows.
pub(super) fn at_random_rows(values: &[f32], count: usize, rng: &mut SampleRng) -> Vec<f32> {
    (0..count).map(|_| values[rng.index(values.len())]).collect()
}

/// Replaces each value by the label whose place is the number of thresholds below it.
pub(super) fn bin(values: &mut [f32], thresholds: &[f32], labels: &[f32]) {
    let mut places = vec![0u32; values.len()];
    for threshold in thresholds {
        places
            .iter_mut()
            .zip(&*values)
            .for_each(|(place, value)| *place += u32::from(threshold < value));
    }
    values.iter_mut().zip(places).for_each(|(value, place)| {
        *value = if value.is_nan() { *value } else { labels[place as usize] }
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

/// The distinct labels, sorted. NaN is none.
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
        bin(&mut y, &[0.5, 0.3], &[0.0, 1.0, 2.0]);
        assert_eq!(y, [0.0, 1.0, 2.0, 0.0]);
    }
}
