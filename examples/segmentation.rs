//! Joins pictures with their masks by name, and crops, resizes and flips each pair alike.
//!
//!     cargo run --release --example segmentation [FOLDER] [--images PATTERN] [--masks PATTERN]

#[path = "common/arguments.rs"]
mod arguments;

use forebay::transform::ColorJitter;
use forebay::{Cropping, Error, IMAGENET, ImageBatch, MaskedImage, Records, Result};
use std::collections::BTreeMap;
use std::path::Path;

const USAGE: &str = "segmentation [FOLDER] [--images PATTERN] [--masks PATTERN]";

fn main() -> Result<()> {
    let (arguments, generated) =
        (arguments::Arguments::parse(USAGE, &[0, 1]), tempfile::tempdir()?);
    let folder = arguments
        .plain
        .first()
        .map_or_else(|| discs(generated.path()), |given| Ok(given.clone()))?;
    let pattern = |flag, usual: &str| arguments.value(flag).unwrap_or_else(|| usual.to_owned());

    let pairs = Records::open(folder)
        .files("image", pattern("--images", "images"))
        .files("mask", pattern("--masks", "masks/*_mask"))
        .blocking()?
        .par_map(|pair, _| Ok(MaskedImage { image: pair.get("image")?, mask: pair.get("mask")? }));
    let collator = ImageBatch::new(256, 256, Cropping::random(0.25..=1.0, 0.75..=1.33))
        .flip(0.5)
        .transform(ColorJitter::new().brightness(0.2))
        .normalize(IMAGENET);
    let size = pairs.samples().min(8) as usize;

    for batch in pairs.shuffle(42).batch(size).collate(collator).blocking().take(10) {
        let (batch, mut pixels) = (batch?, BTreeMap::<i64, u64>::new());
        batch.masks.as_slice().iter().for_each(|&class| *pixels.entry(class).or_default() += 1);
        let (images, masks) = (batch.images.shape(), batch.masks.shape());
        println!(
            "step {}: images {images:?}, masks {masks:?}, pixels by class {pixels:?}",
            batch.step()
        );
    }
    Ok(())
}

/// Writes pictures of one disc each, whose class is its colour.
fn discs(folder: &Path) -> Result<String> {
    ["images", "masks"].iter().try_for_each(|name| std::fs::create_dir(folder.join(name)))?;
    for number in 0..32 {
        let is_inside =
            |x: u32, y: u32| x.abs_diff(60 + 5 * number).pow(2) + y.abs_diff(100).pow(2) < 2500;
        let class = |x, y| u8::from(is_inside(x, y)) * (1 + number as u8 % 2);
        let colours = [[40, 70, 90], [230, 80, 60], [240, 220, 90]];
        let picture = image::RgbImage::from_fn(300, 200, |x, y| {
            image::Rgb(colours[usize::from(class(x, y))])
        });
        let mask = image::GrayImage::from_fn(300, 200, |x, y| image::Luma([class(x, y)]));
        picture.save(folder.join(format!("images/{number}.jpg"))).map_err(Error::other)?;
        mask.save(folder.join(format!("masks/{number}_mask.png"))).map_err(Error::other)?;
    }
    Ok(folder.display().to_string())
}
