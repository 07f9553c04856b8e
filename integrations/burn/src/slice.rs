//! burn's ranges of items as forebay's ranks.

use forebay::{Error, Rank, Result};
use std::ops::Range;

/// Reads the ranges that burn's `split_dataloader` asks for, which are equal but for the last.
#[derive(Default)]
pub(crate) struct Slicer {
    /// What the first range has shown. The last one alone may fit several numbers of devices.
    devices: Option<usize>,
}

impl Slicer {
    /// The share of `rank` for the device that gets this `range` of `items`.
    pub fn rank(&mut self, rank: Rank, items: usize, range: Range<usize>) -> Result<Rank> {
        let place_among = |devices: usize| {
            let each = items / devices;
            let device = range.start / each;
            let end = if device + 1 == devices { items } else { (device + 1) * each };
            (device < devices && range == (device * each..end)).then_some((device, devices))
        };
        // More devices than these could have shares of the same length.
        let counts =
            (1..=items).take_while(|&devices| devices == 1 || devices * (devices + 1) <= items);
        let places: Vec<_> = match self.devices.and_then(place_among) {
            Some(place) => vec![place],
            None => counts.filter_map(place_among).collect(),
        };
        let [(device, devices)] = places[..] else {
            return Err(Error::config(format!(
                "the items {range:?} of {items} are not one of equal shares, \
                 or are too few to tell how many devices there are"
            ))
            .help(
                "`slice` is for burn's split among devices; choose samples with `Dataset::subset`",
            ));
        };
        self.devices = Some(devices);
        rank.data_parallel(rank.index() * devices + device, rank.world() * devices)?
            .on_host(rank.local() * devices + device, rank.local_world() * devices)
    }
}
