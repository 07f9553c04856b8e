//! How a location is read, for people and for programs.

use super::images::Images;
use super::layout::{FileGroup, image_member};
use super::opened::{Data, Opened};
use super::read::{glance, scan};
use super::settings::{Purpose, Settings};
use crate::dataset::Source;
use crate::error::{ErrorKind, Result};
use crate::record::Value;
use serde::Serialize;
use std::collections::{BTreeMap, HashMap};
use std::fmt;

/// What forebay makes of a location, from [`Records::describe`](crate::Records::describe).
///
/// It prints as a report, and serialises as `forebay describe --json` shows it.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Description {
    /// The format's name, as [`Records::format`](crate::Records::format) takes it.
    pub format: String,
    /// The files that are read.
    pub files: FileGroup,
    /// The other files, by the reason for passing them over.
    pub passed_over: Vec<FileGroup>,
    /// The configurations that a dataset card names.
    pub configs: Vec<String>,
    /// The configuration that is described.
    pub config: Option<String>,
    /// The splits that there are.
    pub splits: Vec<String>,
    /// The split that is described.
    pub split: Option<String>,
    /// The number of samples, after any filter.
    pub samples: u64,
    /// The records' fields.
    pub fields: Vec<FieldType>,
    /// The field that holds the picture, or its path. `None` if there are no pictures.
    pub image: Option<String>,
    /// The field that holds the label, or `folders`. `None` if there are no labels.
    pub label: Option<String>,
    /// The classes, in the order of their labels.
    pub classes: Vec<ClassCount>,
    /// How many samples lack the label, or have one that is no class.
    pub missing_labels: u64,
    /// What opening it would warn of, and why it cannot be read as labelled pictures, if it cannot.
    pub warnings: Vec<String>,
}

/// A field in a [`Description`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FieldType {
    /// As [`Record::get`](crate::Record::get) takes it.
    pub name: String,
    /// Such as `integer`, `text`, `binary` or `list of float`.
    #[serde(rename = "type")]
    pub kind: String,
}

/// A class in a [`Description`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ClassCount {
    /// Its number.
    pub label: i64,
    /// Its name, if it has one.
    pub name: Option<String>,
    /// How many samples it has.
    pub count: u64,
}

fn kind_of(value: &Value) -> Option<&'static str> {
    Some(match value {
        Value::Null => return None,
        Value::Bool(_) => "boolean",
        Value::Integer(_) => "integer",
        Value::Float(_) => "float",
        Value::Text(_) => "text",
        Value::Bytes(_) => "binary",
        Value::Struct(_) => "struct",
        _ => "list",
    })
}

/// JSON states no types, so its first rows show them.
fn fields(opened: &Opened) -> Vec<FieldType> {
    let mut seen = HashMap::new();
    if let Data::Table(table) = &opened.data {
        let sheets = table.table.shards().sheets().filter(|sheet| sheet.is_json);
        let rows = sheets.flat_map(|sheet| (0..sheet.len()).map(|row| sheet.fields(row)));
        for (name, value) in
            rows.take(1000).flatten().filter(|field| Some(field.0.as_str()) != table.file_field())
        {
            if let Some(kind) = kind_of(&value) {
                let known = seen.entry(name).or_insert(kind);
                *known = if kind == "float" && *known == "integer" { kind } else { known };
            }
        }
    }
    let typed = |column: crate::format::Column| FieldType {
        kind: seen.get(&column.name).map_or(column.kind, |&kind| kind.into()),
        name: column.name,
    };
    opened.columns().into_iter().map(typed).collect()
}

impl Description {
    /// Needs the I/O runtime.
    pub(super) async fn of(settings: Settings) -> Result<Self> {
        let mut settings =
            Settings { purpose: Purpose::Images, takes_first_split: true, ..settings };
        let refusal = match Images::open(&settings).await {
            Ok(images) => return Self::of_images(&images, &settings).await,
            Err(error) if settings.image_field.is_some() || settings.labels.field.is_some() => {
                return Err(error);
            }
            Err(error)
                if matches!(
                    error.kind(),
                    ErrorKind::Config | ErrorKind::Corrupt | ErrorKind::Denied
                ) =>
            {
                error
            }
            Err(error) => return Err(error),
        };
        settings.labels.is_off = true;
        let mut description = match Images::open(&settings).await {
            Ok(images) => Self::of_images(&images, &settings).await?,
            Err(error) => {
                settings.purpose = Purpose::Records;
                let opened = Opened::open(&settings).await?;
                let description =
                    Self::of_records(&opened, opened.kept(&settings).await?.as_deref())?;
                // Having no pictures is no fault.
                if error.kind() == ErrorKind::Corrupt {
                    return Ok(description);
                }
                description
            }
        };
        description
            .warnings
            .push(format!("as labelled images: {}", refusal.to_string().replace("\nhelp:", ";")));
        Ok(description)
    }

