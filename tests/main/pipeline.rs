//! Foreign streams on forebay's executor.

use crate::support::{all, assert_error, eventually, failure};
use forebay::rand::Rng;
use forebay::{Dataset, Error, ErrorKind, PipelineExt, Stack};
use futures::{StreamExt, stream};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;

#[test]
fn maps_keep_the_order_and_collation_keeps_the_tail() {
    let ticking = async_stream::stream! {
        for number in 0..103i64 {
            if number % 25 == 0 {
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
            yield number;
        }
    };
    let mapped =
        ticking.pipeline().par_map(|n, _| Ok(n * 2)).par_map_async(|n, _| async move { Ok(n + 1) });
    let batches = mapped.collate(10, Stack).par_map(|batch, _| Ok(batch.into_vec()));
    let expected: Vec<i64> = (0..103).map(|n| n * 2 + 1).collect();
    assert!(all(batches.threads(3).blocking()).iter().eq(expected.chunks(10)));
}

#[test]
fn the_shuffle_loses_nothing_and_does_not_depend_on_threads() {
    let run = |seed, threads| {
        let drawn = stream::iter(0..500).pipeline().par_map(|n, row| Ok((n, row.rng().next_u64())));
        all(drawn.buffer_shuffle(50, seed).threads(threads).prefetch(threads).blocking())
    };
    let shuffled = run(1, 1);
    assert_eq!(shuffled, run(1, 4));
    assert_ne!(shuffled, run(2, 1));

    let mut order: Vec<_> = shuffled.iter().map(|item| item.0).collect();
    assert!(order.iter().enumerate().all(|(place, &n)| n < place + 50) && !order.is_sorted());
    order.sort_unstable();
    assert!(order.into_iter().eq(0..500));
}

#[test]
fn it_runs_ahead_while_nobody_polls_but_not_without_bound() {
    let pulled = Arc::new(AtomicU64::new(0));
    let count = pulled.clone();
    let endless = stream::repeat_with(move || count.fetch_add(1, SeqCst));
    let mut items = endless.pipeline().prefetch(5).blocking();
    assert_eq!(items.next().unwrap().unwrap(), 0);
    eventually("five more were pulled", || pulled.load(SeqCst) >= 6);
    std::thread::sleep(Duration::from_millis(50));
    assert_eq!(pulled.load(SeqCst), 6);
    drop(items);
    eventually("the stream was dropped", || Arc::strong_count(&pulled) == 1);
}

#[test]
fn an_item_does_not_wait_for_the_next_one() {
    let trickle = stream::iter([1, 2, 3]).chain(stream::pending());
    assert_eq!(
        all(trickle.pipeline().par_map(|n, _| Ok(n)).threads(8).blocking().take(3)),
        [1, 2, 3]
    );
}

#[test]
fn errors_and_panics_arrive_after_the_items_before_them() {
    let parsed = || stream::iter(["1", "2", "3", "x", "5"]).map(str::parse::<i64>).try_pipeline();
    assert_eq!(parsed().blocking().map_while(Result::ok).collect::<Vec<_>>(), [1, 2, 3]);
    assert_eq!(parsed().collate(2, Stack).blocking().map_while(Result::ok).count(), 1);
    assert_error(&failure(parsed().blocking()), ErrorKind::Other, &["invalid digit"]);

    let torn = Dataset::<u8>::from_fn(1, |_| Err(Error::corrupt("torn"))).try_pipeline();
    assert_error(&failure(torn.blocking()), ErrorKind::Corrupt, &["torn"]);
    let upstream = stream::iter(0..9).map(|n| assert!(n < 4, "boom")).pipeline();
    assert_error(&failure(upstream.blocking()), ErrorKind::Panic, &["boom"]);
    let mapped = stream::iter(0..9).pipeline().par_map(|n, _| Ok(8 / (4 - n)));
    assert_error(&failure(mapped.blocking()), ErrorKind::Panic, &["item 4 of the stream", "zero"]);
}

#[test]
fn sizes_of_zero_are_refused() {
    let items = || stream::iter([1i64]).pipeline();
    assert_error(&failure(items().collate(0, Stack).blocking()), ErrorKind::Config, &["`collate`"]);
    assert_error(
        &failure(items().buffer_shuffle(0, 1).blocking()),
        ErrorKind::Config,
        &["`buffer_shuffle`"],
    );
}
