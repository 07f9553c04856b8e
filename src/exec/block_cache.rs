//! Keeps the blocks that the order is passing through, so that each is read once.

use crate::plan::{BlockRef, Entry, Slice};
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

/// The lanes of one part of a joined dataset.
struct Part {
    track: Range<u64>,
    /// Whether another part has begun on its track.
    is_finished: bool,
    lanes: HashMap<u64, Vec<Window>>,
}

/// The current windows of each lane that this rank has touched. Steps are entered in plan order. A
/// piece is freed when its lane has moved on and the steps that use it are done.
#[derive(Default)]
pub(crate) struct BlockCache {
    parts: HashMap<u64, Part>,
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
        let cell = |entry: &Entry| {
            let block = entry.block.as_ref()?;
            let is_late =
                slice.stretch.as_ref().is_some_and(|stretch| entry.position < stretch.start);
            (!(is_late && self.has_left(block))).then(|| self.cell(block))
        };
        let cells = slice.entries.iter().map(cell).collect();
        let may_return_to = |window: &Window| {
            slice
                .stretch
                .as_ref()
                .is_some_and(|stretch| (stretch.start..=stretch.end).contains(&window.used_until))
        };
        self.parts.retain(|_, part| {
            !part.is_finished || part.lanes.values().flatten().any(may_return_to)
        });
        cells
    }

    /// Whether the block's lane has moved on, so that one row would bring a whole piece back.
    fn has_left(&self, block: &BlockRef) -> bool {
        let windows = self.parts.get(&block.part).and_then(|part| part.lanes.get(&block.lane));
        windows.is_some_and(|windows| windows.iter().all(|window| window.id > block.window))
    }

    pub fn cell(&mut self, block: &BlockRef) -> Arc<BlockCell> {
        if !self.parts.contains_key(&block.part) {
            for Part { track, is_finished, .. } in self.parts.values_mut() {
                *is_finished |= track.start < block.track.end && block.track.start < track.end;
            }
        }
        let begun =
            || Part { track: block.track.clone(), is_finished: false, lanes: HashMap::new() };
        let part = self.parts.entry(block.part).or_insert_with(begun);
        let windows = part.lanes.entry(block.lane).or_default();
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
