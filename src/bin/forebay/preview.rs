//! `forebay preview`

use crate::failure::{Outcome, cannot_write};
use crate::output;
use crate::source::Images;
use crate::workload::{SIDE, Workload};
use clap::Args;
use font8x8::{BASIC_FONTS, LATIN_FONTS, UnicodeFonts};
use forebay::Layout;
use image::{ImageFormat, Rgb, RgbImage};
use std::path::PathBuf;

const GAP: usize = 4;
const GLYPH: usize = 8;
const LINE: usize = GLYPH + 4;

#[derive(Args)]
pub struct Preview {
    /// The PNG file to write
    #[arg(long, value_name = "FILE.png")]
    out: PathBuf,
    /// How many images to show
    #[arg(long, value_name = "N", default_value_t = 24, value_parser = clap::value_parser!(u16).range(1..=1024))]
    batch: u16,
    #[command(flatten)]
    workload: Workload,
    #[command(flatten)]
    images: Images,
}

impl Preview {
    pub fn run(self) -> Outcome {
        let (dataset, collator) = self.workload.apply(self.images.open()?, &self.images)?;
        let (classes, count) =
            (dataset.classes().to_vec(), dataset.samples().min(self.batch.into()) as usize);
        let batches = dataset.batch(count).collate(collator.dtype::<u8>().layout(Layout::Nhwc));
        let batch =
            batches.prefetch(1).blocking().next().expect("a stream gives a batch or an error")?;

        let columns = count.min((count * 3 / 2).isqrt().max(4));
        let lines = if classes.is_empty() { 1 } else { 2 };
        let (across, down) = (SIDE + GAP, SIDE + GAP + lines * LINE);
        let (width, height) = (columns * across + GAP, count.div_ceil(columns) * down + GAP);
        let mut sheet = RgbImage::from_pixel(width as u32, height as u32, Rgb([24; 3]));
        for (row, key) in batch.keys().enumerate() {
            let (left, top) = (GAP + row % columns * across, GAP + row / columns * down);
            for (place, &pixel) in batch.images.row(row).as_chunks().0.iter().enumerate() {
                sheet.put_pixel(
                    (left + place % SIDE) as u32,
                    (top + place / SIDE) as u32,
                    Rgb(pixel),
                );
            }
            let label = batch.labels.row(row)[0] as usize;
            let class = classes.get(label).map(|class| format!("{label} {class}"));
            let file = key.rsplit('/').next().unwrap_or(&key);
            for (line, text) in class.as_deref().into_iter().chain([file]).enumerate() {
                write_text(&mut sheet, left, top + SIDE + 3 + line * LINE, text);
            }
        }
        sheet
            .save_with_format(&self.out, ImageFormat::Png)
            .map_err(|error| cannot_write(&self.out, error))?;
        output::note(format_args!("wrote {count} images to {}", self.out.display()));
        Ok(())
    }
}

/// Writes as much of `text` as fits under one image.
fn write_text(sheet: &mut RgbImage, left: usize, top: usize, text: &str) {
    for (place, character) in text.chars().take(SIDE / GLYPH).enumerate() {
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
