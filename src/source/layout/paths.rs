//! Whether a table is a manifest, whose rows name other files, and by which column.

use super::fields::image_column;
use super::findings::Findings;
use super::words::{has_word, split_path};
use crate::error::{Error, ErrorKind, Result};
use crate::format::{Column, Table, is_path_name, plain_name};
use crate::image::is_image;
use crate::record::{Value, first_step, is_wanted, missing};
use crate::source::read::glance;
use crate::source::settings::{Purpose, Settings};
use crate::store::{Listing, Store, resolve_path};
use std::collections::HashMap;
use std::sync::Arc;

/// The field that holds the bytes of a row's file.
pub(in crate::source) const CONTENT: &str = "content";
/// Rows that are smaller than this on average may hold paths in place of pictures.
const MAX_PATH_ROW_BYTES: u64 = 2048;

/// How a table's rows name files.
pub(in crate::source) struct Link {
    pub column: String,
    /// Whether the files are read. If not, the paths are only the rows' keys.
    pub has_content: bool,
    /// The root's files, where the column has the paths of pictures without their extensions.
    pub pictures: Option<Listing>,
}

/// Each column's first few values that are not empty.
type Examples = HashMap<String, Vec<String>>;

async fn examples(table: &Arc<dyn Table>, columns: &[Column]) -> Result<Examples> {
    let mut examples = Examples::new();
    let mut add = |name: String, text: Option<&str>| {
        if let Some(text) = text.filter(|text| !text.is_empty()) {
            let values = examples.entry(name).or_default();
            values.extend((values.len() < 4).then(|| text.to_owned()));
        }
    };
    let rows =
        table.shards().sheets().flat_map(|sheet| (0..sheet.len()).map(|row| sheet.fields(row)));
    rows.take(1000).flatten().for_each(|(name, value)| add(name, value.text()));
    if table.shards().sheets().next().is_none() {
        let texts: Vec<_> = columns
            .iter()
            .filter(|column| column.kind == "text")
            .map(|column| column.name.clone())
            .collect();
        for record in glance(table.clone().records(Some(&texts))?).await {
            texts
                .iter()
                .for_each(|name| add(name.clone(), record.get::<String>(name).ok().as_deref()));
        }
    }
    Ok(examples)
}

/// Hugging Face's `{bytes, path}` column, if its first rows have only the path.
async fn struct_of_paths(table: &Arc<dyn Table>, column: &Column) -> Result<Option<String>> {
    let parts = &table.shards().indexes[0].parts;
    let bytes =
        if column.bytes > 0 { column.bytes } else { parts.iter().map(|part| part.len).sum() };
    if !column.kind.contains("path: ") || bytes > table.shards().starts[1] * MAX_PATH_ROW_BYTES {
        return Ok(None);
    }
    let path = format!("{}.path", column.name);
    let is_by_path = |record: &crate::record::Record| {
        record.get::<bytes::Bytes>(&column.name).is_err() && record.get::<String>(&path).is_ok()
    };
    let first = glance(table.clone().records(Some(std::slice::from_ref(&column.name)))?).await;
    Ok(first.iter().any(is_by_path).then_some(path))
}

struct Finder<'a> {
    settings: &'a Settings,
    root: &'a Store,
    /// The folder in the root that the first rows' paths are relative to.
    folder: String,
    examples: Examples,
}

