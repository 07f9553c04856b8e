//! Rows that are cut from a corpus, of which only each block's number of tokens is known.
//!
//! An epoch lays the blocks end to end as a tape, and cuts that into rows. A shuffle permutes runs
//! of blocks, and divides the tape into lanes that take turns. Each lane moves forward through its
//! windows, so a compressed shard is inflated once, and a block is tokenised once.

mod blocks;
mod epoch;

pub(crate) use blocks::{TapeBlocks, TapeSummary, TokenBlock};
pub(crate) use epoch::EpochTape;

use super::blocks::BlockRef;
use super::index_map::{IndexMap, Mixed, OwnLanes, Pass, Pick, SharedMap, Traits};
use super::lanes::BlockShuffle;
use crate::error::{Error, Result};
use crate::rng::{Key, Purpose};
use crate::sync::lock;
use epoch::Geometry;
use std::sync::{Arc, Mutex};

/// What all windows hold together by default, at [`TOKEN_BYTES`] a token.
const WINDOW_BYTES: u64 = 256 << 20;
pub(crate) const TOKEN_BYTES: u64 = 4;
/// The indices of one corpus stay below this, so that thousands of corpora can be joined.
const MAX_INDICES: u64 = 1 << 50;

/// A shuffled tape's rows are new in each epoch, so an index counts on through the epochs. It then
/// says by itself what its row holds.
pub(crate) struct Tape {
    blocks: Arc<TapeBlocks>,
    geometry: Geometry,
    seed: Option<u64>,
    /// A step can lie across the end of an epoch, and a stand-in can come from a third.
    recent: Mutex<Vec<(u64, Arc<EpochTape>)>>,
}

impl Tape {
    /// `rows` rows in file order, of which there is at least one.
    pub fn new(blocks: Arc<TapeBlocks>, width: u64, rows: u64) -> Self {
        let geometry = Geometry { width, rows, lanes: 1, window: 1 };
        Self { blocks, geometry, seed: None, recent: Mutex::default() }
    }

    pub fn shuffled(&self, settings: BlockShuffle) -> Result<Self> {
        settings.check()?;
        let lanes = settings.lanes.map_or_else(|| self.usual_lanes(), |lanes| lanes as u64);
        let lanes = lanes.min(self.geometry.rows);
        let window = (settings.window_bytes.unwrap_or(WINDOW_BYTES) / TOKEN_BYTES / lanes).max(1);
        let geometry = Geometry { lanes, window, ..self.geometry };
        let (blocks, seed) = (self.blocks.clone(), Some(settings.seed));
        Ok(Self { blocks, geometry, seed, recent: Mutex::default() })
    }

    /// Each lane tokenises one block that another does too, and inflates a part of one shard to
    /// reach its start. Inflating is the cheaper of the two, so 8 lanes are worth that anyway.
    fn usual_lanes(&self) -> u64 {
        let TapeSummary { typical_block, has_forward_shards, .. } = self.blocks.summary;
        let by_shards = if has_forward_shards { (self.runs() / 5).max(8) } else { u64::MAX };
        1 << by_shards.min(self.blocks.tokens() / typical_block / 8).clamp(1, 64).ilog2()
    }

    fn runs(&self) -> u64 {
        self.blocks.runs.len() as u64 - 1
    }

    /// After so many epochs the orders repeat.
    fn cycle(&self) -> u64 {
        if self.seed.is_some() { (MAX_INDICES / self.geometry.rows).max(1) } else { 1 }
    }

    pub fn indices(&self) -> u64 {
        self.cycle() * self.geometry.rows
    }

    /// The tape of an index's epoch, and its row there.
    pub fn find(&self, index: u64) -> (Arc<EpochTape>, u64) {
        let (epoch, row) = (index / self.geometry.rows, index % self.geometry.rows);
        let mut recent = lock(&self.recent);
        if let Some(known) = recent.iter().find(|known| known.0 == epoch) {
            return (known.1.clone(), row);
        }
        let key = self.seed.map(|seed| Key::new(seed, epoch, Purpose::Order));
        let tape = Arc::new(EpochTape::new(self.blocks.clone(), self.geometry, key));
        recent.truncate(2);
        recent.insert(0, (epoch, tape.clone()));
        (tape, row)
    }
}

fn no_identity() -> Error {
    Error::config("the rows of shuffled text are new in each epoch, so none can be singled out")
        .help("keep validation text in files of its own")
}

impl IndexMap for Tape {
    fn len(&self) -> u64 {
        self.geometry.rows
    }

    fn pick(&self, pass: Pass, number: u64) -> Pick {
        let Geometry { rows, lanes, .. } = self.geometry;
        let lane = number % lanes;
        let row = self.geometry.first_row(lane) + number / lanes;
        // The cell lasts for the epoch, and the source keeps the lane's window in it.
        let block = BlockRef {
            lane,
            // Lanes that follow each other then go to different ranks, so each rank keeps the same
            // lanes even if a step has more rows of some than of others.
            turn: (lane as u32).reverse_bits(),
            window: (pass.epoch, 0),
            piece: 0..0,
            part: 0,
            track: 0..u64::MAX,
        };
        Pick { index: pass.epoch % self.cycle() * rows + row, identity: row, block: Some(block) }
    }

    fn traits(&self) -> Traits {
        let fixed = Traits::fixed(self.geometry.rows);
        match self.seed {
            None => fixed,
            Some(_) => Traits { mixing: Mixed::InLanes, identities: None, ..fixed.redrawn() },
        }
    }

    fn own_lanes(&self) -> Option<OwnLanes> {
        let Geometry { lanes, window, .. } = self.geometry;
        let TapeSummary { typical_block, has_forward_shards, runs_hash, .. } = self.blocks.summary;
        let shuffle =
            |_| format!("text {runs_hash:016x} in {lanes} lanes, windows of {window} tokens");
        Some(OwnLanes {
            count: lanes,
            shuffle: self.seed.map(shuffle),
            bytes: self.blocks.tokens().saturating_mul(TOKEN_BYTES),
            block_rows: typical_block as f64 / self.geometry.width as f64,
            forward_shards: has_forward_shards.then(|| self.runs()),
        })
    }

    fn fingerprint(&self, source: u64) -> u64 {
        let Geometry { lanes, window, .. } = self.geometry;
        let shuffle = |seed| [seed, lanes, window, self.blocks.summary.runs_hash];
        self.seed.into_iter().flat_map(shuffle).fold(Key::from_bits(source), Key::with).bits()
    }

    fn undo_moves(&self) -> Result<SharedMap> {
        Err(no_identity())
    }

    fn restrict(&self, _: &[u64]) -> Result<SharedMap> {
        Err(no_identity())
    }
}
