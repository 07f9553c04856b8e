//! The fused image collator.

use super::cropping::Cropping;
use super::recipe::{Recipe, View, write_views};
use crate::array::{Array, Slots};
use crate::collate::{Collate, Stack};
use crate::error::Result;
use crate::image::{
    DecodeOptions, EncodedImage, LabeledImage, Layout, Normalize, Pixel, PixelCache, Resolution,
    SeekIndex,
};
use crate::row::{Row, Rows};
use crate::transform::{Interpolation, RandomErasing, Transform};
use std::marker::PhantomData;
use std::sync::Arc;

/// Decodes, crops, resizes, flips and normalises image files, straight into a batch.
///
/// It reads a file's header, draws the crop, and decodes no further than the crop needs. Resizing
/// is antialiased. [`LabeledImage`]s give [`LabeledImages`], [`MaskedImage`](crate::MaskedImage)s give
/// [`MaskedImages`](crate::MaskedImages), and [`EncodedImage`]s a plain [`Array`]. A setting that is out of range fails the first batch.
///
/// ```
/// use forebay::{Dataset, EncodedImage, IMAGENET, ImageBatch, Layout, bf16};
///
/// let files = vec![EncodedImage::new(&b"P5 2 2 255 abcd"[..]); 8];
/// let collator = ImageBatch::train(32).normalize(IMAGENET).dtype::<bf16>().layout(Layout::Nhwc);
/// let images = Dataset::from_vec(files).batch(8).collate(collator).blocking().next().unwrap()?;
/// assert_eq!(images.shape(), [8, 32, 32, 3]);
/// # Ok::<(), forebay::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct ImageBatch<P = f32> {
    pub(crate) recipe: Recipe,
    pixel: PhantomData<P>,
}

/// A batch of images and their classes: arrays on the host, tensors after `prefetch_to`.
#[derive(Clone, Debug, PartialEq)]
pub struct LabeledImages<I = Array<f32>, L = Array<i64>> {
    /// One image a row.
    pub images: I,
    /// One class a row.
    pub labels: L,
}

impl ImageBatch {
    /// Resizes each picture's `crop` to `height` by `width`, as `f32` from 0 to 1 in NCHW order.
    pub fn new(height: usize, width: usize, crop: Cropping) -> Self {
        let (layout, decode) = Default::default();
        let recipe = Recipe {
            size: Resolution { height, width },
            sized_by_step: false,
            crop,
            interpolation: Interpolation::Bilinear,
            mask_interpolation: Interpolation::Nearest,
            channels: 3,
            flip: 0.0,
            transforms: vec![],
            normalize: None,
            erase: None,
            layout,
            decode,
            index: None,
            cache: None,
        };
        Self { recipe, pixel: PhantomData }
    }

    /// ImageNet's training recipe: a random resized crop to `side` by `side`, flipped half the time.
    pub fn train(side: usize) -> Self {
        Self::new(side, side, Cropping::USUAL_RANDOM).flip(0.5)
    }

    /// ImageNet's evaluation recipe: the shorter side to `side` × 8/7, which for 224 is 256, and
    /// then the central `side` by `side`.
    pub fn eval(side: usize) -> Self {
        Self::new(side, side, Cropping::center(side.saturating_mul(8) / 7))
    }
}

impl<P: Pixel> ImageBatch<P> {
    /// Gives each batch the [`Resolution`] that its sampler has drawn, instead of the collator's
    /// own. The crop follows: a random one's ratios are taken relative to the output's, and a
    /// central one keeps its margin.
    pub fn sized_by_step(mut self) -> Self {
        self.recipe.sized_by_step = true;
        self
    }

    /// Resizes with `Bilinear`, which is the default, `Bicubic` or `Lanczos`.
    pub fn interpolation(mut self, interpolation: Interpolation) -> Self {
        self.recipe.interpolation = interpolation;
        self
    }

    /// Resizes masks with `Nearest`, as torchvision does and by default, or with Pillow's `NearestExact`.
    pub fn mask_interpolation(mut self, interpolation: Interpolation) -> Self {
        self.recipe.mask_interpolation = interpolation;
        self
    }

