//! The order of a dataset's samples in each epoch.

use super::blocks::BlockRef;
use super::index_map::ENDLESS;
use super::index_map::{IndexMap, Mixed, Pick};
use super::lanes::{BlockShuffle, Found, Lanes};
use super::permutation::Permutation;
use super::rank::Rank;
use crate::error::{Error, ErrorKind, Result};
use crate::rng::{Key, Purpose, SampleRng};
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shuffle {
    None,
    Full,
    /// The same as `Full` where the samples are not in blocks.
    Blocks(BlockShuffle),
}

/// The settings that decide which sample comes where.
#[derive(Clone)]
pub(crate) struct Order {
    pub base: Arc<dyn IndexMap>,
    pub seed: u64,
    pub shuffle: Shuffle,
    /// `None` repeats for ever.
    pub epochs: Option<u64>,
    pub rank: Rank,
}

impl Order {
    pub fn new(base: Arc<dyn IndexMap>) -> Self {
        Self { base, seed: 0, shuffle: Shuffle::None, epochs: Some(1), rank: Rank::default() }
    }

    pub fn samples(&self) -> u64 {
        self.base.len()
    }

    pub fn check(&self) -> Result<()> {
        match self.shuffle {
            _ if self.samples() == 0 && self.epochs != Some(0) => {
                Err(Error::new(ErrorKind::NotFound, "the dataset has no samples"))
            }
            Shuffle::Full | Shuffle::Blocks(_) if self.samples() == ENDLESS => {
                Err(Error::config("an endless mixture cannot be shuffled")
                    .help("shuffle the datasets that go into it"))
            }
            Shuffle::Blocks(settings) => settings.check(),
            _ => Ok(()),
        }
    }

    pub fn mixing(&self) -> Mixed {
        match self.shuffle {
            Shuffle::None => self.base.mixing(),
            Shuffle::Blocks(_) if self.base.layout().is_some() => Mixed::InLanes,
            _ => Mixed::Fully,
        }
    }

    /// As checkpoints store it.
    pub(super) fn shuffle_settings(&self) -> String {
        match (self.shuffle, self.base.layout()) {
            (Shuffle::None, _) => "none".into(),
            (Shuffle::Blocks(settings), Some(layout)) => settings.settings(layout),
            _ => "full".into(),
        }
    }

    pub fn epoch(&self, number: u64) -> Epoch {
        let key = Key::new(self.seed, number, Purpose::Order);
        let mixing = match self.shuffle {
            Shuffle::None => Mixing::None,
            Shuffle::Blocks(settings) if self.base.layout().is_some() => {
                Mixing::Blocks(settings, key, Arc::default())
            }
            _ => Mixing::Full(Permutation::new(self.samples(), key)),
        };
        Epoch { number, samples: self.samples(), order: self.clone(), mixed: self.mixing(), mixing }
    }

    pub(super) fn includes(&self, epoch: u64) -> bool {
        epoch < self.epochs.unwrap_or(u64::MAX)
    }
}

impl fmt::Debug for Order {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { seed, shuffle, epochs, rank, .. } = self;
        let mut out = f.debug_struct("Order");
        out.field("samples", &self.samples()).field("seed", seed).field("shuffle", shuffle);
        out.field("epochs", epochs).field("rank", rank).finish()
    }
}

#[derive(Clone)]
enum Mixing {
    None,
    Full(Permutation),
    /// The lanes are laid out on first use: counting an epoch's steps does not need them.
    Blocks(BlockShuffle, Key, Arc<OnceLock<Lanes>>),
}

/// One pass over a dataset, as a sampler sees it.
#[derive(Clone)]
pub struct Epoch {
    number: u64,
    samples: u64,
    order: Order,
    pub(super) mixed: Mixed,
    mixing: Mixing,
}

impl Epoch {
    /// The epoch's number, from 0.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// The length of the dataset.
    pub fn samples(&self) -> u64 {
        self.samples
    }

