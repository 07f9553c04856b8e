//! Buckets behind a proxy that misbehaves.

use crate::folder::samples_of;
use crate::support::bucket::{Bucket, URL, location};
use crate::support::http::Server;
use crate::support::pictures::{awkward_files, folder_of};
use crate::support::proxy::{Fault, SLOW_DOWN, is_sample, proxy};
use crate::support::{all, assert_error, failure, rng};
use forebay::rand::RngExt;
use forebay::{Dataset, ErrorKind, ImageBatch, ImageFolder, LabeledImage, Location, OnCorrupt};
use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

fn open(server: &Server, adjust: impl FnOnce(Location) -> Location) -> Dataset<LabeledImage> {
    ImageFolder::open(adjust(location(&server.url(), URL))).blocking().unwrap()
}

#[test]
fn faults_and_a_20_second_outage_change_no_batch() {
    let files = awkward_files(150);
    let (bucket, folder) = (Bucket::with(&files), folder_of(&files));
    let (outage, planted) =
        (Arc::new(OnceLock::<Instant>::new()), Arc::new(Mutex::new(HashSet::new())));
    let (began, log, dice) = (outage.clone(), planted.clone(), Mutex::new((rng(1), 0)));
    let server = proxy(&bucket, move |_| {
        let (rng, requests) = &mut *dice.lock().unwrap();
        *requests += 1;
        if *requests > 250 && began.get_or_init(Instant::now).elapsed() < Duration::from_secs(20) {
            return Some(Fault::Reset);
        }
        let fault = match rng.random_range(0..100) {
            0..10 => SLOW_DOWN,
            10..12 => Fault::Status(500, "InternalError"),
            12..15 => Fault::Reset,
            15..19 => Fault::CutBody,
            19..21 => Fault::StalledBody,
            21..23 => Fault::Silence,
            _ => return None,
        };
        log.lock().unwrap().insert(fault);
        Some(fault)
    });

    let batches = |dataset: Dataset<LabeledImage>| {
        let batches = dataset.shuffle(7).epochs(3).batch(16).collate(ImageBatch::train(16));
        all(batches.blocking()).into_iter().map(|batch| batch.into_inner()).collect::<Vec<_>>()
    };
    let troubled =
        batches(open(&server, |location| location.idle_timeout(Duration::from_millis(500))));
    assert_eq!(troubled, batches(ImageFolder::open(folder.path()).blocking().unwrap()));
    assert!(outage.get().unwrap().elapsed() >= Duration::from_secs(20));
    assert_eq!(planted.lock().unwrap().len(), 6);
}

#[test]
fn a_listing_survives_each_fault() {
    let bucket = Bucket::with(&awkward_files(5));
    let faults = Mutex::new(vec![
        SLOW_DOWN,
        Fault::Reset,
        Fault::CutBody,
        Fault::StalledBody,
        Fault::Silence,
    ]);
    let server = proxy(&bucket, move |_| faults.lock().unwrap().pop());
    let impatient =
        |location: Location| location.fresh_listing().idle_timeout(Duration::from_millis(300));
    assert_eq!(open(&server, impatient).samples(), 5);
}

#[test]
fn a_cut_body_goes_on_from_where_it_ended() {
    let files = [("a/1.jpg".to_owned(), (0..4096).map(|n| (n % 251) as u8).collect())];
    let (bucket, cuts) = (Bucket::with(&files), AtomicUsize::new(0));
    let cut = move |request: &_| {
        (is_sample(request) && cuts.fetch_add(1, SeqCst) < 3).then_some(Fault::CutBody)
    };
    let server = proxy(&bucket, cut);
    assert_eq!(all(open(&server, |location| location).blocking()), samples_of(&files));
    let requests = server.take_requests();
    let ranges: Vec<_> = requests.iter().filter_map(|request| request.header("range")).collect();
    let starts: Vec<_> = ranges.iter().map(|range| range.split('-').next().unwrap()).collect();
    assert_eq!(starts, ["bytes=2048", "bytes=3072", "bytes=3584"]);
}

#[test]
fn a_straggler_is_hedged() {
    let files = awkward_files(120);
    let (bucket, count) = (Bucket::with(&files), AtomicUsize::new(0));
    let once = move |request: &_| {
        (is_sample(request) && count.fetch_add(1, SeqCst) == 100).then_some(Fault::Silence)
    };
    let server = proxy(&bucket, once);
    let dataset = open(&server, |location| location.idle_timeout(Duration::from_secs(50)));
    let stats = dataset.stats();
    assert_eq!(all(dataset.blocking()), samples_of(&files));
    assert!(stats.summary().hedges >= 1 && stats.summary().retries == 0, "{stats:?}");
}

/// A proxy that holds each request for `latency`, and refuses those beyond `capacity`. It notes
/// how many were under way as each arrived.
fn crowded(bucket: &Bucket, latency: u64, capacity: usize) -> (Server, Arc<Mutex<Vec<usize>>>) {
    let (under_way, seen) = (AtomicUsize::new(0), Arc::new(Mutex::new(Vec::new())));
    let log = seen.clone();
    let server = proxy(bucket, move |_| {
        let count = under_way.fetch_add(1, SeqCst) + 1;
        log.lock().unwrap().push(count);
        std::thread::sleep(Duration::from_millis(latency));
        under_way.fetch_sub(1, SeqCst);
        (count > capacity).then_some(SLOW_DOWN)
    });
    (server, seen)
}

#[test]
fn concurrency_rises_by_itself_to_hide_latency() {
    let bucket = Bucket::with(&awkward_files(40));
    let (server, seen) = crowded(&bucket, 200, usize::MAX);
    assert_eq!(all(open(&server, |location| location).epochs(15).batch(4).blocking()).len(), 150);
    let most = *seen.lock().unwrap().iter().max().unwrap();
    assert!(most > 48, "at most {most} requests were under way");
}

#[test]
fn slow_down_lowers_the_requests_in_flight() {
    let bucket = Bucket::with(&awkward_files(100));
    let (server, seen) = crowded(&bucket, 25, 8);
    assert_eq!(all(open(&server, |location| location).epochs(8).batch(100).blocking()).len(), 8);
    let seen = seen.lock().unwrap();
    let (early, late) = seen.split_at(seen.len() - 300);
    assert!(early.iter().any(|&count| count > 20), "{seen:?}");
    assert!(late.iter().all(|&count| count <= 20), "{seen:?}");
}

#[test]
fn retries_end_after_the_stated_time_and_nothing_is_replaced() {
    let bucket = Bucket::with(&[("1.jpg".into(), vec![1])]);
    let server = proxy(&bucket, |request| is_sample(request).then_some(SLOW_DOWN));
    let (limit, began) = (Duration::from_millis(600), Instant::now());
    let dataset = open(&server, |location| location.retry_for(limit));
    let error = failure(dataset.on_corrupt(OnCorrupt::ReplaceUpTo(9)).blocking());
    assert_error(&error, ErrorKind::Io, &["train/1.jpg", "gave up", "503 SlowDown", "retry_for"]);
    assert!(began.elapsed() >= limit);

    let nobody = location("http://127.0.0.1:1", URL).retry_for(Duration::from_millis(50));
    let error = ImageFolder::open(nobody).blocking().unwrap_err();
    assert_error(&error, ErrorKind::Io, &[URL, "the connection failed"]);
}
