//! Measures the top-1 accuracy of `timm/resnet18.a1_in1k`, which it downloads with curl.
//!
//!     scripts/with-libtorch cargo run --release --features tch --example evaluate [SOURCE]
//!
//! SOURCE is ImageNet's 1,000 class folders, a manifest of `path,label` rows, or shards.

mod common;

use forebay::tch::nn::{ModuleT, VarStore};
use forebay::tch::{self, Device};
use forebay::{Error, IMAGENET, ImageBatch, Records, Result};
use std::path::PathBuf;
use std::process::Command;

const WEIGHTS: &str = "timm/resnet18.a1_in1k/resolve/main/model.safetensors";

fn download_weights() -> Result<PathBuf> {
    let folder = dirs::cache_dir().unwrap_or_else(std::env::temp_dir).join("forebay");
    let path = folder.join("resnet18.a1_in1k.safetensors");
    if !path.exists() {
        let (url, partial) =
            (format!("https://huggingface.co/{WEIGHTS}"), path.with_extension("part"));
        let curl = Command::new("curl")
            .args(["-fsSL", "--create-dirs", &url, "-o"])
            .arg(&partial)
            .status();
        if !curl.is_ok_and(|status| status.success()) {
            return Err(Error::other(format!("curl could not download {url}")));
        }
        std::fs::rename(partial, &path)?;
    }
    Ok(path)
}

fn main() -> Result<()> {
    let (source, _generated) = common::source_or_patterns(std::env::args().nth(1), 8)?;
    let photos = Records::open(source).images().blocking()?;
    if ![0, 1000].contains(&photos.classes().len()) {
        eprintln!("These are not ImageNet's 1,000 classes, so expect no accuracy.");
    }

    let device = Device::cuda_if_available();
    let mut variables = VarStore::new(device);
    let network = tch::vision::resnet::resnet18(&variables.root(), 1000);
    variables.load(download_weights()?)?;

    let (mut right, mut seen, mut labels) = (0, 0, 0);
    let batches = photos.batch(50).collate(ImageBatch::eval(224).normalize(IMAGENET));
    for batch in batches.prefetch_to(device, 2).blocking() {
        let batch = batch?;
        let guesses = tch::no_grad(|| network.forward_t(&batch.images, false)).argmax(1, false);
        let hits = Vec::<bool>::try_from(guesses.eq_tensor(&batch.labels))?;
        labels |= i64::try_from(batch.labels.max())?;
        // With several ranks, the last batch may hold rows that only keep the ranks in step.
        for (hit, _) in hits.into_iter().zip(batch.padding()).filter(|(_, padding)| !**padding) {
            (right, seen) = (right + u32::from(hit), seen + 1);
        }
    }
    if labels == 0 {
        eprintln!("Every label is 0. A flat folder has none: give a manifest instead.");
    }
    println!("top-1: {:.1}%", 100.0 * f64::from(right) / f64::from(seen));
    Ok(())
}
