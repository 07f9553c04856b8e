//! What `subset` and `holdout` mean on a dataset whose samples may have moved.

use super::corrected::Corrected;
use super::index_map::{ENDLESS, IndexMap, SharedMap};
use super::subset::{Subset, restricted};
use crate::array::SharedSlice;
use crate::error::{Error, Result};
use crate::warning::warn;
use std::sync::Arc;

/// The samples with these identities, or else those at these places of each epoch.
pub(crate) fn subset(map: &SharedMap, numbers: SharedSlice<u64>) -> Result<SharedMap> {
    let (traits, len) = (map.traits(), map.len());
    let by_place = |numbers| Ok(Arc::new(Subset::listed(map.clone(), numbers)?) as SharedMap);
    let Some(&last) = numbers.iter().max().filter(|_| !traits.is_in_place && len != ENDLESS) else {
        return by_place(numbers);
    };
    // Beside a resized part, the places of the other parts are as plausible as their identities.
    let is_ambiguous = |identities| map.is_concatenation() && identities != len && last < len;
    let Some(identities) = traits.identities.filter(|&all| last < all && !is_ambiguous(all)) else {
        let places = by_place(numbers)?;
        warn(
            "the numbers given to `subset` are taken as places in the epoch, which hold other samples in each; \
             to split a dataset, call it before `resize`, `mix` or `pair`",
        );
        return Ok(places);
    };
    let current = restricted(map, &numbers)?;
    if last >= len {
        return Ok(current);
    } else if identities != len {
        warn(format!(
            "the numbers given to `subset` count among the {identities} samples that were resized or mixed, \
             not the {len} places of an epoch; to shorten an epoch, call `resize`"
        ));
    }
    Ok(Arc::new(Corrected { current, legacy: by_place(numbers)? }))
}

/// All but `share` of the samples, and the rest.
pub(crate) fn split(map: &SharedMap, share: f64, seed: u64) -> Result<[SharedMap; 2]> {
    if !map.is_fixed() && !map.traits().is_permutation {
        return Err(Error::config(
            "this dataset's samples change from epoch to epoch, so the sides would share them",
        )
        .help("call `holdout` on each source, before mixing, weighting or resizing them"));
    }
    let [first, second] = Subset::split(map.clone(), share, seed)?.map(|side| {
        if map.is_fixed() {
            return Ok(Arc::new(side) as SharedMap);
        }
        restricted(
            map,
            &(0..side.len()).map(|number| side.inner_number(number)).collect::<Vec<_>>(),
        )
    });
    Ok([first?, second?])
}
