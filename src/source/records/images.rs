//! Records as labelled images.

use super::Records;
use super::index::Column;
use super::manifest::CONTENT;
use super::table::Table;
use crate::dataset::Dataset;
use crate::error::{Error, Result};
use crate::exec::runtime;
use crate::image::LabeledImage;
use crate::record::Record;
use crate::source::folder::is_image;
use futures::FutureExt;
use futures::future::BoxFuture;
use std::collections::{BTreeSet, HashMap};

/// What people call these fields, the likeliest first.
const IMAGE_NAMES: [&str; 7] = [CONTENT, "image", "img", "jpg", "jpeg", "png", "webp"];
const LABEL_NAMES: [&str; 8] =
    ["label", "cls", "class", "labels", "target", "class_id", "category", "fine_label"];

/// Opens [`Records`] as a [`Dataset`] of [`LabeledImage`]s: await it, or call
/// [`blocking`](Self::blocking).
///
/// The image is a tar sample's picture, a manifest row's file, or the binary or Hugging Face image
/// column. The label is the field `label`, `cls`, `class` or the like, and 0 if there is none.
/// Labels that are not numbers are numbered in sorted order, and become the dataset's
/// [`classes`](Dataset::classes), as do the names of a Hugging Face `ClassLabel`.
#[derive(Clone, Debug)]
#[must_use = "the files are opened when this is awaited"]
pub struct ImageRecords {
    records: Records,
    image: Option<String>,
    label: Option<String>,
    labeled: bool,
    as_names: bool,
}

fn usual<'a>(usual: &[&str], names: &[&'a str]) -> Option<&'a str> {
    usual
        .iter()
        .find_map(|usual| names.iter().copied().find(|name| name.eq_ignore_ascii_case(usual)))
}

/// The one of `candidates` that is the image.
fn only_image<'a>(candidates: &[&'a str], all: &[&str]) -> Result<&'a str> {
    match candidates {
        [one] => Ok(one),
        [] => Err(Error::corrupt(format!("there is no image among the fields {all:?}"))),
        _ => Err(Error::config(format!("each of the fields {candidates:?} could be the image"))
            .help("name one with `ImageRecords::image_field`")),
    }
}

/// A member such as `seg.png` gives way to a plain `jpg`.
fn image_member(record: &Record) -> Result<&str> {
    let all: Vec<_> = record.fields().collect();
    let mut pictures: Vec<_> =
        all.iter().copied().filter(|name| is_image(format!(".{name}").as_bytes())).collect();
    if pictures.iter().any(|name| !name.contains('.')) {
        pictures.retain(|name| !name.contains('.'));
    }
    only_image(&pictures, &all)
}

fn image_column(columns: &[Column]) -> Result<&str> {
    let is_file = |column: &&Column| {
        column.kind == "binary" || column.kind.starts_with('{') && column.kind.contains("bytes: ")
    };
    let files: Vec<_> = columns.iter().filter(is_file).map(|column| column.name.as_str()).collect();
    let all: Vec<_> = columns.iter().map(|column| column.name.as_str()).collect();
    usual(&IMAGE_NAMES, &files).map_or_else(|| only_image(&files, &all), Ok)
}

impl ImageRecords {
    pub(super) fn new(records: Records) -> Self {
        Self { records, image: None, label: None, labeled: true, as_names: false }
    }

    /// Names the field that holds the image.
    pub fn image_field(self, name: impl Into<String>) -> Self {
        Self { image: Some(name.into()), ..self }
    }

    /// Names the field that holds the label, such as `species` or `json.class`.
    pub fn label_field(self, name: impl Into<String>) -> Self {
        Self { label: Some(name.into()), ..self }
    }

    /// Takes text labels as class names even where they look like numbers. Without this, a column
    /// that holds both is an error: one `N/A` among numbers would renumber them all.
    pub fn labels_as_names(self) -> Self {
        Self { as_names: true, ..self }
    }

    /// Gives every image the label 0.
    pub fn unlabeled(self) -> Self {
        Self { labeled: false, ..self }
    }

    /// Opens the files without an async runtime.
    pub fn blocking(self) -> Result<Dataset<LabeledImage>> {
        runtime::block_on(self.into_future())
    }

