//! Hugging Face datasets that say themselves which files they have. These functions block.

use super::findings::Findings;
use super::splits::{self, Split};
use super::words::quoted;
use crate::error::{Error, ErrorKind, Result};
use crate::source::settings::Settings;
use crate::store::{Object, Selection};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use std::collections::HashMap;
use yaml_rust2::{Yaml, YamlLoader};

/// How much of a README is read for its card.
const MAX_CARD_BYTES: u64 = 4 << 20;

#[derive(Deserialize)]
struct Dict {
    splits: Vec<String>,
}

#[derive(Deserialize)]
struct State {
    _data_files: Vec<DataFile>,
}

#[derive(Deserialize)]
struct DataFile {
    filename: String,
}

fn parse<T: DeserializeOwned>(selection: &Selection, file: Object) -> Result<T> {
    let bytes = selection.store.read_blocking(file, 0..file.size);
    bytes
        .and_then(|bytes| serde_json::from_slice(&bytes).map_err(Error::corrupt))
        .map_err(|error| error.context(file.key()))
}

/// The shards of a `save_to_disk` folder, if this is one. They are the ones that its `state.json`
/// names: the other `.arrow` files there are caches of `map` calls.
pub(super) fn saved_to_disk<'a>(
    selection: &'a Selection,
    settings: &Settings,
    findings: &mut Findings,
) -> Result<Option<Vec<Object<'a>>>> {
    let has = |name: &str| selection.listing.iter().any(|file| file.name == name.as_bytes());
    let is_dict = has("dataset_dict.json");
    if !(is_dict || has("state.json") && has("dataset_info.json")) {
        return Ok(None);
    }
    let mut files: HashMap<_, _> = selection.listing.iter().map(|file| (file.name, file)).collect();
    let mut take = |name: &str| {
        files
            .remove(name.as_bytes())
            .ok_or_else(|| Error::new(ErrorKind::NotFound, format!("{name} is missing")))
    };
    let splits: Vec<_> = match is_dict {
        true => parse::<Dict>(selection, take("dataset_dict.json")?)?
            .splits
            .iter()
            .map(|name| Some(Split::called(name)))
            .collect(),
        false => vec![None],
    };
    let mut shards = Vec::new();
    for (split, _) in
        splits.iter().zip(splits::select(&splits, settings, findings)?).filter(|split| split.1)
    {
        let folder = split.as_ref().map_or(String::new(), |split| format!("{}/", split.name));
        for DataFile { filename } in
            parse::<State>(selection, take(&format!("{folder}state.json"))?)?._data_files
        {
            shards.push(take(&format!("{folder}{filename}"))?);
        }
    }
    for file in selection.listing.iter().filter(|file| files.contains_key(file.name)) {
        findings.pass_over(file, "not in the chosen `state.json`");
    }
    match shards.is_empty() {
        true => Err(Error::new(ErrorKind::NotFound, "its state.json names no shards")),
        false => Ok(Some(shards)),
    }
}

/// One of the `configs` in a dataset card.
pub(super) struct Config {
    name: String,
    is_default: bool,
    /// Each with its split. One with none stands for a folder whose names show the splits.
    patterns: Vec<(Option<String>, glob::Pattern)>,
}

