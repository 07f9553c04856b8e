//! Splits within one file, such as `x_train` beside `x_test`.

use super::pairing::{split_in, without_split};
use super::stored::Found;
use crate::error::{Error, Result};
use crate::format::input::SplitChoice;
use crate::format::names::usual_split;
use std::collections::BTreeSet;

/// The splits that the arrays' names have.
pub(super) fn names(shards: &[Vec<Found>]) -> BTreeSet<String> {
    shards.iter().flatten().filter_map(|array| split_in(&array.name)).collect()
}

/// Makes a shard of each wanted split of each file, whose arrays lose the split from their names.
pub(super) fn select(shards: Vec<Vec<Found>>, choice: &SplitChoice) -> Result<Vec<Vec<Found>>> {
    let names = Vec::from_iter(names(&shards));
    let list = || Vec::from_iter(names.iter().map(|name| format!("`{name}`"))).join(", ");
    let like = |wanted: &str| {
        let same = names.iter().find(|name| name.eq_ignore_ascii_case(wanted));
        same.or(names.iter().find(|name| usual_split(name) == usual_split(&wanted.to_lowercase())))
    };
    let wanted = match choice {
        SplitChoice::Named(wanted) => vec![like(wanted).ok_or_else(|| {
            let others =
                if names.is_empty() { "nor any other".into() } else { format!("only {}", list()) };
            Error::config(format!("it has no split `{wanted}`, {others}"))
        })?],
        _ if names.len() < 2 => return Ok(shards),
        SplitChoice::First => vec![like("train").unwrap_or(&names[0])],
        SplitChoice::All => names.iter().collect(),
        SplitChoice::None => {
            return Err(Error::config(format!("its arrays have the splits {}", list()))
                .help("choose one with `Records::split`, or take them together with `Records::all_splits`"));
        }
    };
    let mut selected = Vec::new();
    for (shard, split) in
        shards.iter().flat_map(|shard| wanted.iter().map(move |&split| (shard, split)))
    {
        let own = shard.iter().filter(|array| split_in(&array.name).as_ref() == Some(split));
        let renamed = |array: &Found| Found {
            name: without_split(&array.name),
            split: split.clone(),
            ..array.clone()
        };
        selected.push(Vec::from_iter(own.map(renamed)));
    }
    selected.retain(|shard| !shard.is_empty());
    Ok(selected)
}
