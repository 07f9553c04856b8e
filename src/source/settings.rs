//! What the user has said about a dataset. Whatever is left unsaid, `layout` decides.

use crate::error::Result;
use crate::format::{Options, SplitChoice, Unpaired};
use crate::record::Record;
use crate::store::Location;
use serde::Serialize;
use std::sync::Arc;

pub(super) type Keep = Arc<dyn Fn(&Record) -> Result<bool> + Send + Sync>;

/// What a location is being opened as.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
pub(super) enum Purpose {
    Records,
    /// Records that each have a picture.
    Images,
    /// Only the picture files, with or without a metadata file.
    ImageFolder,
}

/// What is serialised goes into the keys of the tables that depend on a layout.
#[derive(Clone, Serialize)]
pub(super) struct Settings {
    #[serde(skip)]
    pub location: Location,
    pub purpose: Purpose,
    pub format: Option<String>,
    pub options: Options,
    pub includes_hidden: bool,
    /// Whether subfolders are left out.
    pub is_shallow: bool,
    pub config: Option<String>,
    pub split: Option<String>,
    pub takes_all_splits: bool,
    /// Whether the first split and configuration are taken where none is named.
    pub takes_first_split: bool,
    pub hive_partitioning: bool,
    pub columns: Option<Vec<String>>,
    #[serde(serialize_with = "filtered_fields")]
    pub filters: Vec<(Vec<String>, Keep)>,
    #[serde(skip)]
    pub filter_tag: Option<String>,
    pub paths: PathSettings,
    #[serde(skip)]
    pub features: Option<FeatureColumns>,
    /// Whether the files are opened as a corpus of text.
    pub is_corpus: bool,
    pub image_field: Option<String>,
    pub labels: LabelSettings,
    #[serde(skip)]
    pub progress: Arc<dyn Fn(u64, u64) + Send + Sync>,
}

/// The columns that become one array.
#[derive(Clone)]
pub(super) enum FeatureColumns {
    Only(Vec<String>),
    Except(Vec<String>),
}

/// For manifests. Their column is in [`Options`], since it helps to find a header.
#[derive(Clone, Default, Serialize)]
pub(super) struct PathSettings {
    pub is_plain_table: bool,
    pub suffix: Option<String>,
    #[serde(serialize_with = "is_given")]
    pub root: Option<Location>,
    pub allows_outside: bool,
    /// The columns whose paths are replaced by their files.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub file_columns: Vec<String>,
}

#[derive(Clone, Default, Serialize)]
pub(super) struct LabelSettings {
    pub is_off: bool,
    pub field: Option<String>,
    pub from_folders: bool,
    pub as_names: bool,
    pub as_numbers: bool,
    pub classes: Option<Vec<String>>,
}

impl Settings {
    pub fn new(location: Location, purpose: Purpose) -> Self {
        Self {
            location,
            purpose,
            format: None,
            options: Options::default(),
            includes_hidden: false,
            is_shallow: false,
            config: None,
            split: None,
            takes_all_splits: false,
            takes_first_split: false,
            hive_partitioning: true,
            columns: None,
            filters: vec![],
            filter_tag: None,
            paths: PathSettings::default(),
            features: None,
            is_corpus: false,
            image_field: None,
            labels: LabelSettings::default(),
            progress: Arc::new(|_, _| ()),
        }
    }

    /// A setting that has been given, and that only a manifest can use.
    pub fn manifest_setting(&self) -> Option<&'static str> {
        first_given([
            (self.options.path_column.is_some(), "`Records::path_column`"),
            (self.paths.suffix.is_some(), "`Records::path_suffix`"),
            (self.paths.root.is_some(), "`Records::root`"),
            (!self.paths.file_columns.is_empty(), "`Records::file_columns`"),
        ])
    }

    /// A setting that has been given, and that only delimited text can use.
    pub fn csv_setting(&self) -> Option<&'static str> {
        first_given([
            (self.options.header.is_some(), "`Records::header`"),
            (self.options.delimiter.is_some(), "`Records::delimiter`"),
            (self.options.quoting.is_some(), "`Records::quoting`"),
        ])
    }

    /// A setting that has been given, and that only Parquet can use.
    pub fn parquet_setting(&self) -> Option<&'static str> {
        self.options.has_page_blocks.then_some("`Records::page_blocks`")
    }

    /// A setting that has been given, and that only some kind of table can use.
    pub fn table_setting(&self) -> Option<&'static str> {
        self.manifest_setting().or(self.csv_setting()).or(self.parquet_setting())
    }

    /// A setting that has been given, and that only groups of files can use.
    pub fn group_setting(&self) -> Option<&'static str> {
        let grouping = &self.options.grouping;
        first_given([
            (!grouping.patterns.is_empty(), "`Records::files`"),
            (grouping.unpaired == Unpaired::Skip, "`Records::skip_unpaired`"),
            (grouping.unpaired == Unpaired::Keep, "`Records::keep_unpaired`"),
        ])
    }

    pub fn split_choice(&self) -> SplitChoice {
        match &self.split {
            Some(name) => SplitChoice::Named(name.clone()),
            None if self.takes_all_splits => SplitChoice::All,
            None if self.takes_first_split => SplitChoice::First,
            None => SplitChoice::None,
        }
    }

    /// The paths of all the fields that will be read, if the user has named them.
    pub fn named_fields(&self) -> Option<Vec<String>> {
        let mut named = match (&self.image_field, &self.labels.field, &self.features) {
            (Some(image), Some(label), _) => vec![image.clone(), label.clone()],
            (Some(image), None, _) if self.labels.is_off => vec![image.clone()],
            (.., Some(FeatureColumns::Except(_))) => return None,
            (.., Some(FeatureColumns::Only(features))) => {
                [&self.columns.clone()?[..], features].concat()
            }
            _ => self.columns.clone().filter(|columns| !columns.is_empty())?,
        };
        named.extend(self.filters.iter().flat_map(|filter| filter.0.clone()));
        Some(named).filter(|named| !named.is_empty())
    }

    /// Whether a setting names a field that a folder of pictures has only with a metadata file.
    pub fn names_other_fields(&self) -> bool {
        let filtered = self.filters.iter().flat_map(|filter| &filter.0);
        let mut named = filtered.chain(&self.image_field).chain(&self.labels.field);
        named.any(|name| !matches!(name.as_str(), "image" | "label"))
    }
}

fn first_given<const N: usize>(settings: [(bool, &'static str); N]) -> Option<&'static str> {
    settings.into_iter().find(|setting| setting.0).map(|setting| setting.1)
}

fn filtered_fields<S: serde::Serializer>(
    filters: &[(Vec<String>, Keep)],
    out: S,
) -> Result<S::Ok, S::Error> {
    out.collect_seq(filters.iter().map(|filter| &filter.0))
}

fn is_given<S: serde::Serializer>(root: &Option<Location>, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_bool(root.is_some())
}
