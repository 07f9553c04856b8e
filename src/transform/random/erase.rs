//! Random erasing.

use crate::error::Result;
use crate::image::{Rect, Size};
use crate::macros::{defaults, setters};
use crate::rng::SampleRng;
use crate::rng::ranges::{Span, ends, happens};
use crate::transform::apply::{Parts, Transform};
use crate::transform::ops::{Erase, fill_methods};

/// [`Erase`]s a random rectangle.
#[derive(Clone, Debug)]
#[must_use]
pub struct RandomErasing {
    probability: f64,
    area: Span,
    ratio: Span,
    is_noisy: bool,
    erase: Erase,
}

defaults!(RandomErasing);

impl RandomErasing {
    /// Erases with a probability of 0.5, and fills with zeros.
    pub fn new() -> Self {
        let erase = Erase::new(Rect { left: 0, top: 0, width: 1, height: 1 });
        Self { probability: 0.5, area: 0.02..=0.33, ratio: 0.3..=3.3, is_noisy: false, erase }
    }

    setters! {
        /// Sets the probability that it is applied.
        probability: f64;
        /// Sets the range of the rectangle's fraction of the area. The default is 0.02 to 0.33.
        area: Span;
        /// Sets the range of its height over its width. The default is 0.3 to 3.3.
        ratio: Span;
    }

    fill_methods!(erase.fill);

    /// Fills with noise: standard normal in floats, and uniform from 0 to 255 in integers.
    pub fn noise(self) -> Self {
        Self { is_noisy: true, ..self }
    }

    /// Leaves masks as they are, so that what is hidden keeps its labels.
    pub fn keep_masks(self) -> Self {
        Self { erase: self.erase.keep_masks(), ..self }
    }

    pub(crate) fn draw(&self, size: Size, rng: &mut SampleRng) -> Result<Option<Erase>> {
        let (area, ratio) = (ends("area", &self.area, 0.0)?, ends("ratio", &self.ratio, 1e-6)?);
        const MAX_ATTEMPTS: usize = 10;
        if !happens(self.probability, rng)? {
            return Ok(None);
        }
        for _ in 0..MAX_ATTEMPTS {
            let pixels = size.pixels() as f64 * rng.between(area.0, area.1);
            let ratio = rng.log_uniform(ratio.0, ratio.1);
            let [width, height] = [pixels / ratio, pixels * ratio]
                .map(|square| square.sqrt().round_ties_even() as usize);
            if width < size.width && height < size.height {
                let (left, top) =
                    (rng.index(size.width - width + 1), rng.index(size.height - height + 1));
                let (rect, noise) =
                    (Rect { left, top, width, height }, self.is_noisy.then(|| rng.word()));
                return Ok(rect.lies_within(size).then(|| Erase {
                    rect,
                    noise,
                    ..self.erase.clone()
                }));
            }
        }
        Ok(None)
    }
}

impl Transform for RandomErasing {
    fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()> {
        self.draw(parts.size()?.size(), rng)?.map_or(Ok(()), |erase| parts.call(&erase))
    }
}