impl Finder<'_> {
    fn values(&self, column: &str) -> &[String] {
        self.examples.get(column).map_or(&[], Vec::as_slice)
    }

    fn resolve(&self, path: &str) -> Result<String> {
        resolve_path(
            path,
            &self.folder,
            &self.root.full_names(),
            self.settings.paths.allows_outside,
        )
    }

    fn has_pictures(&self, column: &str) -> bool {
        self.values(column).first().is_some_and(|path| is_image(path.as_bytes()))
    }

    async fn has_files(&self, column: &str) -> Result<bool> {
        let is_short = |path: &&String| path.len() < 1024 && !path.contains(['\0', '\n']);
        for path in
            self.values(column).iter().filter(is_short).filter_map(|path| self.resolve(path).ok())
        {
            match self.root.stat(&path).await {
                Ok(_) => return Ok(true),
                Err(error)
                    if error.kind() == ErrorKind::Io && matches!(self.root, Store::Remote(_)) =>
                {
                    return Err(error);
                }
                Err(_) => {}
            }
        }
        Ok(false)
    }

    /// The first of `columns` whose values are pictures' paths without their extensions.
    async fn by_ids(&self, columns: &[&String]) -> Result<Option<Link>> {
        let location = self.settings.paths.root.as_ref().unwrap_or(&self.settings.location);
        let pictures = location.list_below(self.root, String::new()).await?;
        let is_known = |id: &String| {
            self.resolve(id).is_ok_and(|id| !Link::pictures_of(&pictures, &id).is_empty())
        };
        let column = columns.iter().find(|column| self.values(column).iter().any(is_known));
        Ok(column.map(|&column| Link {
            column: column.clone(),
            has_content: true,
            pictures: Some(pictures),
        }))
    }

    /// The column that its name or its first value gives away.
    async fn likeliest<'n>(
        &self,
        names: &[&'n String],
        needs_files: bool,
    ) -> Result<Option<&'n String>> {
        let having = |test: &dyn Fn(&str) -> bool| -> Vec<_> {
            names.iter().copied().filter(|name| test(name)).collect()
        };
        let mut found = having(&|name| is_path_name(name) && self.has_pictures(name));
        if found.is_empty() {
            found = having(&|name| self.has_pictures(name));
        }
        if found.is_empty() {
            found = having(&is_path_name);
        }
        if found.len() > 1 && !self.has_pictures(found[0]) {
            let mut existing = Vec::new();
            for name in found {
                existing.extend(self.has_files(name).await?.then_some(name));
            }
            found = existing;
        }
        // A list of downloads has each picture's address beside its path.
        if found.len() > 1 {
            found.retain(|name| {
                !self.values(name)[0].contains("://") || self.resolve(&self.values(name)[0]).is_ok()
            });
        }
        match found[..] {
            [one, other, ..] if needs_files => Err(Error::config(format!(
                "both `{one}` and `{other}` could be the column of paths"
            ))
            .help("name one with `Records::path_column`, both with `Records::file_columns`, or none with `Records::plain_table`")),
            [one] => Ok(Some(one)),
            _ => Ok(None),
        }
    }
}

impl Link {
    pub fn to(column: &str) -> Self {
        Self { column: column.to_owned(), has_content: true, pictures: None }
    }

    /// The pictures among `files` whose paths are `id` and an extension.
    pub fn pictures_of(files: &Listing, id: &str) -> Vec<String> {
        let stem = format!("{id}.");
        let pictures = files.with_prefix(stem.as_bytes()).filter(|file| is_image(file.name));
        pictures
            .filter(|file| !file.name[stem.len()..].contains(&b'.'))
            .map(|file| file.key().into())
            .collect()
    }

