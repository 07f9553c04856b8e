//! What shards in a bucket cost in requests and bytes, with and without the disk cache.

use crate::support::bucket::{Bucket, URL, location};
use crate::support::proxy::{Fault, SLOW_DOWN, proxy};
use crate::support::shards::{Files, samples, sharded, webdataset};
use crate::support::{all, rng};
use forebay::rand::RngExt;
use forebay::{BlockShuffle, Dataset, LabeledImage, Location, Rank, Records, Summary};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

fn tars() -> (Vec<LabeledImage>, Files) {
    let samples = samples(64, 100_000);
    let files = sharded(&samples, 22, "tar", webdataset);
    (samples, files)
}

fn open(location: Location) -> Dataset<LabeledImage> {
    Records::open(location).images().blocking().unwrap()
}

/// Reads one epoch, and checks that it holds `expected` in some order.
fn epoch(dataset: Dataset<LabeledImage>, expected: &[LabeledImage]) -> Summary {
    let batches = dataset.batch(8);
    let stats = batches.stats();
    for batch in all(batches.blocking()) {
        assert!(batch.indices().iter().map(|&index| &expected[index as usize]).eq(batch.iter()));
    }
    stats.summary()
}

fn entries(cache: &Path) -> Vec<(PathBuf, u64)> {
    let files = walkdir::WalkDir::new(cache).min_depth(3).into_iter().flatten();
    files.map(|file| (file.path().to_owned(), file.metadata().unwrap().len())).collect()
}

#[test]
fn the_block_shuffle_fetches_each_byte_once_in_few_requests() {
    let (samples, files) = tars();
    let bucket = Bucket::with(&files);
    let dataset =
        open(bucket.location()).shuffle_blocks(BlockShuffle::new(1).lanes(2).window_bytes(4 << 20));
    let ranks =
        [0, 1].map(|rank| epoch(dataset.clone().rank(Rank::new(rank, 2).unwrap()), &samples));
    let data: usize = files.iter().map(|file| file.1.len() - 1024).sum();
    assert!(ranks.iter().map(|rank| rank.requests - rank.hedges).sum::<u64>() <= 7);
    assert!(
        ranks.iter().any(|rank| rank.hedges > 0)
            || ranks.iter().map(|rank| rank.fetched_bytes).sum::<u64>() == data as u64
    );
}

#[test]
fn indexing_and_range_reads_ride_out_faults() {
    let (samples, files) = tars();
    let (bucket, dice) = (Bucket::with(&files), Mutex::new(rng(3)));
    let faults = [SLOW_DOWN, Fault::Reset, Fault::CutBody, Fault::CutBody];
    let server =
        proxy(&bucket, move |_| faults.get(dice.lock().unwrap().random_range(0..10)).copied());
    let dataset = open(location(&server.url(), URL));
    assert!(epoch(dataset.clone().shuffle(1), &samples).retries > 0);
    epoch(dataset.shuffle_blocks(1), &samples);
}

#[test]
fn an_index_is_built_once_and_a_published_one_serves_other_hosts() {
    let bucket = Bucket::with(&tars().1);
    let reads_of_shards = |server: &crate::support::http::Server| {
        assert_eq!(open(location(&server.url(), URL)).samples(), 64);
        server.take_requests().iter().filter(|request| request.target().ends_with(".tar")).count()
    };
    let here = proxy(&bucket, |_| None);
    assert!(reads_of_shards(&here) >= 3);
    assert_eq!(reads_of_shards(&here), 0);
    // Another endpoint is another origin, for which nothing is cached.
    futures::executor::block_on(Records::open(bucket.location()).publish_index()).unwrap();
    assert_eq!(reads_of_shards(&proxy(&bucket, |_| None)), 0);
}

