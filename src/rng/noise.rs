//! Many normal draws at once, in arithmetic that vectorises and is the same on every processor.

use super::SampleRng;
use crate::simd::dispatch;

const LANES: usize = 32;

/// Independent xoshiro128++ generators, side by side.
pub(crate) struct Noise([[u32; LANES]; 4]);

impl Noise {
    pub fn new(rng: &mut SampleRng) -> Self {
        Self(bytemuck::cast(std::array::from_fn::<_, { 2 * LANES }, _>(|_| rng.word().to_le())))
    }

    #[inline(always)]
    fn words(&mut self) -> [u32; LANES] {
        let ([a, b, c, d], mut words) = (&mut self.0, [0; LANES]);
        for i in 0..LANES {
            words[i] = a[i].wrapping_add(d[i]).rotate_left(7).wrapping_add(a[i]);
            let (c_mixed, d_mixed) = (c[i] ^ a[i], d[i] ^ b[i]);
            (a[i], b[i], c[i], d[i]) =
                (a[i] ^ d_mixed, b[i] ^ c_mixed, c_mixed ^ (b[i] << 9), d_mixed.rotate_left(11));
        }
        words
    }

    /// Box and Muller's transform.
    #[inline(always)]
    fn normals(&mut self) -> [[f32; LANES]; 2] {
        let (radii, angles, mut out) = (self.words(), self.words(), [[0.0; LANES]; 2]);
        for i in 0..LANES {
            let radius =
                (-2.0 * log(((radii[i] >> 1) as i32 as f32 + 0.5) / 2_147_483_648.0)).abs().sqrt();
            // An angle within a quarter of the circle. The lowest two bits choose which quarter.
            let x = angles[i] as i32 as f32 * (std::f32::consts::FRAC_PI_4 / 2_147_483_648.0);
            let square = x * x;
            let sin =
                x * (1.0 - square * (1.0 / 6.0 - square * (1.0 / 120.0 - square * (1.0 / 5040.0))));
            let cos = 1.0
                - square
                    * (0.5
                        - square
                            * (1.0 / 24.0 - square * (1.0 / 720.0 - square * (1.0 / 40_320.0))));
            let cos = f32::from_bits(cos.to_bits() | angles[i] << 31);
            let (first, second) = if angles[i] & 2 == 0 { (sin, cos) } else { (cos, sin) };
            (out[0][i], out[1][i]) = (radius * first, radius * second);
        }
        out
    }

    /// Sets each value to a standard normal draw.
    pub fn fill_normal(&mut self, values: &mut [f32]) {
        let (whole, rest) = values.as_chunks_mut::<{ 2 * LANES }>();
        let mut last = [0.0; 2 * LANES];
        let parts = [whole, std::slice::from_mut(&mut last).split_at_mut(rest.len().min(1)).0];
        dispatch!(fill_normal, |_| for part in parts {
            for chunk in part {
                *chunk = bytemuck::cast(self.normals());
            }
        });
        rest.copy_from_slice(&last[..rest.len()]);
    }

    /// Sets each value to a uniform draw from `low` up to `high`.
    pub fn fill_uniform(&mut self, values: &mut [f32], low: f32, high: f32) {
        let step = (high - low) / (1 << 24) as f32;
        dispatch!(fill_uniform, |_| for chunk in values.chunks_mut(LANES) {
            let words = self.words();
            for (value, word) in chunk.iter_mut().zip(&words) {
                *value = low + step * (word >> 8) as i32 as f32;
            }
        })
    }
}

/// The natural logarithm of a positive, normal number.
#[inline(always)]
pub(crate) fn log(x: f32) -> f32 {
    let exponent = (x.to_bits() as i32 - std::f32::consts::FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let mantissa = f32::from_bits(x.to_bits().wrapping_sub((exponent << 23) as u32));
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let square = ratio * ratio;
    let series = 2.0 + square * (2.0 / 3.0 + square * (2.0 / 5.0 + square * (2.0 / 7.0)));
    exponent as f32 * std::f32::consts::LN_2 + ratio * series
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rng::Key;

    #[test]
    fn the_draws_are_normal_into_the_tails_and_uncorrelated() {
        let mut values = vec![0.0; 200_003];
        Noise::new(&mut Key::from_bits(3).rng()).fill_normal(&mut values);
        let count = values.len() as f64;
        for lag in [1, LANES, 2 * LANES] {
            let products = values.iter().zip(&values[lag..]).map(|(a, b)| f64::from(a * b));
            assert!(products.sum::<f64>().abs() < 4.0 * count.sqrt(), "lag {lag}");
        }
        for bound in [-3.5, -2.0, -1.0, -0.3, 0.0, 0.7, 1.5, 3.0] {
            let share = libm::erfc(-bound / 2f64.sqrt()) / 2.0;
            let below = values.iter().filter(|&&value| f64::from(value) < bound).count() as f64;
            assert!(
                (below - count * share).abs() < 4.0 * (count * share * (1.0 - share)).sqrt(),
                "{bound}"
            );
        }
    }
}
