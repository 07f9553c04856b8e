//! From a location to the files that are read.

use super::files::{self, Choice, TableFile};
use super::findings::{FileGroup, Findings, NOT_A_PICTURE};
use super::{containers, hub, mds, splits};
use crate::error::{Error, Result};
use crate::exec::runtime;
use crate::format::{Format, format_by_name, format_called};
use crate::image::{is_image, is_other_image};
use crate::source::settings::{Purpose, Settings};
use crate::store::{
    Listing, ListingBuilder, Object, Selection, Store, StoredListing, StoredSubset, TableKey,
    TableWriter,
};
use serde::{Deserialize, Serialize};

/// Files of records, each with the format that it seems to have.
pub(in crate::source) struct Tables {
    pub listing: Listing,
    pub formats: Vec<&'static dyn Format>,
}

/// With both tables and pictures, the tables are the pictures' metadata.
pub(in crate::source) struct Layout {
    pub store: Store,
    pub is_folder: bool,
    pub tables: Option<Tables>,
    /// All the files, since empty folders count as classes too.
    pub pictures: Option<Listing>,
    /// The files, if the samples are groups of them. There are then no tables or pictures.
    pub groups: Option<Listing>,
    pub findings: Findings,
}

/// What the files of a layout are, apart from any tables.
#[derive(Serialize, Deserialize)]
enum Loose {
    None,
    Pictures,
    Groups(StoredSubset),
}

/// The files of the wanted split.
fn groups(selection: &Selection, settings: &Settings, findings: &mut Findings) -> Result<Listing> {
    let mut files = selection.listing.clone();
    findings.passed_over.clear();
    // Patterns may have chosen a split's folder themselves.
    let names_split = |(_, pattern): &(_, String)| {
        pattern.split('/').any(|folder| splits::Split::of_folder(folder).is_some())
    };
    if settings.split.is_some() || !settings.options.grouping.patterns.iter().any(names_split) {
        let mut selected = splits::select_by_folders(&files, settings, findings)?.into_iter();
        files.retain(|file| {
            let is_selected = selected.next() == Some(true);
            if !is_selected {
                findings.pass_over(file, "not in the chosen split");
            }
            is_selected
        })?;
    }
    findings.taken = FileGroup::of("files of samples", files.iter());
    Ok(files)
}

/// Whether any splits are within the files, since their names show none.
fn may_hold_splits(tables: &[TableFile]) -> bool {
    tables.first().is_some_and(|first| matches!(first.format.name(), "zip" | "npz" | "safetensors"))
        && splits::by_name(&Vec::from_iter(tables.iter().map(|table| table.file)))
            .iter()
            .all(Option::is_none)
}

/// Keeps the files of the wanted configuration and split.
fn narrow(
    tables: &mut Vec<TableFile>,
    selection: &Selection,
    settings: &Settings,
    findings: &mut Findings,
) -> Result<()> {
    let mut stated = Vec::new();
    if let Some(mut config) = hub::config(
        selection,
        &Vec::from_iter(tables.iter().map(|table| table.file)),
        settings,
        findings,
    )? {
        config.prefer(settings.split.as_deref().unwrap_or("train"));
        for table in tables.extract_if(.., |table| config.split_of(table.file).is_none()) {
            findings.pass_over(table.file, "not in the chosen configuration");
            findings.correct("only the files that the card in README.md names are read, unless a pattern names others");
        }
        stated = tables.iter().filter_map(|table| config.split_of(table.file)).collect();
    }
    let selected = if stated.iter().any(Option::is_some) {
        splits::select(&stated, settings, findings)?
    } else if selection.is_named && settings.split.is_none() || may_hold_splits(tables) {
        return Ok(());
    } else {
        splits::select_by_name(
            &Vec::from_iter(tables.iter().map(|table| table.file)),
            settings,
            findings,
        )?
    };
    let mut selected = selected.into_iter();
    for table in tables.extract_if(.., |_| selected.next() == Some(false)) {
        findings.pass_over(table.file, "not in the chosen split");
    }
    Ok(())
}

impl Tables {
    fn new<'a>(files: impl Iterator<Item = (Object<'a>, &'static dyn Format)>) -> Result<Self> {
        let (files, formats): (Vec<_>, _) = files.unzip();
        Ok(Self { listing: Listing::of(files)?, formats })
    }

    /// A saved listing misses a local file that was rewritten in place, and shards are few.
    fn refreshed(self, store: &Store) -> Result<Self> {
        let Store::Local(local) = store else { return Ok(self) };
        let mut listing = ListingBuilder::default();
        self.listing.iter().for_each(|file| listing.push(local.stat(&file.key()).unwrap_or(file)));
        Ok(Self { listing: listing.finish()?, ..self })
    }
}

/// Whether the pictures are read through their metadata files.
fn uses_metadata(selection: &Selection, settings: &Settings) -> bool {
    let mut folders =
        selection.listing.iter().filter(|file| is_image(file.name)).map(|file| file.top_folder());
    let Settings { purpose, labels, .. } = settings;
    match purpose {
        Purpose::Records => true,
        Purpose::Images => !labels.is_off && !labels.from_folders || settings.names_other_fields(),
        // As in torchvision, class folders have the last word.
        Purpose::ImageFolder => {
            !labels.is_off
                && folders.next().is_some_and(|first| folders.all(|other| other == first))
        }
    }
}

