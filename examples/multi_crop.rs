//! DINO's two global and eight local views of each picture, from one decoding.
//!
//!     cargo run --release --example multi_crop [SOURCE]

mod common;

use forebay::transform::*;
use forebay::{Cropping, IMAGENET, ImageBatch, Records, Result, ViewBatch};
use std::ops::RangeInclusive;

/// `blur` and `solarize` are probabilities.
fn view(side: usize, area: RangeInclusive<f64>, blur: f64, solarize: f64) -> ImageBatch {
    let jitter = ColorJitter::new().brightness(0.4).contrast(0.4).saturation(0.2).hue(0.1);
    ImageBatch::new(side, side, Cropping::random(area, 0.75..=4.0 / 3.0))
        .interpolation(Interpolation::Bicubic)
        .flip(0.5)
        .transform((RandomApply(0.8, jitter), RandomGrayscale(0.2)))
        .transform(RandomApply(blur, RandomGaussianBlur::new(9, 0.1..=2.0)))
        .transform(RandomApply(solarize, Solarize(0.5)))
        .normalize(IMAGENET)
}

fn main() -> Result<()> {
    let (source, _generated) = common::source_or_patterns(std::env::args().nth(1), 16)?;
    let photos = Records::open(source).images().unlabeled().blocking()?;
    let collator = ViewBatch::new()
        .views(1, view(224, 0.4..=1.0, 1.0, 0.0))
        .views(1, view(224, 0.4..=1.0, 0.1, 0.2))
        .views(8, view(96, 0.05..=0.4, 0.5, 0.0));
    let size = photos.samples().min(16) as usize;

    for views in photos.shuffle(42).batch(size).collate(collator).blocking().take(10) {
        let views = views?;
        let (global, local) = (views[0].images.shape(), views[2].images.shape());
        println!(
            "step {}: 2 views of {global:?} and {} of {local:?}",
            views.step(),
            views.len() - 2
        );
    }
    Ok(())
}
