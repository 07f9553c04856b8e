//! Applying one draw of parameters to all parts of a sample.

use super::built_in::{is_annotation, is_image_or_video};
use super::ops::{CenterCrop, Crop, GetChannels, GetSize, HorizontalFlip};
use super::sample::{Sample, Visit};
use super::types::{AnyBoxes, BoundingBoxes};
use crate::dataset::Dataset;
use crate::error::{Error, Result};
use crate::image::{Rect, Resolution};
use crate::rng::SampleRng;
use crate::transform::registry::{Operation, Registry};
use std::any::Any;

/// Draws parameters, and applies operations with them to a whole sample.
///
/// Operations are transforms, and so are tuples of transforms, which run in turn.
///
/// ```
/// use forebay::rand::RngExt;
/// use forebay::transform::{Pad, Parts, Transform};
/// use forebay::{Result, SampleRng};
///
/// /// Pads to a square, at a random position.
/// struct Letterbox;
///
/// impl Transform for Letterbox {
///     fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()> {
///         let size = parts.size()?;
///         let [pad_x, pad_y] = [size.width, size.height].map(|side| size.width.max(size.height) - side);
///         let (left, top) = (rng.random_range(0..=pad_x), rng.random_range(0..=pad_y));
///         parts.call(&Pad::new([left, top, pad_x - left, pad_y - top]))
///     }
/// }
/// ```
pub trait Transform: Send + Sync + 'static {
    /// Transforms one sample. Take all randomness from `rng`.
    fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()>;
}

impl<O: Operation> Transform for O {
    fn apply(&self, parts: &mut Parts, _: &mut SampleRng) -> Result<()> {
        parts.call(self)
    }
}

/// A sample, as a [`Transform`] sees it.
///
/// If the sample has an [`Image`](super::Image) or a [`Video`](super::Video), its plain arrays are
/// left alone. Otherwise the first plain array is treated as the image, as in torchvision.
pub struct Parts<'a> {
    registry: &'a Registry,
    sample: &'a mut dyn Sample,
    has_image_or_video: bool,
}

impl<'a> Parts<'a> {
    /// Fails if the parts disagree on their size.
    pub(super) fn new(registry: &'a Registry, sample: &'a mut dyn Sample) -> Result<Self> {
        let mut has_image_or_video = false;
        sample.visit(&mut |part| {
            has_image_or_video |= registry.ancestry((*part).type_id()).any(is_image_or_video);
            Ok(())
        })?;
        let mut parts = Self { registry, sample, has_image_or_video };
        parts.common_size().map(|_| parts)
    }

    fn visit(&mut self, visit: &mut Visit) -> Result<()> {
        let (registry, mut has_image) = (self.registry, self.has_image_or_video);
        self.sample.visit(&mut |part| {
            if registry.is_plain((*part).type_id()) {
                if has_image {
                    return Ok(());
                }
                has_image = true;
            }
            visit(part)
        })
    }

    /// Applies `operation` to each part that has a kernel for it. The others pass through.
    pub fn call(&mut self, operation: &impl Operation) -> Result<()> {
        let registry = self.registry;
        self.visit(&mut |part| registry.try_call(operation, part).map(drop))
    }

    /// Calls `visit` for each part that is a `T`, or [inherits](Registry::inherit) from one.
    pub fn each<T: Any>(&mut self, mut visit: impl FnMut(&mut T) -> Result<()>) -> Result<()> {
        let registry = self.registry;
        self.visit(&mut |part| registry.find(part).map_or(Ok(()), &mut visit))
    }

    /// The left, top, right and bottom of each box. Fails unless the sample has one set of boxes.
    pub fn boxes(&mut self) -> Result<Vec<[f32; 4]>> {
        let mut sets = vec![];
        self.each_boxes(|boxes| sets.push(boxes.corners()))?;
        match sets.len() {
            1 => Ok(sets.remove(0)),
            count => {
                Err(Error::config(format!("the sample needs one set of boxes, but has {count}")))
            }
        }
    }

    pub(super) fn each_boxes(&mut self, mut visit: impl FnMut(&mut dyn AnyBoxes)) -> Result<()> {
        let registry = self.registry;
        self.visit(&mut |part| {
            if let Some(boxes) = registry.find::<BoundingBoxes<f32>>(part) {
                visit(boxes);
            } else if let Some(boxes) = registry.find::<BoundingBoxes<i64>>(part) {
                visit(boxes);
            }
            Ok(())
        })
    }

