//! Decodes one rectangle of a JPEG. Units outside it are only passed over, and those after its
//! last are not read at all.

use super::entropy::{Codes, Cursor, SPILL, Scan};
use super::frame::Frame;
use super::points::{self, Points};
use super::samples::Layout;
use super::stream::Stream;
use super::upsample::{self, Channel};
use crate::error::Result;
use crate::image::geometry::{Rect, Size};
use crate::image::plane::{Plane, room, row_triples};
use std::ops::Range;

/// A thread's reusable memory.
#[derive(Default)]
pub(in crate::image) struct Decoder {
    stream: Stream,
    codes: Option<Codes>,
    coefficients: Vec<i16>,
    samples: [Vec<u8>; 3],
    spare: Vec<u8>,
}

/// Along one axis, the units that hold `pixels`, or a sample that is blended into them.
fn units_around(frame: &Frame, axis: usize, pixels: Range<usize>) -> Range<usize> {
    let [unit, units] = [frame.unit, frame.units].map(|size| [size.width, size.height][axis]);
    let reach = usize::from(frame.components.iter().any(|component| component.covers[axis] > 1));
    pixels.start.saturating_sub(reach) / unit..(pixels.end + reach).div_ceil(unit).min(units)
}

impl Decoder {
    pub fn bytes(&self) -> usize {
        self.stream.bytes.capacity() + self.samples.iter().map(Vec::len).sum::<usize>()
    }

    /// Whether a regular file has no subsampling, and only blocks that real samples could give.
    #[cfg(fuzzing)]
    pub fn is_plain(&mut self, frame: &Frame) -> bool {
        self.stream.read(frame.data);
        let scan = Scan::new(frame, &self.stream, self.codes.get_or_insert_default()).unwrap();
        let len = 64 * frame.units.pixels() * frame.unit_blocks();
        let mut all = vec![0; len + SPILL];
        scan.decode(&mut Cursor::default(), frame.units.pixels(), &mut all, false).unwrap();
        frame.unit_blocks() == frame.components.len()
            && all[..len].chunks(64).zip(frame.components.iter().cycle()).all(
                |(block, component)| {
                    let squares = block
                        .iter()
                        .zip(component.steps)
                        .map(|(&value, step)| (f64::from(value) * f64::from(step)).powi(2));
                    squares.sum::<f64>().sqrt() <= 1200.0
                },
            )
    }

    /// Up to `most` places for later visits to begin at, if the whole file is regular.
    pub fn points(&mut self, frame: &Frame, most: usize) -> Option<Vec<[u8; 8]>> {
        self.stream.read(frame.data);
        points::find(
            &Scan::new(frame, &self.stream, self.codes.get_or_insert_default())?,
            frame.units.pixels(),
            most,
        )
    }

    /// Writes the three planes of `region`, of the picture at one `scale`th of its size, into `out`.
    /// Gives false, with any content there, if it meets anything irregular.
    pub fn decode(
        &mut self,
        frame: &Frame,
        (region, scale): (Rect, usize),
        points: Points,
        out: &mut [u8],
    ) -> Result<bool> {
        self.stream.read(frame.data);
        let Some(scan) = Scan::new(frame, &self.stream, self.codes.get_or_insert_default()) else {
            return Ok(false);
        };
        let columns =
            units_around(frame, 0, region.left * scale..(region.left + region.width) * scale);
        let rows = units_around(frame, 1, region.top * scale..(region.top + region.height) * scale);

        let (mut layouts, mut first, unit_blocks) = (Vec::new(), 0, frame.unit_blocks());
        for (component, samples) in frame.components.iter().zip(&mut self.samples) {
            let shrink = component.covers.map(|covers| (scale / covers).max(1));
            let layout = Layout { component, first, unit_blocks, units: columns.len(), shrink };
            room(samples, layout.stride() * layout.unit()[1] * rows.len())?;
            first += component.blocks[0] * component.blocks[1];
            layouts.push(layout);
        }
        let kept = if layouts.iter().all(|layout| layout.shrink == [8, 8]) { 1 } else { 64 };
        let coefficients =
            room(&mut self.coefficients, columns.len() * unit_blocks * kept + SPILL)?;

        let (units, mut cursor) = (frame.units.pixels(), Cursor::default());
        for (number, row) in rows.clone().enumerate() {
            let start = row * frame.units.width + columns.start;
            let known =
                [Some(scan.restart_before(start)), points.before(start, units), Some(cursor)];
            cursor = known.into_iter().flatten().max_by_key(|known| known.unit).unwrap_or(cursor);
            let decoded = scan.skip(&mut cursor, start).and_then(|()| {
                scan.decode(&mut cursor, start + columns.len(), coefficients, kept == 1)
            });
            if decoded.is_none() {
                return Ok(false);
            }
            for (layout, samples) in layouts.iter().zip(&mut self.samples) {
                let len = layout.stride() * layout.unit()[1];
                layout.write(
                    coefficients,
                    kept,
                    &mut samples[number * len..][..len],
                    &mut self.spare,
                );
            }
        }
        // A file that has points was found whole when they were made.
        if !self.stream.is_closed && points.0.is_empty() && scan.skip(&mut cursor, units).is_none()
        {
            return Ok(false);
        }

        let channel = |number: usize| {
            let (layout, covers) = (
                &layouts[number],
                layouts[number].component.covers.map(|covers| (covers / scale).max(1)),
            );
            let whole = [(frame.size.width, 0), (frame.size.height, 1)]
                .map(|(side, axis)| side.div_ceil(scale * covers[axis]));
            let [width, height] = [(&columns, 0), (&rows, 1)].map(|(units, axis)| {
                whole[axis].min(units.end * layout.unit()[axis]) - units.start * layout.unit()[axis]
            });
            let samples = Plane {
                levels: &self.samples[number],
                stride: layout.stride(),
                size: Size { width, height },
            };
            Channel { samples, covers, blends: upsample::blends(covers, whole[0]) }
        };
        let (left, top) =
            (columns.start * frame.unit.width / scale, rows.start * frame.unit.height / scale);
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
}
