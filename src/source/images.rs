//! Records whose picture and label have been found.

use super::labels::{self, Labels};
use super::layout::{image_column, image_member};
use super::opened::{Data, Opened};
use super::settings::Settings;
use super::tabular::Tabular;
use crate::dataset::{Dataset, Source};
use crate::error::{Error, ErrorKind, Result};
use crate::format::plain_name;
use crate::image::{EncodedImage, LabeledImage};
use crate::record::{Record, is_wanted};
use std::slice;
use std::sync::Arc;

pub(super) struct Images {
    pub opened: Opened,
    /// The picture's field. `None` if each sample of a tar has its own.
    pub image: Option<String>,
    /// Unused for a folder of pictures, whose source knows its labels.
    pub labels: Arc<Labels>,
}

fn image_field(opened: &Opened, table: &Tabular, settings: &Settings) -> Result<Option<String>> {
    let columns = opened.columns();
    let is_path_column = |given: &str| {
        let column = table.manifest.as_ref().map_or("", |manifest| &manifest.column);
        plain_name(given) == plain_name(column) || column.strip_suffix(".path") == Some(given)
    };
    match (table.file_field(), &settings.image_field) {
        (Some(field), given) if given.as_deref().is_none_or(is_path_column) => {
            Ok(Some(field.into()))
        }
        (_, Some(given)) => {
            opened.check_fields(std::slice::from_ref(given)).map(|()| Some(given.clone()))
        }
        (_, None) if table.format == "tar" => {
            let found = image_member(columns.iter().map(|column| column.name.as_str()));
            let is_certain = table.table.knows_all_columns();
            found
                .err()
                .filter(|error| error.kind() == ErrorKind::Corrupt && is_certain)
                .map_or(Ok(None), Err)
        }
        (_, None) => image_column(&columns).map(|name| Some(name.into())).map_err(|error| {
            error.help(
                "if a column names the pictures' files, give it with `Records::path_column`, \
                 and their folder with `Records::root`",
            )
        }),
    }
}

impl Images {
    /// Needs the I/O runtime.
    pub async fn open(settings: &Settings) -> Result<Self> {
        let opened = Opened::open(settings).await?;
        Self::of(opened, settings)
            .await
            .map_err(|error| error.context(format!("cannot open {}", settings.location)))
    }

    async fn of(mut opened: Opened, settings: &Settings) -> Result<Self> {
        let Data::Table(table) = &opened.data else { return Self::of_pictures(opened, settings) };
        let (table, mut findings) = (table.clone(), opened.findings.clone());
        let image = image_field(&opened, &table, settings)?;

        // A metadata file with no column of labels leaves them to the folders.
        let has_classes =
            table.labeled_by.as_ref().is_some_and(|pictures| pictures.classes().len() > 1);
        let mut label_settings = settings.labels.clone();
        let wants_folders =
            table.labeled_by.is_some() && label_settings.field.as_deref() == Some("label");
        let mut labels = match wants_folders {
            true => Labels::default(),
            false => {
                labels::choose(&opened, &table, image.as_deref(), &label_settings, &mut findings)
                    .await?
            }
        };
        if opened.without_metadata.is_some()
            && !label_settings.is_off
            && (labels.origin().is_none() || has_classes && labels.is_doubtful)
        {
            if let Some(folder) =
                opened.without_metadata.take().filter(|_| !settings.names_other_fields())
            {
                return Self::of_pictures((*folder)?, settings);
            } else if has_classes {
                (findings, label_settings.from_folders) = (opened.findings.clone(), true);
                labels = labels::choose(
                    &opened,
                    &table,
                    image.as_deref(),
                    &label_settings,
                    &mut findings,
                )
                .await?;
            }
        }
        findings.provenance.is_unlabeled = labels.origin().is_none();
        opened.findings = findings;
        Ok(Self { opened, image, labels: labels.into() })
    }

    fn of_pictures(mut opened: Opened, settings: &Settings) -> Result<Self> {
        let named =
            Vec::from_iter(settings.image_field.iter().chain(&settings.labels.field).cloned());
        opened.check_fields(&named)?;
        if let Some(name) = named.iter().find(|name| {
            !is_wanted(Some(slice::from_ref(name)), "image")
                && !is_wanted(Some(slice::from_ref(name)), "label")
        }) {
            return Err(Error::config(format!("`{name}` is in a file beside the picture"))
                .help("the format \"files\" takes pictures and labels from any file of a sample"));
        }
        let is_unlabeled =
            matches!(&opened.data, Data::Pictures(pictures) if pictures.classes().is_empty());
        let labels = &settings.labels;
        if is_unlabeled
            && !labels.is_off
            && (labels.field.is_some() || labels.from_folders || labels.classes.is_some())
        {
            return Err(Error::config(
                "labels were asked for, but the pictures have neither class folders nor a metadata file with labels",
            ));
        }
        opened.findings.provenance.is_unlabeled = is_unlabeled;
        Ok(Self { opened, image: Some("image".into()), labels: Arc::default() })
    }

    pub fn dataset(&self) -> Result<Dataset<LabeledImage>> {
        let table = match &self.opened.data {
            Data::Pictures(pictures) => return Ok(Dataset::shared(pictures.clone())),
            Data::Table(table) => table.clone(),
        };
        // Hugging Face's struct may hold some pictures, and name the others.
        let linked = table.manifest.as_ref().filter(|manifest| manifest.field.is_some());
        let embedded =
            linked.and_then(|manifest| manifest.column.strip_suffix(".path")).map(str::to_owned);
        let wanted = self.image.as_ref().map(|image| -> Vec<_> {
            [image].into_iter().chain(&embedded).chain(&self.labels.fields).cloned().collect()
        });
        let (image, labels) = (self.image.clone(), self.labels.clone());
        let picture = move |record: &Record, index| -> Result<EncodedImage> {
            let has_no_file = table
                .file_field()
                .and(table.manifest.as_ref())
                .is_some_and(|manifest| manifest.file(index).is_none());
            match (&embedded, &image) {
                (Some(embedded), _) if has_no_file => record.get(embedded),
                _ if has_no_file => Err(Error::corrupt(format!(
                    "{}: its path is empty",
                    table.table.shards().row_name(index)
                ))),
                (_, Some(image)) => record.get(image),
                (_, None) => record.get(image_member(record.fields())?),
            }
        };
        let convert = move |record, index| {
            Ok(LabeledImage { image: picture(&record, index)?, label: labels.of(&record, index)? })
        };
        Ok(self.opened.records(wanted.as_deref())?.converted(self.labels.classes.clone(), convert))
    }
}
