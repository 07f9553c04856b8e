//! Which part of a picture becomes the output.

use crate::error::{Error, Result};
use crate::image::{Placement, RandomBox, Rect, Resolution, Size};
use crate::row::Row;

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;

type Choose = dyn Fn(Resolution, &mut Row) -> Rect + Send + Sync;

/// Which part of each picture an [`ImageBatch`](crate::ImageBatch) resizes to its output size.
#[derive(Clone)]
pub struct Cropping(Kind);

#[derive(Clone)]
enum Kind {
    Random(RandomBox),
    Center {
        short_side: usize,
    },
    /// Resizes to cover this size, or else the output.
    Cover(Option<Size>),
    Custom(Arc<Choose>),
}

impl Cropping {
    /// torchvision's `RandomResizedCrop`: a box whose share of the picture is uniform in `area`,
    /// and whose width over height is log-uniform in `ratio`. Its defaults are `0.08..=1.0` and
    /// `0.75..=4.0 / 3.0`.
    pub fn random(area: RangeInclusive<f64>, ratio: RangeInclusive<f64>) -> Self {
        Self(Kind::Random(RandomBox {
            area: area.into_inner().into(),
            ratio: ratio.into_inner().into(),
        }))
    }

    pub(super) const USUAL_RANDOM: Self = Self(Kind::Random(RandomBox::USUAL));

    /// torchvision's `Resize(short_side)`, followed by a `CenterCrop` of the output size.
    pub fn center(short_side: usize) -> Self {
        Self(Kind::Center { short_side })
    }

    /// The largest central box that has the output's proportions.
    pub fn cover() -> Self {
        Self(Kind::Cover(None))
    }

    /// The whole picture, whatever that does to its proportions.
    pub fn whole() -> Self {
        Self::custom(|picture, _| picture.size().whole())
    }

    /// The box that `choose` returns, given the upright picture's size. One that is
    /// empty or leaves the picture is an error.
    pub fn custom(choose: impl Fn(Resolution, &mut Row) -> Rect + Send + Sync + 'static) -> Self {
        Self(Kind::Custom(Arc::new(choose)))
    }

    /// The crop that does for an output of `now` what this one does for one of `usual`.
    pub(super) fn adapted(&self, usual: Size, now: Size) -> Self {
        let [was, is] = [usual, now].map(|size| size.width as f64 / size.height as f64);
        Self(match self.0 {
            Kind::Random(draw) => Kind::Random(RandomBox {
                ratio: draw.ratio.map(|ratio| ratio * (is / was)),
                ..draw
            }),
            Kind::Center { short_side } => {
                let shortest = usual.width.min(usual.height);
                let grown = |side: usize| side * short_side / shortest;
                match was == is {
                    true => Kind::Center { short_side: grown(now.width.min(now.height)) },
                    false => Kind::Cover(Some(Size {
                        width: grown(now.width),
                        height: grown(now.height),
                    })),
                }
            }
            ref other => other.clone(),
        })
    }

    pub(super) fn check(&self, output: Size) -> Result<()> {
        match self.0 {
            Kind::Random(draw) => draw.check(),
            Kind::Center { short_side }
                if short_side < output.width.min(output.height) || short_side > 1 << 20 =>
            {
                let Size { width, height } = output;
                Err(Error::config(format!("{self:?} does not suit an output of {width}×{height}")))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn place(&self, picture: Size, output: Size, row: &mut Row) -> Result<Placement> {
        let outside = |crop: Size, Size { width, height }| {
            Error::config(format!(
                "a crop of {}×{} does not fit in {width}×{height}",
                crop.width, crop.height
            ))
        };
        let central = |resized: Size| {
            if !output.whole().lies_within(resized) {
                return Err(outside(output, resized));
            }
            Ok(Placement::of_resized(picture, resized, resized.center(output)))
        };
        match &self.0 {
            Kind::Random(draw) => Ok(Placement::cropped(draw.within(picture, row.rng()), output)),
            &Kind::Center { short_side } => {
                let shortest = picture.width.min(picture.height) as u64;
                let scaled = |side: usize| (side as u64 * short_side as u64 / shortest) as usize;
                let resized = Size { width: scaled(picture.width), height: scaled(picture.height) };
                central(resized)
            }
            Kind::Cover(size) => central(picture.covering(size.unwrap_or(output))),
            Kind::Custom(choose) => {
                match choose(Resolution::new(picture.height, picture.width), row) {
                    rect if rect.lies_within(picture) => Ok(Placement::cropped(rect, output)),
                    rect => Err(outside(rect.size(), picture)
                        .context(format!("at ({}, {})", rect.left, rect.top))),
                }
            }
        }
    }
}

impl fmt::Debug for Cropping {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Kind::Random(RandomBox { area: [a, b], ratio: [c, d] }) => {
                write!(f, "Cropping::random({a}..={b}, {c}..={d})")
            }
            Kind::Center { short_side } => write!(f, "Cropping::center({short_side})"),
            Kind::Cover(_) => f.write_str("Cropping::cover()"),
            Kind::Custom(_) => f.write_str("Cropping::custom(..)"),
        }
    }
}
