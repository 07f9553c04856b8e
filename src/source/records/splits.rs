//! The splits of Hugging Face datasets, which must never be mixed by accident.

use crate::error::{Error, ErrorKind, Result};
use crate::stats::Meter;
use crate::store::{Listing, Store};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use std::collections::{BTreeSet, HashMap};

const USUAL: [&str; 8] =
    ["train", "training", "validation", "valid", "val", "dev", "test", "testing"];

fn pick<'a>(known: &[&'a str], wanted: Option<&str>) -> Result<Option<&'a str>> {
    let list = known.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ");
    match (known, wanted) {
        ([] | [_], None) => Ok(known.first().copied()),
        (_, None) => Err(Error::config(format!("it has the splits {list}"))
            .help("choose one with `Records::split`")),
        ([], Some(wanted)) => {
            Err(Error::config(format!("it has no split `{wanted}`, nor any other")))
        }
        (_, Some(wanted)) => match known.iter().find(|&&name| name == wanted) {
            None => Err(Error::config(format!("it has no split `{wanted}`, only {list}"))),
            found => Ok(found.copied()),
        },
    }
}

/// The split in a name such as `data/train-00000-of-00002.parquet`, `test/0000.tar` or `val.csv`.
fn split_of(name: &str) -> Option<&str> {
    let (folders, file) = name.rsplit_once('/').unwrap_or(("", name));
    let folder = folders.rsplit('/').find(|folder| USUAL.contains(folder));
    let numbered = || Some(file.split_once("-of-")?.0.rsplit_once('-')?.0);
    let word = || file.split(|c: char| !c.is_ascii_alphabetic()).find(|word| USUAL.contains(word));
    folder.or_else(numbered).or_else(word)
}

pub(super) fn choose_by_name(listing: &mut Listing, wanted: Option<&str>) -> Result<()> {
    let known: BTreeSet<_> =
        listing.iter().filter_map(|o| split_of(&o.key()).map(str::to_owned)).collect();
    let chosen = pick(&known.iter().map(String::as_str).collect::<Vec<_>>(), wanted)?;
    if wanted.is_some() {
        listing.retain(|object| split_of(&object.key()) == chosen);
    }
    Ok(())
}

#[derive(Deserialize)]
struct Splits {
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

/// The shards of a `save_to_disk` folder, if this is one. They are the ones that its `state.json`
/// names: the other `.arrow` files there are caches of `map` calls.
pub(super) async fn saved_to_disk(
    store: &Store,
    listing: &Listing,
    wanted: Option<&str>,
) -> Result<Option<Listing>> {
    let has = |name: &str| listing.iter().any(|object| object.name == name.as_bytes());
    let is_dict = has("dataset_dict.json");
    if !(is_dict || has("state.json") && has("dataset_info.json")) {
        return Ok(None);
    }
    let files: HashMap<_, _> = listing.iter().map(|object| (object.name, object)).collect();
    let file = |name: &str| {
        files
            .get(name.as_bytes())
            .copied()
            .ok_or_else(|| Error::new(ErrorKind::NotFound, format!("{name} is missing")))
    };
    fn parse<T: DeserializeOwned>(name: &str, bytes: &[u8]) -> Result<T> {
        serde_json::from_slice(bytes).map_err(|error| Error::corrupt(error).context(name))
    }
    let read = async |name: String| {
        let object = file(&name)?;
        store
            .read(object, 0..object.size, &Meter::default())
            .await
            .map_err(|error| error.context(name))
    };

    let splits = match is_dict {
        true => {
            parse::<Splits>("dataset_dict.json", &read("dataset_dict.json".into()).await?)?.splits
        }
        false => vec![],
    };
    let split = pick(&splits.iter().map(String::as_str).collect::<Vec<_>>(), wanted)?;
    let folder = split.map_or(String::new(), |split| format!("{split}/"));
    let (name, mut shards) = (format!("{folder}state.json"), Listing::default());
    for DataFile { filename } in parse::<State>(&name, &read(name.clone()).await?)?._data_files {
        shards.push(file(&format!("{folder}{filename}"))?);
    }
    match shards.len() {
        0 => Err(Error::new(ErrorKind::NotFound, format!("{name} names no shards"))),
        _ => Ok(Some(shards)),
    }
}
