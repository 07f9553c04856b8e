//! What the fused collators do with each sample, whatever their outputs.

use super::cropping::Cropping;
use super::masks;
use crate::array::{Array, Slots};
use crate::error::{Error, Result};
use crate::image::{
    Conversion, DecodeOptions, Filter, Indices, Layout, Normalize, Picture, Pixel, PixelCache,
    Placement, Plane, Resolution, SeekIndex, Size, Target, render_all,
};
use crate::row::{Row, Rows};
use crate::transform::{Erase, Image, Interpolation, Mask, RandomErasing, Registry, Transform};
use std::sync::Arc;

/// All of an [`ImageBatch`](crate::ImageBatch) that does not depend on the output type.
#[derive(Clone, Debug)]
pub(crate) struct Recipe {
    pub size: Resolution,
    pub sized_by_step: bool,
    pub crop: Cropping,
    pub interpolation: Interpolation,
    pub mask_interpolation: Interpolation,
    pub channels: usize,
    pub flip: f64,
    pub transforms: Vec<Arc<dyn Transform>>,
    pub normalize: Option<Normalize>,
    pub erase: Option<RandomErasing>,
    pub layout: Layout,
    pub decode: DecodeOptions,
    pub index: Option<SeekIndex>,
    pub cache: Option<PixelCache>,
}

/// Which part of a picture a row shows. It is `pub` only because collators keep it as their part.
#[derive(Clone, Copy, Debug)]
pub struct Framing {
    pub(super) picture: Size,
    pub(super) placement: Placement,
    pub(super) flip: bool,
}

/// One view of one sample, while it is being written.
pub(super) struct View<'a, P: Pixel> {
    pub recipe: &'a Recipe,
    pub images: &'a Slots<P>,
    pub masks: Option<&'a Slots<i64>>,
    pub row: &'a mut Row,
}

impl Recipe {
    /// The output's size, given what the sampler has drawn.
    fn size<'a>(&self, drawn: impl FnOnce() -> Result<&'a Resolution>) -> Result<Size> {
        if self.sized_by_step { drawn()?.checked() } else { self.size.checked() }
    }

    fn filter(&self) -> Result<Filter> {
        match self.interpolation {
            Interpolation::Bilinear => Ok(Filter::Bilinear),
            Interpolation::Bicubic => Ok(Filter::Bicubic),
            Interpolation::Lanczos => Ok(Filter::Lanczos),
            nearest => Err(Error::config(format!("pictures are not resized with {nearest:?}"))
                .help("labels belong in the mask of a `MaskedImage`")),
        }
    }

    fn check(&self) -> Result<()> {
        let Self { flip, channels, mask_interpolation, .. } = self;
        let problem = if !(0.0..=1.0).contains(flip) {
            format!("the flip probability {flip} is outside 0 to 1")
        } else if !matches!(channels, 1 | 3 | 4) {
            format!("pictures have 1, 3 or 4 channels, not {channels}")
        } else if *channels == 4 && self.decode.has_background() {
            "a background leaves nothing for a fourth channel".into()
        } else if !matches!(
            mask_interpolation,
            Interpolation::Nearest | Interpolation::NearestExact
        ) {
            format!("{mask_interpolation:?} would blend the labels of a mask")
        } else {
            return self.filter().and_then(|_| self.crop.check(self.size.checked()?));
        };
        Err(Error::config(problem))
    }

    /// Checks the settings, and makes a batch's images.
    pub(super) fn images<P: Pixel>(&self, rows: &Rows) -> Result<Slots<P>> {
        self.check()?;
        Normalize::for_channels::<P, 4>(self.normalize.as_ref(), self.channels)?;
        rows.slots(&self.layout.shape(self.channels, self.size(|| rows.params())?))
    }

    pub(super) fn masks(&self, rows: &Rows) -> Result<Slots<i64>> {
        let Size { width, height } = self.size(|| rows.params())?;
        rows.slots(&[height, width])
    }

    /// Takes a row's first random numbers.
    fn draw(&self, picture: Size, row: &mut Row) -> Result<(Framing, Option<Erase>)> {
        let size = self.size(|| row.params())?;
        let adapted = self
            .sized_by_step
            .then_some(self.size.checked()?)
            .map(|usual| self.crop.adapted(usual, size));
        let placement = adapted.as_ref().unwrap_or(&self.crop).place(picture, size, row)?;
        let flip = row.rng().chance(self.flip);
        let erase =
            self.erase.as_ref().map_or(Ok(None), |erasing| erasing.draw(size, row.rng()))?;
        Ok((Framing { picture, placement, flip }, erase))
    }
}

