//! The `index.json` files that list MDS shards.

use super::findings::Findings;
use super::splits::Split;
use super::words::split_path;
use crate::error::{Error, ErrorKind, Result};
use crate::store::{Object, Selection};
use serde::Deserialize;
use std::collections::{HashMap, HashSet};

#[derive(Deserialize)]
struct Index {
    shards: Vec<Shard>,
}

#[derive(Deserialize)]
struct Shard {
    raw_data: File,
    zip_data: Option<File>,
}

#[derive(Deserialize)]
struct File {
    basename: String,
    bytes: u64,
}

/// Up to and including the last slash.
fn folder_of(file: Object<'_>) -> &[u8] {
    &file.name[..memchr::memrchr(b'/', file.name).map_or(0, |slash| slash + 1)]
}

/// `shards` in the order of the indexes, from the topmost on, without those that an index above them
/// does not list. It fails if a listed shard of the chosen split is missing or of another size. It blocks.
pub(super) fn listed<'a>(
    selection: &'a Selection,
    shards: Vec<Object<'a>>,
    findings: &mut Findings,
) -> Result<Vec<Object<'a>>> {
    let is_index = |file: &Object| {
        file.name.ends_with(b"index.json") && split_path(&file.key()).1 == "index.json"
    };
    let mut indexes = Vec::from_iter(selection.listing.iter().filter(is_index));
    indexes.sort_by_key(|index| memchr::memchr_iter(b'/', index.name).count());
    let is_in_other_split = |path: &[u8]| {
        let split =
            String::from_utf8_lossy(path).split('/').rev().skip(1).find_map(Split::of_folder);
        split.zip(findings.split.as_ref()).is_some_and(|(own, chosen)| own.name != *chosen)
    };
    let by_name: HashMap<_, _> = shards.iter().map(|file| (file.name, *file)).collect();
    let (mut listed, mut seen) = (Vec::new(), HashSet::new());
    for &index in indexes.iter().filter(|index| !is_in_other_split(index.name)) {
        let json = selection.store.read_blocking(index, 0..index.size);
        let parsed = json.and_then(|json| serde_json::from_slice(&json).map_err(Error::corrupt));
        let Index { shards } = parsed.map_err(|error| error.context(index.key()))?;
        let path = |file: &File| [folder_of(index), file.basename.as_bytes()].concat();
        for Shard { raw_data, zip_data } in
            shards.iter().filter(|shard| !is_in_other_split(&path(&shard.raw_data)))
        {
            let mut forms = [raw_data].into_iter().chain(zip_data);
            let problem =
                |what: &str| format!("{} lists {}, which {what}", index.key(), raw_data.basename);
            match forms.find_map(|form| Some((*by_name.get(&path(form)[..])?, form.bytes))) {
                Some((file, bytes)) if file.size == bytes => {
                    listed.extend(seen.insert(file.name).then_some(file))
                }
                Some((file, bytes)) => {
                    return Err(Error::corrupt(problem(&format!(
                        "should have {bytes} bytes, but has {}",
                        file.size
                    ))));
                }
                None => {
                    return Err(Error::new(ErrorKind::NotFound, problem("is missing"))
                        .help("a pattern reads the shards that there are"));
                }
            }
        }
    }
    for file in shards.into_iter().filter(|file| !seen.contains(file.name)) {
        match indexes.iter().any(|&index| file.name.starts_with(folder_of(index))) {
            true => findings.leave_out(file, "not in index.json", "a pattern can choose it"),
            false => listed.push(file),
        }
    }
    match listed.is_empty() {
        true => Err(Error::new(ErrorKind::NotFound, "its index.json lists no shards")),
        false => Ok(listed),
    }
}
