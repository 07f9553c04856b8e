//! One epoch of one case, for benches/peers/memory.py, which writes the data and caps the memory.

use forebay::{AspectBuckets, Batches, Dataset, ImageBatch, ImageFolder, Record, Records};
use forebay::{Resolution, Result};

/// A figure of Linux's about this process.
fn counter(file: &str, name: &str) -> f64 {
    let text = std::fs::read_to_string(format!("/proc/self/{file}")).expect("this is Linux");
    let line = text.lines().find_map(|line| line.strip_prefix(name)).expect(name);
    line.split_whitespace().next().and_then(|value| value.parse().ok()).expect(name)
}

fn drain<B: Send + 'static>(batches: Batches<B>) -> Result<()> {
    let (began, read_before) = (std::time::Instant::now(), counter("io", "rchar:"));
    batches.blocking().try_for_each(|batch| batch.map(drop))?;
    let peak = counter("status", "VmHWM:") * 1024e-6;
    let read = (counter("io", "rchar:") - read_before) / 1e6;
    println!("peak {peak:.0} MB, read {read:.0} MB, {:.1} s", began.elapsed().as_secs_f64());
    Ok(())
}

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [case, source] = &arguments[..] else {
        eprintln!("run benches/peers/memory.py");
        return Ok(());
    };
    let records = || Records::open(source.as_str()).blocking();
    let parts = || -> Result<Vec<Dataset<Record>>> {
        (0..10).map(|seed| Ok(records()?.shuffle_blocks(seed))).collect()
    };
    match case.as_str() {
        "in-order" => drain(records()?.batch(64)),
        "blocks" => drain(records()?.shuffle_blocks(1).epochs(2).batch(64)),
        "concatenated" => drain(Dataset::concatenate(parts()?).batch(64)),
        "mixed" => {
            let mixture = Dataset::mix(parts()?.into_iter().map(|part| (part, 1.0)));
            drain(mixture.resize(10 * records()?.samples()).batch(64))
        }
        "buckets" => {
            let (shapes, records) = ([(1, 2), (1, 1), (2, 1)], records()?);
            let shapes = shapes.map(|(height, width)| Resolution::new(height, width));
            let sizes = (0..records.samples()).map(|n| shapes[n as usize % 3]);
            drain(records.shuffle_blocks(1).sample(AspectBuckets::new(shapes, sizes, 64)?))
        }
        threads => {
            let pictures = ImageFolder::open(source.as_str()).unlabeled().blocking()?;
            let pictures = pictures.threads(threads.parse().expect("a number of threads"));
            drain(pictures.memory_budget(64 << 20).batch(8).collate(ImageBatch::eval(224)))
        }
    }
}