    /// The label's column, and the class names that the file itself gives.
    async fn label_column(
        &self,
        table: &Table,
        columns: &[Column],
    ) -> Result<(Option<String>, Vec<String>)> {
        let names: Vec<_> = columns.iter().map(|column| column.name.as_str()).collect();
        let (described, fallback): (Vec<(String, Vec<String>)>, _) = match table {
            #[cfg(feature = "arrow")]
            Table::Columnar(columnar) => {
                let described = columnar.class_labels().await?;
                let only =
                    described.first().filter(|_| described.len() == 1).map(|only| only.0.clone());
                (described, only)
            }
            Table::Manifest(manifest) if names.len() == 3 => {
                let is_other = |name: &&&str| {
                    **name != CONTENT && Some(**name) != manifest.path_column.as_deref()
                };
                (vec![], names.iter().find(is_other).map(|name| name.to_string()))
            }
            _ => (vec![], None),
        };
        let label =
            self.label.clone().or(usual(&LABEL_NAMES, &names).map(str::to_owned)).or(fallback);
        if label.is_none() && names.len() > 2 {
            tracing::warn!(
                "{}: none of the fields {names:?} looks like a label, so all labels are 0",
                self.records.location
            );
        }
        let classes = described.into_iter().find(|column| Some(&column.0) == label.as_ref());
        Ok((label, classes.map(|column| column.1).unwrap_or_default()))
    }

    /// The sorted values of a text column, unless they are all integers. They are gathered before
    /// any filter, so that all subsets number them alike.
    async fn class_names(&self, table: &Table, label: &str) -> Result<Vec<String>> {
        let (name, mut values) = (label.to_owned(), BTreeSet::new());
        let look = move |record: Record| {
            let text = record.get::<String>(&name).ok().filter(|text| !text.is_empty());
            Ok((text, record.get::<i64>(&name).is_ok()))
        };
        let (mut word, mut has_number) = (None, false);
        let take = |index, (text, is_number): (Option<String>, bool)| {
            has_number |= is_number;
            if !is_number && word.is_none() {
                word = text.clone().map(|text| (index, text));
            }
            values.extend(text);
        };
        table.scan(&[label.to_owned()], look, take).await?;
        match word.filter(|_| !self.as_names) {
            Some((index, word)) if has_number => {
                let place = table.records(None)?.locate(index);
                Err(Error::corrupt(format!(
                    "the field `{label}` holds integers, but is {word:?} for {place}"
                ))
                .help("mend it; if all are names of classes, use `ImageRecords::labels_as_names`"))
            }
            None if !self.as_names => Ok(vec![]),
            _ => Ok(values.into_iter().collect()),
        }
    }

    async fn open(self) -> Result<Dataset<LabeledImage>> {
        let table = Table::open(&self.records, self.labeled).await?;
        if let Table::Images(files) = &table {
            return self.records.filtered(&table, Dataset::shared(files.clone())).await;
        }
        let in_place =
            |error: Error| error.context(format!("cannot open {}", self.records.location));
        let (mut image, mut label) =
            (self.image.clone(), self.label.clone().filter(|_| self.labeled));
        let (mut classes, mut numbers, mut wanted) = (vec![], HashMap::new(), None);
        if let Some(columns) = table.columns() {
            if image.is_none() {
                image = Some(image_column(&columns).map_err(in_place)?.to_owned());
            }
            if self.labeled {
                (label, classes) = self.label_column(&table, &columns).await?;
            }
            if let Some(label) = &label
                && table
                    .column(label)
                    .map_err(in_place)?
                    .is_some_and(|column| column.kind != "integer")
            {
                classes = self.class_names(&table, label).await?;
                numbers = classes.iter().cloned().zip(0..).collect();
            }
            wanted = Some(image.iter().chain(&label).cloned().collect::<Vec<_>>());
        }

        let finds_label = self.labeled && wanted.is_none();
        let convert = move |record: Record, _| {
            let image = record.get(image.as_deref().map_or_else(|| image_member(&record), Ok)?)?;
            let member = || {
                usual(&LABEL_NAMES, &record.fields().collect::<Vec<_>>()).filter(|_| finds_label)
            };
            let label = match label.as_deref().or_else(member) {
                None => 0,
                Some(name) if numbers.is_empty() => record.get(name)?,
                Some(name) => *numbers
                    .get(&record.get::<String>(name)?)
                    .ok_or_else(|| Error::corrupt(format!("the field `{name}` is empty")))?,
            };
            Ok(LabeledImage { image, label })
        };
        let images =
            table.records(wanted.as_deref()).map_err(in_place)?.converted(classes, convert);
        self.records.filtered(&table, images).await
    }
}

impl IntoFuture for ImageRecords {
    type Output = Result<Dataset<LabeledImage>>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        async { runtime::spawn(self.open())?.await }.boxed()
    }
}
