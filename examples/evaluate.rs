//! Measures the top-1 accuracy of `timm/resnet18.a1_in1k`, which it downloads with curl.
//!
//!     scripts/with-libtorch cargo run --release --features tch --example evaluate [SOURCE]
//!
//! SOURCE is ImageNet's 1,000 class folders, or a CSV file of `path,label` rows.

mod common;

use forebay::tch::nn::{ModuleT, VarStore};
use forebay::tch::{self, Device};
use forebay::{
    Dataset, EncodedImage, Error, IMAGENET, ImageBatch, ImageFolder, LabeledImage, Result,
};
use std::path::{Path, PathBuf};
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

/// Paths are relative to the manifest, whose first line is its header.
fn open_manifest(path: &Path) -> Result<Dataset<LabeledImage>> {
    let named = |path: &Path, cause: &dyn std::fmt::Display| {
        Error::other(format!("{}: {cause}", path.display()))
    };
    let mut rows = Vec::new();
    for line in std::fs::read_to_string(path).map_err(|error| named(path, &error))?.lines().skip(1)
    {
        let row = line.rsplit_once(',').and_then(|(file, label)| Some((file, label.parse().ok()?)));
        let (file, label) =
            row.ok_or_else(|| named(path, &format!("`{line}` is not path,label")))?;
        rows.push((path.with_file_name(file.trim_matches('"')), label));
    }
    Ok(Dataset::from_vec(rows).par_map(move |(file, label), _| {
        let bytes = std::fs::read(&file).map_err(|error| named(&file, &error))?;
        Ok(LabeledImage { image: EncodedImage::new(bytes), label })
    }))
}

fn main() -> Result<()> {
    let (source, _generated) = common::source_or_patterns(8)?;
    let photos = if source.to_string().ends_with(".csv") {
        open_manifest(source.to_string().as_ref())?
    } else {
        let photos = ImageFolder::open(source).blocking()?;
        if photos.classes().len() != 1000 {
            eprintln!("These are not ImageNet's 1,000 class folders, so expect no accuracy.");
        }
        photos
    };

    let device = Device::cuda_if_available();
    let mut variables = VarStore::new(device);
    let network = tch::vision::resnet::resnet18(&variables.root(), 1000);
    variables.load(download_weights()?)?;

    let (mut right, mut seen) = (0, 0);
    let batches = photos.batch(50).collate(ImageBatch::eval(224).normalize(IMAGENET));
    for batch in batches.prefetch_to(device, 2).blocking() {
        let batch = batch?;
        let guesses = tch::no_grad(|| network.forward_t(&batch.images, false)).argmax(1, false);
        let hits = Vec::<bool>::try_from(guesses.eq_tensor(&batch.labels))?;
        // With several ranks, the last batch may hold rows that only keep the ranks in step.
        for (hit, _) in hits.into_iter().zip(batch.padding()).filter(|(_, padding)| !**padding) {
            (right, seen) = (right + u32::from(hit), seen + 1);
        }
    }
    println!("top-1: {:.1}%", 100.0 * f64::from(right) / f64::from(seen));
    Ok(())
}
