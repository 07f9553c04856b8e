//! Random warps.

use crate::array::Array;
use crate::error::{Error, Result};
use crate::macros::{defaults, setters};
use crate::rng::ranges::{Span, ends, happens, positive, uniform};
use crate::rng::{Noise, SampleRng};
use crate::transform::apply::{Parts, Transform};
use crate::transform::ops::{
    Affine, Elastic, GaussianBlur, Interpolation, Perspective, PixelOp, Rotate, WarpOptions,
    warp_methods,
};

/// [`Rotate`]s by a random angle.
#[derive(Clone, Debug)]
#[must_use]
pub struct RandomRotation {
    degrees: Span,
    rotate: Rotate,
}

/// A random [`Affine`] map.
#[derive(Clone, Debug)]
#[must_use]
pub struct RandomAffine {
    degrees: Span,
    translate: [f64; 2],
    scale: Span,
    shear: [Span; 2],
    affine: Affine,
}

/// Moves each corner inwards by a random amount, in [`Perspective`].
#[derive(Clone, Debug)]
#[must_use]
pub struct RandomPerspective {
    distortion: f64,
    probability: f64,
    warp: WarpOptions,
}

/// An [`Elastic`] displacement by smoothed noise.
#[derive(Clone, Debug)]
#[must_use]
pub struct ElasticTransform {
    alpha: f64,
    sigma: f64,
    warp: WarpOptions,
}

defaults!(RandomPerspective, ElasticTransform);

impl RandomRotation {
    /// The angle is counter-clockwise.
    pub fn new(degrees: Span) -> Self {
        Self { degrees, rotate: Rotate::new(0.0) }
    }

    /// Grows the canvas to hold the whole image.
    pub fn expand(self) -> Self {
        Self { rotate: self.rotate.expand(), ..self }
    }

    /// Sets the centre, from the top left corner.
    pub fn center(self, x: f64, y: f64) -> Self {
        Self { rotate: self.rotate.center(x, y), ..self }
    }

    warp_methods!(rotate.warp);
}

impl RandomAffine {
    /// Only rotates, until more is set. The angle is clockwise.
    pub fn new(degrees: Span) -> Self {
        let (scale, shear) = (1.0..=1.0, [0.0..=0.0, 0.0..=0.0]);
        Self { degrees, translate: [0.0; 2], scale, shear, affine: Affine::new() }
    }

    /// Translates either way by whole pixels, up to these fractions of the width and the height.
    pub fn translate(self, x: f64, y: f64) -> Self {
        Self { translate: [x, y], ..self }
    }

    setters! {
        /// Sets the range of the scale factor.
        scale: Span;
    }

    /// Sets the ranges of the shear along each axis, in degrees.
    pub fn shear(self, x: Span, y: Span) -> Self {
        Self { shear: [x, y], ..self }
    }

    /// Sets the centre, from the top left corner.
    pub fn center(self, x: f64, y: f64) -> Self {
        Self { affine: self.affine.center(x, y), ..self }
    }

    warp_methods!(affine.warp);
}

impl RandomPerspective {
    /// With a probability of 0.5 and a distortion of 0.5.
    pub fn new() -> Self {
        Self { distortion: 0.5, probability: 0.5, warp: WarpOptions::new(Interpolation::Bilinear) }
    }

    setters! {
        /// Sets how far a corner may move, from 0 to 1, which is to the middle.
        distortion: f64;
        /// Sets the probability that it is applied.
        probability: f64;
    }

    warp_methods!(warp);
}

impl ElasticTransform {
    /// With an `alpha` of 50 and a `sigma` of 5.
    pub fn new() -> Self {
        Self { alpha: 50.0, sigma: 5.0, warp: WarpOptions::new(Interpolation::Bilinear) }
    }

    setters! {
        /// Sets the width of the noise's range before it is smoothed, in pixels.
        alpha: f64;
        /// Sets the standard deviation of the smoothing. Four of them must be less than either side.
        sigma: f64;
    }

    warp_methods!(warp);
}

impl Transform for RandomRotation {
    fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()> {
        parts
            .call(&Rotate { angle: uniform("degrees", &self.degrees, rng)?, ..self.rotate.clone() })
    }
}

impl Transform for RandomAffine {
    fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()> {
        let size = parts.size()?;
        let mut shift = |fraction: f64, side: usize| {
            uniform("shift", &(-fraction..=fraction), rng)
                .map(|fraction| (fraction * side as f64).round_ties_even())
        };
        let translate =
            [shift(self.translate[0], size.width)?, shift(self.translate[1], size.height)?];
        parts.call(&Affine {
            translate,
            angle: uniform("degrees", &self.degrees, rng)?,
            scale: positive("scale", &self.scale, rng)?,
            shear: [uniform("shear", &self.shear[0], rng)?, uniform("shear", &self.shear[1], rng)?],
            ..self.affine.clone()
        })
    }
}

impl Transform for RandomPerspective {
    fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()> {
        if !(0.0..=1.0).contains(&self.distortion) {
            return Err(Error::config(format!(
                "the distortion {} is outside 0 to 1",
                self.distortion
            )));
        }
        if !happens(self.probability, rng)? {
            return Ok(());
        }
        let size = parts.size()?;
        let mut corners = |distortion: f64| {
            let mut position = |is_far: bool, side: usize| {
                let inset = rng.index((distortion * (side / 2) as f64) as usize + 1);
                if is_far { (side - 1 - inset) as f64 } else { inset as f64 }
            };
            [(false, false), (true, false), (true, true), (false, true)]
                .map(|(right, bottom)| [position(right, size.width), position(bottom, size.height)])
        };
        let perspective = Perspective {
            from: corners(0.0),
            to: corners(self.distortion),
            warp: self.warp.clone(),
        };
        // If three corners came out collinear, the image is left as it is.
        perspective.bases().map_or(Ok(()), |_| parts.call(&perspective))
    }
}

impl Transform for ElasticTransform {
    fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()> {
        let (size, half) = (parts.size()?, ends("alpha", &(0.0..=self.alpha), 0.0)?.1 as f32 / 2.0);
        let mut noise = vec![0.0; 2 * size.height * size.width];
        Noise::new(rng).fill_uniform(&mut noise, -half, half);
        let mut displacement = Array::from_vec(&[2, size.height, size.width], noise)?;
        if self.sigma != 0.0 {
            let blur = GaussianBlur::new((8.0 * self.sigma + 1.0) as usize | 1, self.sigma);
            blur.apply_to_pixels(&mut displacement).map_err(|error| error.context("elastic"))?;
        }
        parts.call(&Elastic { displacement, warp: self.warp.clone() })
    }
}
