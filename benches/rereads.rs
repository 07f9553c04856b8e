//! How many times the ranks read an ImageNet of real shards, with the default block shuffle and with
//! the lanes that its warning advises, on Linux: `cargo bench --features parquet --bench rereads [LAYOUT]`.
//! The shards are links to one file.

use arrow_array::{ArrayRef, BinaryArray, RecordBatch};
use forebay::rand::{Rng, SeedableRng, rngs::Xoshiro256PlusPlus};
use forebay::{BlockShuffle, Dataset, Rank, Record, Records};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use std::collections::HashSet;
use std::sync::{Arc, Mutex};

type Result<T = (), E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

const SHARDS: u64 = 320;
const IN_SHARD: usize = 4000;
const SAMPLE_BYTES: usize = 110_000;
const IN_CLASS: u64 = 1280;

/// A name, the rows of a Parquet group and of a page, and whether pages are the blocks.
const LAYOUTS: [(&str, Option<[usize; 2]>, bool); 6] = [
    ("tar", None, false),
    ("groups", Some([1000, 10]), false),
    ("groups-of-one-page", Some([1000, 1000]), false),
    ("pages", Some([1000, 10]), true),
    ("small-groups", Some([100, 10]), false),
    ("small-groups-in-pages", Some([100, 10]), true),
];

static LOG: Mutex<Vec<u8>> = Mutex::new(Vec::new());

struct Log;

impl std::io::Write for Log {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        LOG.lock().expect("nothing panics").write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

fn shard(rows: Option<[usize; 2]>) -> Result<Vec<u8>> {
    let mut bytes = vec![0; IN_SHARD * SAMPLE_BYTES];
    Xoshiro256PlusPlus::seed_from_u64(0).fill_bytes(&mut bytes);
    let Some([in_group, in_page]) = rows else {
        let (mut tar, mut header) = (tar::Builder::new(vec![]), tar::Header::new_ustar());
        header.set_size(SAMPLE_BYTES as u64);
        for (n, sample) in bytes.chunks(SAMPLE_BYTES).enumerate() {
            tar.append_data(&mut header, format!("{n:08}.bin"), sample)?;
        }
        return Ok(tar.into_inner()?);
    };
    let column: ArrayRef = Arc::new(BinaryArray::from_iter_values(bytes.chunks(SAMPLE_BYTES)));
    let table = RecordBatch::try_from_iter([("bin", column)])?;
    // As with any writer's defaults, a group's first page is a dictionary, and there is no page index.
    let properties = WriterProperties::builder()
        .set_write_batch_size(1)
        .set_data_page_size_limit(in_page * SAMPLE_BYTES)
        .set_dictionary_page_size_limit(in_page * SAMPLE_BYTES)
        .set_statistics_enabled(EnabledStatistics::None)
        .set_offset_index_disabled(true);
    let mut writer =
        parquet::arrow::ArrowWriter::try_new(vec![], table.schema(), Some(properties.build()))?;
    for first in (0..IN_SHARD).step_by(in_group) {
        writer.write(&table.slice(first, in_group)).and_then(|()| writer.flush())?;
    }
    Ok(writer.into_inner()?)
}

fn bytes_read() -> Result<f64> {
    let counts = std::fs::read_to_string("/proc/self/io")?;
    Ok(counts.split_whitespace().nth(1).ok_or("there is no count")?.parse()?)
}

/// The bytes that an epoch reads on the first `sampled` ranks, as a multiple of their samples.
fn factor(
    records: &Dataset<Record>,
    shuffle: BlockShuffle,
    world: usize,
    sampled: usize,
) -> Result<f64> {
    let (before, mut rows) = (bytes_read()?, 0);
    for rank in 0..sampled {
        for batch in records
            .clone()
            .shuffle_blocks(shuffle)
            .rank(Rank::new(rank, world)?)
            .batch(1024)
            .blocking()
        {
            rows += batch?.len();
        }
    }
    Ok((bytes_read()? - before) / (rows * SAMPLE_BYTES) as f64)
}

/// The distinct classes in the first thousand batches of 256, if the samples are sorted by class.
fn classes(records: Dataset<Record>) -> Result<f64> {
    let mut sum = 0;
    for batch in records.shuffle_blocks(1).batch(256).blocking().take(1000) {
        sum +=
            HashSet::<u64>::from_iter(batch?.indices().iter().map(|index| index / IN_CLASS)).len();
    }
    Ok(sum as f64 / 1000.0)
}

fn compare(records: &Dataset<Record>, world: usize) -> Result {
    let default = factor(records, BlockShuffle::new(1), world, 1)?;
    let log = String::from_utf8(std::mem::take(&mut *LOG.lock().expect("nothing panics")))?;
    let word_after =
        |words| log.split_once(words).and_then(|(_, rest)| rest.split([' ', ')']).next());
    print!(
        "  {world} ranks: {default:.2} times by default, foretold as {}",
        word_after("about ").unwrap_or("little")
    );
    if let Some(lanes) = word_after("lanes(") {
        let advised =
            factor(records, BlockShuffle::new(1).lanes(lanes.parse()?), world, world.div_ceil(32))?;
        print!(
            "; {advised:.2} with {lanes} lanes, foretold as {}",
            word_after("it is ").unwrap_or("little")
        );
        LOG.lock().expect("nothing panics").clear();
    }
    println!();
    Ok(())
}

fn main() -> Result {
    let cache = tempfile::tempdir()?;
    // SAFETY: no other thread has been started.
    unsafe { std::env::set_var("FOREBAY_CACHE_DIR", cache.path()) };
    tracing_subscriber::fmt().with_max_level(tracing::Level::WARN).with_writer(|| Log).init();
    let chosen: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    for (name, rows, has_page_blocks) in LAYOUTS {
        if !chosen.iter().all(|chosen| chosen == name) {
            continue;
        }
        let folder = tempfile::tempdir()?;
        let path = |n| folder.path().join(format!("{n:03}.{}", rows.map_or("tar", |_| "parquet")));
        std::fs::write(path(0), shard(rows)?)?;
        (1..SHARDS).try_for_each(|n| std::fs::hard_link(path(0), path(n)))?;
        let records = Records::open(folder.path());
        let records = if has_page_blocks { records.page_blocks() } else { records }.blocking()?;
        println!("{name}: {:.1} classes a batch", classes(records.clone())?);
        [8, 64, 1024].into_iter().try_for_each(|world| compare(&records, world))?;
    }
    Ok(())
}