impl<P: Pixel> View<'_, P> {
    fn write_image(&self, planes: &[Plane], flip: bool, erase: Option<&Erase>) -> Result<()> {
        let Recipe { normalize, layout, channels, .. } = self.recipe;
        let (scale, bias) = Normalize::for_channels::<P, 4>(normalize.as_ref(), *channels)?;
        self.images.overwrite(self.row.slot(), |out| {
            Conversion { scale, bias, layout: *layout, flip }.write(planes, out);
            erase.map_or(Ok(()), |erase| paint(erase, planes[0].size, *layout, out))
        })
    }

    /// `planes` have been resized, but not flipped.
    fn write(
        &mut self,
        planes: &[Plane],
        mask: Option<&Indices>,
        (framing, erase): &(Framing, Option<Erase>),
    ) -> Result<()> {
        let (recipe, slot, size) = (self.recipe, self.row.slot(), planes[0].size);
        let masks = self.masks.zip(mask);
        let is_exact = recipe.mask_interpolation == Interpolation::NearestExact;
        if recipe.transforms.is_empty() {
            if let Some((masks, mask)) = masks {
                masks.overwrite(slot, |out| {
                    masks::sample(mask, (framing.placement, framing.flip), is_exact, out)
                });
            }
            return self.write_image(planes, framing.flip, erase.as_ref());
        }

        let shape = [planes.len(), size.height, size.width];
        let mut levels = vec![0u8; planes.len() * size.pixels()];
        Conversion { scale: [1.0; 4], bias: [0.0; 4], layout: Layout::Nchw, flip: framing.flip }
            .write(planes, &mut levels);
        let labels = masks.map(|(_, mask)| {
            let mut labels = vec![0i32; size.pixels()];
            masks::sample(mask, (framing.placement, framing.flip), is_exact, &mut labels);
            Mask::new(Array::from_vec(&shape[1..], labels)?)
        });
        let mut sample = (Image::new(Array::from_vec(&shape, levels)?)?, labels.transpose()?);
        for transform in &recipe.transforms {
            Registry::shared().apply(&**transform, &mut sample, self.row.rng())?;
        }
        let (image, mask) = (sample.0.values(), sample.1.as_ref().map(Mask::values));
        let changed = [(image.shape(), &shape[..])]
            .into_iter()
            .chain(mask.map(|mask| (mask.shape(), &shape[1..])));
        if let Some((new, old)) = changed.into_iter().find(|(new, old)| new != old) {
            return Err(Error::config(format!(
                "its transform turned the shape {old:?} into {new:?}"
            )));
        }
        if let Some((masks, labels)) = self.masks.zip(mask) {
            masks.overwrite(slot, |out| {
                out.iter_mut().zip(labels.as_slice()).for_each(|(out, &label)| *out = label.into())
            });
        }
        self.write_image(&Plane::all(image.as_slice(), size), false, erase.as_ref())
    }
}

/// Writes one sample's `views`, which are not none, from one decoding of its files. The first view
/// says how they are decoded.
pub(super) fn write_views<P: Pixel>(
    views: &mut [View<P>],
    image: &[u8],
    mask: Option<&[u8]>,
) -> Result<Vec<Framing>> {
    let first = views[0].recipe;
    let picture = Picture::open(image, first.decode)?;
    let mask = mask.map(|mask| masks::decode(mask, &picture, first.decode)).transpose()?;
    let draws = views
        .iter_mut()
        .map(|view| view.recipe.draw(picture.size(), view.row))
        .collect::<Result<Vec<_>>>()?;
    let target = |(view, (Framing { placement, .. }, _)): (&View<P>, &(Framing, _))| {
        let Recipe { channels, .. } = *view.recipe;
        Ok(Target {
            window: placement.window(view.recipe.filter()?),
            size: placement.crop.size(),
            channels,
        })
    };
    let targets = views.iter().zip(&draws).map(target).collect::<Result<Vec<_>>>()?;
    let picture = picture.indexed(first.index.as_ref()).cached(first.cache.as_ref());
    render_all(picture, &targets, |view, planes| {
        views[view].write(planes, mask.as_ref(), &draws[view])
    })?;
    Ok(draws.into_iter().map(|draw| draw.0).collect())
}

fn paint<P: Pixel>(erase: &Erase, size: Size, layout: Layout, out: &mut [P]) -> Result<()> {
    let channels = out.len() / size.pixels();
    let mut paint = |channel: usize, y: usize, values: &mut dyn Iterator<Item = f32>| {
        let first = y * size.width + erase.rect.left;
        let (first, step) = match layout {
            Layout::Nchw => (channel * size.pixels() + first, 1),
            Layout::Nhwc => (channels * first + channel, channels),
        };
        out[first..]
            .iter_mut()
            .step_by(step)
            .zip(values)
            .for_each(|(out, value)| *out = P::from_f32(value));
    };
    let planes = (channels, channels, false);
    match P::IS_FLOAT {
        true => erase.paint::<f32>(planes, |c, y, row| paint(c, y, &mut row.iter().copied())),
        false => erase.paint::<u8>(planes, |c, y, row| {
            paint(c, y, &mut row.iter().map(|&level| level.into()))
        }),
    }
}
