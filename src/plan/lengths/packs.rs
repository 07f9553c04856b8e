//! Which samples share each row, when rows are packed.

use super::table::Lengths;
use crate::array::SharedSlice;
use crate::error::{Error, Result};
use crate::plan::blocks::{Block, BlockLayout};
use crate::plan::index_map::Pick;
use crate::plan::order::{Epoch, Order, Shuffle};
use crate::rng::Key;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;

/// Samples are packed among at least this many neighbours, which leaves few gaps.
const WINDOW: u64 = 4096;

/// How [`Dataset::pack`](crate::Dataset::pack) and a [`Corpus`](crate::tokens::Corpus) fill rows of a
/// number of tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Packing {
    /// Lays the samples end to end, and cuts that into rows. Only the last is not full.
    Split(u32),
    /// Splits no sample. Each, longest first, goes to the fullest row that has room for it. A
    /// sample that is longer than a row is an error, but a corpus cuts it into full rows and a rest.
    BestFit(u32),
}

impl Packing {
    pub(crate) fn width(self) -> u64 {
        let (Self::Split(width) | Self::BestFit(width)) = self;
        width.into()
    }
}

/// The part of a sample that lies in a row.
#[derive(Clone)]
pub(crate) struct Segment {
    pub number: u64,
    pub tokens: Range<usize>,
}

/// What placing the samples has given, beside their places.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Placement {
    /// They are left out unless the samples are in blocks.
    windows: Vec<Window>,
    rows: u64,
}

#[derive(Serialize, Deserialize)]
struct Window {
    first_row: u64,
    numbers: Range<u64>,
    bytes: u64,
    decoded: u64,
}

/// Places the samples, and gives each entry of [`Packs::placed`] to its argument.
pub(crate) type Place<'a> = &'a dyn Fn(&mut dyn FnMut([u64; 2])) -> Placement;

/// The rows, laid end to end as a tape with the samples on it.
pub(crate) struct Packs {
    pub lengths: Lengths,
    pub width: u64,
    /// Each sample's place on the tape, and its number. Empty ones are left out.
    placed: SharedSlice<[u64; 2]>,
    placement: Placement,
    unshuffled: Epoch,
    pub fingerprint: u64,
}

impl Packs {
    /// A full shuffle decides which samples meet; under any other order, neighbours do.
    ///
    /// `obtain` is given hashes of all that the places depend on, and may have them from an earlier run.
    pub fn new(
        order: &Order,
        lengths: Lengths,
        packing: Packing,
        name: impl Fn(u64) -> String,
        obtain: impl FnOnce([u64; 3], Place) -> Result<(Placement, SharedSlice<[u64; 2]>)>,
    ) -> Result<Self> {
        order.check()?;
        let width = packing.width();
        if width == 0 || !order.base.is_fixed() || !order.base.traits().is_in_place {
            return Err(Error::config(
                "it needs rows of at least 1 token, and the same samples in every epoch",
            )
            .help("pack each dataset before `mix`, `resize` or `weighted`"));
        }
        lengths.check(&order.epoch(0))?;
        let unshuffled = Order { shuffle: Shuffle::None, ..order.clone() }.epoch(0);
        let layout = order.base.layout().filter(|_| order.shuffle != Shuffle::Full);
        if matches!(packing, Packing::BestFit(_)) {
            lengths.check_fit(width, "a row", |number| name(unshuffled.source_index(number)))?;
        }
        let epoch = if layout.is_some() { unshuffled.clone() } else { order.epoch(0) };
        let seed = if epoch.is_shuffled() { order.seed } else { 0 };
        let key = Key::from_bits(order.base.fingerprint(lengths.hash))
            .with(width)
            .with(seed)
            .with(epoch.is_shuffled().into());
        let fingerprint = key
            .with(matches!(packing, Packing::Split(_)).into())
            .with(layout.map_or(0, |layout| layout.hash()))
            .bits();

        let inputs =
            [fingerprint, order.samples(), layout.map_or(0, |layout| layout.totals.decoded_hash)];
        let layout = layout.map(|layout| &**layout);
        let (placement, placed) =
            obtain(inputs, &|push| place(&epoch, layout, &lengths, packing, push))?;
        Ok(Self { lengths, width, placed, placement, unshuffled, fingerprint })
    }

