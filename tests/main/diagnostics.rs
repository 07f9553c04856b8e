//! The summary names a planted bottleneck, and a stall names its sample. The planted delays are
//! sleeps, so the machine's load does not decide the outcome.

use crate::support::pictures::jpeg;
use crate::support::{all, assert_mentions, eventually, warnings};
use forebay::object_store::ObjectStoreExt;
use forebay::object_store::memory::InMemory;
use forebay::object_store::throttle::{ThrottleConfig, ThrottledStore};
use forebay::{Batches, Bottleneck, Dataset, ImageFolder, LabeledImage, Location, Summary};
use futures::{FutureExt, StreamExt};
use std::sync::Arc;
use std::thread::sleep;
use std::time::Duration;

const SLOW: Duration = Duration::from_millis(8);

fn photos(prefix: &str, latency: Duration) -> Dataset<LabeledImage> {
    let config = ThrottleConfig::default();
    let store = Arc::new(ThrottledStore::new(InMemory::new(), config));
    for number in 0..48 {
        let path = format!("{prefix}/{number:02}.jpg").into();
        store.put(&path, jpeg(number).into()).now_or_never().unwrap().unwrap();
    }
    let location = Location::in_store(store.clone(), prefix).max_requests(2);
    let photos = ImageFolder::open(location).blocking().unwrap();
    store.config_mut(|config| config.wait_get_per_call = latency);
    photos.epochs(3).threads(2)
}

fn summary<B: Send + 'static>(batches: Batches<B>, step: Duration) -> Summary {
    let stats = batches.stats();
    batches.blocking().for_each(|batch| batch.map(|_| sleep(step)).unwrap());
    stats.summary()
}

fn slowly<T>(value: T) -> forebay::Result<T> {
    sleep(SLOW);
    Ok(value)
}

#[test]
fn the_summary_names_the_planted_bottleneck_and_the_setting() {
    let (none, quick) = (Duration::ZERO, || photos("quick", Duration::ZERO));
    let waiting = |sample, _| tokio::time::sleep(SLOW).map(|()| Ok(sample));
    let cramped = Dataset::from_async_fn(60, |n| tokio::time::sleep(SLOW).map(move |()| Ok(n)));
    for (summary, bottleneck, advice) in [
        (summary(photos("slow", SLOW).batch(4), none), Bottleneck::Source, "max_requests"),
        (
            summary(Dataset::from_fn(99, slowly).batch(4).threads(2), none),
            Bottleneck::Source,
            "threads",
        ),
        (
            summary(quick().par_map(|x, _| slowly(x)).batch(4), none),
            Bottleneck::Transform,
            "threads",
        ),
        (
            summary(quick().par_map_async(waiting).concurrency(2).batch(4), none),
            Bottleneck::Transform,
            "concurrency",
        ),
        (summary(quick().batch(2).collate(slowly), none), Bottleneck::Collate, "threads"),
        (
            summary(cramped.batch(1).sample_bytes(9).memory_budget(9), none),
            Bottleneck::Memory,
            "memory_budget",
        ),
        (summary(quick().batch(4), 4 * SLOW), Bottleneck::Consumer, "the consumer"),
    ] {
        assert_eq!(summary.bottleneck, bottleneck, "{summary}");
        assert_mentions(summary.to_string().lines().last().unwrap(), &["bottleneck: ", advice]);
    }
}

#[test]
fn the_figures_are_live_and_add_up() {
    let batches = photos("counted", Duration::ZERO).epochs(1).batch(10);
    let (stats, mut batches) = (batches.stats(), batches.blocking());
    all(batches.by_ref().take(2));
    assert_eq!((stats.summary().batches, stats.summary().samples), (2, 20));

    all(batches);
    let summary = stats.summary();
    assert_eq!(
        (summary.samples, summary.requests - summary.hedges, summary.held_bytes),
        (48, 48, 0)
    );
    assert!(summary.fetched_bytes >= (0..48).map(|n| jpeg(n).len() as u64).sum());
    for times in [summary.read, summary.work, summary.consumer] {
        assert_eq!(times.busy + times.starved + times.blocked, summary.elapsed);
    }
}

#[test]
fn a_stalled_step_warns_with_the_objects_name() {
    warnings::listen();
    let stuck = photos("stuck", Duration::from_secs(3600));
    let mut batches = stuck.batch(1).start_at_step(17).stall_warning(Duration::from_millis(50));
    eventually("a warning came", || {
        assert!(batches.next().now_or_never().is_none());
        !warnings::lines_with("stuck/17.jpg").is_empty()
    });
    assert_mentions(
        &warnings::lines_with("stuck/17.jpg")[0],
        &["WARN", "stalled", "reading sample 17"],
    );
}

#[test]
fn closures_run_inside_the_steps_spans() {
    warnings::listen();
    let logging = Dataset::from_fn(6, Ok).par_map(|index, _| {
        tracing::info!(target: "forebay", "mapping {index} of six");
        Ok(index)
    });
    all(logging.batch(2).blocking());
    assert_mentions(
        &warnings::lines_with("mapping 5 of six")[0],
        &["step{number=2 rows=2}", "work"],
    );
}
