//! The order of a dataset's samples in each epoch.

use super::blocks::BlockRef;
use super::index_map::{ENDLESS, IndexMap, Mixed, Pass, Pick, Traits, identities};
use super::lanes::{BlockShuffle, Found, Lanes};
use super::permutation::Permutation;
use super::rank::Rank;
use super::windows::Windows;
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
    /// Whether this is a shuffled validation set, which keeps its tail.
    pub is_held_out: bool,
    /// The epochs that the first release gave to a validation set, until it is given its own.
    pub inherited_epochs: Option<Option<u64>>,
    /// Whether to plan as the first release did, for a run that began with it.
    pub is_legacy: bool,
}

impl Order {
    pub fn new(base: Arc<dyn IndexMap>) -> Self {
        Self {
            base,
            seed: 0,
            shuffle: Shuffle::None,
            epochs: Some(1),
            rank: Rank::default(),
            is_held_out: false,
            inherited_epochs: None,
            is_legacy: false,
        }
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

    /// Those of the base, under this order's own shuffle.
    pub fn traits(&self) -> Traits {
        let base = self.base.traits();
        let (mixing, windows) = match (self.shuffle, self.base.layout()) {
            (Shuffle::None, _) => return base,
            (Shuffle::Blocks(settings), Some(layout)) => (Mixed::InLanes, settings.windows(layout)),
            _ => (Mixed::Fully, Windows::default()),
        };
        Traits { mixing, windows, is_in_place: false, ..base }
    }

    /// How this order differs from the one that the first release made of the same settings.
    /// Stored checkpoints hold these texts.
    pub(super) fn revisions(&self) -> Vec<String> {
        let Traits { windows, is_corrected, .. } = self.traits();
        let limit = windows
            .limit()
            .map(|bytes| format!("windows within {bytes} decoded bytes {:016x}", windows.hash));
        let flags = [(is_corrected, "samples chosen by identity"), (self.is_held_out, "held out")];
        let flags = flags.into_iter().filter(|flag| flag.0).map(|flag| flag.1.to_owned());
        flags.chain(limit).filter(|_| !self.is_legacy).collect()
    }

    /// Whether an epoch's first step fills windows so large that those of the epoch before must be
    /// freed first.
    pub fn has_large_windows(&self) -> bool {
        self.traits().windows.held > 512 << 20
    }

    /// The settings of a base that has shuffled itself under this order's seed.
    pub fn own_shuffle(&self) -> Option<String> {
        self.base.own_lanes()?.shuffle
    }

    /// As checkpoints store it.
    pub(super) fn shuffle_settings(&self) -> String {
        match (self.shuffle, self.base.layout()) {
            (Shuffle::None, _) => self.own_shuffle().unwrap_or_else(|| "none".into()),
            (Shuffle::Blocks(settings), Some(layout)) => settings.settings(layout),
            _ => "full".into(),
        }
    }

    /// An epoch of a whole stream.
    pub fn epoch(&self, number: u64) -> Epoch {
        let window_limit = self.traits().windows.limit().filter(|_| !self.is_legacy);
        self.epoch_of(Pass { epoch: number, window_limit, is_legacy: self.is_legacy })
    }

    pub(super) fn epoch_of(&self, pass: Pass) -> Epoch {
        let key = Key::new(self.seed, pass.epoch, Purpose::Order);
        let mixing = match self.shuffle {
            Shuffle::None => Mixing::None,
            Shuffle::Blocks(settings) if self.base.layout().is_some() => {
                Mixing::Blocks(settings, key, Arc::default())
            }
            _ => Mixing::Full(Permutation::new(self.samples(), key)),
        };
        let (samples, base) = (self.samples(), self.base.traits());
        Epoch { pass, samples, order: self.clone(), base, mixed: self.traits().mixing, mixing }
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
    pub(super) pass: Pass,
    samples: u64,
    order: Order,
    /// The traits of the order's base.
    base: Traits,
    mixed: Mixed,
    mixing: Mixing,
}

impl Epoch {
    /// The epoch's number, from 0.
    pub fn number(&self) -> u64 {
        self.pass.epoch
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

    /// How many values a table needs to have one for each sample, as a sampler's lengths do.
    ///
    /// It is [`samples`](Self::samples), unless the dataset has been resized or mixed: then it
    /// counts the samples that went in. Fails for pairs that are new in each epoch.
    pub fn identities(&self) -> Result<u64> {
        if self.pass.is_legacy { Ok(self.samples) } else { identities(&self.base) }
    }

    /// The row of such a table for the sample at `position`. Unlike [`index`](Self::index), it
    /// follows the sample through `weighted`, `resize`, `mix` and the shuffles of joined datasets.
    #[inline]
    pub fn identity(&self, position: u64) -> u64 {
        self.identity_of(self.index(position))
    }

    /// A generator keyed by the seed, this epoch and `key`, such as the step's number.
    pub fn rng(&self, key: u64) -> SampleRng {
        self.key(key).rng()
    }

    /// Whether the order is another in each epoch.
    pub fn is_shuffled(&self) -> bool {
        self.mixed != Mixed::No
    }

    /// Whether each sample's identity is its number, before the dataset's own shuffle.
    pub(crate) fn is_in_place(&self) -> bool {
        self.base.is_in_place || self.pass.is_legacy
    }

    /// Whether the order passes through the windows of a block shuffle.
    pub(crate) fn is_in_lanes(&self) -> bool {
        self.mixed == Mixed::InLanes
    }

    pub(crate) fn is_legacy(&self) -> bool {
        self.pass.is_legacy
    }

    /// Whether the samples that do not fill a last batch are left out, unless the user chooses.
    pub(crate) fn drops_tail(&self) -> bool {
        self.is_shuffled() && (!self.order.is_held_out || self.pass.is_legacy)
    }

    #[inline]
    pub(super) fn identity_of(&self, number: u64) -> u64 {
        if self.is_in_place() { number } else { self.pick_number(number).identity }
    }

    /// The next epoch, unless this is the run's last.
    pub fn following(&self) -> Option<Self> {
        self.order.includes(self.pass.epoch + 1).then(|| self.order.epoch(self.pass.epoch + 1))
    }

    /// Another epoch of the same run.
    #[cfg(feature = "prior")]
    pub(crate) fn numbered(&self, number: u64) -> Self {
        self.order.epoch(number)
    }

    pub(crate) fn key(&self, key: u64) -> Key {
        Key::new(self.order.seed, self.pass.epoch, Purpose::Sampler).with(key)
    }

    /// Sorting a step's positions by this puts those of one lane together.
    pub(crate) fn turn(&self, position: u64) -> u32 {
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

    pub(super) fn lanes(&self) -> Option<&Lanes> {
        let Mixing::Blocks(settings, key, lanes) = &self.mixing else { return None };
        let layout = self.order.base.layout()?;
        Some(lanes.get_or_init(|| Lanes::new(layout, settings, self.pass.window_limit, *key)))
    }

    /// Sample number `number`, to be read by itself.
    #[inline]
    pub(super) fn pick_number(&self, number: u64) -> Pick {
        self.order.base.pick(self.pass, number).alone()
    }

    /// The source's index of sample number `number`.
    pub(super) fn source_index(&self, number: u64) -> u64 {
        self.pick_number(number).index
    }

    /// The sample at `position`, with its block if the order stays in blocks.
    #[inline]
    pub(super) fn pick(&self, position: u64) -> Pick {
        let position = self.wrapped(position);
        match &self.mixing {
            Mixing::Full(order) => self.pick_number(order.get(position)),
            _ => self.pick_in_blocks(position),
        }
    }

    fn pick_in_blocks(&self, position: u64) -> Pick {
        let in_block = |number, (lane, lanes), window, piece: Range<u64>| {
            let piece = self.source_index(piece.start)..self.source_index(piece.end - 1) + 1;
            let block = BlockRef {
                lane,
                turn: fraction(lane, lanes),
                window: (self.pass.epoch, window),
                piece,
                part: 0,
                track: 0..u64::MAX,
            };
            Pick { block: Some(block), ..self.pick_number(number) }
        };
        if let Some(lanes) = self.lanes() {
            let Found { number, window, piece } = lanes.find(position);
            in_block(number, (position % lanes.count, lanes.count), window, piece)
        } else if let Some(layout) = self.order.base.layout() {
            let numbers = layout.around(position);
            in_block(position, (0, 1), numbers.start, numbers)
        } else {
            self.order.base.pick(self.pass, position)
        }
    }
}

fn fraction(part: u64, whole: u64) -> u32 {
    ((u128::from(part) << 32) / u128::from(whole)) as u32
}

impl fmt::Debug for Epoch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_struct("Epoch");
        out.field("number", &self.pass.epoch)
            .field("samples", &self.samples)
            .finish_non_exhaustive()
    }
}
