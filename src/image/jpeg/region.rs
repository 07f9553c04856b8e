//! Decodes one rectangle of a JPEG. MCUs outside it are only passed over, and those after its
//! last are not read at all.

use super::bitstream::Bitstream;
use super::blocks::ComponentRow;
use super::entropy::{HuffmanTables, SPILL, Scan, ScanState};
use super::frame::{Component, Frame};
use super::progressive::Progressive;
use super::seek_points::{self, SeekPoints};
use super::upsample::{self, Channel};
use crate::error::Result;
use crate::image::geometry::{Rect, Size};
use crate::image::plane::{Plane, ensure_len, row_triples};
use std::ops::Range;

/// A thread's reusable memory.
#[derive(Default)]
pub(in crate::image) struct Decoder {
    stream: Bitstream,
    huffman_tables: Option<HuffmanTables>,
    progressive: Option<Progressive>,
    coefficients: Vec<i16>,
    samples: [Vec<u8>; 3],
    spare: Vec<u8>,
}

/// Along one axis, the MCUs that hold `pixels`, or a sample that is blended into them.
fn mcus_around(frame: &Frame, axis: usize, pixels: Range<usize>) -> Range<usize> {
    let [mcu, mcus] = [frame.mcu, frame.mcus].map(|size| [size.width, size.height][axis]);
    let reach =
        usize::from(frame.components.iter().any(|component| component.subsampling[axis] > 1));
    pixels.start.saturating_sub(reach) / mcu..(pixels.end + reach).div_ceil(mcu).min(mcus)
}

/// Where each component's blocks are among the coefficients of a row of `mcus`.
fn layouts<'a>(frame: &'a Frame, mcus: usize, scale: usize) -> Vec<ComponentRow<'a>> {
    let mut before = 0;
    let layout = |component: &'a Component| {
        let [horizontal, vertical] = component.blocks;
        let (first, mcu_stride, row_stride) = match frame.is_progressive {
            true => (0, horizontal, mcus * horizontal),
            false => (before, frame.blocks_per_mcu(), horizontal),
        };
        before += horizontal * vertical;
        let shrink = component.subsampling.map(|subsampling| (scale / subsampling).max(1));
        ComponentRow { component, first, mcu_stride, row_stride, mcus, shrink }
    };
    frame.components.iter().map(layout).collect()
}

/// One component's decoded `samples`, without the padding that fills the picture's last MCUs.
/// `mcus` has the columns and the rows of MCUs that were decoded.
fn channel<'a>(
    frame: &Frame,
    layout: &ComponentRow,
    samples: &'a [u8],
    mcus: [&Range<usize>; 2],
    scale: usize,
) -> Channel<'a> {
    // At a reduced scale, subsampled chroma shrinks less than luma, and so needs less upsampling.
    let subsampling = layout.component.subsampling.map(|factor| (factor / scale).max(1));
    let picture = [frame.size.width, frame.size.height];
    let samples_in_picture = |axis: usize| picture[axis].div_ceil(scale * subsampling[axis]);
    let decoded_len = |axis: usize| {
        let samples_per_mcu = layout.mcu()[axis];
        let (start, end) = (mcus[axis].start * samples_per_mcu, mcus[axis].end * samples_per_mcu);
        end.min(samples_in_picture(axis)) - start
    };
    let size = Size { width: decoded_len(0), height: decoded_len(1) };
    Channel {
        samples: Plane { values: samples, stride: layout.stride(), size },
        subsampling,
        is_fancy: upsample::is_fancy(subsampling, samples_in_picture(0)),
    }
}

impl Decoder {
    pub fn bytes(&self) -> usize {
        self.stream.bytes.capacity()
            + self.progressive.as_ref().map_or(0, Progressive::bytes)
            + self.samples.iter().map(Vec::len).sum::<usize>()
    }

    /// Whether a regular file has no subsampling, and only blocks that real samples could give.
    #[cfg(fuzzing)]
    pub fn is_plain(&mut self, frame: &Frame) -> bool {
        let is_real = |(block, component): (&[i16], &Component)| {
            let square = |(&value, step)| (f64::from(value) * f64::from(step)).powi(2);
            block.iter().zip(component.quant_table).map(square).sum::<f64>().sqrt() <= 1200.0
        };
        if frame.blocks_per_mcu() != frame.components.len() {
            return false;
        }
        if frame.is_progressive {
            let (all, Size { width, height }) =
                (self.progressive.insert(Default::default()), frame.mcus);
            assert!(all.decode(frame, [&(0..width), &(0..height)], &mut self.stream).unwrap());
            return frame.components.iter().enumerate().all(|(number, component)| {
                all.coefficients(number).chunks(64).all(|block| is_real((block, component)))
            });
        }
        self.stream.read(frame.first_scan.data);
        let scan =
            Scan::new(frame, &self.stream, self.huffman_tables.get_or_insert_default()).unwrap();
        let len = 64 * frame.mcus.pixels() * frame.blocks_per_mcu();
        let mut all = vec![0; len + SPILL];
        scan.decode(&mut ScanState::default(), frame.mcus.pixels(), &mut all, false).unwrap();
        all[..len].chunks(64).zip(frame.components.iter().cycle()).all(is_real)
    }

