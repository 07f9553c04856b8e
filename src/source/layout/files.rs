//! Which of a location's files are its data: the pictures, or the tables of one format.

use super::containers;
use super::findings::{
    ARRAYS_BESIDE_DATA, Findings, NOT_A_PICTURE, TEXT_BESIDE_DATA, UNKNOWN_FORMAT,
};
use super::sniff::{Sniffer, is_never_data};
use super::words::{has_word, is_among, split_path, stem};
use crate::error::{Error, ErrorKind, Result};
use crate::format::{FORMATS, Format, Precedence, format_by_name, without_compression_suffix};
use crate::image::{is_image, is_other_image};
use crate::source::settings::{Purpose, Settings};
use crate::store::{Object, Selection};
use std::collections::HashSet;

/// Files that describe a dataset, in lower case.
const DESCRIPTIONS: &str = "dataset_info.json dataset_infos.json dataset_dict.json state.json config.json \
    dataset-metadata.json metadata.json index.json sizes.json _info.json readme.txt license.txt requirements.txt";
const METADATA: &str = "metadata.csv metadata.jsonl metadata.parquet";
/// Words in the paths of pictures that illustrate a dataset's page.
const ILLUSTRATIONS: &str = "logo banner icon thumbnail teaser overview preview screenshot figure \
                             figures fig plot chart diagram assets docs";
const MAX_ILLUSTRATIONS: usize = 16;
const BY_PATTERN: &str = "a pattern can choose it";

#[derive(Clone, Copy)]
pub(super) struct TableFile<'a> {
    pub file: Object<'a>,
    pub format: &'static dyn Format,
    precedence: Precedence,
}

pub(super) enum Choice<'a> {
    /// With their metadata files, if they have any.
    Pictures(Vec<TableFile<'a>>),
    Tables(Vec<TableFile<'a>>),
    /// All the files, in groups of one stem.
    Groups,
}

fn base_name(file: Object) -> String {
    split_path(&file.key()).1.to_ascii_lowercase()
}

/// Spark, Hive and pyarrow keep unfinished and auxiliary files under such names.
fn is_underscored(file: Object) -> bool {
    file.name.split(|&byte| byte == b'/').any(|part| part.starts_with(b"_"))
}

/// Keeps the tables for which `is_extra` is false, and gives the others. If all are extra, they are
/// what was asked for, and stay.
fn set_aside<'a>(
    tables: &mut Vec<TableFile<'a>>,
    is_extra: impl Fn(&TableFile) -> bool,
) -> Vec<Object<'a>> {
    if tables.iter().all(&is_extra) {
        return vec![];
    }
    tables.extract_if(.., |table| is_extra(table)).map(|table| table.file).collect()
}

struct Chooser<'a, 'f> {
    selection: &'a Selection,
    settings: &'a Settings,
    findings: &'f mut Findings,
    pictures: usize,
}

