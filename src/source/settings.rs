//! What the user has said about a dataset. Whatever is left unsaid, `layout` decides.

use crate::error::Result;
use crate::format::Options;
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
    pub image_field: Option<String>,
    pub labels: LabelSettings,
    #[serde(skip)]
    pub progress: Arc<dyn Fn(u64, u64) + Send + Sync>,
}

/// For manifests. Their column is in [`Options`], since it helps to find a header.
#[derive(Clone, Default, Serialize)]
pub(super) struct PathSettings {
    pub is_plain_table: bool,
    pub suffix: Option<String>,
    #[serde(serialize_with = "is_given")]
    pub root: Option<Location>,
    pub allows_outside: bool,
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

    /// Whether a setting names a field that a folder of pictures has only with a metadata file.
    pub fn names_other_fields(&self) -> bool {
        let filtered = self.filters.iter().flat_map(|filter| &filter.0);
        let mut named = filtered.chain(&self.image_field).chain(&self.labels.field);
        named.any(|name| !matches!(name.as_str(), "image" | "label"))
    }
}

fn first_given(settings: [(bool, &'static str); 3]) -> Option<&'static str> {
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
