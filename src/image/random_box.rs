//! The box of torchvision's `RandomResizedCrop`.

use super::geometry::{Rect, Size};
use crate::error::{Error, Result};
use crate::rng::SampleRng;

/// The ranges of a box's share of the area, and of its width over its height.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RandomBox {
    pub area: [f64; 2],
    pub ratio: [f64; 2],
}

impl RandomBox {
    pub const USUAL: Self = Self { area: [0.08, 1.0], ratio: [0.75, 4.0 / 3.0] };

    pub fn check(self) -> Result<()> {
        let Self { area, ratio } = self;
        let ordered =
            |[low, high]: [f64; 2]| 0.0 <= low && low <= high && high > 0.0 && high.is_finite();
        match ordered(area) && ordered(ratio) && ratio[0] > 0.0 {
            true => Ok(()),
            false => Err(Error::config(format!(
                "a random crop needs positive ranges, from low to high, not {area:?} and {ratio:?}"
            ))),
        }
    }

    // libm gives the same bits on every platform, which the standard library's `exp` and `ln` do not.
    pub fn within(self, picture: Size, rng: &mut SampleRng) -> Rect {
        let Self { area, ratio } = self;
        let round = |side: f64| side.round_ties_even() as usize;
        for _ in 0..10 {
            let pixels = picture.pixels() as f64 * rng.between(area[0], area[1]);
            let aspect = libm::exp(rng.between(libm::log(ratio[0]), libm::log(ratio[1])));
            let size = Size {
                width: round((pixels * aspect).sqrt()),
                height: round((pixels / aspect).sqrt()),
            };
            if size.whole().lies_within(picture) {
                let top = rng.below((picture.height - size.height + 1) as u64) as usize;
                let left = rng.below((picture.width - size.width + 1) as u64) as usize;
                return Rect { left, top, ..size.whole() };
            }
        }
        // The largest central box of an allowed ratio.
        let width = round(picture.height as f64 * ratio[1]).clamp(1, picture.width);
        let height = round(picture.width as f64 / ratio[0]).clamp(1, picture.height);
        Rect {
            left: (picture.width - width) / 2,
            top: (picture.height - height) / 2,
            width,
            height,
        }
    }
}
