//! The headers of a JPEG that the project's own decoder takes: sequential, 8-bit, Huffman-coded,
//! grey or YCbCr, and in one scan. It passes on any other, and on anything irregular.

use super::markers::Jpeg;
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

pub(super) struct Component<'a> {
    /// Its sampling factors: its blocks in an MCU, horizontally and vertically.
    pub blocks: [usize; 2],
    /// How many pixels each of its samples covers, horizontally and vertically: 2 and 2 for the
    /// chroma of 4:2:0.
    pub subsampling: [usize; 2],
    /// Its quantisation table, row by row.
    pub quant_table: [u16; 64],
    /// Its DC and AC Huffman tables as a DHT segment has them: 16 counts, and then the symbols.
    pub huffman_tables: [&'a [u8]; 2],
}

/// An MCU, or minimum coded MCU, is the blocks of all components for one patch of pixels.
pub(in crate::image) struct Frame<'a> {
    pub(super) size: Size,
    pub(super) components: Vec<Component<'a>>,
    /// The pixels of an MCU, and the MCUs of the picture.
    pub(super) mcu: Size,
    pub(super) mcus: Size,
    /// The MCUs between restart markers, or else all of them.
    pub(super) restart_interval: usize,
    /// The rest of the file, from the first coded byte.
    pub(super) data: &'a [u8],
}

#[derive(Default)]
struct Tables<'a> {
    quant_table: [Option<[u16; 64]>; 4],
    huffman_tables: [[Option<&'a [u8]>; 4]; 2],
}

impl<'a> Tables<'a> {
    fn read_dqt(&mut self, mut body: &[u8]) -> Option<()> {
        while let Some(&kind) = body.split_off_first() {
            let (width, mut quant_table) = (*[1, 2].get(usize::from(kind >> 4))?, [0; 64]);
            for (step, place) in body.split_off(..64 * width)?.chunks_exact(width).zip(ZIGZAG) {
                quant_table[usize::from(place)] =
                    step.iter().fold(0, |step, &byte| step << 8 | u16::from(byte));
            }
            *self.quant_table.get_mut(usize::from(kind & 15))? = Some(quant_table);
        }
        Some(())
    }

    fn read_dht(&mut self, mut body: &'a [u8]) -> Option<()> {
        while let Some(&kind) = body.split_off_first() {
            let symbols: usize = body.get(..16)?.iter().map(|&count| usize::from(count)).sum();
            let code = body.split_off(..16 + symbols).filter(|_| symbols <= 256)?;
            *self
                .huffman_tables
                .get_mut(usize::from(kind >> 4))?
                .get_mut(usize::from(kind & 15))? = Some(code);
        }
        Some(())
    }
}

impl<'a> Frame<'a> {
    pub fn new(jpeg: &Jpeg<'a>) -> Option<Self> {
        let (mut tables, mut listed, mut restart_interval) = (Tables::default(), None, 0);
        let (mut is_jfif, mut transform) = (false, None);
        for &(marker, segment) in &jpeg.segments {
            match (marker, &segment[2..]) {
                (0xc0 | 0xc1, [_, _, _, _, _, count, list @ ..])
                    if list.len() == 3 * usize::from(*count) =>
                {
                    listed = Some(list.as_chunks::<3>().0);
                }
                (0xc4, body) => tables.read_dht(body)?,
                (0xdb, body) => tables.read_dqt(body)?,
                (0xdd, &[high, low]) => restart_interval = u16::from_be_bytes([high, low]).into(),
                (0xe0, body) => is_jfif |= body.starts_with(b"JFIF"),
                (0xee, body) => transform = body.get(11),
                _ => return None,
            }
        }
        let listed = listed?;
        let is_usual = match (listed, transform) {
            ([_], _) => true,
            ([_, _, _], Some(&transform)) => transform == 1,
            ([r, g, b], None) => is_jfif || [r[0], g[0], b[0]] != *b"RGB",
            _ => false,
        };
        let (header, data) =
            jpeg.scans.split_at_checked(8 + 2 * listed.len()).filter(|_| is_usual)?;
        let [_, _, 0, len, count, scanned @ .., 0, 63, 0] = header else { return None };
        if (usize::from(*len), usize::from(*count)) != (header.len() - 2, listed.len()) {
            return None;
        }

        let mut components = Vec::new();
        for (&[id, sampling, quant_table], &[scanned_id, huffman_tables]) in
            listed.iter().zip(scanned.as_chunks().0)
        {
            let blocks = [sampling >> 4, sampling & 15].map(usize::from);
            (id == scanned_id && blocks.iter().all(|count| (1..=4).contains(count)))
                .then_some(())?;
            let code = |class: usize, number: u8| {
                *tables.huffman_tables[class].get(usize::from(number))?
            };
            components.push(Component {
                blocks: if listed.len() == 1 { [1, 1] } else { blocks },
                subsampling: [1, 1],
                quant_table: (*tables.quant_table.get(usize::from(quant_table))?)?,
                huffman_tables: [code(0, huffman_tables >> 4)?, code(1, huffman_tables & 15)?],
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
        let restart_interval = if restart_interval == 0 { mcus.pixels() } else { restart_interval };
        Some(Self { size, components, mcu, mcus, restart_interval, data })
            .filter(|frame| frame.blocks_per_mcu() <= 10)
    }

    pub(super) fn blocks_per_mcu(&self) -> usize {
        self.components.iter().map(|component| component.blocks[0] * component.blocks[1]).sum()
    }

    /// Whether it can be decoded at a half, a quarter or an eighth of its size.
    pub fn can_reduce(&self) -> bool {
        self.components.iter().all(|component| !component.subsampling.contains(&3))
    }
}
