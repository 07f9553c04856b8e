//! Draws a number of views for each step, and fits the batch size to it.
//!
//!     cargo run --release --example dynamic_batches [SCENES]
//!     cargo run --release --example dynamic_batches -- --plan 1000 --sizes 4,2,1,1
//!
//! The second form prints one epoch over so many samples, for the launcher's rank.

use forebay::scenes::{SceneBatch, Scenes, Views};
use forebay::{Dataset, DynamicBatches, Error, Rank, Resolution, Result};
use serde_json::json;
use std::io::Write;
use std::path::Path;

fn train(scenes: &Path) -> Result<()> {
    let sampler = DynamicBatches::new()
        .pool([Views::new(6, 6), Views::new(12, 6), Views::new(24, 6), Views::new(32, 1)])
        .pool([Resolution::new(224, 224), Resolution::new(168, 224)])
        .size_by_table(0, [4, 2, 1, 1])
        .per_rank();
    let scenes = Scenes::open(scenes).blocking()?.shuffle(42).rank(Rank::from_env()?);
    let batches = scenes.sample(sampler).collate(SceneBatch::new(224, 224));
    println!("{} scenes in {} steps", batches.samples(), batches.steps_per_epoch()?);

    for batch in batches.blocking() {
        let batch = batch?;
        let (inputs, targets) = (batch.inputs.images.shape(), batch.targets.images.shape());
        println!(
            "step {}: inputs {inputs:?}, targets {targets:?}, {:?}",
            batch.step(),
            batch.names
        );
    }
    Ok(())
}

fn plan(samples: &str, sizes: &str) -> Result<()> {
    struct Bucket(usize);

    let number = |text: &str| {
        text.trim().parse().map_err(|_| Error::other(format!("`{text}` is not a whole number")))
    };
    let sizes: Vec<usize> = sizes.split(',').map(number).collect::<Result<_>>()?;
    let buckets: Vec<_> = (0..sizes.len()).map(Bucket).collect();
    let sampler = DynamicBatches::new().pool(buckets).size_by_table(0, sizes).per_rank();

    let dataset = Dataset::from_fn(number(samples)? as u64, Ok).shuffle(42).rank(Rank::from_env()?);
    for batch in dataset.sample(sampler).blocking() {
        let batch = batch?;
        let (step, bucket, samples) = (batch.step(), batch.params::<Bucket>()?.0, json!(*batch));
        // In one piece, so that the lines of several ranks do not mix.
        let line = format!("{{\"step\":{step},\"bucket\":{bucket},\"samples\":{samples}}}\n");
        if std::io::stdout().write_all(line.as_bytes()).is_err() {
            break;
        }
    }
    Ok(())
}

/// Sixteen scenes of a camera that slides past a chequered wall.
fn generate(folder: &Path) -> Result<()> {
    for scene in 0..16 {
        let folder = folder.join(format!("{scene:02}"));
        std::fs::create_dir(&folder)?;
        let mut frames = Vec::new();
        for frame in 0..40 {
            let shade = |x: u32, y: u32| {
                if ((x + 2 * frame) / 16 + y / 16).is_multiple_of(2) { 220 } else { 40 }
            };
            let picture = image::RgbImage::from_fn(128, 96, |x, y| {
                image::Rgb([shade(x, y), scene * 16, 128])
            });
            picture.save(folder.join(format!("{frame}.jpg"))).map_err(Error::other)?;
            let w2c = [
                [1., 0., 0., -0.02 * f64::from(frame)],
                [0., 1., 0., 0.],
                [0., 0., 1., 0.],
                [0., 0., 0., 1.],
            ];
            frames.push(json!({"file_path": format!("{frame}.jpg"), "fx": 100, "fy": 100, "cx": 64, "cy": 48, "w2c": w2c}));
        }
        let scene = json!({"scene_name": format!("wall {scene}"), "frames": frames});
        std::fs::write(folder.join("cameras.json"), scene.to_string())?;
    }
    Ok(())
}

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["--plan", samples, "--sizes", sizes] | ["--sizes", sizes, "--plan", samples] => {
            plan(samples, sizes)
        }
        [scenes] if !scenes.starts_with("--") => train(scenes.as_ref()),
        [] => {
            let folder = tempfile::tempdir()?;
            generate(folder.path()).and_then(|()| train(folder.path()))
        }
        _ => Err(Error::other("usage: dynamic_batches [SCENES], or --plan N --sizes 4,2,1,1")),
    }
}