    /// The number of channels of the first image. Fails if there is none.
    pub fn channels(&mut self) -> Result<usize> {
        let query = GetChannels::default();
        self.call(&query)?;
        query.channels().ok_or_else(|| Error::config("the sample has no picture"))
    }

    /// Returns the size. Fails if there are boxes, keypoints or masks, which the transform `name`
    /// would leave misaligned with the image.
    pub(super) fn require_images_only(&mut self, name: &str) -> Result<Resolution> {
        let registry = self.registry;
        self.visit(&mut |part| match (*part).type_id() {
            type_id if registry.ancestry(type_id).any(is_annotation) => {
                Err(Error::config(format!(
                    "{name} takes pictures alone, but the sample has {}",
                    registry.name_of(type_id)
                )))
            }
            _ => Ok(()),
        })?;
        self.size()
    }

    pub(super) fn registry(&self) -> &'a Registry {
        self.registry
    }

    /// The height and width of the parts. Fails if none has any, or if they disagree.
    pub fn size(&mut self) -> Result<Resolution> {
        self.common_size()?
            .ok_or_else(|| Error::config("the sample has no part with a size, such as an image"))
    }

    fn common_size(&mut self) -> Result<Option<Resolution>> {
        let (registry, mut first) = (self.registry, None);
        self.visit(&mut |part| {
            let (query, type_id) = (GetSize::default(), (*part).type_id());
            registry.try_call(&query, part)?;
            let Some(size) = query.size() else { return Ok(()) };
            let describe = |(size, type_id): (Resolution, _)| {
                format!("its {} is {}×{}", registry.name_of(type_id), size.width, size.height)
            };
            match *first.get_or_insert((size, type_id)) {
                first if first.0 == size => Ok(()),
                first => Err(Error::corrupt(format!(
                    "the sample's sizes conflict: {}, but {}",
                    describe(first),
                    describe((size, type_id))
                ))),
            }
        })?;
        Ok(first.map(|first| first.0))
    }
}

impl std::fmt::Debug for Parts<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Parts").finish_non_exhaustive()
    }
}

impl Registry {
    /// Transforms a sample in place. If its parts disagree on their size, that is an error of kind
    /// [`Corrupt`](crate::ErrorKind::Corrupt). After any error it may be half transformed.
    pub fn apply(
        &self,
        transform: &(impl Transform + ?Sized),
        sample: &mut impl Sample,
        rng: &mut SampleRng,
    ) -> Result<()> {
        transform.apply(&mut Parts::new(self, sample)?, rng)
    }

    /// Copies of a sample, cropped to its top left, top right, bottom left, bottom right and
    /// centre. Fails if `size` is larger than it.
    pub fn five_crop<S: Sample + Clone>(&self, sample: &S, size: Resolution) -> Result<[S; 5]> {
        let mut crops: [S; 5] = std::array::from_fn(|_| sample.clone());
        for (index, crop) in crops.iter_mut().enumerate() {
            let (mut parts, Resolution { height, width }) = (Parts::new(self, crop)?, size);
            let full = parts.size()?;
            let (left, top) = (
                index % 2 * full.width.saturating_sub(width),
                index / 2 * full.height.saturating_sub(height),
            );
            parts.call(&if index == 4 {
                CenterCrop(size).on(full)
            } else {
                Crop(Rect { left, top, width, height })
            })?;
        }
        Ok(crops)
    }

    /// The [`five_crop`](Self::five_crop) of a sample, and then that of its mirror image.
    pub fn ten_crop<S: Sample + Clone>(&self, sample: &S, size: Resolution) -> Result<[S; 10]> {
        let mut mirrored = sample.clone();
        Parts::new(self, &mut mirrored)?.call(&HorizontalFlip)?;
        let mut crops =
            self.five_crop(sample, size)?.into_iter().chain(self.five_crop(&mirrored, size)?);
        Ok(std::array::from_fn(|_| crops.next().expect("there are ten")))
    }
}

impl<T: Sample + Send + 'static> Dataset<T> {
    /// Applies `transform` to each sample on the worker threads, with the built-in kernels. For
    /// others, call [`Registry::apply`] in a [`par_map`](Self::par_map).
    pub fn transform(self, transform: impl Transform) -> Self {
        let registry = Registry::shared();
        self.par_map(move |mut sample, row| {
            registry.apply(&transform, &mut sample, row.rng()).map(|()| sample)
        })
    }
}
