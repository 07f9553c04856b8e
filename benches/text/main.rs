//! What raw text costs: `cargo bench --features tokenizer --bench text -- SHARDS TOKENIZER [PART…]`.
//!
//! SHARDS is what benches/peers/text_corpus.py has made, and the parts are `speed`, `rereads`,
//! `sizes` and `simulated`. Larger corpora repeat that text, through links in `target/tmp`. It needs Linux.

mod data;

use data::Data;
use forebay::tokens::{Corpus, Packing, TokenBatch, Tokenize, Tokenizer};
use forebay::{Batches, BlockShuffle, Rank, Records, Result, Schedule};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

const LENGTH: u32 = 2048;

fn corpus(folder: &Path, tokenizer: impl Tokenize) -> Corpus {
    Records::open(folder).text(tokenizer).end_token(0).packing(Packing::Split(LENGTH))
}

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, f64)> {
    let began = Instant::now();
    Ok((work()?, began.elapsed().as_secs_f64()))
}

fn drain<B: Send + 'static>(batches: Batches<B>) -> Result<()> {
    batches.blocking().try_for_each(|batch| batch.map(drop))
}

/// A number in one of this process's files in /proc.
fn own_figure(file: &str, name: &str) -> f64 {
    let text = std::fs::read_to_string(format!("/proc/self/{file}")).unwrap();
    text.split_once(name).unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
}

/// The bare tokenizer on text in memory, indexing, and an epoch of batches, on two threads in turn.
fn speed(data: &Data, tokenizer: &Tokenizer) -> Result<()> {
    const COPIES: usize = 8;
    let (texts, folder) = (data.texts()?, data.small_shards(COPIES)?);
    for _ in 0..3 {
        let next = AtomicUsize::new(0);
        let encode = || {
            let mut ids = Vec::new();
            while let place = next.fetch_add(1, Relaxed)
                && place < COPIES * texts.len()
            {
                ids.clear();
                tokenizer.encode(&texts[place % texts.len()], &mut ids).unwrap();
            }
        };
        let (_, bare) = timed(|| {
            std::thread::scope(|scope| drop([scope.spawn(encode), scope.spawn(encode)]));
            Ok(())
        })?;
        let (rows, index) =
            timed(|| corpus(&folder, tokenizer.clone()).threads(2).fresh_index().blocking())?;
        let millions = (rows.samples() * u64::from(LENGTH)) as f64 / 1e6;
        let batches = rows.shuffle(0).threads(2).batch(64).collate(TokenBatch::with_pad_id(0));
        let (_, epoch) = timed(|| drain(batches))?;
        let [bare, index, epoch] = [bare, index, epoch].map(|seconds| millions / seconds);
        println!(
            "million tokens/s: bare {bare:.1}, indexing {index:.1}, epoch {epoch:.1} ({:.0}% of bare)",
            100.0 * epoch / bare
        );
    }
    Ok(())
}

/// Counts the bytes that it encodes.
struct Metered(Tokenizer, AtomicU64);

impl Tokenize for Metered {
    fn encode(&self, text: &str, ids: &mut Vec<u32>) -> Result<()> {
        self.1.fetch_add(text.len() as u64, Relaxed);
        self.0.encode(text, ids)
    }

    fn fingerprint(&self) -> u64 {
        self.0.fingerprint()
    }
}

/// What all ranks together tokenise and read in an epoch, against one pass. All that is read is inflated.
fn rereads(data: &Data, tokenizer: &Tokenizer) -> Result<()> {
    let (folder, metered) = (data.small_shards(6)?, Arc::new(Metered(tokenizer.clone(), 0.into())));
    let counts = || [metered.1.load(Relaxed) as f64, own_figure("io", "rchar:")];
    let cost = |work: &dyn Fn() -> Result<()>| {
        let before = counts();
        work().map(|()| [0, 1].map(|which| counts()[which] - before[which]))
    };
    let rows = corpus(&folder, metered.clone()).blocking()?;
    let once = cost(&|| drain(rows.clone().batch(64)))?;
    for (world, lanes) in
        [(1, None), (8, None), (6, None), (64, None), (128, None), (128, Some(128))]
    {
        let shuffle = lanes.into_iter().fold(BlockShuffle::new(0), BlockShuffle::lanes);
        let epoch = |rank| {
            drain(rows.clone().shuffle_blocks(shuffle).rank(Rank::new(rank, world)?).batch(768))
        };
        let [text, read] = cost(&|| (0..world).try_for_each(epoch))?;
        println!(
            "{world} ranks, lanes {lanes:?}: tokenised {:.2} times, inflated {:.2}",
            text / once[0],
            read / once[1]
        );
    }
    // A mixture has no end, so the same steps on one rank are the measure.
    let mixed = |world, rank| {
        let parts = [1, 2].map(|seed| rows.clone().shuffle(seed));
        let batches =
            Batches::mix(parts, &Schedule::new([0.7, 0.3]), 768).rank(Rank::new(rank, world)?);
        batches.blocking().take(rows.samples() as usize / 768).try_for_each(|batch| batch.map(drop))
    };
    let once = cost(&|| mixed(1, 0))?;
    for world in [8, 64] {
        let [text, read] = cost(&|| (0..world).try_for_each(|rank| mixed(world, rank)))?;
        println!(
            "{world} ranks, a mixture: tokenised {:.2} times, inflated {:.2}",
            text / once[0],
            read / once[1]
        );
    }
    Ok(())
}

