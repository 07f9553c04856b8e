//! Draws a batch for an image-to-image model: each warped, degraded input above its target.
//!
//!     cargo run --release --example image_generator [SOURCE] [--out FILE.png]

#[path = "common/arguments.rs"]
mod arguments;
mod common;

use forebay::generator::{Channels, Degradation, ImageGenerator, Output};
use forebay::{Error, Result};
use futures::TryStreamExt;
use image::{Rgb, RgbImage};

const SIDE: usize = 192;
const ROWS: usize = 8;

#[tokio::main]
async fn main() -> Result<()> {
    let arguments =
        arguments::Arguments::parse("image_generator [SOURCE] [--out FILE.png]", &[0, 1]);
    let (source, _generated) = common::source_or_patterns(arguments.plain.first().cloned(), 4)?;

    // Both outputs are turned, shifted and mirrored alike, so they stay aligned.
    let target = Output::new(SIDE).affine().channels(Channels::Rgb);
    let input = target
        .clone()
        .warp()
        .color_shift(0.1)
        .degrade(Degradation::Pixelate)
        .degrade(Degradation::Jpeg);
    let generator = ImageGenerator::open(source).recursive().output(input).output(target);
    let mut batches = generator.batch(ROWS).seed(1).await?;

    let batch = batches.try_next().await?.expect("the stream is endless");
    println!("inputs {:?} and targets {:?}", batch[0].shape(), batch[1].shape());

    let sheet = RgbImage::from_fn((ROWS * SIDE) as u32, 2 * SIDE as u32, |x, y| {
        let (x, y) = (x as usize, y as usize);
        let pixel = batch[y / SIDE].row(x / SIDE).as_chunks::<3>().0[y % SIDE * SIDE + x % SIDE];
        Rgb(pixel.map(|share| (share * 255.0).round() as u8))
    });
    let out = arguments.value("--out").unwrap_or_else(|| "image_generator.png".to_owned());
    sheet.save(&out).map_err(|cause| Error::other(format!("cannot write {out}: {cause}")))?;
    println!("wrote {out}");
    Ok(())
}