#[test]
fn with_a_cache_that_fits_a_second_epoch_fetches_nothing_in_any_order() {
    let (samples, files) = tars();
    let (bucket, cache) = (Bucket::with(&files), tempfile::tempdir().unwrap());
    drop(open(bucket.location())); // The index pass would fill the cache.
    let cached = || open(bucket.location().cache_in(cache.path(), 1 << 30));
    assert!(epoch(cached().shuffle_blocks(1), &samples).fetched_bytes > 6_400_000);
    for dataset in [cached().shuffle_blocks(2), cached().shuffle(3), cached()] {
        assert_eq!(epoch(dataset, &samples).requests, 0);
    }

    // What a power cut may leave.
    let kept = entries(cache.path());
    std::fs::write(&kept[0].0, "").unwrap();
    std::fs::write(&kept[1].0, vec![0; kept[1].1 as usize]).unwrap();
    std::fs::write(cache.path().join("data-v1/usage"), "x").unwrap();
    assert!((1..=4).contains(&epoch(cached(), &samples).requests));
    assert_eq!(epoch(cached(), &samples).requests, 0);
}

#[test]
fn a_changed_object_is_not_served_from_the_cache() {
    let (bucket, cache) =
        (Bucket::with(&[("1.jpg".into(), vec![1; 9])]), tempfile::tempdir().unwrap());
    let content = || {
        all(open(bucket.location().cache_in(cache.path(), 1 << 20)).blocking())[0].image.as_bytes()
            [0]
    };
    assert_eq!(content(), 1);
    std::thread::sleep(std::time::Duration::from_millis(1100)); // s3s-fs lists only times, in seconds.
    bucket.put(&[("1.jpg".into(), vec![2; 9])]);
    assert_eq!(content(), 2);
}

#[test]
fn a_small_cache_stays_within_its_bound_and_gives_way_to_new_data() {
    const LIMIT: u64 = 2_000_000;
    let ((samples, files), cache) = (tars(), tempfile::tempdir().unwrap());
    for _dataset in 0..2 {
        let bucket = Bucket::with(&files);
        std::thread::sleep(std::time::Duration::from_millis(50));
        let ranks = [0, 1, 2]
            .map(|seed| open(bucket.location().cache_in(cache.path(), LIMIT)).shuffle_blocks(seed));
        let next = ranks[0].clone();
        std::thread::scope(|scope| {
            ranks.into_iter().for_each(|rank| drop(scope.spawn(|| epoch(rank, &samples))))
        });
        let used: u64 = entries(cache.path()).iter().map(|entry| entry.1).sum();
        assert!((LIMIT * 3 / 4..=LIMIT).contains(&used), "{used}");
        let before = entries(cache.path());
        assert!(epoch(next, &samples).requests > 0);
        assert_eq!(entries(cache.path()), before, "data in use was swapped for other data in use");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_costs_only_the_caching() {
    crate::resources::alone(|| {
        let ((samples, files), cache) = (tars(), tempfile::tempdir().unwrap());
        let bucket = Bucket::with(&files);
        let run = || epoch(open(bucket.location().cache_in(cache.path(), 1 << 30)), &samples);
        crate::resources::with_files_limited_to(100, run);
        assert!(entries(cache.path()).is_empty());
        run();
        assert_eq!(run().requests, 0);
    });
}

#[cfg(feature = "cli")]
#[test]
fn processes_that_are_killed_leave_the_cache_whole() {
    use crate::support::command::Shell;
    let bucket = Bucket::with(&tars().1);
    let shell = Shell::for_bucket(&bucket.endpoint()).set("FOREBAY_CACHE_DIR", "cache");
    let (expected, flags) = (shell.trace("--batch 8", URL), "--batch 8 --cache 5000000");
    let cache = shell.home.path().join("cache");
    for round in 1..6 {
        let start = || {
            shell
                .command(&format!("trace {flags}"), URL)
                .stdout(std::process::Stdio::null())
                .spawn()
                .unwrap()
        };
        let mut ranks = [start(), start()];
        crate::support::eventually("more was cached", || entries(&cache).len() >= 3 * round);
        ranks.iter_mut().for_each(|rank| drop(rank.kill().and_then(|()| rank.wait())));
    }
    assert_eq!(shell.trace(flags, URL), expected);
    assert!(entries(&cache).iter().map(|entry| entry.1).sum::<u64>() <= 5_000_000);
}