    /// Up to `max_points` places for later visits to begin at, if the whole file is regular.
    pub fn points(&mut self, frame: &Frame, max_points: usize) -> Option<Vec<[u8; 8]>> {
        self.stream.read(frame.first_scan.data);
        seek_points::find(
            &Scan::new(frame, &self.stream, self.huffman_tables.get_or_insert_default())?,
            frame.mcus.pixels(),
            max_points,
        )
    }

    /// Writes the three planes of `region`, of the picture at one `scale`th of its size, into `out`.
    /// Gives false, with any content there, if it meets anything irregular.
    pub fn decode(
        &mut self,
        frame: &Frame,
        (region, scale): (Rect, usize),
        points: SeekPoints,
        out: &mut [u8],
    ) -> Result<bool> {
        let columns =
            mcus_around(frame, 0, region.left * scale..(region.left + region.width) * scale);
        let rows = mcus_around(frame, 1, region.top * scale..(region.top + region.height) * scale);
        let layouts = layouts(frame, columns.len(), scale);
        for (layout, samples) in layouts.iter().zip(&mut self.samples) {
            ensure_len(samples, layout.stride() * layout.mcu()[1] * rows.len())?;
        }
        let is_regular = match frame.is_progressive {
            true => self.progressive(frame, [&columns, &rows], &layouts),
            false => self.sequential(frame, [&columns, &rows], &layouts, points),
        };
        if !is_regular? {
            return Ok(false);
        }

        let channel = |number: usize| {
            channel(frame, &layouts[number], &self.samples[number], [&columns, &rows], scale)
        };
        let (left, top) =
            (columns.start * frame.mcu.width / scale, rows.start * frame.mcu.height / scale);
        let region = Rect { left: region.left - left, top: region.top - top, ..region };
        if layouts.len() == 3 {
            upsample::to_rgb([0, 1, 2].map(channel), region, out);
        } else {
            let rows = channel(0).samples.part(region).rows().zip(row_triples(out, region.width));
            rows.for_each(|(grey, outs)| {
                outs.into_iter().for_each(|out| out.copy_from_slice(grey))
            });
        }
        Ok(true)
    }

    /// Fills the samples of these columns and rows of MCUs.
    fn sequential(
        &mut self,
        frame: &Frame,
        [columns, rows]: [&Range<usize>; 2],
        layouts: &[ComponentRow],
        points: SeekPoints,
    ) -> Result<bool> {
        self.stream.read(frame.first_scan.data);
        let Some(scan) =
            Scan::new(frame, &self.stream, self.huffman_tables.get_or_insert_default())
        else {
            return Ok(false);
        };
        let per_block = if layouts.iter().all(|layout| layout.shrink == [8, 8]) { 1 } else { 64 };
        let coefficients = ensure_len(
            &mut self.coefficients,
            columns.len() * frame.blocks_per_mcu() * per_block + SPILL,
        )?;

        let (mcus, mut state) = (frame.mcus.pixels(), ScanState::default());
        for (number, row) in rows.clone().enumerate() {
            let start = row * frame.mcus.width + columns.start;
            // Go on from the nearest restart marker or seek point, unless decoding is already past it.
            let entries =
                [Some(scan.restart_before(start)), points.before(start, mcus), Some(state)];
            state = entries.into_iter().flatten().max_by_key(|entry| entry.mcu).unwrap_or(state);
            let decoded = scan.skip(&mut state, start).and_then(|()| {
                scan.decode(&mut state, start + columns.len(), coefficients, per_block == 1)
            });
            if decoded.is_none() {
                return Ok(false);
            }
            for (layout, samples) in layouts.iter().zip(&mut self.samples) {
                let len = layout.stride() * layout.mcu()[1];
                layout.write(
                    coefficients,
                    per_block,
                    &mut samples[number * len..][..len],
                    &mut self.spare,
                );
            }
        }
        // A file that has points was found whole when they were made.
        Ok(self.stream.is_closed || !points.0.is_empty() || scan.skip(&mut state, mcus).is_some())
    }

    /// As `sequential`.
    fn progressive(
        &mut self,
        frame: &Frame,
        mcus: [&Range<usize>; 2],
        layouts: &[ComponentRow],
    ) -> Result<bool> {
        let progressive = self.progressive.get_or_insert_default();
        if !progressive.decode(frame, mcus, &mut self.stream)? {
            return Ok(false);
        }
        for (number, (layout, samples)) in layouts.iter().zip(&mut self.samples).enumerate() {
            let len = layout.stride() * layout.mcu()[1];
            let per_row = 64 * layout.row_stride * layout.component.blocks[1];
            let rows = progressive.coefficients(number).chunks_exact(per_row).take(mcus[1].len());
            for (coefficients, out) in rows.zip(samples.chunks_exact_mut(len)) {
                layout.write(coefficients, 64, out, &mut self.spare);
            }
        }
        Ok(true)
    }
}
