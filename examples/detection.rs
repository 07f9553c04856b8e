//! Augments COCO images together with their boxes and masks, and draws one batch.
//!
//!     cargo run --release --example detection [IMAGES ANNOTATIONS.json] [--out FILE.png]

#[path = "common/arguments.rs"]
mod arguments;

use forebay::detection::{Coco, Detections, PadImages};
use forebay::rand::rngs::Xoshiro256PlusPlus;
use forebay::rand::{RngExt, SeedableRng};
use forebay::transform::*;
use forebay::{Array, Error, Layout, Result};
use image::{Rgb, RgbImage};
use serde_json::json;
use std::path::Path;

const ROWS: usize = 8;
const COLOURS: [[u8; 3]; 4] = [[255, 60, 60], [255, 230, 0], [0, 230, 255], [255, 80, 255]];

fn main() -> Result<()> {
    let usage = "detection [IMAGES ANNOTATIONS.json] [--out FILE.png]";
    let (arguments, generated) =
        (arguments::Arguments::parse(usage, &[0, 2]), tempfile::tempdir()?);
    let coco = match &arguments.plain[..] {
        [images, annotations] => Coco::open(images, annotations),
        _ => shapes(generated.path())?,
    };
    // Some files have boxes alone.
    let samples = coco.clone().masks().blocking().or_else(|_| coco.blocking())?;
    println!("{} images, with the classes {:?}", samples.samples(), samples.classes());

    let recipe = (
        RandomPhotometricDistort::new(),
        RandomZoomOut::new().scale(1.0..=2.0).fill([124.0, 116.0, 104.0]),
        RandomIoUCrop::new(),
        RandomHorizontalFlip(0.5),
        Resize::short_side(320, 448),
        SanitizeBoxes::new(),
    );
    // A trainer would `.normalize(IMAGENET)` instead, and then `prefetch_to` its device.
    let collator = PadImages::new().multiple_of(32).dtype::<u8>().layout(Layout::Nhwc);
    let batches =
        samples.transform(recipe).resize(ROWS as u64).seed(1).batch(ROWS).collate(collator);
    let batch = batches.blocking().next().expect("there is a batch or an error")?;
    println!(
        "images {:?}, boxes {:?}, offsets {:?}",
        batch.images.shape(),
        batch.boxes.shape(),
        batch.offsets
    );

    let out = arguments.value("--out").unwrap_or_else(|| "detection.png".to_owned());
    draw(&batch)
        .save(&out)
        .map_err(|cause| Error::other(format!("cannot write {out}: {cause}")))?;
    println!("wrote {out}");
    Ok(())
}

/// Four images to a line, with each mask tinted and each box outlined.
fn draw(batch: &Detections<Array<u8>>) -> RgbImage {
    let &[_, height, width, _] = batch.images.shape() else { unreachable!() };
    RgbImage::from_fn(4 * width as u32, (ROWS / 4 * height) as u32, |x, y| {
        let (row, x, y) =
            (y as usize / height * 4 + x as usize / width, x as usize % width, y as usize % height);
        let mut pixel = batch.images.row(row).as_chunks().0[y * width + x];
        for object in batch.offsets[row] as usize..batch.offsets[row + 1] as usize {
            let (colour, corners) = (COLOURS[object % 4], batch.boxes.row(object));
            let [x_mid, y_mid] = [x, y].map(|place| place as f32 + 0.5);
            let depth = (x_mid - corners[0])
                .min(y_mid - corners[1])
                .min(corners[2] - x_mid)
                .min(corners[3] - y_mid);
            if (0.0..1.5).contains(&depth) {
                pixel = colour;
            } else if batch
                .masks
                .as_ref()
                .is_some_and(|masks| masks.row(object)[y * width + x] == 1)
            {
                pixel = [0, 1, 2].map(|c| pixel[c].midpoint(colour[c]));
            }
        }
        Rgb(pixel)
    })
}

/// Writes pictures of discs and diamonds, and their annotations.
fn shapes(folder: &Path) -> Result<Coco> {
    let (mut rng, mut images, mut objects) = (Xoshiro256PlusPlus::seed_from_u64(0), vec![], vec![]);
    for id in 0..ROWS {
        let mut picture =
            RgbImage::from_fn(360, 240, |x, y| Rgb([40 + (x / 8) as u8, 70 + (y / 4) as u8, 90]));
        for (middle, class) in [(60.0, id % 2), (180.0, 1), (300.0, 0)] {
            let (y, radius): (f32, f32) =
                (rng.random_range(60.0..180.0), rng.random_range(25.0..55.0));
            for (column, row, pixel) in picture.enumerate_pixels_mut() {
                let (across, down) = (column as f32 + 0.5 - middle, row as f32 + 0.5 - y);
                if [across.hypot(down), across.abs() + down.abs()][class] < radius {
                    *pixel = Rgb([230, 220, 200]);
                }
            }
            let angles = (0..32)
                .step_by([1, 8][class])
                .map(|step| step as f32 * std::f32::consts::TAU / 32.0);
            let outline: Vec<_> = angles
                .flat_map(|angle| [middle + radius * angle.cos(), y + radius * angle.sin()])
                .collect();
            let bbox = [middle - radius, y - radius, 2.0 * radius, 2.0 * radius];
            objects.push(json!({"image_id": id, "category_id": class, "bbox": bbox, "segmentation": [outline]}));
        }
        picture.save(folder.join(format!("{id}.png"))).map_err(Error::other)?;
        images
            .push(json!({"id": id, "file_name": format!("{id}.png"), "width": 360, "height": 240}));
    }
    let categories = json!([{"id": 0, "name": "disc"}, {"id": 1, "name": "diamond"}]);
    let file = json!({"images": images, "annotations": objects, "categories": categories});
    std::fs::write(folder.join("shapes.json"), file.to_string())?;
    Ok(Coco::open(folder, folder.join("shapes.json")))
}
