//! Single draws from the usual distributions. They use libm, which gives the same bits on every
//! platform, as the standard library's functions do not.

use super::SampleRng;

impl SampleRng {
    pub(crate) fn chance(&mut self, probability: f64) -> bool {
        self.between(0.0, 1.0) < probability
    }

    /// Uniform in `0..len`.
    pub(crate) fn index(&mut self, len: usize) -> usize {
        self.below(len as u64) as usize
    }

    pub(crate) fn shuffle<T>(&mut self, values: &mut [T]) {
        (1..values.len()).rev().for_each(|last| values.swap(last, self.index(last + 1)));
    }

    /// A place among `weights`, which add up to `total`. One of 0 is never drawn.
    pub(crate) fn weighted(&mut self, weights: impl IntoIterator<Item = f64>, total: f64) -> usize {
        let (drawn, mut end) = (self.between(0.0, total).min(total.next_down()), 0.0);
        let is_drawn = |weight| {
            end += weight;
            drawn < end
        };
        weights.into_iter().position(is_drawn).expect("the last end is the total")
    }

    pub(crate) fn log_uniform(&mut self, low: f64, high: f64) -> f64 {
        libm::exp(self.between(libm::log(low), libm::log(high)))
    }

    /// With a mean of 1.
    pub(crate) fn exponential(&mut self) -> f64 {
        -libm::log(1.0 - self.between(0.0, 1.0))
    }

    pub(crate) fn normal(&mut self) -> f64 {
        (2.0 * self.exponential()).sqrt() * libm::cos(self.between(0.0, std::f64::consts::TAU))
    }

    /// The logarithm of a gamma draw, by Marsaglia and Tsang's method. For a small `shape` the draw
    /// itself would round to 0. `shape` is finite and above 0.
    pub(crate) fn log_gamma(&mut self, shape: f64) -> f64 {
        if shape < 1.0 {
            return self.log_gamma(shape + 1.0) - self.exponential() / shape;
        }
        let d = shape - 1.0 / 3.0;
        loop {
            let x = self.normal();
            let root = 1.0 + x / (9.0 * d).sqrt();
            let v = root * root * root;
            if v > 0.0 && -self.exponential() <= x * x / 2.0 + d * (1.0 - v + libm::log(v)) {
                return libm::log(d) + libm::log(v);
            }
        }
    }

    /// Shares that add up to 1.
    pub(crate) fn dirichlet(&mut self, shapes: &[f64]) -> Vec<f64> {
        softmax(&shapes.iter().map(|&shape| self.log_gamma(shape)).collect::<Vec<_>>())
    }

    pub(crate) fn beta(&mut self, a: f64, b: f64) -> f64 {
        self.dirichlet(&[a, b])[0]
    }
}

pub(crate) fn softmax(logits: &[f64]) -> Vec<f64> {
    let largest = logits.iter().copied().fold(f64::MIN, f64::max);
    let weights: Vec<_> = logits.iter().map(|logit| libm::exp(logit - largest)).collect();
    let total: f64 = weights.iter().sum();
    weights.iter().map(|weight| weight / total).collect()
}

#[cfg(test)]
mod tests {
    use crate::rng::{Key, SampleRng};

    type Draw = fn(&mut SampleRng) -> f64;

    #[test]
    fn draws_have_their_means_and_variances() {
        let cases: [(Draw, f64, f64); 6] = [
            (SampleRng::normal, 0.0, 1.0),
            (SampleRng::exponential, 1.0, 1.0),
            (|rng| rng.log_gamma(3.5).exp(), 3.5, 3.5),
            (|rng| rng.log_gamma(0.4).exp(), 0.4, 0.4),
            (|rng| rng.beta(0.2, 0.2), 0.5, 0.25 / 1.4),
            (|rng| rng.beta(2.0, 6.0), 0.25, 12.0 / 576.0),
        ];
        for (case, (draw, mean, variance)) in cases.into_iter().enumerate() {
            let (rng, count) = (&mut Key::from_bits(case as u64).rng(), 40_000);
            let gaps: Vec<_> = (0..count).map(|_| (draw(rng) - mean) / variance.sqrt()).collect();
            let moment = |power| gaps.iter().map(|gap| gap.powi(power)).sum::<f64>() / count as f64;
            assert!(moment(1).abs() < 0.02 && (moment(2) - 1.0).abs() < 0.08, "case {case}");
        }
    }
}
