//! Reads ranges of a compressed shard.

use crate::error::Result;
use crate::format::compression::Decompressor;
use crate::format::index::stale;
use bytes::Bytes;
use std::collections::VecDeque;
use std::io::{self, Read};
use std::ops::Range;

/// A decompressor, and the content that it has just passed: steps that run at once ask out of order.
#[derive(Default)]
pub(super) struct SlidingWindow {
    decompressor: Option<Decompressor>,
    behind: VecDeque<u8>,
}

impl SlidingWindow {
    const KEPT: u64 = 32 << 20;

    /// It blocks. A range far behind the last one makes it start again from the shard's beginning.
    pub fn read(
        &mut self,
        range: Range<u64>,
        open: impl FnOnce() -> Result<Decompressor>,
    ) -> Result<Bytes> {
        let reaches = |decompressor: &Decompressor| {
            decompressor.position - self.behind.len() as u64 <= range.start
        };
        let mut decompressor = match self.decompressor.take().filter(reaches) {
            Some(decompressor) => decompressor,
            None => {
                self.behind.clear();
                open()?
            }
        };
        while decompressor.position < range.end {
            let keep_from = range.start.min(decompressor.position.saturating_sub(Self::KEPT));
            let first = decompressor.position - self.behind.len() as u64;
            self.behind.drain(..keep_from.saturating_sub(first) as usize);
            if io::copy(&mut decompressor.by_ref().take(256 << 10), &mut self.behind)? == 0 {
                return Err(stale(format!("the content ends at byte {}", decompressor.position)));
            }
        }
        let first = decompressor.position - self.behind.len() as u64;
        self.decompressor = Some(decompressor);
        let wanted =
            self.behind.range((range.start - first) as usize..(range.end - first) as usize);
        Ok(wanted.copied().collect::<Vec<_>>().into())
    }
}