impl<'a> Chooser<'a, '_> {
    fn pictures(&self) -> impl Iterator<Item = Object<'a>> + use<'a> {
        self.selection.listing.iter().filter(|file| is_image(file.name))
    }

    fn has_only_illustrations(&self) -> bool {
        self.pictures <= MAX_ILLUSTRATIONS
            && self.pictures().all(|file| has_word(&file.key(), ILLUSTRATIONS))
    }

    /// The files that hold records, by their names or else by their first bytes.
    fn tables(&mut self, given: Option<&'static dyn Format>) -> Result<Vec<TableFile<'a>>> {
        let Selection { store, listing, is_named, .. } = self.selection;
        let others =
            || listing.iter().filter(|file| !is_image(file.name) && !is_other_image(file.name));
        let is_description = |file: Object| {
            let name = base_name(file);
            !is_named && (is_among(&name, DESCRIPTIONS) || name.ends_with("_stats.json"))
        };
        let cifar_100 = containers::cifar_100(listing, given);
        let by_name = |file: Object| {
            format_by_name(file.name).or_else(|| cifar_100(file)).filter(|_| !is_description(file))
        };
        let named = || others().filter_map(by_name);
        let has_named_tables = named().any(|named| named.1 <= Precedence::Tables);
        let has_given =
            given.is_some_and(|given| named().any(|named| named.0.name() == given.name()));
        let is_worth_sniffing =
            self.settings.purpose != Purpose::ImageFolder && self.pictures <= MAX_ILLUSTRATIONS;

        let (mut tables, mut sniffer) = (Vec::new(), Sniffer::new(store, &self.settings.options));
        for file in others() {
            let may_be_data = *is_named || !is_description(file) && !is_never_data(file);
            let as_found = |format: &'static dyn Format| (format, format.extensions()[0].1);
            let found = match (given, by_name(file)) {
                (Some(given), named) if has_given && !is_named => {
                    named.filter(|named| named.0.name() == given.name()).map(|_| as_found(given))
                }
                (Some(given), _) => may_be_data.then(|| as_found(given)),
                (None, Some(named)) => Some(named),
                // Spark's `_metadata` and `_common_metadata` begin like Parquet files.
                (None, None)
                    if may_be_data
                        && is_worth_sniffing
                        && !base_name(file).ends_with("_metadata") =>
                {
                    let is_likely = |format: &&dyn Format| {
                        !format.is_text() || !has_named_tables || !base_name(file).contains('.')
                    };
                    sniffer.format_of(file)?.filter(is_likely).map(as_found)
                }
                (None, None) => None,
            };
            let is_archive = || {
                file.key().split('.').skip(1).any(|part| is_among(part, "zip 7z rar lz4 br lzma"))
            };
            // A corpus of token ids is no text, and its error says so.
            let holds_text = |format: &dyn Format| {
                format.extensions()[0].1 != Precedence::Containers
                    || matches!(format.name(), "mds" | "zip")
            };
            match found.filter(|found| !self.settings.is_corpus || holds_text(found.0)) {
                Some((format, precedence)) => tables.push(TableFile { file, format, precedence }),
                None if *is_named && listing.len() > 1 => {
                    return Err(Error::config(format!(
                        "{} has no known format",
                        store.locate(&file.key())
                    ))
                    .help("name one with `Records::format`"));
                }
                None if may_be_data && is_archive() => {
                    self.findings.leave_out(file, "an archive that is not supported", "unpack it");
                }
                None => self.findings.pass_over(file, UNKNOWN_FORMAT),
            }
        }
        Ok(tables)
    }

    /// Drops what the writers of tables leave beside them.
    fn drop_extras(&mut self, tables: &mut Vec<TableFile<'a>>) {
        let findings = &mut *self.findings;
        if !self.settings.includes_hidden {
            const REMEDY: &str = "`Records::include_hidden` takes it";
            let is_delta = tables.iter().any(|table| table.file.name.starts_with(b"_delta_log/"));
            if is_delta {
                findings.warn("it is a Delta table, whose log is not read, so rows that were deleted or replaced may be included");
            }
            for file in set_aside(tables, |table| is_underscored(table.file)) {
                findings.leave_out(file, "a name that begins with `_`", REMEDY);
                findings.correct("names that begin with `_` are passed over, unless `Records::include_hidden` is set");
            }
            let is_cache = |name: &str| name.starts_with("cache-") && name.ends_with(".arrow");
            for file in set_aside(tables, |table| is_cache(&base_name(table.file))) {
                findings.leave_out(file, "a cache of Hugging Face datasets", REMEDY);
                findings.correct(
                    "`cache-*.arrow` is passed over, unless `Records::include_hidden` is set",
                );
            }
        }
        let is_tar = |table: &TableFile| table.format.name() == "tar";
        let tars: HashSet<_> = tables
            .iter()
            .filter(|table| is_tar(table))
            .map(|table| stem(table.file.name))
            .collect();
        for file in
            set_aside(tables, |table| !is_tar(table) && tars.contains(stem(table.file.name)))
        {
            findings.pass_over(file, "describes the tar of the same name");
        }
        let names: HashSet<_> = tables.iter().map(|table| table.file.name).collect();
        let is_copy = |name: &[u8]| {
            Some(without_compression_suffix(name))
                .is_some_and(|plain| plain != name && names.contains(plain))
        };
        for file in set_aside(tables, |table| is_copy(table.file.name)) {
            findings.leave_out(file, "a compressed copy of another file", "braces can name both");
            findings
                .correct("a compressed copy of a shard is passed over, unless braces name both");
        }
    }

    /// Drops the tables that give way to others.
    fn keep_foremost(&mut self, tables: &mut Vec<TableFile<'a>>) {
        // These datasets come with lists of their classes and of their shards.
        let is_known_dataset =
            |table: &TableFile| matches!(table.format.name(), "idx" | "cifar" | "mds");
        if tables.iter().any(is_known_dataset) && !self.selection.is_named {
            for file in set_aside(tables, |table| table.precedence == Precedence::Text) {
                self.findings.pass_over(file, TEXT_BESIDE_DATA);
            }
        }
        let is_container = |table: &TableFile| table.precedence == Precedence::Containers;
        let mut containers = set_aside(tables, is_container);
        containers.extend(set_aside(tables, |table| table.format.name() == "zip"));
        containers.into_iter().for_each(|file| self.pass_over_container(file));
        let Some(best) = tables.iter().map(|table| table.precedence).min() else { return };
        if self.selection.is_named && best > Precedence::Shards {
            return;
        }
        for table in tables.extract_if(.., |table| table.precedence > best) {
            match table.precedence == Precedence::Text
                || self.pictures > MAX_ILLUSTRATIONS && table.precedence == Precedence::Json
            {
                true => self.findings.pass_over(table.file, TEXT_BESIDE_DATA),
                false => self.findings.leave_out(table.file, "another kind of file", BY_PATTERN),
            }
        }
    }

    fn pass_over_container(&mut self, file: Object) {
        match format_by_name(file.name).is_some_and(|named| named.0.name() == "zip") {
            true => self.findings.leave_out(file, "an archive beside the data", BY_PATTERN),
            false => self.findings.pass_over(file, ARRAYS_BESIDE_DATA),
        }
    }

    fn tables_win(&self, tables: &[TableFile]) -> bool {
        let Some(TableFile { precedence, .. }) = tables.first() else { return false };
        let are_tiny = || {
            let table_bytes: u64 = tables.iter().map(|table| table.file.size).sum();
            self.pictures <= MAX_ILLUSTRATIONS
                && self.pictures().map(|file| file.size).sum::<u64>() < table_bytes / 100
        };
        // Files with a picture's name are its captions or annotations.
        let outnumber = || {
            let stems: HashSet<_> = self.pictures().map(|file| stem(file.name)).collect();
            tables.iter().filter(|table| !stems.contains(stem(table.file.name))).count()
                >= self.pictures
        };
        self.settings.manifest_setting().or(self.settings.csv_setting()).is_some()
            || self.settings.paths.is_plain_table
            || self.settings.options.is_format_given
            || self.has_only_illustrations()
            || *precedence <= Precedence::Tables
                && (are_tiny() || tables.len() >= self.pictures && outnumber())
    }

    fn nothing_found(&self) -> Error {
        let why = match self.selection.listing.len() {
            0 => "it is empty or does not exist".to_owned(),
            files => {
                let names: Vec<_> = FORMATS.iter().map(|format| format.name()).collect();
                format!(
                    "none of its {files} files is an image or has a known format ({})",
                    names.join(", ")
                )
            }
        };
        Error::new(
            ErrorKind::NotFound,
            format!("there are no samples in {}: {why}", self.settings.location),
        )
        .help("`Records::format` reads files of any name as a given format")
    }

    fn choose(mut self) -> Result<Choice<'a>> {
        let Settings { format, purpose, location, .. } = self.settings;
        let given = match format.as_deref() {
            Some("images") => return Ok(Choice::Pictures(vec![])),
            Some("files") => return Ok(Choice::Groups),
            name => name.map(named_format).transpose()?,
        };
        let is_zip =
            |file: Object| format_by_name(file.name).is_some_and(|named| named.0.name() == "zip");
        let is_zipped =
            || self.selection.listing.iter().all(|file| is_zip(file) || is_never_data(file));
        if self.settings.group_setting().is_some() && given.is_none() && !is_zipped() {
            return Ok(Choice::Groups);
        }
        let mut tables = self.tables(given)?;
        let may_be_groups = *purpose != Purpose::ImageFolder
            && given.is_none()
            && self.pictures == 0
            && !self.settings.is_corpus
            && !self.selection.is_named
            && self.settings.manifest_setting().or(self.settings.csv_setting()).is_none();
        let kinds = tables.iter().map(|table| (table.file, table.precedence));
        if may_be_groups && containers::are_sidecars(&self.selection.listing, kinds) {
            self.findings.correct("text beside recordings of the same name is joined with them, unless `Records::format` is set");
            return Ok(Choice::Groups);
        }
        let is_metadata = |table: &TableFile| is_among(&base_name(table.file), METADATA);
        let metadata: Vec<_> =
            match self.pictures > 0 && given.is_none() && !self.has_only_illustrations() {
                true => tables.extract_if(.., |table| is_metadata(table)).collect(),
                false => vec![],
            };
        if !self.selection.is_named {
            self.drop_extras(&mut tables);
            for file in set_aside(&mut tables, is_metadata) {
                self.findings.leave_out(file, "metadata beside the data", BY_PATTERN);
                self.findings.correct(
                    "a metadata file beside other tables is passed over, unless braces name both",
                );
            }
        }
        self.keep_foremost(&mut tables);

        let is_container = |table: &mut TableFile| table.precedence == Precedence::Containers;
        if self.pictures > 0 && given.is_none() && !self.has_only_illustrations()
            || *purpose == Purpose::ImageFolder
        {
            tables
                .extract_if(.., is_container)
                .for_each(|table| self.pass_over_container(table.file));
        }
        let has_shards = tables.first().is_some_and(|table| table.precedence == Precedence::Shards);
        if *purpose == Purpose::ImageFolder
            || !self.tables_win(&tables)
            || !metadata.is_empty() && !has_shards
        {
            let has_other_pictures =
                self.selection.listing.iter().any(|file| is_other_image(file.name));
            if self.pictures == 0 && !has_other_pictures && *purpose != Purpose::ImageFolder {
                containers::refuse_pickles(self.selection)?;
                let has_files = self.selection.listing.iter().any(containers::may_be_sample);
                return if may_be_groups && has_files && *purpose == Purpose::Records {
                    Ok(Choice::Groups)
                } else {
                    Err(self.nothing_found())
                };
            }
            for TableFile { file, precedence, .. } in tables {
                match precedence <= Precedence::Tables && !self.settings.labels.is_off {
                    true => self.findings.leave_out(
                        file,
                        "a table beside the pictures",
                        "`Records` reads it if you name it",
                    ),
                    false => self.findings.pass_over(file, NOT_A_PICTURE),
                }
            }
            return Ok(Choice::Pictures(metadata));
        }

        let first = tables[0];
        if let Some(other) = tables
            .iter()
            .find(|table| !first.format.is_text() && table.format.name() != first.format.name())
        {
            let (one, other) = (first.file.key(), other.file.key());
            return Err(Error::config(format!(
                "{location} holds shards of two formats, such as {one} and {other}"
            ))
            .help("choose one with `Records::format`, or with a pattern"));
        }
        let are_illustrations = self.has_only_illustrations();
        for file in self.pictures().chain(metadata.iter().map(|table| table.file)) {
            match are_illustrations || !has_shards {
                true => self.findings.pass_over(file, "a picture beside the tables"),
                false => self.findings.leave_out(file, "a picture beside the shards", BY_PATTERN),
            }
            self.findings.correct("the tables are read rather than the pictures, unless `Records::format` is \"images\"");
        }
        if first.precedence != Precedence::Containers
            && tables.iter().any(|table| {
                format_by_name(table.file.name).is_none()
                    || without_compression_suffix(table.file.name) != table.file.name
                        && !table.file.name.ends_with(b".tar.gz")
            })
        {
            self.findings.correct("compressed files and files with other extensions are read too, unless a pattern leaves them out");
        }
        Ok(Choice::Tables(tables))
    }
}

fn named_format(name: &str) -> Result<&'static dyn Format> {
    let extension = format!(".{name}");
    let is_called = |format: &&dyn Format| {
        format.name() == name || format.extensions().iter().any(|known| known.0 == extension)
    };
    FORMATS.iter().copied().find(is_called).ok_or_else(|| {
        let names: Vec<_> = FORMATS.iter().map(|format| format.name()).collect();
        Error::config(format!(
            "there is no format `{name}`; the formats are images, files, {}",
            names.join(", ")
        ))
    })
}

/// It blocks.
pub(super) fn choose<'a>(
    selection: &'a Selection,
    settings: &'a Settings,
    findings: &mut Findings,
) -> Result<Choice<'a>> {
    let pictures = selection.listing.iter().filter(|file| is_image(file.name)).count();
    Chooser { selection, settings, findings, pictures }.choose()
}
