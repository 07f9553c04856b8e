//! Detection data in COCO's format.

mod json;
mod masks;
mod source;

use crate::dataset::Dataset;
use crate::error::Result;
use crate::exec::runtime;
use crate::image::{DecodeOptions, Resolution};
use crate::store::Location;
use crate::transform::{BoundingBoxes, Image, KeyPoints, Labels, Mask, Sample, Visit};
use futures::FutureExt;
use futures::future::BoxFuture;
use std::sync::Arc;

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
    masks: bool,
    keypoints: bool,
    skips_empty: bool,
    decode: DecodeOptions,
}

/// An image and its `N` objects.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Detection {
    /// The image's `id`; or its place in the list, if that is not a number.
    pub id: i64,
    /// The image's size before any transform.
    pub original_size: Resolution,
    /// In RGB.
    pub image: Image,
    /// As [`Xyxy`](crate::transform::BoxFormat::Xyxy).
    pub boxes: BoundingBoxes,
    /// Indices into [`Dataset::classes`], from 0, in the order of the categories' ids.
    pub labels: Labels,
    /// The category id of each class.
    pub categories: Arc<[i64]>,
    /// 1 for a crowd.
    pub crowd: Labels<u8>,
    /// `[N, H, W]` of 0 and 1, after [`Coco::masks`].
    pub masks: Option<Mask>,
    /// `K` for each object, after [`Coco::keypoints`].
    pub keypoints: Option<KeyPoints>,
    /// `[N, K]`, beside the keypoints: 0 for not labelled, 1 for hidden and 2 for visible.
    pub visibility: Option<Labels<u8>>,
}

impl Detection {
    /// A sample from another source, with no crowds, masks or keypoints so far.
    pub fn new(id: i64, image: Image, boxes: BoundingBoxes, labels: Vec<i64>) -> Self {
        let (original_size, crowd, labels) =
            (image.size(), vec![0; labels.len()].into(), labels.into());
        let (categories, masks, keypoints, visibility) = Default::default();
        Self {
            id,
            original_size,
            image,
            boxes,
            labels,
            categories,
            crowd,
            masks,
            keypoints,
            visibility,
        }
    }
}

impl Sample for Detection {
    fn visit(&mut self, visit: &mut Visit) -> Result<()> {
        visit(&mut self.image)?;
        visit(&mut self.boxes)?;
        visit(&mut self.labels)?;
        visit(&mut self.crowd)?;
        self.masks.visit(visit)?;
        self.keypoints.visit(visit)?;
        self.visibility.visit(visit)
    }
}

impl Coco {
    /// `annotations` is the JSON file, and `images` the folder that its file names are relative to.
    pub fn open(images: impl Into<Location>, annotations: impl Into<Location>) -> Self {
        let (images, annotations, decode) =
            (images.into(), annotations.into(), DecodeOptions::new());
        Self { images, annotations, masks: false, keypoints: false, skips_empty: false, decode }
    }

    /// Draws each object's mask, from polygons or run lengths, as `pycocotools` does. An object
    /// with no segmentation gets an empty one.
    pub fn masks(self) -> Self {
        Self { masks: true, ..self }
    }

    /// Reads the keypoints. Objects with fewer than the most get more that are not labelled.
    pub fn keypoints(self) -> Self {
        Self { keypoints: true, ..self }
    }

    /// Leaves out the images that have no objects.
    pub fn skip_empty(self) -> Self {
        Self { skips_empty: true, ..self }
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
        async { runtime::spawn(source::Annotated::open(self))?.await.map(Dataset::new) }.boxed()
    }
}
