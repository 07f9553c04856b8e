//! The place within a progressive scan.

use crate::image::jpeg::bitstream::{Bitstream, REACH};
use crate::image::jpeg::scan_header::ScanHeader;

pub(super) struct Reader<'a> {
    bytes: &'a [u8],
    /// Where each restart interval ends, from the present one on.
    ends: &'a [usize],
    restart_interval: usize,
    until_restart: usize,
    pub bit: usize,
}

impl<'a> Reader<'a> {
    /// For a scan of `mcus` in all.
    pub fn new(scan: &ScanHeader, stream: &'a Bitstream, mcus: usize) -> Option<Self> {
        let (restart_interval, ends) = (scan.restart_interval(mcus), &stream.bounds[1..]);
        let until_restart = restart_interval;
        (ends.len() == mcus.div_ceil(restart_interval)).then_some(Self {
            bytes: &stream.bytes,
            ends,
            restart_interval,
            until_restart,
            bit: 0,
        })
    }

    /// Begins an MCU, and gives whether a restart marker comes before it.
    #[inline(always)]
    pub fn next_mcu(&mut self) -> Option<bool> {
        let restarts = self.until_restart == 0;
        if restarts {
            // An interval ends in less than a byte of padding.
            self.bit = self.bit.next_multiple_of(8);
            (self.bit == *self.ends.split_off_first()?).then_some(())?;
            self.until_restart = self.restart_interval;
        }
        self.until_restart -= 1;
        Some(restarts)
    }

    /// The bytes that the next block can reach, and the bit at which it begins in them.
    #[inline(always)]
    pub fn window(&self) -> Option<(&'a [u8; REACH], usize)> {
        Some((self.bytes.get(self.bit / 8..)?.first_chunk()?, self.bit % 8))
    }

    /// Moves on to bit number `place` of the last window.
    #[inline(always)]
    pub fn leave_window(&mut self, place: usize) {
        self.bit = self.bit / 8 * 8 + place;
    }

    /// Fails if it has read past the data.
    pub fn finish(self) -> Option<()> {
        (self.bit <= *self.ends.first()?).then_some(())
    }
}
