//! burn's ranges of items as forebay's ranks.

use forebay::{Error, Rank, Result};
use std::ops::Range;

/// More devices than one process drives.
const MAX_DEVICES: usize = 1024;

/// The share of `rank` for the device to which burn's `split_dataloader` gives this `range` of `items`.
pub(crate) fn device_rank(rank: Rank, items: usize, range: Range<usize>) -> Result<Rank> {
    let place_among = |devices: usize| {
        let each = items / devices;
        let device = range.start / each;
        let end = if device + 1 == devices { items } else { (device + 1) * each };
        (device < devices && range == (device * each..end)).then_some((device, devices))
    };
    let places: Vec<_> = (1..=items.min(MAX_DEVICES)).filter_map(place_among).collect();
    let [(device, devices)] = places[..] else {
        let problem = match places.is_empty() {
            true => "are not one of equal shares",
            false => "are too few to tell how many devices there are",
        };
        return Err(Error::config(format!("the items {range:?} of {items} {problem}")).help(
            "`slice` is for burn's split among devices; choose samples with `Dataset::subset`",
        ));
    };
    rank.data_parallel(rank.index() * devices + device, rank.world() * devices)?
        .on_host(rank.local() * devices + device, rank.local_world() * devices)
}
