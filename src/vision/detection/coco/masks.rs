//! COCO's masks, pixel for pixel as `pycocotools` draws them.
//!
//! Every form comes down to the places where the mask turns on or off, counted down one column
//! after another.

use crate::error::{Error, Result};
use crate::image::Size;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// Outlines are traced on a grid this much finer than the pixels.
const FINE: i32 = 5;
/// Of an object's outlines, in pixels. It bounds the time and memory that a mask takes.
const MAX_OUTLINE: u64 = 1 << 22;

#[derive(Serialize, Deserialize)]
pub(super) enum Segmentation {
    /// Each has the x and y of its corners, on the fine grid.
    Polygons(Box<[Box<[i32]>]>),
    /// With the height and the width.
    Runs(Box<([usize; 2], Runs)>),
}

#[derive(Serialize, Deserialize)]
pub(super) enum Runs {
    Plain(Box<[u32]>),
    Compressed(Box<str>),
}

pub(super) fn fine(coordinate: f64) -> i32 {
    (f64::from(FINE) * coordinate + 0.5) as i32
}

/// The grid points along an edge: one for each step along its longer axis.
fn trace(from: [i32; 2], to: [i32; 2]) -> impl Iterator<Item = [i32; 2]> {
    let along = usize::from(from[0].abs_diff(to[0]) < from[1].abs_diff(to[1]));
    // Measuring from the lower end gives the same points in either direction.
    let is_backwards = from[along] > to[along];
    let (low, high) = if is_backwards { (to, from) } else { (from, to) };
    let steps = high[along] - low[along];
    let slope = f64::from(high[1 - along] - low[1 - along]) / f64::from(steps);
    (0..=steps).map(move |step| {
        let step = if is_backwards { steps - step } else { step };
        let other = f64::from(low[1 - along]) + slope * f64::from(step) + 0.5;
        // An edge of no length has no slope, and C makes the least integer of that.
        let mut point = [if steps == 0 { i32::MIN } else { other as i32 }; 2];
        point[along] = low[along] + step;
        point
    })
}

fn edges(polygon: &[i32]) -> impl Iterator<Item = (&[i32; 2], &[i32; 2])> {
    let corners = polygon.as_chunks().0;
    corners.iter().zip(corners.iter().cycle().skip(1))
}

fn check(polygons: &[Box<[i32]>], Size { width, height }: Size) -> Result<()> {
    let (reach, mut steps) = ((4 * width.max(height) + 1024).min(1 << 24) as u32 * FINE as u32, 0);
    for polygon in polygons {
        if polygon.len() % 2 == 1 {
            return Err(Error::corrupt(format!(
                "a polygon has {} numbers, which are not pairs",
                polygon.len()
            )));
        } else if let Some(far) = polygon.iter().find(|number| number.unsigned_abs() > reach) {
            return Err(Error::corrupt(format!(
                "a polygon reaches {}, far outside {width}×{height}",
                far / FINE
            )));
        }
        let along = |(a, b): (&[i32; 2], &[i32; 2])| a[0].abs_diff(b[0]).max(a[1].abs_diff(b[1]));
        steps += edges(polygon).map(along).map(u64::from).sum::<u64>();
    }
    match steps / FINE as u64 <= MAX_OUTLINE {
        true => Ok(()),
        false => Err(Error::corrupt("its outline is over the limit of 2^22 pixels")),
    }
}

/// Where the outline crosses the middle of a column.
fn crossings(polygon: &[i32], Size { width, height }: Size) -> Vec<usize> {
    let mut points = edges(polygon).flat_map(|(&from, &to)| trace(from, to)).peekable();
    let mut turns = Vec::new();
    while let (Some(before), Some(after)) = (points.next(), points.peek()) {
        let x = if after[0] < before[0] { after[0] } else { after[0] - 1 };
        if after[0] != before[0] && x % FINE == FINE / 2 && ((x / FINE) as usize) < width {
            let y = (f64::from(before[1].min(after[1])) + 0.5) / f64::from(FINE) - 0.5;
            turns.push((x / FINE) as usize * height + (y.ceil() as usize).min(height));
        }
    }
    turns.sort_unstable();
    turns
}

