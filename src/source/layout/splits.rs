//! Splits, which must never be mixed by accident, as the names of files and folders show them.

use super::findings::Findings;
use super::words::{common_folders, quoted, split_path, words};
use crate::error::{Error, Result};
use crate::format::{format_by_name, split_in, usual_split};
use crate::source::settings::Settings;
use crate::store::{Listing, Object};

/// The first word of `name` that stands for a split, as in `train2017` or `testset`.
fn keyword(name: &str) -> Option<String> {
    words(name).into_iter().find_map(|word| {
        let bare = word.strip_suffix("set").or(word.strip_suffix("data")).unwrap_or(&word);
        usual_split(bare).map(|_| bare.to_owned())
    })
}

#[derive(Clone, PartialEq)]
pub(super) struct Split {
    pub name: String,
    /// The folder or prefix that the name was found in.
    origin: String,
}

impl Split {
    pub fn called(name: &str) -> Self {
        Self { name: name.into(), origin: name.into() }
    }

    pub fn of_folder(folder: &str) -> Option<Self> {
        let name = folder.strip_prefix("split=").map(str::to_owned).or_else(|| keyword(folder))?;
        Some(Self { name, origin: folder.into() })
    }

    /// The split in a name such as `data/train-00000-of-00002.parquet`, `Test/0.tar` or `val.csv`.
    fn of_file(path: &str) -> Option<Self> {
        let (folders, file) = split_path(path);
        let partition = folders.split('/').find(|folder| folder.starts_with("split="));
        let in_folder =
            || folders.rsplit('/').filter(|folder| !folder.contains('=')).find_map(Self::of_folder);
        let numbered = || {
            let prefix = file.split_once("-of-")?.0.trim_end_matches(|c: char| c.is_ascii_digit());
            let (prefix, is_hubs) = (prefix.strip_suffix(['-', '.', '_'])?, prefix.ends_with('-'));
            // The Hub's own form keeps any name, such as `test_matched`.
            let name = keyword(prefix).filter(|_| !is_hubs || prefix.contains('-'));
            Some(Self { name: name.or(is_hubs.then(|| prefix.into()))?, origin: prefix.into() })
        };
        let in_name =
            || Some(Self { name: keyword(file)?, origin: file.split('.').next()?.into() });
        let by_custom = || match format_by_name(file.as_bytes())?.0.name() {
            "idx" if file.contains("t10k") => {
                Some(Self { name: "test".into(), origin: "t10k".into() })
            }
            "cifar" if file.contains("data_batch") => Some(Self::called("train")),
            "npy" => Some(Self::called(&split_in(file)?)),
            _ => None,
        };
        let in_file = || numbered().or_else(in_name).or_else(by_custom);
        partition.and_then(Self::of_folder).or_else(in_folder).or_else(in_file)
    }
}

/// Which of `splits` the user wants. It fails if that is unclear, and notes the answer.
pub(super) fn select(
    splits: &[Option<Split>],
    settings: &Settings,
    findings: &mut Findings,
) -> Result<Vec<bool>> {
    let mut names: Vec<_> = splits.iter().flatten().map(|split| split.name.clone()).collect();
    names.sort_unstable();
    names.dedup();
    let (list, is_train) = (quoted(&names), |name: &&String| usual_split(name) == Some(0));
    findings.splits.clone_from(&names);
    let first = names
        .iter()
        .find(is_train)
        .or(names.first())
        .filter(|_| settings.takes_first_split && !settings.takes_all_splits);
    let Some(wanted) = settings.split.as_ref().or(first) else {
        if names.len() > 1 && !settings.takes_all_splits {
            return Err(Error::config(format!("it has the splits {list}"))
                .help("choose one with `Records::split`, or take them together with `Records::all_splits`"));
        }
        findings.split = names.first().filter(|_| !settings.takes_all_splits).cloned();
        return Ok(vec![true; splits.len()]);
    };
    let is_synonym =
        |name: &str| usual_split(name).is_some() && usual_split(name) == usual_split(wanted);
    let has_one_synonym = names.iter().filter(|name| is_synonym(name)).count() == 1;
    let tests: [&dyn Fn(&Split) -> bool; 3] = [
        &|split| split.name.eq_ignore_ascii_case(wanted),
        &|split| split.origin.eq_ignore_ascii_case(wanted),
        &|split| has_one_synonym && is_synonym(&split.name),
    ];
    let Some(test) = tests.into_iter().find(|test| splits.iter().flatten().any(test)) else {
        let others = if names.is_empty() { "nor any other".into() } else { format!("only {list}") };
        return Err(Error::config(format!("it has no split `{wanted}`, {others}")));
    };
    findings.split =
        splits.iter().flatten().find(|split| test(split)).map(|split| split.name.clone());
    Ok(splits.iter().map(|split| split.as_ref().is_some_and(test)).collect())
}

pub(super) fn by_name(files: &[Object]) -> Vec<Option<Split>> {
    let below = |skipped: usize| -> Vec<_> {
        files
            .iter()
            .map(|file| Split::of_file(&String::from_utf8_lossy(&file.name[skipped..])))
            .collect()
    };
    // A folder that holds all the files, such as `eval_suite/`, tells none from another.
    let splits = below(common_folders(files.iter().map(|file| file.name)));
    if splits.iter().all(Option::is_none) { below(0) } else { splits }
}

/// Fails if the names of some files put them in different splits.
pub(crate) fn one_split(files: &Listing) -> Result<()> {
    let splits = by_name(&Vec::from_iter(files.iter()));
    let name = |file: usize| splits[file].as_ref().map(|split| &split.name);
    let Some(other) = (0..splits.len()).find(|&file| name(file) != name(0)) else { return Ok(()) };
    let (one, other) = (files.get(0).key(), files.get(other).key());
    Err(Error::config(format!("{one} and {other} seem to belong to different splits"))
        .help("choose files with a pattern; braces can name them all"))
}

/// Which of `files` belong to the wanted split, by their names.
pub(super) fn select_by_name(
    files: &[Object],
    settings: &Settings,
    findings: &mut Findings,
) -> Result<Vec<bool>> {
    let splits = by_name(files);
    let selected = select(&splits, settings, findings)?;
    let unsplit =
        splits.iter().zip(&selected).position(|(split, &is_taken)| is_taken && split.is_none());
    match (unsplit, &findings.split) {
        (Some(unsplit), Some(split)) => {
            let file = files[unsplit].key();
            Err(Error::config(format!("it has the split `{split}`, and files such as {file} that are in none"))
                .help("choose the split with `Records::split`, or take every file with `Records::all_splits`"))
        }
        _ => Ok(selected),
    }
}

/// Which of `files` belong to the wanted split, by their folders. If no split is wanted, only folders
/// that all look like splits count, since `train` may be a class.
pub(in crate::source) fn select_by_folders(
    files: &Listing,
    settings: &Settings,
    findings: &mut Findings,
) -> Result<Vec<bool>> {
    let mut last = (None, None);
    let split = |file: Object| {
        let folders = split_path(&file.key()).0.to_owned();
        if last.0.as_ref() != Some(&folders) {
            last = (Some(folders.clone()), folders.split('/').find_map(Split::of_folder));
        }
        last.1.clone()
    };
    let splits: Vec<_> = files.iter().map(split).collect();
    let is_in_one =
        |(file, split): (Object, &Option<Split>)| split.is_some() || file.top_folder().is_none();
    match settings.split.is_some() || files.iter().zip(&splits).all(is_in_one) {
        true => select(&splits, settings, findings),
        false => Ok(vec![true; files.len()]),
    }
}
