//! The scans of each block's first coefficient.

use super::plane::BlockPlane;
use super::reader::Reader;
use super::table::Table;
use crate::image::jpeg::bitstream::{Bitstream, peek};
use crate::image::jpeg::frame::Frame;
use crate::image::jpeg::scan_header::ScanHeader;
use crate::simd::dispatch;

/// Reads the scan down to row `mcu_rows` of the frame's MCUs.
pub(super) fn decode(
    frame: &Frame,
    mcu_rows: usize,
    scan: &ScanHeader,
    stream: &Bitstream,
    tables: &mut [Table; 3],
    planes: &mut [BlockPlane; 3],
) -> Option<()> {
    let (is_first, low_bit) = (scan.high_bit == 0, scan.low_bit);
    let ([width, height], rows) = match &scan.components[..] {
        [alone] => (planes[alone.number].blocks, planes[alone.number].rows_to_read()),
        _ => ([frame.mcus.width, frame.mcus.height], mcu_rows),
    };
    // For each block of an MCU: its component, that one's blocks in an MCU, and its place among them.
    let mut blocks = Vec::new();
    for component in &scan.components {
        let number = component.number;
        if is_first {
            tables[number].build(component.huffman_tables[0]?, false, 15)?;
        }
        let size =
            if scan.components.len() == 1 { [1, 1] } else { frame.components[number].blocks };
        blocks.extend((0..size[0] * size[1]).map(|n| (number, size, [n % size[0], n / size[0]])));
    }

    let (mut reader, mut last) = (Reader::new(scan, stream, width * height)?, [0i16; 3]);
    dispatch!(progressive_dc, |_| {
        for y in 0..rows {
            for x in 0..width {
                if reader.next_mcu()? {
                    last = [0; 3];
                }
                let (window, mut place) = reader.window()?;
                for &(number, size, within) in &blocks {
                    let bits = peek(window, place);
                    let value = if is_first {
                        let symbol = tables[number].get(bits, bits)?;
                        place += usize::from(symbol.len);
                        last[number] = last[number].wrapping_add(symbol.value(bits));
                        last[number]
                    } else {
                        place += 1;
                        (bits >> 63) as i16
                    };
                    let BlockPlane { kept, coefficients, .. } = &mut planes[number];
                    if let Some(own) = kept.place(x * size[0] + within[0], y * size[1] + within[1])
                    {
                        coefficients[own][0] |= value << low_bit;
                    }
                }
                reader.leave_window(place);
            }
        }
        reader.finish()
    })
}
