//! Keyed randomness. Every algorithm here is frozen: stored checkpoints depend on it.

mod draws;
mod noise;
pub(crate) mod ranges;

pub(crate) use noise::Noise;
#[cfg(feature = "prior")]
pub(crate) use {draws::softmax, noise::log};

use std::convert::Infallible;

pub(crate) const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;

/// SplitMix64's output function, a bijection with full avalanche.
#[inline]
pub(crate) fn mix(mut x: u64) -> u64 {
    x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

/// What a key is drawn for, so that no two uses share one.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Order = 1,
    Sample = 2,
    StandIn = 3,
    Sampler = 4,
    Buffer = 5,
    Split = 6,
    Weighted = 7,
}

/// A hash of a seed and a path of numbers below it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Key(u64);

impl Key {
    pub fn new(seed: u64, epoch: u64, purpose: Purpose) -> Self {
        Self(mix(seed.wrapping_add(GOLDEN))).with(epoch).with(purpose as u64)
    }

    pub fn from_bits(bits: u64) -> Self {
        Self(bits)
    }

    #[inline]
    pub fn with(self, part: u64) -> Self {
        Self(mix(self.0.wrapping_add(part.wrapping_add(1).wrapping_mul(GOLDEN))))
    }

    #[inline]
    pub fn bits(self) -> u64 {
        self.0
    }

    #[inline]
    pub fn rng(self) -> SampleRng {
        SampleRng([0, 1, 2, 3].map(|word| self.with(word).0))
    }
}

/// A [`rand`] generator whose numbers are fixed for good.
///
/// A sample's generator is keyed by the seed, the epoch, the sample's place in the epoch and the
/// stage; never by a rank or a thread. The algorithm is xoshiro256++. rand's distributions may
/// change between its own versions.
///
/// ```
/// use forebay::{Dataset, rand::RngExt};
///
/// let noisy = Dataset::from_vec(vec![1.0f32, 2.0])
///     .seed(7)
///     .par_map(|x, row| Ok(x + row.rng().random::<f32>()));
/// assert!(noisy.blocking().all(|x| (1.0..3.0).contains(&x.unwrap())));
/// ```
#[derive(Clone, Debug)]
pub struct SampleRng([u64; 4]);

impl SampleRng {
    #[inline]
    pub(crate) fn word(&mut self) -> u64 {
        let [a, b, c, d] = self.0;
        let (c, d_mixed) = (c ^ a, d ^ b);
        self.0 = [a ^ d_mixed, b ^ c, c ^ (b << 17), d_mixed.rotate_left(45)];
        a.wrapping_add(d).rotate_left(23).wrapping_add(a)
    }

    /// Uniform in `0..bound`, with a bias below `bound / 2^64`.
    pub(crate) fn below(&mut self, bound: u64) -> u64 {
        ((u128::from(self.word()) * u128::from(bound)) >> 64) as u64
    }

    /// Uniform in `low..high`.
    pub(crate) fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * ((self.word() >> 11) as f64 / (1u64 << 53) as f64)
    }
}

impl rand::TryRng for SampleRng {
    type Error = Infallible;

    #[inline]
    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok((self.word() >> 32) as u32)
    }

    #[inline]
    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        Ok(self.word())
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        for chunk in bytes.chunks_mut(8) {
            chunk.copy_from_slice(&self.word().to_le_bytes()[..chunk.len()]);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::{Rng, SeedableRng};
    use std::collections::HashSet;

    #[test]
    fn the_generator_is_xoshiro256_plus_plus() {
        let mut ours = Key::new(1, 2, Purpose::Sample).rng();
        let seed: Vec<u8> = ours.0.iter().flat_map(|word| word.to_le_bytes()).collect();
        let mut theirs = rand::rngs::Xoshiro256PlusPlus::from_seed(seed.try_into().unwrap());
        assert!((0..100).all(|_| ours.word() == theirs.next_u64()));
    }

    #[test]
    fn neighbouring_seeds_epochs_and_positions_share_no_key() {
        let mut keys = HashSet::new();
        for seed in 0..30 {
            for epoch in 0..30 {
                let key = Key::new(seed, epoch, Purpose::Sample);
                assert!((0..30).all(|position| keys.insert(key.with(position).bits())));
            }
        }
    }
}
