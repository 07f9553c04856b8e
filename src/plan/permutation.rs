//! A seeded permutation with no table: a Feistel network with cycle walking.

use crate::rng::{Key, mix};

#[derive(Clone, Debug)]
pub(crate) struct Permutation {
    len: u64,
    low_bits: u32,
    high_bits: u32,
    rounds: usize,
    keys: [u64; 16],
}

impl Permutation {
    pub fn new(len: u64, key: Key) -> Self {
        // The network permutes the next power of two, so a walk takes under two steps on average.
        let bits = (u64::BITS - len.saturating_sub(1).leading_zeros()).max(4);
        Self {
            len,
            low_bits: bits / 2,
            high_bits: bits - bits / 2,
            // Narrow halves mix slowly.
            rounds: if bits < 10 { 16 } else { 6 },
            keys: std::array::from_fn(|round| key.with(round as u64).bits()),
        }
    }

    /// Where `position`, which must be below the length, is sent.
    #[inline]
    pub fn get(&self, position: u64) -> u64 {
        assert!(position < self.len, "position {position} is outside 0..{}", self.len);
        let (low_mask, high_mask) = ((1u64 << self.low_bits) - 1, (1u64 << self.high_bits) - 1);
        let (mut low, mut high) = (position & low_mask, position >> self.low_bits);
        loop {
            // Addition, where the textbook has exclusive or, reaches odd permutations too.
            for keys in self.keys[..self.rounds].chunks_exact(2) {
                high = high.wrapping_add(mix(low ^ keys[0])) & high_mask;
                low = low.wrapping_add(mix(high ^ keys[1])) & low_mask;
            }
            let value = high << self.low_bits | low;
            if value < self.len {
                return value;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rng::Purpose;
    use std::collections::HashMap;

    fn shuffled(len: u64, seed: u64) -> Vec<u64> {
        let permutation = Permutation::new(len, Key::new(seed, 0, Purpose::Order));
        (0..len).map(|position| permutation.get(position)).collect()
    }

    #[test]
    fn it_is_a_bijection_around_powers_of_two() {
        for len in (1..=15).flat_map(|bits| [(1 << bits) - 1, 1 << bits, (1 << bits) + 1]) {
            let mut values = shuffled(len, len);
            values.sort_unstable();
            assert!(values.into_iter().eq(0..len), "length {len}");
        }
    }

    #[test]
    fn the_largest_lengths_do_not_overflow() {
        for len in [1 << 63, (1 << 63) + 1, u64::MAX] {
            let permutation = Permutation::new(len, Key::new(1, 0, Purpose::Order));
            assert_ne!(permutation.get(0), permutation.get(len - 1));
        }
    }

    #[test]
    fn every_order_of_five_is_equally_likely() {
        let mut counts = HashMap::new();
        for seed in 0..24_000 {
            *counts.entry(shuffled(5, seed)).or_insert(0.0) += 1.0;
        }
        let chi_square: f64 = counts.values().map(|n| (n - 200.0) * (n - 200.0) / 200.0).sum();
        assert_eq!(counts.len(), 120);
        assert!(chi_square < 173.0, "{chi_square}"); // The 99.9th percentile at 119 degrees.
    }

    #[test]
    fn neighbours_land_far_apart() {
        let values = shuffled(100_000, 3);
        for lag in [1, 2, 256, 512] {
            let total: u64 = values.windows(lag + 1).map(|w| w[0].abs_diff(w[lag])).sum();
            let mean_gap = total as f64 / (values.len() - lag) as f64 / values.len() as f64;
            assert!((mean_gap - 1.0 / 3.0).abs() < 0.004, "lag {lag}: {mean_gap}");
        }
    }
}
