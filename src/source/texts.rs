//! Opens a location as shards of text.

use super::layout::{Layout, TEXT_BESIDE_DATA, Tables, UNKNOWN_FORMAT};
use super::opened::{Data, Opened};
use super::records::Records;
use super::settings::Settings;
use super::tabular::Tabular;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::runtime;
use crate::format::{Format, Framing, Input, Table, TextFormat, TextShards, begins_like_json};
use crate::plan::BlockLayout;
use crate::store::{Listing, Location, Selection, Store};
use crate::sync::lock;
use crate::warning::warn;
use std::slice;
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

fn refusal(settings: &Settings, problem: &str) -> Error {
    Error::config(format!("cannot open {}: {problem}", settings.location))
}

/// The files for the format `text`.
async fn every_file(settings: &Settings) -> Result<Selection> {
    if settings.split.is_some() || settings.config.is_some() {
        let problem = "the format \"text\" takes every file, and knows no splits";
        return Err(refusal(settings, problem).help("choose files with a pattern"));
    }
    let (location, selection) = (&settings.location, settings.location.select_any(|_| true).await?);
    match selection.listing.len() {
        0 => Err(Error::new(ErrorKind::NotFound, format!("{location} is empty or does not exist"))),
        _ => Ok(selection),
    }
}

/// The files that hold a location's records, and how they are read.
async fn by_layout(settings: &Settings, field: &mut String) -> Result<(Selection, TextFormat)> {
    let mut layout = Layout::of(settings).await.map_err(|error| match error.kind() {
        ErrorKind::NotFound => error.because(
            "the format \"text\" reads any file as plain text, and `TokenFiles` reads files of ids",
        ),
        _ => error,
    })?;
    let Some(tables) = layout.tables.as_ref().filter(|_| layout.pictures.is_none()) else {
        return Err(match layout.groups {
            Some(_) => refusal(settings, "a corpus has no groups of files")
                .help("choose its files with a pattern"),
            None => refusal(settings, "it holds pictures, and no text"),
        });
    };
    let (store, listing) = (layout.store.clone(), tables.listing.clone());
    let selection = Selection { store, listing, is_folder: layout.is_folder, is_named: false };
    let framing = framing(settings, &layout.store, tables).await;
    layout.findings.mind(TEXT_BESIDE_DATA, "a pattern can choose either kind of file");
    if framing == Some(Framing::File) {
        layout.findings.mind(UNKNOWN_FORMAT, "the format \"text\" takes every file");
    }
    let format = match framing {
        Some(framing) => {
            layout.findings.announce(&settings.location);
            TextFormat::Lines(framing)
        }
        None => as_table(Opened::of_layout(layout, settings).await?, settings, field)?,
    };
    Ok((selection, format))
}

/// In an archive, `field` becomes the members' extension.
fn as_table(opened: Opened, settings: &Settings, field: &mut String) -> Result<TextFormat> {
    let Data::Table(Tabular { table, format, inner_split, .. }) = &opened.data else {
        unreachable!("the layout has no pictures")
    };
    if inner_split
        .as_ref()
        .is_some_and(|split| (split.samples.len() as u64) < table.shards().samples())
    {
        return Err(
            refusal(settings, "a corpus cannot be one split of an archive").help("unpack it")
        );
    } else if table.shards().sheets().any(|sheet| !sheet.is_json) {
        let problem = "it has delimited text, whose cells are trimmed when they are read";
        return Err(refusal(settings, problem).help("save a corpus as JSON Lines or Parquet"));
    } else if table.has_members()
        && field == "text"
        && opened.check_fields(slice::from_ref(field)).is_err()
    {
        *field = "txt".into();
    }
    let records = opened.records(Some(slice::from_ref(field))).map_err(|error| {
        error
            .help("`Corpus::field` names the text's field")
            .context(format!("cannot open {}", settings.location))
    })?;
    let format = match *format {
        "tar" => TextFormat::Tar(table.clone()),
        _ => TextFormat::Table(table.clone(), Mutex::new(records).into()),
    };
    opened.findings.announce(&settings.location);
    Ok(format)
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
        (settings.paths.is_plain_table, settings.is_corpus) = (true, true);
        Self::of(settings, options.clone()).await
    }

    async fn of(settings: Settings, options: TextOptions) -> Result<Self> {
        let (location, mut field) = (settings.location.clone(), options.field.clone());
        let (selection, mut format) = match settings.format.as_deref() {
            Some("text") => (every_file(&settings).await?, TextFormat::Lines(Framing::File)),
            _ => by_layout(&settings, &mut field).await?,
        };
        match (&mut format, options.framing) {
            (TextFormat::Lines(framing @ Framing::File), Some(chosen)) => *framing = chosen,
            (_, Some(_)) => {
                return Err(refusal(&settings, "`Corpus::documents` applies only to plain text"));
            }
            (_, None) => {}
        }
        let Selection { store, listing, is_folder, .. } = selection;
        let shards = TextShards { store, listing, format, field, max_bytes: options.max_bytes };
        Ok(Self { shards: shards.into(), location, is_folder, settings, options })
    }

    /// The shards as indexing reads them: with their pages known, if large row groups have to be cut
    /// into blocks. Needs the I/O runtime.
    pub async fn for_indexing(&self) -> Result<Arc<TextShards>> {
        let is_parquet = |table: &dyn Table| {
            table.shards().details().flatten().any(|details| details.format == "parquet")
        };
        let is_large = |layout: Arc<BlockLayout>| {
            layout.blocks().any(|block| block.1.decoded > MAX_GROUP_BYTES)
        };
        match &self.shards.format {
            TextFormat::Table(table, records)
                if is_parquet(&**table) && lock(records).layout().is_some_and(is_large) => {}
            _ => return Ok(self.shards.clone()),
        }
        let mut settings = self.settings.clone();
        settings.options.has_page_blocks = true;
        let shards = Self::of(settings, self.options.clone()).await?.shards;
        match shards.listing.iter().eq(self.shards.listing.iter()) {
            true => Ok(shards),
            false => Err(Error::new(
                ErrorKind::Changed,
                format!("{} has changed while it was opened", self.location),
            )),
        }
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
