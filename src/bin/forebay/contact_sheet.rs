//! Lays pictures out in a grid, with lines of text under each.

use super::workload::SIDE;
use font8x8::{BASIC_FONTS, LATIN_FONTS, UnicodeFonts};
use image::{Rgb, RgbImage};

const GAP: usize = 4;
const GLYPH: usize = 8;
const LINE: usize = GLYPH + 4;
/// The characters that fit under one picture.
pub const LINE_LENGTH: usize = SIDE / GLYPH;

pub struct Tile {
    pub pixels: Vec<[u8; 3]>,
    pub lines: Vec<String>,
}

impl Tile {
    /// Tints each pixel by its label, but for those of label 0.
    pub fn tinted(mut self, labels: &[i64]) -> Self {
        const COLOURS: [[u8; 3]; 7] = [
            [255, 40, 40],
            [40, 255, 40],
            [40, 120, 255],
            [255, 230, 0],
            [255, 60, 255],
            [0, 240, 255],
            [255, 140, 0],
        ];
        for (pixel, &label) in self.pixels.iter_mut().zip(labels).filter(|pair| *pair.1 != 0) {
            let colour = COLOURS[(label - 1).rem_euclid(COLOURS.len() as i64) as usize];
            *pixel = [0, 1, 2].map(|channel| pixel[channel].midpoint(colour[channel]));
        }
        self
    }
}

/// Each `run` of tiles stays on one line.
pub fn draw(tiles: &[Tile], run: usize) -> RgbImage {
    let count = tiles.len();
    let columns = count.min((count * 3 / 2).isqrt().max(4)).next_multiple_of(run);
    let lines = tiles.iter().map(|tile| tile.lines.len()).max().unwrap_or(0);
    let (across, down) = (SIDE + GAP, SIDE + GAP + lines * LINE);
    let (width, height) = (columns * across + GAP, count.div_ceil(columns) * down + GAP);
    let mut sheet = RgbImage::from_pixel(width as u32, height as u32, Rgb([24; 3]));
    for (number, Tile { pixels, lines }) in tiles.iter().enumerate() {
        let (left, top) = (GAP + number % columns * across, GAP + number / columns * down);
        for (place, &pixel) in pixels.iter().enumerate() {
            sheet.put_pixel((left + place % SIDE) as u32, (top + place / SIDE) as u32, Rgb(pixel));
        }
        for (line, text) in lines.iter().enumerate() {
            write_text(&mut sheet, left, top + SIDE + 3 + line * LINE, text);
        }
    }
    sheet
}

/// Writes as much of `text` as fits under one image.
fn write_text(sheet: &mut RgbImage, left: usize, top: usize, text: &str) {
    for (place, character) in text.chars().take(LINE_LENGTH).enumerate() {
        let glyph = BASIC_FONTS
            .get(character)
            .or_else(|| LATIN_FONTS.get(character))
            .or_else(|| BASIC_FONTS.get('?'));
        for (y, bits) in glyph.into_iter().flatten().enumerate() {
            for x in (0..GLYPH).filter(|x| bits >> x & 1 == 1) {
                sheet.put_pixel((left + place * GLYPH + x) as u32, (top + y) as u32, Rgb([235; 3]));
            }
        }
    }
}
