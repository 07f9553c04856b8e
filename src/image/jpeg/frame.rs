//! The headers of a JPEG that the project's own decoder takes: 8-bit, Huffman-coded, grey or YCbCr,
//! and progressive or in one scan. It passes on any other, and on anything irregular.

use super::markers::Jpeg;
use super::scan_header::{ScanHeader, ScanSettings};
use crate::image::geometry::Size;

/// The natural (row by row) index of each coefficient in zigzag order.
pub(super) const ZIGZAG: [u8; 64] = {
    let (mut places, mut next, mut diagonal) = ([0; 64], 0, 0u8);
    while diagonal < 15 {
        let mut step = 0;
        while step <= diagonal {
            let row = if diagonal % 2 == 1 { step } else { diagonal - step };
            if row < 8 && diagonal - row < 8 {
                (places[next], next) = (8 * row + diagonal - row, next + 1);
            }
            step += 1;
        }
        diagonal += 1;
    }
    places
};

pub(super) struct Component {
    /// Its sampling factors: its blocks in an MCU, horizontally and vertically.
    pub blocks: [usize; 2],
    /// How many pixels each of its samples covers, horizontally and vertically: 2 and 2 for the
    /// chroma of 4:2:0.
    pub subsampling: [usize; 2],
    /// Its quantisation table, in zigzag order.
    pub quant_table: [u16; 64],
}

/// An MCU, or minimum coded unit, is the blocks of all components for one patch of pixels.
pub(in crate::image) struct Frame<'a> {
    pub(super) size: Size,
    pub(super) components: Vec<Component>,
    /// The pixels of an MCU, and the MCUs of the picture.
    pub(super) mcu: Size,
    pub(super) mcus: Size,
    pub is_progressive: bool,
    pub(super) first_scan: ScanHeader<'a>,
}

fn read_dqt(mut body: &[u8], tables: &mut [Option<[u16; 64]>; 4]) -> Option<()> {
    while let Some(&kind) = body.split_off_first() {
        let (width, mut quant_table) = (*[1, 2].get(usize::from(kind >> 4))?, [0; 64]);
        for (step, out) in body.split_off(..64 * width)?.chunks_exact(width).zip(&mut quant_table) {
            *out = step.iter().fold(0, |step, &byte| step << 8 | u16::from(byte));
        }
        *tables.get_mut(usize::from(kind & 15))? = Some(quant_table);
    }
    Some(())
}

impl<'a> Frame<'a> {
    pub fn new(jpeg: &Jpeg<'a>) -> Option<Self> {
        let (mut quant_tables, mut settings, mut listed) =
            ([None; 4], ScanSettings::default(), None);
        let (mut is_jfif, mut transform) = (false, None);
        for &(marker, segment) in &jpeg.segments {
            match (marker, &segment[2..]) {
                (0xc0..=0xc2, [_, _, _, _, _, count, list @ ..])
                    if list.len() == 3 * usize::from(*count) =>
                {
                    listed = Some(list.as_chunks::<3>().0);
                }
                (0xdb, body) => read_dqt(body, &mut quant_tables)?,
                (0xe0, body) => is_jfif |= body.starts_with(b"JFIF"),
                (0xee, body) => transform = body.get(11),
                (marker, body) => settings.read(marker, body)?,
            }
        }
        let listed = listed?;
        let is_usual = match (listed, transform) {
            ([_], _) => true,
            ([_, _, _], Some(&transform)) => transform == 1,
            ([r, g, b], None) => is_jfif || [r[0], g[0], b[0]] != *b"RGB",
            _ => false,
        };
        settings.components = listed;
        let first_scan = ScanHeader::find(jpeg.scans, settings).filter(|_| is_usual)?;
        let is_whole = first_scan.components.len() == listed.len()
            && (&first_scan.band, first_scan.high_bit, first_scan.low_bit) == (&(0..64), 0, 0);
        (is_whole || jpeg.progressive).then_some(())?;

        let mut components = Vec::new();
        for &[_, sampling, quant_table] in listed {
            let blocks = [sampling >> 4, sampling & 15].map(usize::from);
            blocks.iter().all(|count| (1..=4).contains(count)).then_some(())?;
            components.push(Component {
                blocks: if listed.len() == 1 { [1, 1] } else { blocks },
                subsampling: [1, 1],
                quant_table: (*quant_tables.get(usize::from(quant_table))?)?,
            });
        }
        let max_sampling = [0, 1].map(|axis| {
            components.iter().map(|component| component.blocks[axis]).fold(1, usize::max)
        });
        for Component { blocks, subsampling, .. } in &mut components {
            *subsampling = [0, 1].map(|axis| max_sampling[axis] / blocks[axis]);
            (0..2).all(|axis| max_sampling[axis] % blocks[axis] == 0).then_some(())?;
        }
        let (size, mcu) =
            (jpeg.size, Size { width: 8 * max_sampling[0], height: 8 * max_sampling[1] });
        let mcus = Size {
            width: size.width.div_ceil(mcu.width),
            height: size.height.div_ceil(mcu.height),
        };
        Some(Self { size, components, mcu, mcus, is_progressive: jpeg.progressive, first_scan })
            .filter(|frame| frame.blocks_per_mcu() <= 10)
    }

    pub(super) fn blocks_per_mcu(&self) -> usize {
        self.components.iter().map(|component| component.blocks[0] * component.blocks[1]).sum()
    }

    /// Whether it can be decoded at a half, a quarter or an eighth of its size.
    pub fn can_reduce(&self) -> bool {
        !self.is_progressive
            && self.components.iter().all(|component| !component.subsampling.contains(&3))
    }
}