/// Runs in a process of its own. Rank 0 opens `folder` and takes one step at `share` of the epoch, or all
/// the steps if that is negative.
fn child(folder: &Path, tokenizer: Tokenizer, [world, lanes, share]: [f64; 3]) -> Result<()> {
    let (rows, opening) = timed(|| corpus(folder, tokenizer).blocking())?;
    let shuffle = if lanes > 0.0 { BlockShuffle::new(0).lanes(lanes as usize) } else { 0.into() };
    let rows = rows.shuffle_blocks(shuffle).threads(2).rank(Rank::new(0, world as usize)?);
    let batches = rows.batch(64.max(world as usize)).collate(TokenBatch::with_pad_id(0));
    let step = (batches.steps_per_epoch()? as f64 * share) as u64;
    let (_, seconds) = timed(|| match share < 0.0 {
        true => drain(batches),
        false => batches.start_at_step(step).blocking().next().unwrap().map(drop),
    })?;
    let what =
        if share < 0.0 { "an epoch".into() } else { format!("the batch at {:.0}%", 100.0 * share) };
    let (name, peak) =
        (folder.file_name().unwrap().display(), own_figure("status", "VmHWM:") / 1e3);
    println!(
        "{name}, {world} ranks, lanes {lanes}: opening {opening:.2} s, {what} {seconds:.2} s, peak {peak:.0} MB"
    );
    Ok(())
}

fn in_child(folder: &Path, tokenizer: &str, settings: [f64; 3]) -> Result<()> {
    let mut command = std::process::Command::new(std::env::current_exe()?);
    command.arg(folder).args([tokenizer, "child"]).args(settings.map(|number| number.to_string()));
    assert!(command.status()?.success());
    Ok(())
}

fn main() -> Result<()> {
    let words: Vec<_> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let [shards, file, parts @ ..] = &words[..] else {
        eprintln!("give a folder of shards and a tokenizer.json");
        return Ok(());
    };
    let (tokenizer, wants) = (Tokenizer::load(file)?, |part: &str| {
        parts.is_empty() || parts.iter().any(|own| own == part)
    });
    if parts.first().is_some_and(|part| part == "child") {
        return child(
            shards.as_ref(),
            tokenizer,
            [1, 2, 3].map(|place| parts[place].parse().unwrap()),
        );
    }
    let data = Data::new(shards)?;
    if wants("speed") {
        speed(&data, &tokenizer)?;
    }
    if wants("rereads") {
        rereads(&data, &tokenizer)?;
    }
    if wants("sizes") {
        for (gigabytes, is_compressed) in [(1, true), (10, true), (10, false)] {
            let folder = data.large_shards(gigabytes, is_compressed)?;
            // The first child indexes.
            let shares = [0.0, 0.01, 0.5, 0.99].into_iter().chain(is_compressed.then_some(-1.0));
            shares.into_iter().try_for_each(|share| in_child(&folder, file, [1.0, 8.0, share]))?;
        }
    }
    if wants("simulated") {
        let folder = data.simulated(15e12, |folder| corpus(folder, tokenizer.clone()))?;
        for settings in [
            [64.0, 0.0, 0.0],
            [64.0, 0.0, 0.01],
            [64.0, 0.0, 0.99],
            [1024.0, 1024.0, 0.99],
            [8.0, 0.0, 0.99],
        ] {
            in_child(&folder, file, settings)?;
        }
    }
    Ok(())
}