    /// The path in a row's value of the column.
    pub fn path_in(value: &Value) -> Option<std::borrow::Cow<'_, str>> {
        match value {
            Value::Integer(id) => Some(id.to_string().into()),
            other => other.text().filter(|path| !path.is_empty()).map(Into::into),
        }
    }

    /// `None` for a plain table. Needs the I/O runtime.
    pub async fn find(
        table: &Arc<dyn Table>,
        root: &Store,
        is_metadata: bool,
        settings: &Settings,
        findings: &mut Findings,
    ) -> Result<Option<Self>> {
        let (columns, shards) = (table.columns(), table.shards());
        let is_text = shards.sheets().next().is_some();
        let wants_pictures = settings.purpose != Purpose::Records;
        let is_asked_for = settings.manifest_setting().is_some();
        if settings.paths.is_plain_table
            || !settings.paths.file_columns.is_empty() && settings.options.path_column.is_none()
            || shards.samples() == 0
            || !(is_text || is_asked_for || wants_pictures || is_metadata)
        {
            return Ok(None);
        }
        if !is_text && settings.options.path_column.is_none() {
            let named = |name: &str| columns.iter().find(|column| column.name == name);
            let embedded =
                settings.image_field.as_deref().or(image_column(&columns).ok()).and_then(named);
            if let Some(column) = embedded.filter(|column| column.kind != "text") {
                return Ok(struct_of_paths(table, column).await?.as_deref().map(Self::to));
            }
        }

        let first_file = shards.listing.get(shards.find(0).0).key();
        let folder = if settings.paths.root.is_none() {
            split_path(&first_file).0.into()
        } else {
            String::new()
        };
        let mut finder =
            Finder { settings, root, folder, examples: examples(table, &columns).await? };
        // JSON may hold ids as numbers.
        if let Some(sheet) = shards.sheets().find(|sheet| sheet.is_json && sheet.len() > 0) {
            for (name, value) in sheet.fields(0) {
                finder.examples.entry(name).or_insert_with(|| {
                    Self::path_in(&value).map(String::from).into_iter().collect()
                });
            }
        }
        let names: Vec<_> = columns.iter().map(|column| &column.name).collect();
        let given = match settings
            .options
            .path_column
            .as_ref()
            .or(settings.image_field.as_ref().filter(|name| *name != CONTENT && !is_metadata))
        {
            None => None,
            Some(given) => {
                Some(match names.iter().find(|name| plain_name(name) == plain_name(given)) {
                    Some(&name) => name,
                    None if !is_text
                        && first_step(given, names.iter().map(|name| name.as_str())).is_some() =>
                    {
                        given
                    }
                    None => return Err(Error::config(missing(given, names.iter()))),
                })
            }
        };
        let has_own_content = names.iter().any(|name| *name == CONTENT);
        let is_content_wanted = is_wanted(settings.columns.as_deref(), CONTENT);
        let needs_files =
            wants_pictures || is_asked_for || is_metadata || is_content_wanted && !has_own_content;
        let column = match given {
            Some(given) => Some(given),
            None => finder.likeliest(&names, needs_files).await?,
        };

        let names_files = match column {
            Some(column) => {
                finder.has_pictures(column)
                    || settings.paths.suffix.is_some()
                    || finder.has_files(column).await?
            }
            None => false,
        };
        if !names_files && (wants_pictures || is_asked_for) {
            let ids = names
                .iter()
                .copied()
                .filter(|name| has_word(name, "id name key image img") || *name == names[0]);
            if let Some(link) =
                finder.by_ids(&column.map_or_else(|| ids.collect(), |column| vec![column])).await?
            {
                return Ok(Some(link));
            }
        }
        let Some(column) = column else {
            return match settings.manifest_setting() {
                Some(setting) => {
                    Err(Error::config(format!("{setting} is set, but no column holds paths"))
                        .help("name one with `Records::path_column`"))
                }
                None => Ok(None),
            };
        };
        let first = finder.values(column).first();
        let is_elsewhere = first.is_some_and(|path| {
            finder.resolve(path).is_err() && (path.contains("://") || !is_content_wanted)
        });
        let is_unseen_picture = first.is_none() && has_word(column, "image img");
        let has_content = is_asked_for
            || given.is_some()
            || wants_pictures && !is_metadata
            || (names_files || is_unseen_picture)
                && !is_elsewhere
                && (!has_own_content || is_metadata);
        if has_own_content && is_content_wanted && !has_content {
            findings.correct_unseen("own content", "a table's own `content` is no longer replaced by a file, unless `Records::path_column` is set");
        }
        Ok(Some(Self { column: column.clone(), has_content, pictures: None }))
    }
}
