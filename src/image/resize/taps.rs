//! Which pixels of one axis make each new pixel, and with what weights.

use std::f32::consts::PI;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Filter {
    Bilinear,
    Bicubic,
    Lanczos,
    /// These two are not antialiased: they do not widen as the picture shrinks.
    PlainBilinear,
    PlainBicubic,
}

impl Filter {
    /// How far it reaches to either side, before it is widened.
    pub fn support(self) -> f64 {
        match self {
            Self::Bilinear | Self::PlainBilinear => 1.0,
            Self::Bicubic | Self::PlainBicubic => 2.0,
            Self::Lanczos => 3.0,
        }
    }

    #[inline]
    pub fn weight(self, distance: f32) -> f32 {
        let x = distance.abs();
        let cubic = |a: f32| match x {
            ..1.0 => ((a + 2.0) * x - (a + 3.0)) * x * x + 1.0,
            1.0..2.0 => a * (((x - 5.0) * x + 8.0) * x - 4.0),
            _ => 0.0,
        };
        let sinc = |x: f32| libm::sinf(PI * x) / (PI * x);
        match self {
            Self::Bilinear | Self::PlainBilinear => (1.0 - x).max(0.0),
            // Pillow's, and then PyTorch's and OpenCV's.
            Self::Bicubic => cubic(-0.5),
            Self::PlainBicubic => cubic(-0.75),
            Self::Lanczos if x < 1e-6 => 1.0,
            Self::Lanczos if x < 3.0 => sinc(x) * sinc(x / 3.0),
            Self::Lanczos => 0.0,
        }
    }
}

/// For each new pixel, the old ones that it reads and `max_taps` weights, of which the spare are 0.
pub(super) struct Taps<W = f32> {
    pub spans: Vec<Range<usize>>,
    pub weights: Vec<W>,
    pub max_taps: usize,
}

/// Weights that add up to `1 << shift`. Their number is even.
pub(super) struct FixedPointTaps {
    pub taps: Taps<i16>,
    pub shift: i32,
}

impl<W> Taps<W> {
    /// Each new pixel's first old one, and its weights.
    pub fn each(&self) -> impl Iterator<Item = (usize, &[W])> {
        let rows = self.spans.iter().zip(self.weights.chunks_exact(self.max_taps));
        rows.map(|(span, weights)| (span.start, &weights[..span.len()]))
    }
}

impl Taps {
    /// Shows `shown` of `old` pixels, from `from` on, in `new` pixels.
    pub fn new(old: usize, [from, shown]: [f64; 2], new: usize, filter: Filter) -> Self {
        let scale = shown / new as f64;
        let is_plain = matches!(filter, Filter::PlainBilinear | Filter::PlainBicubic);
        let widening = if is_plain { 1.0 } else { scale.max(1.0) };
        let (reach, step) = (filter.support() * widening, widening.recip());
        let max_taps = ((2.0 * reach).ceil() as usize).min(old).next_multiple_of(2);
        let (mut spans, mut weights) = (Vec::with_capacity(new), vec![0.0; new * max_taps]);
        for (place, weights) in weights.chunks_exact_mut(max_taps).enumerate() {
            let center = from + (place as f64 + 0.5) * scale;
            // The offset makes truncation round down.
            let bound = |x: f64| (x + 1_048_576.5) as i64 - 1_048_576;
            let (first, end) = (bound(center - reach), bound(center + reach));
            let inside = |x: i64| x.clamp(0, old as i64 - 1) as usize;
            let start = inside(first);
            let span = start..(inside(end - 1) + 1).clamp(start + 1, start + max_taps);
            // Past the edge an antialiased filter is cut off, and a plain one sees the last pixel.
            let read = if is_plain { first..end } else { span.start as i64..span.end as i64 };
            let mut total = 0.0;
            for x in read {
                let weight = filter.weight(((x as f64 + 0.5 - center) * step) as f32);
                weights[(inside(x) - start).min(span.len() - 1)] += weight;
                total += weight;
            }
            let share = total.recip();
            weights.iter_mut().for_each(|weight| *weight *= share);
            spans.push(span);
        }
        Self { spans, weights, max_taps }
    }

    pub fn fixed(self) -> FixedPointTaps {
        let largest = self.weights.iter().fold(0.0, |max: f32, weight| max.max(weight.abs()));
        let shift = (0..=22).rfind(|bits| largest * (1 << bits) as f32 <= 32_000.0).unwrap_or(0);
        let (unit, mut weights) = ((1 << shift) as f32, vec![0; self.weights.len()]);
        for ((_, exact), out) in self.each().zip(weights.chunks_exact_mut(self.max_taps)) {
            // Rounding the running sum keeps the total exact, so a flat picture stays flat.
            let (mut sum, mut given) = (0.0, 0);
            for (tap, (weight, out)) in exact.iter().zip(out).enumerate() {
                sum += f64::from(weight * unit);
                let due = (sum + 16_777_216.5) as i32 - 16_777_216;
                let due = if tap + 1 == exact.len() { 1 << shift } else { due };
                (*out, given) = ((due - given) as i16, due);
            }
        }
        FixedPointTaps { taps: Taps { spans: self.spans, weights, max_taps: self.max_taps }, shift }
    }
}

impl FixedPointTaps {
    /// The old pixels that are read at all.
    pub fn sources(&self) -> Range<usize> {
        let spans = &self.taps.spans;
        spans[0].start..spans.iter().map(|span| span.end).max().unwrap_or(0)
    }
}
