//! Records as labelled images.

use super::describe::Description;
use super::images::Images;
use super::settings::Settings;
use crate::dataset::Dataset;
use crate::error::{Error, Result};
use crate::exec::runtime;
use crate::image::LabeledImage;
use futures::FutureExt;
use futures::future::BoxFuture;
use std::collections::HashSet;
use std::fmt;

/// Opens [`Records`](crate::Records) as a [`Dataset`] of [`LabeledImage`]s: await it, or call
/// [`blocking`](Self::blocking).
///
/// The image is a tar sample's picture, a manifest row's file, or the binary or Hugging Face image
/// column. The label is the field `label`, `cls`, `class` or the like. If there is none, every
/// label is 0, with a warning. Labels that are words are numbered in sorted order, and become the
/// dataset's [`classes`](Dataset::classes), as do the names of a Hugging Face `ClassLabel`.
#[derive(Clone)]
#[must_use = "the files are opened when this is awaited"]
pub struct ImageRecords(pub(super) Settings);

impl ImageRecords {
    /// Names the field that holds the image.
    pub fn image_field(mut self, name: impl Into<String>) -> Self {
        self.0.image_field = Some(name.into());
        self
    }

    /// Names the field that holds the label, such as `species` or `json.class`.
    pub fn label_field(mut self, name: impl Into<String>) -> Self {
        self.0.labels.field = Some(name.into());
        self
    }

    /// Takes each sample's class from its path: the first folder in which any two paths differ.
    pub fn labels_from_folders(mut self) -> Self {
        self.0.labels.from_folders = true;
        self
    }

    /// Takes text labels as class names even where they look like numbers. Without this, a column
    /// that holds both is an error: one `N/A` among numbers would renumber them all.
    pub fn labels_as_names(mut self) -> Self {
        self.0.labels.as_names = true;
        self
    }

    /// Takes the labels as the integers that are stored, even where shards name them differently.
    pub fn labels_as_numbers(mut self) -> Self {
        self.0.labels.as_numbers = true;
        self
    }

    /// Sets the classes, in the order of their labels. Give a validation set the training set's, so
    /// that both number them alike. It also spares a tar with words for labels a pass at opening.
    pub fn classes(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.0.labels.classes = Some(names.into_iter().map(Into::into).collect());
        self
    }

    /// Gives every image the label 0, with no warning.
    pub fn unlabeled(mut self) -> Self {
        self.0.labels.is_off = true;
        self
    }

    /// Opens the files without an async runtime.
    pub fn blocking(self) -> Result<Dataset<LabeledImage>> {
        runtime::block_on(self.into_future())
    }

    /// As [`Records::describe`](crate::Records::describe), with these settings too.
    pub async fn describe(&self) -> Result<Description> {
        runtime::spawn(Description::of(self.0.clone()))?.await
    }

    async fn open(self) -> Result<Dataset<LabeledImage>> {
        let (classes, mut seen) =
            (self.0.labels.classes.as_deref().unwrap_or_default(), HashSet::new());
        if let Some(name) = classes.iter().find(|&name| !seen.insert(name)) {
            return Err(Error::config(format!("`ImageRecords::classes` has `{name}` twice")));
        }
        let images = Images::open(&self.0).await?;
        let dataset = images
            .dataset()
            .map_err(|error| error.context(format!("cannot open {}", self.0.location)))?;
        images.opened.finish(dataset, &self.0).await
    }
}

impl IntoFuture for ImageRecords {
    type Output = Result<Dataset<LabeledImage>>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        async { runtime::spawn(self.open())?.await }.boxed()
    }
}

impl fmt::Debug for ImageRecords {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ImageRecords").field("location", &self.0.location).finish_non_exhaustive()
    }
}
