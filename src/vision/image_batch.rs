//! The fused image collator.

use super::cropping::Cropping;
use crate::array::{Array, Slots};
use crate::collate::{Collate, Stack};
use crate::error::{Error, Result};
use crate::image::{
    Conversion, DecodeOptions, EncodedImage, LabeledImage, Layout, Normalize, Picture, Pixel,
    PixelCache, Plane, Resolution, Rgb, SeekIndex, Size, render,
};
use crate::row::{Row, Rows};
use crate::transform::{Erase, Image, RandomErasing, Registry, Transform};
use std::marker::PhantomData;
use std::sync::Arc;

/// Decodes, crops, resizes, flips and normalises image files, straight into a batch.
///
/// It reads a file's header, draws the crop, and decodes no further than the crop needs. Resizing
/// is antialiased bilinear. [`LabeledImage`]s give [`LabeledImages`], and [`EncodedImage`]s a
/// plain [`Array`]. A setting that is out of range fails the first batch.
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

/// All of the collator that does not depend on the output type.
#[derive(Clone, Debug)]
pub(crate) struct Recipe {
    size: Resolution,
    sized_by_step: bool,
    crop: Cropping,
    flip: f64,
    transforms: Vec<Arc<dyn Transform>>,
    pub normalize: Option<Normalize>,
    pub erase: Option<RandomErasing>,
    pub layout: Layout,
    decode: DecodeOptions,
    index: Option<SeekIndex>,
    cache: Option<PixelCache>,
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

    /// Mirrors each image left to right with this probability.
    pub fn flip(mut self, probability: f64) -> Self {
        self.recipe.flip = probability;
        self
    }

    /// Applies `transform` to each resized and flipped picture, as an [`Image`] of `u8`, while it is
    /// in the cache. It must keep the size and the three channels. Each call adds one more.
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

    fn coefficients(&self) -> Result<([f32; 3], [f32; 3])> {
        Normalize::for_type::<P>(self.recipe.normalize.as_ref())
    }
}

/// Takes the resized pixels, whether to flip them, and what to erase.
type Deliver<'a> = dyn Fn(Rgb, bool, Option<Erase>) -> Result<()> + 'a;

impl Recipe {
    /// The output's size, given what the sampler has drawn.
    fn size<'a>(&self, drawn: impl FnOnce() -> Result<&'a Resolution>) -> Result<Size> {
        if self.sized_by_step { drawn()?.checked() } else { self.size.checked() }
    }

    fn row_shape(&self, rows: &Rows) -> Result<[usize; 3]> {
        let size = self.size(|| rows.params())?;
        if !(0.0..=1.0).contains(&self.flip) {
            return Err(Error::config(format!(
                "the flip probability {} is outside 0 to 1",
                self.flip
            )));
        }
        self.crop.check(self.size.checked()?)?;
        Ok(self.layout.shape(3, size))
    }

    fn render(&self, file: &[u8], row: &mut Row, deliver: &Deliver) -> Result<()> {
        let (picture, size) = (Picture::open(file, self.decode)?, self.size(|| row.params())?);
        let adapted = self
            .sized_by_step
            .then_some(self.size.checked()?)
            .map(|usual| self.crop.adapted(usual, size));
        let window = adapted.as_ref().unwrap_or(&self.crop).window(picture.size(), size, row)?;
        let flip = row.rng().chance(self.flip);
        let erase =
            self.erase.as_ref().map_or(Ok(None), |erasing| erasing.draw(size, row.rng()))?;
        let picture = picture.indexed(self.index.as_ref()).cached(self.cache.as_ref());
        render(picture, window, size, |planes| {
            if self.transforms.is_empty() {
                return deliver(planes, flip, erase);
            }
            let (shape, mut levels) = ([3, size.height, size.width], vec![0u8; 3 * size.pixels()]);
            Conversion { scale: [1.0; 3], bias: [0.0; 3], layout: Layout::Nchw, flip }
                .write(&planes, &mut levels);
            let mut image = Image::new(Array::from_vec(&shape, levels)?)?;
            for transform in &self.transforms {
                Registry::shared().apply(&**transform, &mut image, row.rng())?;
            }
            match image.values().shape() {
                new if new == shape => {
                    deliver(Plane::three(image.values().as_slice(), size), false, erase)
                }
                new => Err(Error::config(format!(
                    "its transform turned the shape {shape:?} into {new:?}"
                ))),
            }
        })
    }
}

fn erase<P: Pixel>(erase: &Erase, size: Size, layout: Layout, out: &mut [P]) -> Result<()> {
    let mut paint = |channel: usize, y: usize, values: &mut dyn Iterator<Item = f32>| {
        let first = y * size.width + erase.rect.left;
        let (first, step) = if layout == Layout::Nchw {
            (channel * size.pixels() + first, 1)
        } else {
            (3 * first + channel, 3)
        };
        out[first..]
            .iter_mut()
            .step_by(step)
            .zip(values)
            .for_each(|(out, value)| *out = P::from_f32(value));
    };
    match P::IS_FLOAT {
        true => {
            erase.paint::<f32>((3, 3, false), |c, y, row| paint(c, y, &mut row.iter().copied()))
        }
        false => erase.paint::<u8>((3, 3, false), |c, y, row| {
            paint(c, y, &mut row.iter().map(|&level| level.into()))
        }),
    }
}

impl<P: Pixel> Collate<EncodedImage> for ImageBatch<P> {
    type Buffer = Slots<P>;
    type Part = ();
    type Output = Array<P>;

    fn start(&self, rows: &Rows) -> Result<Slots<P>> {
        self.coefficients()?;
        rows.slots(&self.recipe.row_shape(rows)?)
    }

    fn write(&self, buffer: &Slots<P>, image: EncodedImage, row: &mut Row) -> Result<()> {
        let ((scale, bias), slot) = (self.coefficients()?, row.slot());
        let layout = self.recipe.layout;
        self.recipe.render(image.as_bytes(), row, &|planes, flip, erased| {
            buffer.overwrite(slot, |out| {
                Conversion { scale, bias, layout, flip }.write(&planes, out);
                erased.map_or(Ok(()), |erased| erase(&erased, planes[0].size, layout, out))
            })
        })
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