/// Each length is in groups of 5 bits, and from the fourth on is a change from the last but one.
fn expand(text: &str) -> Option<Vec<u32>> {
    let (mut lengths, mut value, mut bits) = (Vec::<u32>::new(), 0i64, 0);
    for byte in text.bytes() {
        let group = byte.checked_sub(b'0').filter(|&group| group < 64 && bits <= 40)?;
        (value, bits) = (value | i64::from(group & 31) << bits, bits + 5);
        if group & 32 == 0 {
            let signed = value << (64 - bits) >> (64 - bits);
            let base = if lengths.len() > 2 { lengths[lengths.len() - 2] } else { 0 };
            lengths.push((signed + i64::from(base)).try_into().ok()?);
            (value, bits) = (0, 0);
        }
    }
    (bits == 0).then_some(lengths)
}

/// The stretches in which the mask is on.
fn runs(turns: &[usize], size: Size) -> impl Iterator<Item = Range<usize>> {
    turns.chunks(2).map(move |run| run[0]..run.get(1).copied().unwrap_or(size.pixels()))
}

fn fill(turns: &[usize], size: Size, plane: &mut [u8]) {
    for Range { mut start, end } in runs(turns, size) {
        while start < end {
            let (x, y) = (start / size.height, start % size.height);
            let len = (end - start).min(size.height - y);
            plane[y * size.width + x..]
                .iter_mut()
                .step_by(size.width)
                .take(len)
                .for_each(|pixel| *pixel = 1);
            start += len;
        }
    }
}

impl Segmentation {
    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Polygons(polygons) if polygons.is_empty())
    }

    /// Sets the object's pixels in `plane` to 1.
    pub fn draw(&self, size: Size, plane: &mut [u8]) -> Result<()> {
        self.for_each_part(size, |turns| fill(turns, size, plane))
    }

    /// The corners of the least box that holds the mask, or zeros if it has no pixel.
    pub fn extent(&self, size: Size) -> Result<[usize; 4]> {
        let [mut left, mut top, mut right, mut bottom] = [usize::MAX, usize::MAX, 0, 0];
        self.for_each_part(size, |turns| {
            for run in runs(turns, size).filter(|run| !run.is_empty()) {
                let [(x0, y0), (x1, y1)] = [run.start, run.end - 1]
                    .map(|place| (place / size.height, place % size.height));
                // A run that goes on into the next column touches both the bottom and the top.
                let (y0, y1) = if x0 == x1 { (y0, y1) } else { (0, size.height - 1) };
                [left, top, right, bottom] =
                    [left.min(x0), top.min(y0), right.max(x1 + 1), bottom.max(y1 + 1)];
            }
        })?;
        Ok(if right == 0 { [0; 4] } else { [left, top, right, bottom] })
    }

    /// Calls `visit` with the turns of each polygon, or with those of the run lengths.
    fn for_each_part(&self, size: Size, mut visit: impl FnMut(&[usize])) -> Result<()> {
        let ([height, width], runs) = match self {
            Self::Runs(encoded) => &**encoded,
            Self::Polygons(polygons) => {
                check(polygons, size)?;
                polygons.iter().for_each(|polygon| visit(&crossings(polygon, size)));
                return Ok(());
            }
        };
        if (*width, *height) != (size.width, size.height) {
            return Err(Error::corrupt(format!(
                "its mask is {width}×{height}, but the image {}×{}",
                size.width, size.height
            )));
        }
        let lengths = match runs {
            Runs::Plain(lengths) => lengths.to_vec(),
            Runs::Compressed(text) => expand(text)
                .ok_or_else(|| Error::corrupt("its compressed run lengths are damaged"))?,
        };
        let mut end = 0usize;
        let turns: Vec<_> = lengths
            .iter()
            .map(|&len| {
                end = end.saturating_add(len as usize);
                end
            })
            .collect();
        if end != size.pixels() {
            return Err(Error::corrupt(format!(
                "its runs cover {end} pixels, not {width}×{height}"
            )));
        }
        visit(&turns);
        Ok(())
    }
}
