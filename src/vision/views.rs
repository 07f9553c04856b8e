//! Several views of each picture, from one decoding.

use super::image_batch::{ImageBatch, LabeledImages};
use super::masks::{MaskedImage, MaskedImages};
use super::recipe::{Framing, Recipe, View, write_views};
use crate::array::{Array, Slots};
use crate::collate::{Collate, Stack};
use crate::error::{Error, Result};
use crate::image::{EncodedImage, LabeledImage, Pixel};
use crate::row::{Row, Rows};
use sealed::Sealed;
use std::marker::PhantomData;

/// One view's arrays while they are being filled. It is `pub` only because collators name it.
#[derive(Debug)]
pub struct Canvas<P: Pixel> {
    pub(super) images: Slots<P>,
    pub(super) masks: Option<Slots<i64>>,
}

pub(super) mod sealed {
    use super::*;

    pub trait Sealed: Send + 'static {
        const HAS_MASK: bool = false;

        /// The picture, the mask and the label.
        fn parts(&self) -> (&EncodedImage, Option<&EncodedImage>, i64);

        fn batch<P: Pixel>(
            canvas: Canvas<P>,
            labels: Vec<i64>,
            rows: &Rows,
        ) -> Result<Self::Batch<P>>
        where
            Self: ImageSample;
    }
}

/// What the fused collators take: an [`EncodedImage`], a [`LabeledImage`] or a [`MaskedImage`].
pub trait ImageSample: Sealed {
    /// One view of a batch of them: an [`Array`], [`LabeledImages`] or [`MaskedImages`].
    type Batch<P: Pixel>: Send + 'static;
}

impl ImageSample for EncodedImage {
    type Batch<P: Pixel> = Array<P>;
}

impl Sealed for EncodedImage {
    fn parts(&self) -> (&EncodedImage, Option<&EncodedImage>, i64) {
        (self, None, 0)
    }

    fn batch<P: Pixel>(canvas: Canvas<P>, _: Vec<i64>, _: &Rows) -> Result<Array<P>> {
        Ok(canvas.images.finish())
    }
}

impl ImageSample for LabeledImage {
    type Batch<P: Pixel> = LabeledImages<Array<P>>;
}

impl Sealed for LabeledImage {
    fn parts(&self) -> (&EncodedImage, Option<&EncodedImage>, i64) {
        (&self.image, None, self.label)
    }

    fn batch<P: Pixel>(
        canvas: Canvas<P>,
        labels: Vec<i64>,
        rows: &Rows,
    ) -> Result<LabeledImages<Array<P>>> {
        Ok(LabeledImages {
            images: canvas.images.finish(),
            labels: Collate::<i64>::finish(&Stack, (), labels, rows)?,
        })
    }
}

impl ImageSample for MaskedImage {
    type Batch<P: Pixel> = MaskedImages<Array<P>>;
}

impl Sealed for MaskedImage {
    const HAS_MASK: bool = true;

    fn parts(&self) -> (&EncodedImage, Option<&EncodedImage>, i64) {
        (&self.image, Some(&self.mask), 0)
    }

    fn batch<P: Pixel>(canvas: Canvas<P>, _: Vec<i64>, _: &Rows) -> Result<MaskedImages<Array<P>>> {
        let masks = canvas.masks.expect("its canvas has masks").finish();
        Ok(MaskedImages { images: canvas.images.finish(), masks })
    }
}

impl<P: Pixel> Canvas<P> {
    pub(super) fn new<T: ImageSample>(recipe: &Recipe, rows: &Rows) -> Result<Self> {
        Ok(Self {
            images: recipe.images(rows)?,
            masks: T::HAS_MASK.then(|| recipe.masks(rows)).transpose()?,
        })
    }

    /// Writes a sample's only view, and gives its label too.
    pub(super) fn write(
        &self,
        recipe: &Recipe,
        sample: &impl ImageSample,
        row: &mut Row,
    ) -> Result<(i64, Framing)> {
        let ((image, mask, label), view) = (sample.parts(), self.view(recipe, row));
        Ok((
            label,
            write_views(&mut [view], image.as_bytes(), mask.map(EncodedImage::as_bytes))?[0],
        ))
    }

