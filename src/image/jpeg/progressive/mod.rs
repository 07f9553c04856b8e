//! From a progressive JPEG's scans to the coefficients of one rectangle of MCUs.
//!
//! Each scan is read down to the rectangle's last row. Of a block outside the rectangle, only a mask
//! of the coefficients that are not zero is kept, since later scans cannot be followed without it.
//!
//! `None` means that the data is irregular. The library decoder then has the last word on it.

mod ac;
mod dc;
mod plane;
mod reader;
mod table;

use super::bitstream::Bitstream;
use super::frame::Frame;
use super::scan_header::ScanHeader;
use crate::error::Result;
use plane::BlockPlane;
use std::ops::Range;
use table::Table;

/// Each scan visits every block, however few bits it has. The library decoder has the same limit.
const MAX_SCANS: usize = 100;
/// Unless this many first coefficients are complete, libjpeg smooths the blocks.
const SMOOTHED: usize = 10;

/// A thread's reusable memory.
#[derive(Default)]
pub(super) struct Progressive {
    planes: [BlockPlane; 3],
    tables: [Table; 3],
}

/// For each component and coefficient, the lowest bit that the scans so far have given.
struct Progression([[Option<u8>; 64]; 3]);

impl Progression {
    /// Fails unless `scan` goes on where those before it have stopped.
    fn advance(&mut self, scan: &ScanHeader) -> Option<()> {
        let is_dc = scan.band.start == 0;
        let has_shape = if is_dc { scan.band.end == 1 } else { scan.components.len() == 1 };
        let has_one_bit = scan.high_bit == 0 || scan.high_bit == scan.low_bit + 1;
        (has_shape && has_one_bit && scan.low_bit <= 13).then_some(())?;
        let before = Some(scan.high_bit).filter(|&bit| bit > 0);
        for component in &scan.components {
            let known = &mut self.0[component.number];
            let follows = known[scan.band.clone()].iter().all(|&bit| bit == before);
            (follows && (is_dc || known[0].is_some())).then_some(())?;
            known[scan.band.clone()].fill(Some(scan.low_bit));
        }
        Some(())
    }

    fn is_complete(&self, components: usize) -> bool {
        self.0[..components].iter().all(|known| known[..SMOOTHED] == [Some(0); SMOOTHED])
    }
}

impl Progressive {
    pub fn bytes(&self) -> usize {
        self.planes.iter().map(BlockPlane::bytes).sum()
    }

    /// `mcus` has the rectangle's columns and rows. Gives whether all that it read was regular.
    pub fn decode(
        &mut self,
        frame: &Frame,
        mcus: [&Range<usize>; 2],
        stream: &mut Bitstream,
    ) -> Result<bool> {
        // A block takes at least a bit, so a header alone cannot ask for much memory.
        if frame.size.pixels() / 64 > 8 * frame.first_scan.data.len() {
            return Ok(false);
        }
        for (plane, component) in self.planes.iter_mut().zip(&frame.components) {
            plane.reset(frame, component, mcus)?;
        }
        Ok(self.scans(frame, mcus[1].end, stream).is_some())
    }

    fn scans(&mut self, frame: &Frame, mcu_rows: usize, stream: &mut Bitstream) -> Option<()> {
        let (mut scan, mut progression) = (frame.first_scan.clone(), Progression([[None; 64]; 3]));
        for _ in 0..MAX_SCANS {
            progression.advance(&scan)?;
            let (rest, Self { planes, tables }) = (stream.read(scan.data), &mut *self);
            match scan.band.start {
                0 => dc::decode(frame, mcu_rows, &scan, stream, tables, planes),
                _ => ac::decode(
                    &scan,
                    stream,
                    &mut tables[0],
                    &mut planes[scan.components[0].number],
                ),
            }?;
            if stream.is_closed {
                return progression.is_complete(frame.components.len()).then_some(());
            }
            scan = ScanHeader::find(rest, scan.settings)?;
        }
        None
    }

    /// A component's blocks in the rectangle, row by row. Each has its coefficients in zigzag order.
    pub fn coefficients(&self, component: usize) -> &[i16] {
        self.planes[component].coefficients.as_flattened()
    }
}
