//! Training batches of a folder of class folders, from forebay and from burn's own loader, in turn:
//!
//!     cargo run --release -p forebay-burn-bench -- PHOTOS
//!
//! Both decode, crop at random, resize to 224, flip and normalise, on two threads, and end with burn's
//! tensors on the CPU.

use burn::data::dataloader::batcher::Batcher;
use burn::data::dataloader::{DataLoader, DataLoaderBuilder};
use burn::tensor::{Device, Int, Tensor, TensorData};
use burn_dataset::vision::{Annotation, ImageDatasetItem, ImageFolderDataset, PixelData};
use fast_image_resize::images::{Image, ImageRef};
use fast_image_resize::{FilterType, PixelType, ResizeAlg, ResizeOptions, Resizer};
use forebay::rand::rngs::Xoshiro256PlusPlus;
use forebay::rand::{RngExt, SeedableRng};
use forebay::{IMAGENET, ImageBatch, ImageFolder};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

const SIDE: usize = 224;
const BATCH: usize = 64;
const THREADS: usize = 2;
const ROUNDS: usize = 5;
const ROUND: Duration = Duration::from_secs(8);

type Labeled = (Tensor<4>, Tensor<1, Int>);

/// burn's dataset only decodes, so the rest is done here, with the fastest resizer that Rust has.
struct Augment(AtomicU64);

/// The left, top, width and height of a crop like torchvision's `RandomResizedCrop`.
fn random_crop(width: f64, height: f64, rng: &mut Xoshiro256PlusPlus) -> [f64; 4] {
    for _ in 0..10 {
        let area = width * height * rng.random_range(0.08..1.0);
        let ratio = rng.random_range(0.75f64.ln()..(4.0f64 / 3.0).ln()).exp();
        let (w, h) = ((area * ratio).sqrt(), (area / ratio).sqrt());
        if w < width && h < height {
            return [rng.random_range(0.0..width - w), rng.random_range(0.0..height - h), w, h];
        }
    }
    [0.0, 0.0, width, height]
}

impl Batcher<ImageDatasetItem, Labeled> for Augment {
    fn batch(&self, items: Vec<ImageDatasetItem>, device: &Device) -> Labeled {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(self.0.fetch_add(1, Ordering::Relaxed));
        let (mut values, mut labels) =
            (Vec::with_capacity(items.len() * 3 * SIDE * SIDE), Vec::new());
        let mut resizer = Resizer::new();
        for item in &items {
            let PixelData::U8(levels) = &item.image else { panic!("a picture has 8 bits") };
            let (width, height) = (item.image_width, item.image_height);
            let channels = levels.len() / (width * height);
            let kind =
                [PixelType::U8, PixelType::U8x2, PixelType::U8x3, PixelType::U8x4][channels - 1];
            let source =
                ImageRef::new(width as u32, height as u32, levels, kind).expect("it is whole");
            let [left, top, w, h] = random_crop(width as f64, height as f64, &mut rng);
            let bilinear =
                ResizeOptions::new().resize_alg(ResizeAlg::Convolution(FilterType::Bilinear));
            let mut resized = Image::new(SIDE as u32, SIDE as u32, kind);
            resizer
                .resize(&source, &mut resized, &bilinear.crop(left, top, w, h))
                .expect("the crop fits");

            let is_flipped = rng.random_bool(0.5);
            for (channel, (mean, std)) in IMAGENET.mean().iter().zip(IMAGENET.std()).enumerate() {
                let (own, scale, bias) =
                    (channel.min(channels - 1), 1.0 / (255.0 * std), -mean / std);
                for row in resized.buffer().chunks_exact(SIDE * channels) {
                    let row = row
                        .chunks_exact(channels)
                        .map(|pixel| f32::from(pixel[own]) * scale + bias);
                    if is_flipped { values.extend(row.rev()) } else { values.extend(row) }
                }
            }
            let Annotation::Label(label) = item.annotation else {
                panic!("a picture has one class")
            };
            labels.push(label as i32);
        }
        let images = TensorData::new(values, [items.len(), 3, SIDE, SIDE]);
        (Tensor::from_data(images, device), Tensor::from_data(&labels[..], device))
    }
}

/// Pictures a second, over whole epochs.
fn rate(loader: &dyn DataLoader<Labeled>) -> f64 {
    let (start, mut pictures) = (Instant::now(), 0);
    while start.elapsed() < ROUND {
        pictures += loader.iter().map(|batch| batch.expect("it loads").0.dims()[0]).sum::<usize>();
    }
    pictures as f64 / start.elapsed().as_secs_f64()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = std::env::args().nth(1).ok_or("name a folder of class folders")?;
    let device = Device::flex();
    let batches = ImageFolder::open(&folder).blocking()?.shuffle(42).threads(THREADS).batch(BATCH);
    let batches =
        batches.tail(forebay::Tail::Short).collate(ImageBatch::train(SIDE).normalize(IMAGENET));
    let ours = forebay_burn::data_loader(batches, &device, |batch| {
        Ok((batch.images.float()?, batch.labels.int()?))
    })?;
    let theirs = DataLoaderBuilder::new(Augment(0.into()))
        .batch_size(BATCH)
        .shuffle(42)
        .num_workers(THREADS);
    let theirs = theirs.build(ImageFolderDataset::new_classification(&folder)?);
    assert_eq!(ours.num_items(), theirs.num_items(), "both must read the same pictures");

    let mut ratios = Vec::new();
    for _ in 0..ROUNDS {
        let (ours, theirs) = (rate(&*ours), rate(&*theirs));
        println!(
            "forebay {ours:.0} and burn {theirs:.0} pictures a second: {:.2} times",
            ours / theirs
        );
        ratios.push(ours / theirs);
    }
    ratios.sort_by(f64::total_cmp);
    println!("median: {:.2} times", ratios[ROUNDS / 2]);
    Ok(())
}
