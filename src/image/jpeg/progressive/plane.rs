//! What the scans have given of one component's blocks.

use crate::error::Result;
use crate::image::geometry::Size;
use crate::image::jpeg::frame::{Component, Frame};
use crate::image::plane::ensure_len;
use std::ops::Range;

#[derive(Default)]
pub(super) struct BlockPlane {
    /// The columns and rows of blocks in a scan of this component alone, which has no padding.
    pub blocks: [usize; 2],
    pub kept: KeptBlocks,
    /// Those of the blocks that are kept, in zigzag order.
    pub coefficients: Vec<[i16; 64]>,
    /// For each block down to the last that is kept, a bit for each coefficient that is not zero.
    pub nonzero: Vec<u64>,
}

#[derive(Clone, Default)]
pub(super) struct KeptBlocks {
    pub columns: Range<usize>,
    pub rows: Range<usize>,
}

impl KeptBlocks {
    /// A block's place among them, if it is one.
    #[inline(always)]
    pub fn place(&self, column: usize, row: usize) -> Option<usize> {
        let Self { columns, rows } = self;
        let (x, y) = (column.wrapping_sub(columns.start), row.wrapping_sub(rows.start));
        (x < columns.len() && y < rows.len()).then(|| y * columns.len() + x)
    }
}

impl BlockPlane {
    /// Makes all blocks zero, and keeps those in the columns and rows of `mcus`.
    pub fn reset(
        &mut self,
        frame: &Frame,
        own: &Component,
        mcus: [&Range<usize>; 2],
    ) -> Result<()> {
        let Size { width, height } = frame.size;
        self.blocks = [0, 1].map(|axis| [width, height][axis].div_ceil(8 * own.subsampling[axis]));
        let [columns, rows] = [0, 1]
            .map(|axis| mcus[axis].start * own.blocks[axis]..mcus[axis].end * own.blocks[axis]);
        ensure_len(&mut self.coefficients, columns.len() * rows.len())?.as_flattened_mut().fill(0);
        ensure_len(&mut self.nonzero, self.blocks[0] * rows.end)?.fill(0);
        self.kept = KeptBlocks { columns, rows };
        Ok(())
    }

    /// The rows that a scan of this component alone must read.
    pub fn rows_to_read(&self) -> usize {
        self.blocks[1].min(self.kept.rows.end)
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.coefficients[..]) + size_of_val(&self.nonzero[..])
    }
}
