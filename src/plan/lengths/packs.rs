//! Which samples share each row, when rows are packed.

use super::table::Lengths;
use crate::error::{Error, Result};
use crate::plan::blocks::Block;
use crate::plan::index_map::Pick;
use crate::plan::order::{Epoch, Order, Shuffle};
use crate::rng::Key;
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;

/// Samples are packed among at least this many neighbours, which leaves few gaps.
const WINDOW: u64 = 4096;

/// How [`Dataset::pack`](crate::Dataset::pack) fills rows of a number of tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Packing {
    /// Lays the samples end to end, and cuts that into rows. Only the last is not full.
    Split(u32),
    /// Splits no sample. Each, longest first, goes to the fullest row that has room for it.
    BestFit(u32),
}

/// The part of a sample that lies in a row.
pub(crate) struct Segment {
    pub number: u64,
    pub tokens: Range<usize>,
}

/// The rows, laid end to end as a tape with the samples on it.
pub(crate) struct Packs {
    pub lengths: Lengths,
    pub width: u64,
    /// Each sample's place on the tape, and its number. Empty ones are left out.
    placed: Vec<(u64, u64)>,
    /// Each window's first row, and its sample numbers. It is empty unless they are in blocks.
    windows: Vec<(u64, Range<u64>, Block)>,
    rows: u64,
    unshuffled: Epoch,
    pub fingerprint: u64,
}

impl Packs {
    /// A full shuffle decides which samples meet; under any other order, neighbours do.
    pub fn new(
        order: &Order,
        lengths: Lengths,
        packing: Packing,
        name: impl Fn(u64) -> String,
    ) -> Result<Self> {
        order.check()?;
        let (Packing::Split(width) | Packing::BestFit(width)) = packing;
        if width == 0 || !order.base.is_fixed() || !order.base.traits().is_in_place {
            return Err(Error::config(
                "it needs rows of at least 1 token, and the same samples in every epoch",
            )
            .help("pack each dataset before `mix`, `resize` or `weighted`"));
        }
        lengths.check(&order.epoch(0))?;
        let unshuffled = Order { shuffle: Shuffle::None, ..order.clone() }.epoch(0);
        let (width, layout) =
            (u64::from(width), order.base.layout().filter(|_| order.shuffle != Shuffle::Full));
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

        let mut packs = Self {
            lengths,
            width,
            placed: vec![],
            windows: vec![],
            rows: 0,
            unshuffled,
            fingerprint,
        };
        let (mut start, mut tape) = (0, 0u64);
        let mut blocks = layout.into_iter().flat_map(|layout| layout.blocks());
        while start < order.samples() {
            let (mut end, mut held) = (order.samples().min(start + WINDOW), Block::new(0, 0));
            for (numbers, block) in blocks.by_ref() {
                held.bytes = held.bytes.saturating_add(block.bytes);
                held.decoded = held.decoded.saturating_add(block.decoded);
                if numbers.end >= end {
                    end = numbers.end;
                    packs.windows.push((tape.div_ceil(width), start..end, held));
                    break;
                }
            }
            let numbers = (start..end).map(|position| epoch.index(position));
            let samples =
                numbers.map(|number| (u64::from(packs.lengths.values[number as usize]), number));
            let samples = samples.filter(|sample| sample.0 > 0).collect();
            tape = if packing == Packing::Split(width as u32) {
                packs.lay(samples, tape)
            } else {
                packs.fit(samples, tape)
            };
            start = end;
        }
        packs.rows = tape.div_ceil(width);
        Ok(packs)
    }

    /// Places lengths and numbers from `tape` on, and gives the new end.
    fn lay(&mut self, samples: Vec<(u64, u64)>, tape: u64) -> u64 {
        samples.into_iter().fold(tape, |place, (len, number)| {
            self.placed.push((place, number));
            place + len
        })
    }

    fn fit(&mut self, mut samples: Vec<(u64, u64)>, mut tape: u64) -> u64 {
        samples.sort_by_key(|sample| Reverse(sample.0));
        // Each row's room, and its end.
        let (mut open, before) = (BTreeSet::new(), self.placed.len());
        for (len, number) in samples {
            let (room, end) =
                open.range((len, 0)..).next().copied().unwrap_or((self.width, tape + self.width));
            open.remove(&(room, end));
            open.insert((room - len, end));
            self.placed.push((end - room, number));
            tape = tape.max(end);
        }
        self.placed[before..].sort_unstable();
        tape
    }

    pub fn rows(&self) -> u64 {
        self.rows
    }

    pub fn segments(&self, row: u64) -> impl Iterator<Item = Segment> {
        let (from, to) = (row * self.width, (row + 1) * self.width);
        let first = self.placed.partition_point(|placed| placed.0 <= from) - 1;
        self.placed[first..].iter().take_while(move |placed| placed.0 < to).map(
            move |&(place, number)| {
                let end = (to - place).min(self.lengths.values[number as usize].into());
                Segment { number, tokens: from.saturating_sub(place) as usize..end as usize }
            },
        )
    }

    /// The source's sample, with its block if that belongs to the window of `row`.
    pub fn pick(&self, row: u64, number: u64) -> Pick {
        let window = self.windows[..self.windows.partition_point(|window| window.0 <= row)].last();
        match window.is_some_and(|window| window.1.contains(&number)) {
            true => self.unshuffled.pick(number),
            false => self.unshuffled.pick_number(number),
        }
    }

    pub fn blocks(&self) -> Vec<Block> {
        let ends = self.windows.iter().skip(1).map(|window| window.0).chain([self.rows]);
        self.windows
            .iter()
            .zip(ends)
            .map(|(&(first, _, held), end)| Block { samples: end - first, ..held })
            .collect()
    }
}
