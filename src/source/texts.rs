//! Opens a location as shards of text.

use super::layout::{Layout, Tables};
use super::opened::{Data, Opened};
use super::records::Records;
use super::settings::Settings;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::runtime;
use crate::format::{Format, Framing, Input, TextFormat, TextShards, begins_like_json};
use crate::plan::BlockLayout;
use crate::store::{Listing, Location, Selection, Store};
use crate::warning::warn;
use std::sync::{Arc, Mutex};

/// Parquet row groups that are larger than this are indexed by their pages.
const MAX_GROUP_BYTES: u64 = 16 << 20;

/// What the user has said about the text.
#[derive(Clone)]
pub(crate) struct TextOptions {
    pub field: String,
    /// What makes a document of plain text, if the user has said so.
    pub framing: Option<Framing>,
    pub max_bytes: u64,
}

pub(crate) struct Texts {
    pub shards: Arc<TextShards>,
    pub location: Location,
    pub is_folder: bool,
    has_large_groups: bool,
    settings: Settings,
    options: TextOptions,
}

/// The first bytes of a file's content. Errors are left for the indexing to report.
async fn head(settings: &Settings, store: &Store, listing: &Listing) -> Vec<u8> {
    let (store, listing, options) = (store.clone(), listing.clone(), settings.options.clone());
    let read = move || Input { store: &store, object: listing.get(0), options: &options }.head();
    runtime::blocking(read).await.unwrap_or_default()
}

/// How the files can be streamed, unless they have to be opened as a table.
async fn framing(settings: &Settings, store: &Store, tables: &Tables) -> Option<Framing> {
    let are_all = |name| tables.formats.iter().all(|format: &&dyn Format| format.name() == name);
    if !are_all("json") && !are_all("list") {
        return None;
    }
    let head = head(settings, store, &tables.listing).await;
    if are_all("json") {
        // The marks and zeros of UTF-16 are passed over too.
        let first = head.iter().find(|byte| byte.is_ascii_graphic());
        return (first != Some(&b'[')).then_some(Framing::JsonLine);
    } else if begins_like_json(&head) {
        let first = store.locate(&tables.listing.get(0).key());
        warn(format!(
            "{first} looks like JSON, but is read as plain text; `Records::format` takes \"json\" or \"text\""
        ));
    }
    Some(Framing::File)
}

impl Texts {
    /// Needs the I/O runtime.
    pub async fn open(records: &Records, options: &TextOptions) -> Result<Self> {
        let mut settings = records.0.clone();
        let given = [
            (!settings.filters.is_empty()).then_some("`Records::filter`"),
            settings.manifest_setting(),
        ];
        if let Some(setting) = given.into_iter().flatten().next() {
            return Err(Error::config(format!("{setting} does not apply to a corpus of text")));
        }
        settings.paths.is_plain_table = true;
        Self::of(settings, options.clone()).await
    }

    async fn of(settings: Settings, options: TextOptions) -> Result<Self> {
        let (location, mut field, mut has_large_groups) =
            (settings.location.clone(), options.field.clone(), false);
        let in_place = |error: Error| error.context(format!("cannot open {location}"));
        let (store, listing, is_folder, mut format) = if settings.format.as_deref() == Some("text")
        {
            if settings.split.is_some() || settings.config.is_some() {
                let problem = "the format \"text\" takes every file, and knows no splits";
                return Err(in_place(Error::config(problem).help("choose files with a pattern")));
            }
            let Selection { store, listing, is_folder, .. } = location.select_any(|_| true).await?;
            (store, listing, is_folder, TextFormat::Lines(Framing::File))
        } else {
            let layout = Layout::of(&settings).await.map_err(|error| match error.kind() {
                ErrorKind::NotFound => {
                    error.because("the format \"text\" reads any file as plain text")
                }
                _ => error,
            })?;
            let (store, is_folder) = (layout.store.clone(), layout.is_folder);
            let Some(tables) = layout.tables.as_ref().filter(|_| layout.pictures.is_none()) else {
                return Err(in_place(Error::config("it holds pictures, and no text")));
            };
            let listing = tables.listing.clone();
            let format = match framing(&settings, &store, tables).await {
                Some(framing) => {
                    layout.findings.announce(&location);
                    TextFormat::Lines(framing)
                }
                None => {
                    let opened = Opened::of_layout(layout, &settings).await?;
                    if let Data::Table(tabular) = &opened.data
                        && tabular.table.shards().sheets().any(|sheet| !sheet.is_json)
                    {
                        let problem =
                            "it has delimited text, whose cells are trimmed when they are read";
                        return Err(in_place(
                            Error::config(problem).help("save a corpus as JSON Lines or Parquet"),
                        ));
                    }
                    // WebDataset names a field by its members' extension.
                    if opened.format() == "tar"
                        && opened.check_fields(&[field.clone()]).is_err()
                        && field == "text"
                    {
                        field = "txt".into();
                    }
                    let remedy = |error: Error| {
                        in_place(error.help("`Corpus::field` names the text's field"))
                    };
                    let records = opened.records(Some(&[field.clone()])).map_err(remedy)?;
                    let is_large = |layout: Arc<BlockLayout>| {
                        layout.blocks().any(|block| block.1.decoded > MAX_GROUP_BYTES)
                    };
                    has_large_groups =
                        opened.format() == "parquet" && records.layout().is_some_and(is_large);
                    opened.findings.announce(&location);
                    match opened.data {
                        Data::Table(tabular) if tabular.format == "tar" => {
                            TextFormat::Tar(tabular.table)
                        }
                        Data::Table(tabular) => {
                            TextFormat::Table(tabular.table, Mutex::new(records).into())
                        }
                        Data::Pictures(_) => unreachable!("the layout has none"),
                    }
                }
            };
            (store, listing, is_folder, format)
        };
        match (&mut format, options.framing) {
            _ if listing.len() == 0 => {
                return Err(in_place(Error::new(
                    ErrorKind::NotFound,
                    "it is empty or does not exist",
                )));
            }
            (TextFormat::Lines(framing @ Framing::File), Some(chosen)) => *framing = chosen,
            (_, Some(_)) => {
                return Err(in_place(Error::config(
                    "`Corpus::documents` applies only to plain text",
                )));
            }
            (_, None) => {}
        }
        let shards =
            TextShards { store, listing, format, field, max_bytes: options.max_bytes }.into();
        Ok(Self { shards, location, is_folder, has_large_groups, settings, options })
    }

    /// The same shards with their pages known, if large row groups have to be cut into blocks. Only
    /// indexing needs that. Needs the I/O runtime.
    pub async fn with_pages(&self) -> Result<Option<Arc<TextShards>>> {
        if !self.has_large_groups {
            return Ok(None);
        }
        let mut settings = self.settings.clone();
        settings.options.has_page_blocks = true;
        let shards = Self::of(settings, self.options.clone()).await?.shards;
        Ok(shards.listing.iter().eq(self.shards.listing.iter()).then_some(shards))
    }

    /// Publishes what opening needs besides the token index: the indexes that tars and tables have of
    /// their own, and a folder's listing. Needs the I/O runtime.
    pub async fn publish(&self) -> Result<()> {
        if let TextFormat::Tar(table) | TextFormat::Table(table, _) = &self.shards.format
            && table.shards().sheets().next().is_none()
        {
            Records(self.settings.clone()).publish_index().await?;
        } else if self.is_folder {
            self.location.publish_listing().await?;
        }
        Ok(())
    }
}

impl Records {
    pub(crate) fn with_fresh_listing(mut self) -> Self {
        self.0.location = self.0.location.fresh_listing();
        self
    }
}
