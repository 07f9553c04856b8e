//! How well the block shuffle mixes and what it reads, and the memory that shards take:
//! `cargo bench --features parquet --bench shards`.

mod heap;

use arrow_array::{ArrayRef, BinaryArray, RecordBatch};
use forebay::{Block, Dataset, Rank, Records, Result, Row, Rows, Source};
use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

type Failure = Box<dyn std::error::Error>;

const SAMPLES: u64 = 1000 * 1280;
const SAMPLE_BYTES: u64 = 110_000;

/// ImageNet sorted by class. It reads nothing, and counts what the real sources would.
#[derive(Clone)]
struct Simulated {
    block: u64,
    /// What a sample takes in its file.
    stored: u64,
    /// Whether a part of a block costs the whole of it, as in Parquet with no page index.
    indivisible: bool,
    requests: Arc<AtomicU64>,
    bytes: Arc<AtomicU64>,
}

impl Source for Simulated {
    type Sample = u64;
    type Fetched = ();

    fn len(&self) -> u64 {
        SAMPLES
    }

    fn blocks(&self) -> Vec<Block> {
        vec![Block::new(self.block, self.block * self.stored); (SAMPLES / self.block) as usize]
    }

    async fn fetch(&self, rows: &Rows) -> Result<()> {
        let read = |indices: Range<u64>| {
            let samples = if self.indivisible { self.block } else { indices.end - indices.start };
            self.requests.fetch_add(1, Relaxed);
            std::future::ready(Ok(self.bytes.fetch_add(samples * self.stored, Relaxed)))
        };
        for slot in 0..rows.len() {
            if rows.block(slot, read).await?.is_none() {
                read(0..1).await?;
            }
        }
        Ok(())
    }

    fn load(&self, _: &(), row: &mut Row) -> Result<u64> {
        Ok(row.index() / 1280)
    }
}

/// Prints an epoch's figures.
fn epoch(
    name: &str,
    source: &Simulated,
    world: usize,
    shuffle: fn(Dataset<u64>) -> Dataset<u64>,
) -> Result<()> {
    let mut classes = vec![HashSet::new(); SAMPLES as usize / 256];
    for rank in 0..world {
        for batch in shuffle(Dataset::new(source.clone()))
            .rank(Rank::new(rank, world)?)
            .batch(256)
            .blocking()
        {
            let batch = batch?;
            classes[batch.step() as usize].extend(batch.into_inner());
        }
    }
    let classes = classes.iter().map(HashSet::len).sum::<usize>() as f64 / classes.len() as f64;
    let bytes = source.bytes.swap(0, Relaxed) as f64 / (SAMPLES * source.stored) as f64;
    let requests = source.requests.swap(0, Relaxed);
    println!(
        "{name}, {world} ranks: {classes:.1} classes a batch, {requests} requests, {bytes:.3} times the bytes"
    );
    Ok(())
}

fn mixing() -> Result<()> {
    // In a tar, a sample has two headers, a label and padding, and a block is a mebibyte or more.
    let in_tar = SAMPLE_BYTES.next_multiple_of(512) + 3 * 512;
    for (format, block, stored) in
        [("tar", (1u64 << 20).div_ceil(in_tar), in_tar), ("parquet", 100, SAMPLE_BYTES)]
    {
        let (requests, bytes) = Default::default();
        let source = Simulated { block, stored, indivisible: format == "parquet", requests, bytes };
        epoch(&format!("{format}, full"), &source, 1, |dataset| dataset.shuffle(1))?;
        for world in [1, 8] {
            epoch(&format!("{format}, blocks"), &source, world, |dataset| {
                dataset.shuffle_blocks(1)
            })?;
        }
    }
    Ok(())
}

/// Shards of 100 samples of 10 kB, and their extensions.
fn shards() -> Result<[(&'static str, Vec<u8>); 3], Failure> {
    let (content, mut tar) = ([0; 10_000], tar::Builder::new(Vec::new()));
    for sample in 0..100 {
        let mut header = tar::Header::new_ustar();
        header.set_size(content.len() as u64);
        tar.append_data(&mut header, format!("{sample:08}.bin"), &content[..])?;
    }
    let column: ArrayRef = Arc::new(BinaryArray::from_iter_values([content; 100]));
    let table = RecordBatch::try_from_iter([("bin", column)])?;
    let plain =
        parquet::file::properties::WriterProperties::builder().set_dictionary_enabled(false);
    let mut parquet =
        parquet::arrow::ArrowWriter::try_new(Vec::new(), table.schema(), Some(plain.build()))?;
    let mut arrow = arrow_ipc::writer::StreamWriter::try_new(Vec::new(), &table.schema())?;
    parquet.write(&table)?;
    arrow.write(&table)?;
    Ok([
        ("tar", tar.into_inner()?),
        ("parquet", parquet.into_inner()?),
        ("arrow", arrow.into_inner()?),
    ])
}

fn memory() -> Result<(), Failure> {
    for (extension, shard) in shards()? {
        for count in [1200, 12_000] {
            let folder = tempfile::tempdir()?;
            let path = |number| folder.path().join(format!("{number:05}.{extension}"));
            std::fs::write(path(0), &shard)?;
            (1..count).try_for_each(|number| std::fs::hard_link(path(0), path(number)))?;

            let (records, [index, _]) = heap::measure(|| Records::open(folder.path()).blocking());
            let shuffled =
                records?.shuffle_blocks(forebay::BlockShuffle::new(1).window_bytes(64 << 20));
            let (read, [_, peak]) = heap::measure(|| {
                shuffled.batch(64).blocking().try_for_each(|batch| batch.map(drop))
            });
            read?;
            let [index, peak] = [index, peak].map(|bytes| bytes as f64 / 1e6);
            println!(
                "{count} {extension} shards: the index takes {index:.1} MB, and an epoch at most {peak:.1} MB more"
            );
        }
    }
    Ok(())
}

fn main() -> Result<(), Failure> {
    let cache = tempfile::tempdir()?;
    // SAFETY: no other thread has been started.
    unsafe { std::env::set_var("FOREBAY_CACHE_DIR", cache.path()) };
    mixing()?;
    memory()
}
