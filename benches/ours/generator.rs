//! The image generator on one thread, from files to batches.

use crate::{Times, pace};
use forebay::Result;
use forebay::generator::{ImageGenerator, Output};
use std::path::Path;

const BATCH: usize = 8;

pub fn run(photos: &Path) -> Result<Times> {
    let time = |(name, target): (&str, Output)| {
        let generator =
            ImageGenerator::open(photos).output(Output::new(256).warp().affine()).output(target);
        let batches = generator.batch(BATCH).blocking()?.threads(1).blocking();
        Ok((name.to_owned(), pace(batches, 8)? / BATCH as f64))
    };
    [("warped and plain", Output::new(256)), ("warped and affine", Output::new(256).affine())]
        .into_iter()
        .map(time)
        .collect()
}
