//! Keeps the blocks that the order is passing through, so that each is read once.

use crate::plan::{BlockRef, Slice};
use std::any::Any;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

/// The memory for a piece of a block, which the first row that needs it fills.
pub(crate) struct BlockCell {
    /// The source's indices that it holds.
    pub piece: Range<u64>,
    pub content: futures::lock::Mutex<Option<Arc<dyn Any + Send + Sync>>>,
}

struct Window {
    /// The epoch, and a number within it.
    id: (u64, u64),
    /// The end of the last stretch that used it.
    used_until: u64,
    pieces: HashMap<Range<u64>, Arc<BlockCell>>,
}

/// The current windows of each lane that this rank has touched. Steps are entered in plan order. A
/// piece is freed when its lane has moved on and the steps that use it are done.
#[derive(Default)]
pub(crate) struct BlockCache {
    lanes: HashMap<u64, Vec<Window>>,
    /// The current step's [stretch](Slice::stretch).
    stretch: Option<Range<u64>>,
}

impl BlockCache {
    pub fn keeping_all() -> Self {
        Self { stretch: Some(0..0), ..Self::default() }
    }

    /// The cell of each of the step's rows. It is empty if the order does not stay in blocks.
    pub fn cells(&mut self, slice: &Slice) -> Vec<Option<Arc<BlockCell>>> {
        if slice.entries.iter().all(|entry| entry.block.is_none()) {
            return vec![];
        }
        self.stretch = slice.stretch.clone();
        slice.entries.iter().map(|entry| Some(self.cell(entry.block.as_ref()?))).collect()
    }

    pub fn cell(&mut self, block: &BlockRef) -> Arc<BlockCell> {
        let windows = self.lanes.entry(block.lane).or_default();
        // In the epoch's own order, a lane never returns to a window that it has left. Within a
        // stretch it may, so it keeps the windows that this stretch or the one before has used.
        let may_return_to = |window: &Window| match &self.stretch {
            Some(stretch) => window.id.0 == block.window.0 && window.used_until >= stretch.start,
            None => false,
        };
        windows.retain(|window| window.id == block.window || may_return_to(window));

        let known = windows.iter().position(|window| window.id == block.window);
        let place = known.unwrap_or_else(|| {
            windows.push(Window { id: block.window, used_until: 0, pieces: HashMap::new() });
            windows.len() - 1
        });
        let window = &mut windows[place];
        window.used_until = self.stretch.as_ref().map_or(0, |stretch| stretch.end);
        let empty =
            || Arc::new(BlockCell { piece: block.piece.clone(), content: Default::default() });
        window.pieces.entry(block.piece.clone()).or_insert_with(empty).clone()
    }
}
