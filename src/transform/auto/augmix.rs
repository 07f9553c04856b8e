//! AugMix.

use super::op::{AugmentOp, MagnitudeRanges, OpKind, op_methods};
use crate::array::Array;
use crate::error::{Error, Result};
use crate::macros::{defaults, setters};
use crate::rng::SampleRng;
use crate::simd::dispatch;
use crate::transform::apply::{Parts, Transform};
use crate::transform::ops::{Intensity, Interpolation, WarpOptions};
use crate::transform::types::{Image, Raster, Video};

/// Blends the image with several chains of random operations.
#[derive(Clone, Debug)]
#[must_use]
pub struct AugMix {
    severity: usize,
    width: usize,
    depth: Option<usize>,
    alpha: f64,
    all_steps: bool,
    warp: WarpOptions,
}

defaults!(AugMix);

/// Each chain with its weight. The first has no operations, and stands for the original image.
type Chains<'a> = [(f64, Vec<AugmentOp<'a>>)];

impl AugMix {
    /// Three chains of one to three operations, of severity 3. The default interpolation is bilinear.
    pub fn new() -> Self {
        Self {
            severity: 3,
            width: 3,
            depth: None,
            alpha: 1.0,
            all_steps: true,
            warp: WarpOptions::new(Interpolation::Bilinear),
        }
    }

    setters! {
        /// Sets the bound on the magnitudes, from 1 to 10.
        severity: usize;
        /// Sets the number of chains.
        width: usize;
        /// Sets the parameter of the weights' Dirichlet distributions. The default is 1.
        alpha: f64;
        /// Sets whether brightness, colour, contrast and sharpness are among the operations. By default they are.
        all_steps: bool;
    }

    /// Gives every chain this many operations.
    pub fn depth(self, depth: usize) -> Self {
        Self { depth: Some(depth), ..self }
    }

    op_methods!();
}

fn blend<E: Intensity>(parts: &mut Parts, chains: &Chains) -> Result<()> {
    let registry = parts.registry();
    let blend = |array: &mut Array<E>| {
        let mut sums = vec![0.0; array.as_slice().len()];
        for (weight, chain) in chains {
            let (mut copy, weight) = (array.clone(), *weight as f32);
            let mut parts = Parts::new(registry, &mut copy)?;
            chain.iter().try_for_each(|op| op.apply(&mut parts))?;
            let pairs = sums.iter_mut().zip(copy.as_slice());
            dispatch!(augmix_accumulate, |_| for (sum, value) in pairs {
                *sum += weight * value.to_f32();
            });
        }
        dispatch!(
            augmix_blend,
            |_| for (value, &sum) in array.as_mut_slice().iter_mut().zip(&sums) {
                *value = E::from_f32(sum);
            }
        );
        Ok(())
    };
    parts.each(blend)?;
    parts.each(|image: &mut Image<E>| blend(image.planes()))?;
    parts.each(|video: &mut Video<E>| blend(video.planes()))
}

impl Transform for AugMix {
    fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()> {
        let Self { severity, width, alpha, .. } = *self;
        if !((1..=10).contains(&severity)
            && (1..=1000).contains(&width)
            && alpha > 0.0
            && alpha.is_normal())
        {
            return Err(Error::config(format!(
                "AugMix needs a severity from 1 to 10, 1 to 1,000 chains and an alpha above 0, not {severity}, {width} and {alpha}"
            )));
        }
        let size = parts.require_images_only("AugMix")?;
        let translate = [size.width as f64 / 3.0, size.height as f64 / 3.0];
        let ranges =
            MagnitudeRanges { translate, bits: [4.0, 0.0], ..MagnitudeRanges::standard(size) };
        let original_weight = rng.beta(alpha, alpha);
        let mut chains = vec![(original_weight, vec![])];
        for weight in rng.dirichlet(&vec![alpha; width]) {
            let depth = self.depth.unwrap_or_else(|| 1 + rng.index(3));
            let draw_op = |_| {
                let kind = OpKind::ALL[rng.index(if self.all_steps { 13 } else { 9 })];
                AugmentOp::new(kind, rng.index(severity) as f64 / 9.0, &ranges, &self.warp, rng)
            };
            chains.push((weight * (1.0 - original_weight), (0..depth).map(draw_op).collect()));
        }
        blend::<u8>(parts, &chains).and_then(|()| blend::<f32>(parts, &chains))
    }
}
