//! A gzipped shard, which can only be read forwards.

use crate::error::{Error, Result};
use crate::store::Reader;
use bytes::Bytes;
use flate2::read::MultiGzDecoder;
use std::collections::VecDeque;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

pub(super) struct Inflater {
    decoder: MultiGzDecoder<Box<dyn Reader>>,
    position: u64,
}

impl Inflater {
    pub fn new(file: Box<dyn Reader>) -> Self {
        Self { decoder: MultiGzDecoder::new(file), position: 0 }
    }
}

impl Read for Inflater {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let read = self.decoder.read(out).map_err(|error| {
            io::Error::other(error.downcast::<Error>().unwrap_or_else(|error| {
                let place = self.position;
                Error::corrupt(format!(
                    "its gzip data is truncated or damaged after {place} bytes of content: {error}"
                ))
            }))
        })?;
        self.position += read as u64;
        Ok(read)
    }
}

impl Seek for Inflater {
    /// Stops at the end, so that a truncated archive shows as one.
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let skip = match to {
            SeekFrom::Current(by @ 0..) => by as u64,
            SeekFrom::End(0) => u64::MAX,
            _ => return Err(io::ErrorKind::Unsupported.into()),
        };
        io::copy(&mut self.take(skip), &mut io::sink())?;
        Ok(self.position)
    }
}

/// A place in a shard, and the content just before it: steps that run at once ask out of order.
#[derive(Default)]
pub(super) struct Cursor {
    inflater: Option<Inflater>,
    behind: VecDeque<u8>,
}

impl Cursor {
    const KEPT: u64 = 32 << 20;

    /// Blocks. A range far behind the last one makes it start again from the shard's beginning.
    pub fn read(
        &mut self,
        range: Range<u64>,
        open: impl FnOnce() -> Result<Box<dyn Reader>>,
    ) -> Result<Bytes> {
        let reaches =
            |inflater: &Inflater| inflater.position - self.behind.len() as u64 <= range.start;
        let mut inflater = match self.inflater.take().filter(reaches) {
            Some(inflater) => inflater,
            None => {
                self.behind.clear();
                Inflater::new(open()?)
            }
        };
        while inflater.position < range.end {
            let keep_from = range.start.min(inflater.position.saturating_sub(Self::KEPT));
            let first = inflater.position - self.behind.len() as u64;
            self.behind.drain(..keep_from.saturating_sub(first) as usize);
            if io::copy(&mut inflater.by_ref().take(256 << 10), &mut self.behind)? == 0 {
                return Err(crate::source::records::indexer::stale(format!(
                    "the content ends at byte {}",
                    inflater.position
                )));
            }
        }
        let first = inflater.position - self.behind.len() as u64;
        self.inflater = Some(inflater);
        let wanted =
            self.behind.range((range.start - first) as usize..(range.end - first) as usize);
        Ok(wanted.copied().collect::<Vec<_>>().into())
    }
}
