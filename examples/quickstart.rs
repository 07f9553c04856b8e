//! Streams augmented batches from a folder or a bucket of images.
//!
//!     cargo run --release --example quickstart [SOURCE]

mod common;

use forebay::{IMAGENET, ImageBatch, ImageFolder};
use futures::TryStreamExt;

#[tokio::main]
async fn main() -> forebay::Result<()> {
    let (source, _generated) = common::source_or_patterns(std::env::args().nth(1), 32)?;
    let photos = ImageFolder::open(source).await?;
    println!("{} images in {} classes", photos.samples(), photos.classes().len());

    let size = photos.samples().min(32) as usize;
    let collator = ImageBatch::train(224).normalize(IMAGENET);
    let mut batches = photos.shuffle(42).epochs(2).batch(size).collate(collator);
    let stats = batches.stats();

    while let Some(batch) = batches.try_next().await? {
        let (epoch, step, shape) = (batch.epoch(), batch.step(), batch.images.shape());
        println!("epoch {epoch}, step {step}: images {shape:?}, labels {:?}", batch.labels);
    }
    println!("\n{}", stats.summary());
    Ok(())
}