    /// Gives 1 channel of grey, as Pillow's `convert("L")` does; 3 of RGB, which is the default; or 4
    /// of RGBA. Alpha is resized as any other channel is, and is opaque where a picture has none.
    pub fn channels(mut self, channels: usize) -> Self {
        self.recipe.channels = channels;
        self
    }

    /// Mirrors each image left to right with this probability.
    pub fn flip(mut self, probability: f64) -> Self {
        self.recipe.flip = probability;
        self
    }

    /// Applies `transform` to each resized and flipped picture, as an [`Image`](crate::transform::Image)
    /// of `u8`, while it is in the cache. Any mask takes part. It must keep the size and the channels.
    /// Each call adds one more.
    pub fn transform(mut self, transform: impl Transform) -> Self {
        self.recipe.transforms.push(Arc::new(transform));
        self
    }

    /// Erases after normalising, as the usual recipes do, so the fill is on the output's scale.
    pub fn erase(mut self, erasing: RandomErasing) -> Self {
        self.recipe.erase = Some(erasing);
        self
    }

    /// Subtracts each channel's mean and divides by its deviation. It needs a float type.
    pub fn normalize(mut self, normalize: Normalize) -> Self {
        self.recipe.normalize = Some(normalize);
        self
    }

    /// Sets the order of the axes.
    pub fn layout(mut self, layout: Layout) -> Self {
        self.recipe.layout = layout;
        self
    }

    /// Sets the pixel limit, and what is done with EXIF orientation and transparency.
    pub fn decode_options(mut self, options: DecodeOptions) -> Self {
        self.recipe.decode = options;
        self
    }

    /// Jumps to each JPEG's crop through `index`, and adds the files that it lacks. The output is
    /// the same.
    pub fn seek_index(mut self, index: SeekIndex) -> Self {
        self.recipe.index = Some(index);
        self
    }

    /// Takes each picture's pixels from `cache`, and adds those that it lacks while there is room. The
    /// output is the same.
    pub fn pixel_cache(mut self, cache: PixelCache) -> Self {
        self.recipe.cache = Some(cache);
        self
    }

    /// Sets the output type. `u8` holds levels from 0 to 255.
    pub fn dtype<Q: Pixel>(self) -> ImageBatch<Q> {
        ImageBatch { recipe: self.recipe, pixel: PhantomData }
    }
}

impl<P: Pixel> Collate<EncodedImage> for ImageBatch<P> {
    type Buffer = Slots<P>;
    type Part = ();
    type Output = Array<P>;

    fn start(&self, rows: &Rows) -> Result<Slots<P>> {
        self.recipe.images(rows)
    }

    fn write(&self, images: &Slots<P>, image: EncodedImage, row: &mut Row) -> Result<()> {
        let view = View { recipe: &self.recipe, images, masks: None, row };
        write_views(&mut [view], image.as_bytes(), None).map(drop)
    }

    fn finish(&self, buffer: Slots<P>, _: Vec<()>, _: &Rows) -> Result<Array<P>> {
        Ok(buffer.finish())
    }
}

impl<P: Pixel> Collate<LabeledImage> for ImageBatch<P> {
    type Buffer = Slots<P>;
    type Part = i64;
    type Output = LabeledImages<Array<P>>;

    fn start(&self, rows: &Rows) -> Result<Slots<P>> {
        Collate::<EncodedImage>::start(self, rows)
    }

    fn write(&self, buffer: &Slots<P>, sample: LabeledImage, row: &mut Row) -> Result<i64> {
        self.write(buffer, sample.image, row).map(|()| sample.label)
    }

    fn finish(&self, buffer: Slots<P>, labels: Vec<i64>, rows: &Rows) -> Result<Self::Output> {
        Ok(LabeledImages {
            images: buffer.finish(),
            labels: Collate::<i64>::finish(&Stack, (), labels, rows)?,
        })
    }
}
