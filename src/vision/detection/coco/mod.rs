//! Detection data in COCO's format.

mod json;
mod masks;
mod scalars;
mod source;
mod table;

use super::sample::Detection;
use crate::dataset::Dataset;
use crate::error::Result;
use crate::exec::runtime;
use crate::image::DecodeOptions;
use crate::store::Location;
use futures::FutureExt;
use futures::future::BoxFuture;
use source::Annotated;
use table::Wanted;

/// Opens images with COCO annotations as a [`Dataset`]: await it, or call
/// [`blocking`](Self::blocking). Samples are in the order of the file's `images`.
///
/// Opening fails if an annotation's image or category is not listed, or an image's file is missing.
/// An image with an inverted box or a damaged mask, or of another size than the file says, is a
/// [corrupt](crate::OnCorrupt) sample.
///
/// ```no_run
/// use forebay::transform::*;
/// use forebay::detection::{Coco, PadImages};
/// use forebay::IMAGENET;
///
/// let recipe = (
///     RandomPhotometricDistort::new(),
///     RandomZoomOut::new().fill([124.0, 116.0, 104.0]),
///     RandomIoUCrop::new(),
///     RandomHorizontalFlip(0.5),
///     Resize::short_side(800, 1333),
///     SanitizeBoxes::new(),
/// );
/// let samples = Coco::open("train2017", "annotations/instances_train2017.json").masks().blocking()?;
/// let batches = samples.shuffle(42).transform(recipe).batch(16).collate(PadImages::new().normalize(IMAGENET));
/// # Ok::<(), forebay::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "the dataset is opened when this is awaited"]
pub struct Coco {
    images: Location,
    annotations: Location,
    wanted: Wanted,
    decode: DecodeOptions,
}

impl Coco {
    /// `annotations` is the JSON file, and `images` the folder that its file names are relative to.
    pub fn open(images: impl Into<Location>, annotations: impl Into<Location>) -> Self {
        let (wanted, decode) = (Wanted::default(), DecodeOptions::new());
        Self { images: images.into(), annotations: annotations.into(), wanted, decode }
    }

    /// Draws each object's mask, from polygons or run lengths, as `pycocotools` does. An object
    /// with no segmentation gets an empty one.
    pub fn masks(self) -> Self {
        Self { wanted: Wanted { masks: true, ..self.wanted }, ..self }
    }

    /// Reads the keypoints. Objects with fewer than the most get more that are not labelled.
    pub fn keypoints(self) -> Self {
        Self { wanted: Wanted { keypoints: true, ..self.wanted }, ..self }
    }

    /// As [`keypoints`](Self::keypoints), and a flip then swaps those whose names differ only in `left`
    /// and `right`, with their visibility. Opening fails if the categories name no such pairs.
    pub fn keypoints_with_flip_pairs(self) -> Self {
        Self { wanted: Wanted { keypoints: true, flip_pairs: true, ..self.wanted }, ..self }
    }

    /// Leaves out the images that have no objects.
    pub fn skip_empty(self) -> Self {
        Self { wanted: Wanted { skips_empty: true, ..self.wanted }, ..self }
    }

    /// Sets the pixel limit, and what is done with EXIF orientation and transparency.
    pub fn decode_options(self, decode: DecodeOptions) -> Self {
        Self { decode, ..self }
    }

    /// Opens the dataset without an async runtime.
    pub fn blocking(self) -> Result<Dataset<Detection>> {
        runtime::block_on(self.into_future())
    }
}

impl IntoFuture for Coco {
    type Output = Result<Dataset<Detection>>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let opening = Annotated::open(self.images, self.annotations, self.wanted, self.decode);
        async { runtime::spawn(opening)?.await.map(Dataset::new) }.boxed()
    }
}