    fn of_records(opened: &Opened, kept: Option<&[u64]>) -> Result<Self> {
        let findings = opened.findings.clone();
        Ok(Self {
            format: opened.format().into(),
            samples: kept.map_or(opened.records(Some(&[]))?.samples(), |kept| kept.len() as u64),
            fields: fields(opened),
            warnings: findings.warnings(),
            files: findings.taken,
            passed_over: findings.passed_over.into_iter().map(|group| group.0).collect(),
            configs: findings.configs,
            config: findings.config,
            splits: findings.splits,
            split: findings.split,
            ..Self::default()
        })
    }

    async fn of_images(images: &Images, settings: &Settings) -> Result<Self> {
        let (opened, kept) = (&images.opened, images.opened.kept(settings).await?);
        let mut description = Self::of_records(opened, kept.as_deref())?;
        let (mut counts, mut missing) = (BTreeMap::new(), 0);
        let mut count = |index, label: Option<i64>| {
            if kept.as_ref().is_none_or(|kept| kept.binary_search(&index).is_ok()) {
                *label.map_or(&mut missing, |label| counts.entry(label).or_insert(0)) += 1;
            }
            Ok(())
        };
        let names = match &opened.data {
            Data::Pictures(pictures) => {
                description.image.clone_from(&images.image);
                if !pictures.classes().is_empty() {
                    description.label = Some("folders".into());
                    (0..pictures.len())
                        .try_for_each(|index| count(index, pictures.label(index)))?;
                }
                pictures.classes()
            }
            Data::Table(table) => {
                description.image = table
                    .file_field()
                    .and(table.manifest.as_ref())
                    .map(|manifest| manifest.column.clone())
                    .or(images.image.clone());
                if description.image.is_none() {
                    let first = glance(opened.records(None)?).await;
                    description.image = first
                        .iter()
                        .find_map(|record| Some(image_member(record.fields()).ok()?.into()));
                }
                description.label = images.labels.origin().map(str::to_owned);
                if description.label.is_some() {
                    let labels = images.labels.clone();
                    scan(
                        opened.only(&labels.fields)?,
                        move |record, index| Ok(labels.of(&record, index).ok()),
                        count,
                    )
                    .await?;
                }
                &images.labels.classes
            }
        };
        (0..names.len() as i64).for_each(|label| _ = counts.entry(label).or_insert(0));
        let class =
            |(label, count)| ClassCount { label, name: names.get(label as usize).cloned(), count };
        Ok(Self {
            classes: counts.into_iter().map(class).collect(),
            missing_labels: missing,
            ..description
        })
    }
}

impl fmt::Display for Description {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let files = |group: &FileGroup| {
            let more = if group.count > 5 { ", …" } else { "" };
            format!(
                "{} ({}): {}{more}",
                group.count,
                group.reason,
                group.names[..group.names.len().min(5)].join(", ")
            )
        };
        let choices = |all: &[String], chosen: &Option<String>| {
            let mark = |name: &String| {
                if Some(name) == chosen.as_ref() {
                    format!("{name} (described here)")
                } else {
                    name.clone()
                }
            };
            (!all.is_empty()).then(|| all.iter().map(mark).collect::<Vec<_>>().join(", "))
        };
        let class = |ClassCount { label, name, count }: &ClassCount| match name {
            Some(name) => format!("{label} {name}: {count}"),
            None => format!("{label}: {count}"),
        };
        let or_none = |field: &Option<String>| vec![field.clone().unwrap_or("none".into())];
        let sections: [(&str, Vec<String>); 12] = [
            ("format", vec![self.format.clone()]),
            ("files", vec![files(&self.files)]),
            ("passed over", self.passed_over.iter().map(files).collect()),
            ("configs", Vec::from_iter(choices(&self.configs, &self.config))),
            ("splits", Vec::from_iter(choices(&self.splits, &self.split))),
            ("samples", vec![self.samples.to_string()]),
            (
                "fields",
                self.fields.iter().map(|field| format!("{}: {}", field.name, field.kind)).collect(),
            ),
            ("image", or_none(&self.image)),
            ("label", or_none(&self.label)),
            ("classes", self.classes.iter().map(class).collect()),
            (
                "no label",
                Vec::from_iter((self.missing_labels > 0).then(|| self.missing_labels.to_string())),
            ),
            ("warnings", self.warnings.clone()),
        ];
        let headed = |(heading, lines): &(&str, Vec<String>)| -> Vec<_> {
            lines
                .iter()
                .enumerate()
                .map(|(n, line)| format!("{:13}{line}", if n == 0 { heading } else { "" }))
                .collect()
        };
        f.write_str(&sections.iter().flat_map(headed).collect::<Vec<_>>().join("\n"))
    }
}