impl Layout {
    /// Needs the I/O runtime.
    pub async fn of(settings: &Settings) -> Result<Self> {
        let location = &settings.location;
        let is_picture = |name: &str| is_image(name.as_bytes()) || is_other_image(name.as_bytes());
        let is_known =
            |name: &str| is_image(name.as_bytes()) || format_by_name(name.as_bytes()).is_some();
        let selection = match settings.purpose {
            Purpose::ImageFolder => location.select(is_picture).await,
            _ => location.select_any(is_known).await,
        }?;
        let settings = settings.clone();
        runtime::blocking(move || Self::recall_or_decide(selection, &settings)).await
    }

    fn recall_or_decide(selection: Selection, settings: &Settings) -> Result<Self> {
        let build = || {
            let mut table = TableWriter::default();
            let (tables, loose, findings) = Self::decide(&selection, settings, &mut table)?;
            let tables = tables.map(|Tables { listing, formats }| {
                let names = formats.iter().map(|format| format.name().to_owned());
                (StoredListing::new(&listing, &mut table), Vec::from_iter(names))
            });
            Ok(((tables, loose, findings), table))
        };
        let key = TableKey::of_listing(&settings.location, &selection.store, &selection.listing);
        let key = key.named(
            "layout-2",
            &(settings, &settings.options.grouping, selection.is_folder, selection.is_named),
        );
        let ((tables, loose, findings), table) = key.get_or_build(build)?;

        let Selection { store, listing, is_folder, .. } = selection;
        let tables = tables.map(|(listing, names)| {
            let formats = names
                .iter()
                .map(|name| format_called(name).ok_or_else(crate::store::Envelope::damaged));
            Tables { listing: listing.load(&table)?, formats: formats.collect::<Result<_>>()? }
                .refreshed(&store)
        });
        let (pictures, groups) = match loose {
            Loose::None => (None, None),
            Loose::Pictures => (Some(listing), None),
            Loose::Groups(files) => (None, Some(files.load(listing, &table)?)),
        };
        Ok(Self { tables: tables.transpose()?, store, is_folder, pictures, groups, findings })
    }

    fn decide(
        selection: &Selection,
        settings: &Settings,
        table: &mut TableWriter,
    ) -> Result<(Option<Tables>, Loose, Findings)> {
        let in_place = |error: Error| error.context(format!("cannot open {}", settings.location));
        let mut findings = Findings::default();
        let is_plain = settings.purpose == Purpose::ImageFolder
            || settings.format.as_ref().is_some_and(|name| name != "arrow");
        let saved = if is_plain {
            None
        } else {
            hub::saved_to_disk(selection, settings, &mut findings).map_err(in_place)?
        };
        let (tables, has_pictures) = if let Some(shards) = saved {
            let arrow = format_by_name(b".arrow").expect("Arrow is a format").0;
            (Some(Tables::new(shards.into_iter().map(|file| (file, arrow)))?), false)
        } else {
            let (mut tables, has_pictures) =
                match files::choose(selection, settings, &mut findings)? {
                    Choice::Groups => {
                        let files = groups(selection, settings, &mut findings).map_err(in_place)?;
                        return Ok((
                            None,
                            Loose::Groups(StoredSubset::new(&files, table)),
                            findings,
                        ));
                    }
                    Choice::Tables(tables) => (tables, false),
                    Choice::Pictures(metadata)
                        if !metadata.is_empty() && uses_metadata(selection, settings) =>
                    {
                        (metadata, true)
                    }
                    Choice::Pictures(metadata) => {
                        for table in metadata {
                            match settings.labels.is_off || settings.labels.from_folders {
                                true => findings.pass_over(table.file, NOT_A_PICTURE),
                                false => findings.leave_out(
                                    table.file,
                                    "the folders are the classes",
                                    "`Records::images` reads it",
                                ),
                            }
                        }
                        (vec![], true)
                    }
                };
            if !tables.is_empty() {
                narrow(&mut tables, selection, settings, &mut findings).map_err(in_place)?;
            }
            let (mut files, formats): (Vec<_>, Vec<_>) =
                tables.iter().map(|table| (table.file, table.format)).unzip();
            match formats.first().map(|format| format.name()) {
                Some("mds") => {
                    files = mds::listed(selection, files, &mut findings).map_err(in_place)?
                }
                Some("npy" | "npz" | "safetensors") if settings.format.is_none() => {
                    containers::doubt_arrays(&files, &mut findings)
                }
                _ => {}
            }
            (
                (!tables.is_empty())
                    .then(|| Tables::new(files.into_iter().zip(formats)))
                    .transpose()?,
                has_pictures,
            )
        };
        if let Some(wanted) = settings.config.as_ref().filter(|_| findings.config.is_none()) {
            return Err(in_place(Error::config(format!(
                "it has no configuration `{wanted}`, nor any other"
            ))));
        } else if let Some(tables) = &tables {
            findings.taken = FileGroup::of(
                if has_pictures { "the pictures' metadata" } else { "records" },
                tables.listing.iter(),
            );
        }
        Ok((tables, if has_pictures { Loose::Pictures } else { Loose::None }, findings))
    }
}