fn items(value: &Yaml) -> &[Yaml] {
    value.as_vec().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// A name such as `2020` is a number to YAML.
fn text(value: &Yaml) -> Option<String> {
    match value {
        Yaml::String(text) | Yaml::Real(text) => Some(text.clone()),
        other => other.as_i64().map(|number| number.to_string()),
    }
}

impl Config {
    fn of(entry: &Yaml) -> Option<Self> {
        let folder = text(&entry["data_dir"])
            .map_or(String::new(), |folder| format!("{}/", folder.trim_end_matches('/')));
        let mut paths = Vec::new();
        let mut add = |split: Option<String>, value: &Yaml| {
            paths.extend(items(value).iter().filter_map(text).map(|path| (split.clone(), path)));
        };
        for item in items(&entry["data_files"]) {
            match (item.as_hash(), text(&item["split"])) {
                (None, _) => add(Some("train".into()), item),
                (Some(_), Some(split)) => add(Some(split), &item["path"]),
                (Some(splits), None) => {
                    splits.iter().for_each(|(split, value)| add(text(split), value))
                }
            }
        }
        if paths.is_empty() {
            paths.push((None, "**/*".into()));
        }
        let compile = |(split, path): (Option<String>, String)| {
            let path = format!("{folder}{path}").replace("/./", "/");
            let path = path.trim_start_matches("./");
            let path =
                path.strip_suffix("**").map_or(path.to_owned(), |above| format!("{above}**/*"));
            Some((
                split,
                glob::Pattern::new(&path)
                    .or_else(|_| glob::Pattern::new(&path.replace("**", "*")))
                    .ok()?,
            ))
        };
        let (name, is_default) =
            (text(&entry["config_name"])?, entry["default"].as_bool() == Some(true));
        Some(Self { name, is_default, patterns: paths.into_iter().filter_map(compile).collect() })
    }

    /// `None` if the file is not one of this configuration's, and else its split if that is stated.
    pub fn split_of(&self, file: Object) -> Option<Option<Split>> {
        let options =
            glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
        let found =
            self.patterns.iter().find(|pattern| pattern.1.matches_with(&file.key(), options))?;
        Some(found.0.as_deref().map(Split::called))
    }

    /// Gives a file that several splits share to the one called `name`.
    pub fn prefer(&mut self, name: &str) {
        self.patterns.sort_by_key(|pattern| pattern.0.as_deref() != Some(name));
    }
}

fn card_configs(selection: &Selection, findings: &mut Findings) -> Result<Vec<Config>> {
    let Some(readme) =
        selection.listing.iter().find(|file| file.name == b"README.md" && file.size > 0)
    else {
        return Ok(vec![]);
    };
    let bytes = selection.store.read_blocking(readme, 0..readme.size.min(MAX_CARD_BYTES))?;
    let text = String::from_utf8_lossy(&bytes);
    let card = text
        .trim_start_matches('\u{feff}')
        .trim_start()
        .strip_prefix("---")
        .and_then(|rest| rest.split_once("\n---"));
    let Some((card, _)) = card.filter(|card| card.0.contains("configs:")) else {
        return Ok(vec![]);
    };
    Ok(match YamlLoader::load_from_str(card) {
        Ok(documents) => documents
            .iter()
            .flat_map(|card| items(&card["configs"]))
            .filter_map(Config::of)
            .collect(),
        Err(error) => {
            findings.warn(format!(
                "the card in its README.md is ignored, since it is not YAML: {error}"
            ));
            vec![]
        }
    })
}

/// The wanted configuration, if a card names some that have any of `files`.
pub(super) fn config(
    selection: &Selection,
    files: &[Object],
    settings: &Settings,
    findings: &mut Findings,
) -> Result<Option<Config>> {
    let mut configs = card_configs(selection, findings)?;
    configs.retain(|config| files.iter().any(|&file| config.split_of(file).is_some()));
    findings.configs = configs.iter().map(|config| config.name.clone()).collect();
    let (list, called) = (quoted(&findings.configs), |name: &str| {
        configs.iter().position(|config| config.name == name)
    });
    let place = match &settings.config {
        Some(wanted) => called(wanted).ok_or_else(|| {
            let others =
                if configs.is_empty() { "nor any other".into() } else { format!("only {list}") };
            Error::config(format!("it has no configuration `{wanted}`, {others}"))
        })?,
        None if configs.is_empty() => return Ok(None),
        None => (configs.iter().position(|config| config.is_default).or_else(|| called("default")))
            .or((configs.len() == 1 || settings.takes_first_split).then_some(0))
            .ok_or_else(|| {
                Error::config(format!("it has the configurations {list}"))
                    .help("choose one with `Records::config`, or take several with a pattern")
            })?,
    };
    findings.config = Some(configs[place].name.clone());
    Ok(Some(configs.swap_remove(place)))
}
