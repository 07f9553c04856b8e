//! What opening a very large source costs, the first time and later, on Linux:
//! `cargo bench --features parquet --bench sizes [SOURCE [SAMPLES]] [-- --ranks=8]`.
//! With `--ranks`, that many processes start cold together. It needs 15 GB of disk.

mod bucket;
mod data;

use bucket::Bucket;
use forebay::detection::Coco;
use forebay::tokens::{Lengths, Packing, Sequence};
use forebay::{Dataset, ImageFolder, Location, Records};
use futures::executor::block_on;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

type Result<T = (), E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

const SOURCES: [&str; 9] =
    ["folder", "tar", "parquet", "arrow", "csv", "jsonl", "filter", "coco", "packs"];

/// The resident memory that belongs to no file.
fn private_megabytes() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kib = status
        .split_once("RssAnon:")
        .and_then(|(_, rest)| rest.split_whitespace().next()?.parse().ok());
    kib.map(|kib: u64| kib * 1024 / 1_000_000).expect("this is Linux")
}

fn measure<T>(work: impl FnOnce() -> forebay::Result<T>) -> Result<T> {
    static PEAK: AtomicU64 = AtomicU64::new(0);
    std::thread::spawn(|| {
        loop {
            PEAK.fetch_max(private_megabytes(), Relaxed);
            std::thread::sleep(Duration::from_millis(2));
        }
    });
    let began = Instant::now();
    let output = work()?;
    let (took, kept) = (began.elapsed(), private_megabytes());
    print!("{took:.2?}, keeps {kept} MB, {} MB at the peak", PEAK.load(Relaxed).max(kept));
    Ok(output)
}

fn report<T: Send + 'static>(open: impl FnOnce() -> forebay::Result<Dataset<T>>) -> Result {
    let dataset = measure(open)?;
    let (samples, began) = (dataset.samples(), Instant::now());
    let late = dataset.shuffle_blocks(1).batch(256).start_at_step(samples / 256 * 99 / 100);
    late.blocking().next().ok_or("there is no batch")??;
    print!("; a batch at 99% in {:.0?}", began.elapsed());
    Ok(())
}

/// One process's part.
fn open(source: &str, samples: u64, folder: &str, endpoint: &str) -> Result {
    let at = |name: &str| {
        Location::new(format!("s3://photos/{name}")).endpoint(endpoint).access_key("dummy", "dummy")
    };
    match source {
        "index" => measure(|| block_on(at("").cache_listing())).map(drop),
        "folder" => report(|| ImageFolder::open(at("")).blocking()),
        "tar" | "parquet" | "arrow" => report(|| Records::open(folder).blocking()),
        "csv" | "jsonl" => {
            report(|| Records::open(at(&format!("list.{source}"))).images().blocking())
        }
        "filter" => report(|| {
            let most = Records::open(at("list.csv"))
                .filter(["label"], |row| Ok(row.get::<String>("label")? != "class7"));
            most.filter_tag("most").blocking()
        }),
        "coco" => report(|| Coco::open(at(""), at("list.json")).masks().blocking()),
        _ => report(|| {
            let length = |n| 100 + (n * 7919 % 1900) as usize;
            let sequences =
                Dataset::from_fn(samples, move |n| Ok(Sequence::new(vec![1u16; length(n)])));
            let lengths = Lengths::saved(&sequences, "v1", || Lengths::of(&sequences))?;
            Ok(sequences.pack(lengths, Packing::BestFit(4096)))
        }),
    }
}

fn compare(source: &str, samples: u64, ranks: Option<usize>) -> Result {
    let (data, cache) = (tempfile::tempdir()?, tempfile::tempdir()?);
    data::write(source, samples, data.path())?;
    let bucket = Arc::new(Bucket { photos: samples, folder: data.path().into(), listed: 0.into() });
    let endpoint = bucket.clone().serve()?;
    let run = |what: &str, source: &str, processes: usize| -> Result {
        let mut command = Command::new(std::env::current_exe()?);
        command.args([
            Path::new(source),
            samples.to_string().as_ref(),
            data.path(),
            endpoint.as_ref(),
        ]);
        command.env("FOREBAY_CACHE_DIR", cache.path()).stdout(Stdio::piped());
        let children: Vec<_> = (0..processes).map(|_| command.spawn()).collect::<Result<_, _>>()?;
        let (mut log, mut figures) = (String::new(), String::new());
        for child in children {
            let output = child.wait_with_output()?;
            output.status.success().then_some(()).ok_or(source)?;
            log += str::from_utf8(&output.stdout)?;
            figures = log.lines().last().unwrap_or_default().into();
        }
        let mut built: Vec<_> =
            log.split("built the table ").skip(1).map(|rest| &rest[..32]).collect();
        let (builds, listings) =
            (built.len(), bucket.listed.swap(0, Relaxed) as f64 / samples as f64);
        built.sort_unstable();
        built.dedup();
        println!(
            "  {what}: {figures}; {listings:.2} listings, {builds} builds of {} tables",
            built.len()
        );
        Ok(())
    };
    println!("{source}, {samples} samples");
    if let Some(ranks) = ranks {
        return run(&format!("{ranks} cold ranks"), source, ranks);
    } else if !["tar", "parquet", "arrow", "packs"].contains(&source) {
        run("saving the listing", "index", 1)?;
    }
    ["first", "later", "later"].into_iter().try_for_each(|what| run(what, source, 1))
}

fn main() -> Result {
    let (flags, arguments): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).partition(|word| word.starts_with('-'));
    if let [source, samples, folder, endpoint] = &arguments[..] {
        use tracing_subscriber::{filter::filter_fn, prelude::*};
        let builds = filter_fn(|about| about.target().starts_with("forebay::store::tables"));
        tracing_subscriber::registry()
            .with(tracing_subscriber::fmt::layer().with_filter(builds))
            .init();
        return open(source, samples.parse()?, folder, endpoint).map(|()| println!());
    }
    let ranks = flags.iter().find_map(|flag| flag.strip_prefix("--ranks=")?.parse().ok());
    for source in
        SOURCES.into_iter().filter(|source| arguments.first().is_none_or(|chosen| chosen == source))
    {
        let usual = if source == "coco" { 1_200_000 } else { 12_800_000 };
        compare(source, arguments.get(1).map_or(Ok(usual), |samples| samples.parse())?, ranks)?;
    }
    Ok(())
}
