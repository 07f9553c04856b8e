//! How far the loader can scale: `cargo bench --bench cores`. It needs Linux, and few cores will do.

use forebay::detection::PadImages;
use forebay::transform::{BatchMix, Image};
use forebay::{Array, Batches, Dataset, IMAGENET, ImageBatch, Result, Stack};
use std::collections::HashMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

const THREADS: usize = 64;
const SLEEP: Duration = Duration::from_millis(2);

/// The processor time of each thread that is not a worker: the planner, the I/O threads and the consumer.
fn serial_seconds() -> HashMap<PathBuf, f64> {
    let seconds = |task: std::fs::DirEntry| {
        let read = |name| std::fs::read_to_string(task.path().join(name)).ok();
        let name = read("comm")?;
        let is_worker =
            name.trim().strip_prefix("forebay-").is_some_and(|n| n.parse::<u32>().is_ok());
        let nanos: f64 = read("schedstat")?.split(' ').next()?.parse().ok()?;
        (!is_worker).then_some((task.path(), nanos / 1e9))
    };
    std::fs::read_dir("/proc/self/task").unwrap().flatten().filter_map(seconds).collect()
}

/// The samples a second, and the serial seconds a sample.
fn measure<B: Send + 'static>(batches: Batches<B>) -> Result<(f64, f64)> {
    let mut batches = batches.repeat().blocking();
    batches.by_ref().take(8).try_for_each(|batch| batch.map(drop))?;
    let (began, before, mut samples) = (Instant::now(), serial_seconds(), 0.0);
    while began.elapsed() < Duration::from_secs(4) {
        samples += batches.next().expect("it is endless")?.padding().len() as f64;
    }
    // An earlier stream's threads may have ended meanwhile, so the totals cannot be compared.
    let spent = |(thread, seconds)| seconds - before.get(&thread).unwrap_or(&0.0);
    let serial: f64 = serial_seconds().into_iter().map(spent).sum();
    Ok((samples / began.elapsed().as_secs_f64(), serial / samples))
}

fn sleepers() -> Result<()> {
    let began = Instant::now();
    (0..500).for_each(|_| std::thread::sleep(SLEEP));
    let bare = THREADS as f64 * 500.0 / began.elapsed().as_secs_f64();
    let ideal = THREADS as f64 / SLEEP.as_secs_f64();
    let jobs = Dataset::from_fn(1 << 20, |number| {
        std::thread::sleep(SLEEP);
        Ok(number as i64)
    });
    for batch in [32, 256, 1024] {
        let (rate, _) =
            measure(jobs.clone().shuffle(0).threads(THREADS).batch(batch).collate(Stack))?;
        let [of_ideal, of_bare] = [ideal, bare].map(|best| 100.0 * rate / best);
        println!(
            "sleeping jobs in batches of {batch}: {of_ideal:.0}% of the ideal, {of_bare:.0}% of bare sleeps"
        );
    }
    Ok(())
}

fn ceiling<B: Send + 'static>(name: &str, batches: Batches<B>) -> Result<()> {
    let (_, serial) = measure(batches.threads(THREADS))?;
    println!(
        "{name}: {:.2} µs a sample are serial, which allows {:.0} a second",
        serial * 1e6,
        serial.recip()
    );
    Ok(())
}

fn main() -> Result<()> {
    sleepers()?;
    let folder = tempfile::tempdir()?;
    let file = [&b"P6 64 64 255 "[..], &[9; 3 * 64 * 64]].concat();
    std::fs::create_dir(folder.path().join("class"))?;
    for number in 0..4096 {
        std::fs::write(folder.path().join(format!("class/{number}.ppm")), &file)?;
    }
    let files = forebay::ImageFolder::open(folder.path()).blocking()?.shuffle(0);
    let collator = ImageBatch::train(224).normalize(IMAGENET);
    ceiling("the fused collator", files.clone().batch(256).collate(collator.clone()))?;
    ceiling("with MixUp", files.batch(256).collate(collator.mix(BatchMix::new(10).mixup(1.0))))?;
    let arrays =
        Dataset::from_fn(4096, |_| Array::from_vec(&[3, 224, 224], vec![9u8; 3 * 224 * 224]));
    ceiling("stacked arrays", arrays.clone().batch(256).collate(Stack))?;
    let images = arrays.par_map(|array, _| Image::new(array));
    ceiling("padded images", images.batch(256).collate(PadImages::new().normalize(IMAGENET)))
}
