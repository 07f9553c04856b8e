//! Sending images as bytes, and normalising them on the device.

use super::unnormalized::Unnormalized;
use crate::array::{Array, ElementType};
use crate::collate::Collate;
use crate::error::{Error, Result};
use crate::image::Normalize;
use crate::image::{EncodedImage, LabeledImage, Layout, Pixel};
use crate::row::{Row, Rows};
use crate::vision::{ImageBatch, LabeledImages, MaskedImage, MaskedImages, MixedBatch};

impl<P: Pixel> ImageBatch<P> {
    /// As [`normalize`](Self::normalize), but the batch stays `u8` until `prefetch_to` has copied
    /// it, and is then converted on the device, ahead of time. For `f32` that is a quarter of the
    /// host memory and of the copy, and the same values.
    ///
    /// Call it last, after the other settings.
    pub fn normalize_on_device(self, normalize: Normalize) -> NormalizeOnDevice {
        NormalizeOnDevice { deferred: Deferred::new(&self, normalize), bytes: self.dtype() }
    }
}

impl<P: Pixel> MixedBatch<P> {
    /// As [`ImageBatch::normalize_on_device`]. MixUp then rounds to whole levels.
    pub fn normalize_on_device(self, normalize: Normalize) -> NormalizeOnDevice<MixedBatch<u8>> {
        NormalizeOnDevice {
            deferred: Deferred::new(&self.images, normalize),
            bytes: self.images.dtype().mix(self.mix),
        }
    }
}

/// The collator that [`ImageBatch::normalize_on_device`] makes.
#[derive(Clone, Debug)]
#[must_use]
pub struct NormalizeOnDevice<C = ImageBatch<u8>> {
    bytes: C,
    deferred: Deferred,
}

/// What is left for the device.
#[derive(Clone, Debug)]
struct Deferred {
    normalize: Normalize,
    element_type: ElementType,
    layout: Layout,
    channels: usize,
    problem: Option<&'static str>,
}

impl Deferred {
    fn new<P: Pixel>(images: &ImageBatch<P>, normalize: Normalize) -> Self {
        let problem = match &images.recipe {
            _ if !P::IS_FLOAT => Some("`normalize_on_device` needs a float type"),
            recipe if recipe.normalize.is_some() => {
                Some("`normalize` and `normalize_on_device` exclude each other")
            }
            recipe if recipe.erase.is_some() => Some(
                "`erase` cannot follow `normalize_on_device`; give `transform` the erasing, with a fill in levels",
            ),
            _ => None,
        };
        Self {
            normalize,
            element_type: P::TYPE,
            layout: images.recipe.layout,
            channels: images.recipe.channels,
            problem,
        }
    }

    fn coefficients(&self) -> Result<([f32; 4], [f32; 4])> {
        Normalize::for_channels::<f32, 4>(Some(&self.normalize), self.channels)
    }

    fn check(&self) -> Result<()> {
        self.problem
            .map_or_else(|| self.coefficients().map(drop), |problem| Err(Error::config(problem)))
    }

    fn defer(&self, levels: Array<u8>) -> Result<Unnormalized> {
        let shape = &[self.channels, 1, 1][..if self.layout == Layout::Nchw { 3 } else { 1 }];
        let array = |values: [f32; 4]| Array::from_vec(shape, values[..self.channels].into());
        let (scale, bias) = self.coefficients()?;
        Ok(Unnormalized {
            levels,
            scale: array(scale)?,
            bias: array(bias)?,
            element_type: self.element_type,
        })
    }
}

/// Collates as the `u8` collator does, and then wraps its images.
macro_rules! deferred {
    ($inner:ty, $sample:ty, $part:ty => $output:ty, |$this:ident, $made:ident| $wrap:expr) => {
        impl Collate<$sample> for NormalizeOnDevice<$inner> {
            type Buffer = <$inner as Collate<$sample>>::Buffer;
            type Part = $part;
            type Output = $output;

            fn start(&self, rows: &Rows) -> Result<Self::Buffer> {
                self.deferred.check()?;
                Collate::<$sample>::start(&self.bytes, rows)
            }

            fn write(
                &self,
                buffer: &Self::Buffer,
                sample: $sample,
                row: &mut Row,
            ) -> Result<$part> {
                self.bytes.write(buffer, sample, row)
            }

            fn finish(
                &self,
                buffer: Self::Buffer,
                parts: Vec<$part>,
                rows: &Rows,
            ) -> Result<$output> {
                let ($this, $made) =
                    (&self.deferred, Collate::<$sample>::finish(&self.bytes, buffer, parts, rows)?);
                $wrap
            }
        }
    };
}

deferred!(ImageBatch<u8>, EncodedImage, () => Unnormalized, |this, levels| this.defer(levels));
deferred!(MixedBatch<u8>, LabeledImage, i64 => LabeledImages<Unnormalized, Array<f32>>, |this, made| {
    Ok(LabeledImages { images: this.defer(made.images)?, labels: made.labels })
});
deferred!(ImageBatch<u8>, LabeledImage, i64 => LabeledImages<Unnormalized>, |this, made| {
    Ok(LabeledImages { images: this.defer(made.images)?, labels: made.labels })
});
deferred!(ImageBatch<u8>, MaskedImage, () => MaskedImages<Unnormalized>, |this, made| {
    Ok(MaskedImages { images: this.defer(made.images)?, masks: made.masks })
});
