//! A folder or bucket of image files.

use super::image_records::ImageRecords;
use super::settings::{Purpose, Settings};
use crate::dataset::Dataset;
use crate::error::Result;
use crate::image::LabeledImage;
use crate::store::Location;
use futures::future::BoxFuture;

/// Opens a tree of image files as a [`Dataset`]: await it, or call [`blocking`](Self::blocking).
///
/// With subfolders, each is a class, and labels and order are those of torchvision's
/// `ImageFolder`. A flat folder takes its labels from a `metadata.csv` or `metadata.jsonl` in it;
/// without one, every label is 0, with a warning.
///
/// A file is a sample if its extension, in any letter case, is one of JPEG, PNG, WebP, TIFF, BMP,
/// PPM or PGM; its bytes decide how it is decoded. Names that begin with a dot, and `__MACOSX`
/// folders, are passed over.
///
/// ```no_run
/// use forebay::{IMAGENET, ImageBatch, ImageFolder};
///
/// # async fn train() -> forebay::Result<()> {
/// let photos = ImageFolder::open("s3://my-bucket/train").await?;
/// println!("{} photos in {} classes", photos.samples(), photos.classes().len());
/// let batches = photos.shuffle(42).batch(256).collate(ImageBatch::train(224).normalize(IMAGENET));
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[must_use = "the folder is opened when this is awaited"]
pub struct ImageFolder(ImageRecords);

impl ImageFolder {
    /// The images at or below `location`.
    ///
    /// Opening fails if the location is missing, cannot be listed or holds no image, and if
    /// images lie both in subfolders and beside them, where they would have no class.
    pub fn open(location: impl Into<Location>) -> Self {
        Self(ImageRecords(Settings::new(location.into(), Purpose::ImageFolder)))
    }

    /// Takes every image in the tree, wherever it lies, with the label 0.
    pub fn unlabeled(self) -> Self {
        Self(self.0.unlabeled())
    }

    /// Leaves out what is in subfolders.
    pub(crate) fn shallow(mut self) -> Self {
        self.0.0.is_shallow = true;
        self
    }

    /// Opens the folder without an async runtime.
    pub fn blocking(self) -> Result<Dataset<LabeledImage>> {
        self.0.blocking()
    }
}

impl IntoFuture for ImageFolder {
    type Output = Result<Dataset<LabeledImage>>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        self.0.into_future()
    }
}