    pub fn rows(&self) -> u64 {
        self.placement.rows
    }

    pub fn segments(&self, row: u64) -> impl Iterator<Item = Segment> {
        let (from, to) = (row * self.width, (row + 1) * self.width);
        let first = self.placed.partition_point(|placed| placed[0] <= from) - 1;
        self.placed[first..].iter().take_while(move |placed| placed[0] < to).map(
            move |&[place, number]| {
                let end = (to - place).min(self.lengths.values[number as usize].into());
                Segment { number, tokens: from.saturating_sub(place) as usize..end as usize }
            },
        )
    }

    /// The source's sample, with its block if that belongs to the window of `row`.
    pub fn pick(&self, row: u64, number: u64) -> Pick {
        let windows = &self.placement.windows;
        let window = windows[..windows.partition_point(|window| window.first_row <= row)].last();
        match window.is_some_and(|window| window.numbers.contains(&number)) {
            true => self.unshuffled.pick(number),
            false => self.unshuffled.pick_number(number),
        }
    }

    pub fn blocks(&self) -> Vec<Block> {
        let Placement { windows, rows } = &self.placement;
        let ends = windows.iter().skip(1).map(|window| window.first_row).chain([*rows]);
        let block = |(&Window { first_row, bytes, decoded, .. }, end): (_, u64)| Block {
            samples: end - first_row,
            bytes,
            decoded,
        };
        windows.iter().zip(ends).map(block).collect()
    }
}

fn place(
    epoch: &Epoch,
    layout: Option<&BlockLayout>,
    lengths: &Lengths,
    packing: Packing,
    push: &mut dyn FnMut([u64; 2]),
) -> Placement {
    let (width, mut windows, mut start, mut tape) = (packing.width(), Vec::new(), 0, 0u64);
    let mut blocks = layout.into_iter().flat_map(|layout| layout.blocks());
    while start < epoch.samples() {
        let (mut end, mut bytes, mut decoded) = (epoch.samples().min(start + WINDOW), 0u64, 0u64);
        for (numbers, block) in blocks.by_ref() {
            (bytes, decoded) =
                (bytes.saturating_add(block.bytes), decoded.saturating_add(block.decoded));
            if numbers.end >= end {
                end = numbers.end;
                windows.push(Window {
                    first_row: tape.div_ceil(width),
                    numbers: start..end,
                    bytes,
                    decoded,
                });
                break;
            }
        }
        let numbers = (start..end).map(|position| epoch.index(position));
        let samples = numbers.map(|number| (u64::from(lengths.values[number as usize]), number));
        let samples = samples.filter(|sample| sample.0 > 0);
        tape = match packing {
            Packing::Split(_) => samples.fold(tape, |place, (len, number)| {
                push([place, number]);
                place + len
            }),
            Packing::BestFit(_) => best_fit(samples.collect(), width, tape, push),
        };
        start = end;
    }
    Placement { windows, rows: tape.div_ceil(width) }
}

/// Places lengths and numbers from `tape` on, and gives the new end. Stored checkpoints and token
/// indexes depend on it.
pub(crate) fn best_fit(
    mut samples: Vec<(u64, u64)>,
    width: u64,
    mut tape: u64,
    push: &mut dyn FnMut([u64; 2]),
) -> u64 {
    samples.sort_by_key(|sample| Reverse(sample.0));
    // Each row's room, and its end.
    let (mut open, mut placed) = (BTreeSet::new(), Vec::with_capacity(samples.len()));
    for (len, number) in samples {
        let (room, end) = open.range((len, 0)..).next().copied().unwrap_or((width, tape + width));
        open.remove(&(room, end));
        open.insert((room - len, end));
        placed.push([end - room, number]);
        tape = tape.max(end);
    }
    placed.sort_unstable();
    placed.into_iter().for_each(push);
    tape
}