    fn view<'a>(&'a self, recipe: &'a Recipe, row: &'a mut Row) -> View<'a, P> {
        View { recipe, images: &self.images, masks: self.masks.as_ref(), row }
    }
}

impl<P: Pixel> Collate<MaskedImage> for ImageBatch<P> {
    type Buffer = Canvas<P>;
    type Part = ();
    type Output = MaskedImages<Array<P>>;

    fn start(&self, rows: &Rows) -> Result<Canvas<P>> {
        Canvas::new::<MaskedImage>(&self.recipe, rows)
    }

    fn write(&self, canvas: &Canvas<P>, sample: MaskedImage, row: &mut Row) -> Result<()> {
        canvas.write(&self.recipe, &sample, row).map(drop)
    }

    fn finish(&self, canvas: Canvas<P>, _: Vec<()>, rows: &Rows) -> Result<Self::Output> {
        MaskedImage::batch(canvas, vec![], rows)
    }
}

/// Makes several views of each picture, and decodes it only once. A batch is a vector with what
/// each view's [`ImageBatch`] would give.
///
/// Each view draws its own crop, flip and transforms. The seek index and the pixel cache are the
/// first view's, and all the views need the same decoding options.
///
/// ```
/// use forebay::{Cropping, Dataset, EncodedImage, ImageBatch, ViewBatch};
///
/// let view = |side, area| ImageBatch::new(side, side, Cropping::random(area, 0.75..=1.33)).flip(0.5);
/// let collator = ViewBatch::new().views(2, view(224, 0.4..=1.0)).views(8, view(96, 0.05..=0.4));
/// let files = vec![EncodedImage::new(&b"P5 2 2 255 abcd"[..]); 4];
/// let views = Dataset::from_vec(files).batch(4).collate(collator).blocking().next().unwrap()?;
/// assert_eq!((views.len(), views[9].shape()), (10, &[4, 3, 96, 96][..]));
/// # Ok::<(), forebay::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ViewBatch<P = f32> {
    recipes: Vec<Recipe>,
    pixel: PhantomData<P>,
}

impl<P: Pixel> ViewBatch<P> {
    /// Has no views so far.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds `count` views that `collator` makes.
    pub fn views(mut self, count: usize, collator: ImageBatch<P>) -> Self {
        self.recipes.extend(std::iter::repeat_n(collator.recipe, count));
        self
    }
}

impl<P: Pixel, T: ImageSample> Collate<T> for ViewBatch<P> {
    type Buffer = Vec<Canvas<P>>;
    type Part = (i64, Vec<Framing>);
    type Output = Vec<T::Batch<P>>;

    fn start(&self, rows: &Rows) -> Result<Self::Buffer> {
        let first =
            self.recipes.first().ok_or_else(|| Error::config("a `ViewBatch` needs a view"))?;
        if self.recipes.iter().any(|recipe| recipe.decode != first.decode) {
            return Err(Error::config(
                "the views differ in their `decode_options`, but share one decoding",
            ));
        }
        self.recipes.iter().map(|recipe| Canvas::new::<T>(recipe, rows)).collect()
    }

    fn write(&self, canvases: &Self::Buffer, sample: T, row: &mut Row) -> Result<Self::Part> {
        let (image, mask, label) = sample.parts();
        let mut rows: Vec<_> = (0..canvases.len() as u64).map(|view| row.fork(view)).collect();
        let each = canvases.iter().zip(&self.recipes).zip(&mut rows);
        let mut views: Vec<_> =
            each.map(|((canvas, recipe), row)| canvas.view(recipe, row)).collect();
        Ok((label, write_views(&mut views, image.as_bytes(), mask.map(EncodedImage::as_bytes))?))
    }

    fn finish(
        &self,
        canvases: Self::Buffer,
        parts: Vec<Self::Part>,
        rows: &Rows,
    ) -> Result<Self::Output> {
        let labels = || parts.iter().map(|part| part.0).collect();
        canvases.into_iter().map(|canvas| T::batch(canvas, labels(), rows)).collect()
    }
}