    /// The number of ranks. Steps that depend on it differ after a resume on another number.
    pub fn world(&self) -> usize {
        self.order.rank.world()
    }

    /// The number, below [`samples`](Self::samples), of the sample at `position` of this epoch's
    /// order, which is shuffled if the dataset is. Positions past the end wrap around.
    #[inline]
    pub fn index(&self, position: u64) -> u64 {
        let position = self.wrapped(position);
        match &self.mixing {
            Mixing::Full(order) => order.get(position),
            _ => self.lanes().map_or(position, |lanes| lanes.find(position).number),
        }
    }

    /// A generator keyed by the seed, this epoch and `key`, such as the step's number.
    pub fn rng(&self, key: u64) -> SampleRng {
        self.key(key).rng()
    }

    /// Whether the order is another in each epoch.
    pub fn is_shuffled(&self) -> bool {
        self.mixed != Mixed::No
    }

    /// The next epoch, unless this is the run's last.
    pub fn following(&self) -> Option<Self> {
        self.order.includes(self.number + 1).then(|| self.order.epoch(self.number + 1))
    }

    /// Another epoch of the same run.
    #[cfg(feature = "prior")]
    pub(crate) fn numbered(&self, number: u64) -> Self {
        self.order.epoch(number)
    }

    pub(crate) fn key(&self, key: u64) -> Key {
        Key::new(self.order.seed, self.number, Purpose::Sampler).with(key)
    }

    /// Sorting a step's positions by this puts those of one lane together.
    pub(super) fn turn(&self, position: u64) -> u32 {
        match self.lanes() {
            Some(lanes) => fraction(position % lanes.count, lanes.count),
            None => {
                self.pick(position).block.map_or(fraction(position % 64, 64), |block| block.turn)
            }
        }
    }

    #[inline]
    fn wrapped(&self, position: u64) -> u64 {
        if position < self.samples { position } else { position % self.samples }
    }

    fn lanes(&self) -> Option<&Lanes> {
        let Mixing::Blocks(settings, key, lanes) = &self.mixing else { return None };
        let layout = self.order.base.layout()?;
        Some(lanes.get_or_init(|| Lanes::new(layout, settings, *key)))
    }

    /// The number of lanes, if this is a block shuffle.
    pub(super) fn lane_count(&self) -> Option<u64> {
        self.lanes().map(|lanes| lanes.count)
    }

    /// The source's index of sample number `number`.
    #[inline]
    pub(super) fn source_index(&self, number: u64) -> u64 {
        self.order.base.pick(self.number, number).index
    }

    /// The sample at `position`, with its block if the order stays in blocks.
    #[inline]
    pub(super) fn pick(&self, position: u64) -> Pick {
        let position = self.wrapped(position);
        match &self.mixing {
            Mixing::Full(order) => self.source_index(order.get(position)).into(),
            _ => self.pick_in_blocks(position),
        }
    }

    fn pick_in_blocks(&self, position: u64) -> Pick {
        let in_block = |number, (lane, lanes), window, piece: Range<u64>| {
            let piece = self.source_index(piece.start)..self.source_index(piece.end - 1) + 1;
            let block = BlockRef {
                lane,
                turn: fraction(lane, lanes),
                window: (self.number, window),
                piece,
            };
            Pick { index: self.source_index(number), block: Some(block) }
        };
        if let Some(lanes) = self.lanes() {
            let Found { number, window, piece } = lanes.find(position);
            in_block(number, (position % lanes.count, lanes.count), window, piece)
        } else if let Some(layout) = self.order.base.layout() {
            let numbers = layout.around(position);
            in_block(position, (0, 1), numbers.start, numbers)
        } else {
            self.order.base.pick(self.number, position)
        }
    }
}

fn fraction(part: u64, whole: u64) -> u32 {
    ((u128::from(part) << 32) / u128::from(whole)) as u32
}

impl fmt::Debug for Epoch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_struct("Epoch");
        out.field("number", &self.number).field("samples", &self.samples).finish_non_exhaustive()
    }
}
