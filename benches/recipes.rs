//! forebay's side of `benches/peers/versus.py recipes`: the jobs of docs/recipes.md, on the files that
//! the baseline writes. It prints a JSON object with the seconds that one sample takes, for each job.
//!
//! With the arguments `array FILE.npy`, it instead shuffles that file and reports its private memory.

use forebay::tokens::{Padding, Sequence, Side, TokenBatch, Tokenize, Tokenizer};
use forebay::transform::*;
use forebay::{
    Array, Collate, Cropping, Dataset, EncodedImage, IMAGENET, ImageBatch, MaskedImage, NamedBatch,
    Records, Resolution, Result, Stack, ViewBatch,
};
use std::ops::RangeInclusive;
use std::path::Path;
use std::time::Instant;

const SECONDS: u64 = 10;

fn time<T: Send + 'static>(
    samples: Dataset<T>,
    size: usize,
    collator: impl Collate<T>,
) -> Result<f64> {
    let mut batches =
        samples.shuffle(0).repeat().threads(2).batch(size).collate(collator).blocking();
    batches.by_ref().take(8).try_for_each(|batch| batch.map(drop))?;
    let (began, mut count) = (Instant::now(), 0);
    while began.elapsed().as_secs() < SECONDS {
        std::hint::black_box(batches.next().expect("it is endless")?);
        count += size;
    }
    Ok(began.elapsed().as_secs_f64() / count as f64)
}

fn crop(side: usize, area: RangeInclusive<f64>) -> ImageBatch {
    ImageBatch::new(side, side, Cropping::random(area, 0.75..=4.0 / 3.0)).normalize(IMAGENET)
}

fn multi_crop(folder: &Path, has_colour: bool) -> Result<f64> {
    let view = |side, area, blur, solarize| {
        let plain = crop(side, area).interpolation(Interpolation::Bicubic).flip(0.5);
        let jitter = ColorJitter::new().brightness(0.4).contrast(0.4).saturation(0.2).hue(0.1);
        let colour = (
            RandomApply(0.8, jitter),
            RandomGrayscale(0.2),
            RandomApply(blur, RandomGaussianBlur::new(9, 0.1..=2.0)),
            RandomApply(solarize, Solarize(0.5)),
        );
        if has_colour { plain.transform(colour) } else { plain }
    };
    let views = ViewBatch::new()
        .views(1, view(224, 0.4..=1.0, 1.0, 0.0))
        .views(1, view(224, 0.4..=1.0, 0.1, 0.2))
        .views(8, view(96, 0.05..=0.4, 0.5, 0.0));
    time(Records::open(folder.join("images")).images().unlabeled().blocking()?, 32, views)
}

fn segmentation(folder: &Path) -> Result<f64> {
    let pairs =
        Records::open(folder).files("image", "images/*.jpg").files("mask", "masks").blocking()?;
    let pairs = pairs
        .par_map(|pair, _| Ok(MaskedImage { image: pair.get("image")?, mask: pair.get("mask")? }));
    time(pairs, 16, crop(512, 0.25..=1.0).flip(0.5))
}

fn image_text(folder: &Path) -> Result<f64> {
    let tokenizer = Tokenizer::load(folder.join("tokenizer.json"))?;
    let texts = TokenBatch::with_pad_id(0).padding(Padding::Fixed(77)).truncate(77, Side::Right);
    let collator = NamedBatch::new()
        .field::<EncodedImage>("image", crop(224, 0.9..=1.0).interpolation(Interpolation::Bicubic))
        .computed(
            "text",
            move |record, _| {
                let mut ids = Vec::new();
                tokenizer
                    .encode(&record.get::<String>("txt")?, &mut ids)
                    .map(|()| Sequence::new(ids))
            },
            texts,
        );
    time(Records::open(folder.join("images")).blocking()?, 64, collator)
}

fn fashion_mnist(folder: &Path) -> Result<f64> {
    let records = Records::open(folder.join("FashionMNIST/raw")).split("train").blocking()?;
    let samples = records
        .par_map(|record, _| {
            Ok((Image::<u8>::new(record.get("image")?)?, record.get::<i64>("label")?))
        })
        .transform((
            Pad::new([4; 4]),
            RandomCrop::new(Resolution::new(28, 28)),
            RandomHorizontalFlip(0.5),
        ))
        .par_map(|(image, label), _| Ok((image.dtype::<f32>(), label)));
    time(samples, 256, (Stack, Stack))
}

/// Reads a shuffled epoch of an array of floats. It needs Linux.
fn large_array(path: &Path) -> Result<()> {
    let began = Instant::now();
    let records = Records::open(path).blocking()?;
    println!("opened {} rows in {:.1?}", records.samples(), began.elapsed());
    let rows = records
        .par_map(|record, _| record.get::<Array<f32>>(record.fields().next().unwrap_or_default()));
    let batches = rows.shuffle(0).threads(2).batch(256).collate(Stack);
    let steps = batches.steps_per_epoch()?;
    for batch in batches.blocking() {
        let done = batch?.step() + 1;
        if [1, steps / 100, steps / 10, steps / 2, steps].contains(&done) {
            let status = std::fs::read_to_string("/proc/self/status")?;
            let private =
                status.lines().find(|line| line.starts_with("RssAnon")).unwrap_or_default();
            println!("step {done} of {steps} after {:.1?}, {private}", began.elapsed());
        }
    }
    Ok(())
}

fn main() -> Result<()> {
    let words = Vec::from_iter(std::env::args().skip(1).filter(|word| !word.starts_with("--")));
    let folder = match &words[..] {
        [job, path] if job == "array" => return large_array(Path::new(path)),
        [_, folder] => Path::new(folder),
        _ => {
            eprintln!("run this through benches/peers/versus.py");
            return Ok(());
        }
    };
    let times = serde_json::json!({
        "multi-crop": multi_crop(folder, true)?,
        "multi-crop, no colour": multi_crop(folder, false)?,
        "segmentation": segmentation(folder)?,
        "image with text": image_text(folder)?,
        "Fashion-MNIST": fashion_mnist(folder)?,
    });
    println!("{times}");
    Ok(())
}
