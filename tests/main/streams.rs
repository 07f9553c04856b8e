//! How datasets behave as streams.

use crate::support::{all, assert_error, eventually, failure, reference};
use forebay::{Array, Dataset, Error, ErrorKind, OnCorrupt, Rank, Stack, Tail};
use futures::{FutureExt, StreamExt, TryStreamExt};
use std::collections::HashSet;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// A dataset of its own indices, and the number of samples that it has read.
fn counted(samples: u64) -> (Dataset<u64>, Arc<AtomicU64>) {
    let count = Arc::new(AtomicU64::new(0));
    let reads = count.clone();
    let read = move |index| {
        reads.fetch_add(1, SeqCst);
        Ok(index)
    };
    (Dataset::from_fn(samples, read), count)
}

#[tokio::test]
async fn the_adapters_of_futures_work() {
    let odd = Dataset::from_fn(7, Ok).try_filter(|n| std::future::ready(n % 2 == 1));
    assert_eq!(odd.map_ok(|n| n * 10).try_collect::<Vec<_>>().await.unwrap(), [10, 30, 50]);

    let batches = Dataset::from_fn(4, Ok).batch(2).zip(Dataset::from_fn(9, Ok));
    let sums = batches.map(|(batch, n)| batch.unwrap().iter().sum::<u64>() + n.unwrap());
    assert_eq!(tokio::spawn(sums.collect::<Vec<_>>()).await.unwrap(), [1, 6]);
}

#[test]
fn work_begins_with_the_first_poll_and_runs_ahead_by_the_depth() {
    let (dataset, reads) = counted(1000);
    let mut batches = dataset.batch(10).prefetch(3).blocking();
    std::thread::sleep(Duration::from_millis(30));
    assert_eq!(reads.load(SeqCst), 0);

    batches.next().unwrap().unwrap();
    eventually("three more batches were made", || reads.load(SeqCst) >= 40);
    std::thread::sleep(Duration::from_millis(50));
    assert_eq!(reads.load(SeqCst), 40);
}

#[test]
fn a_resume_reads_nothing_that_was_consumed() {
    let (dataset, reads) = counted(1_000_000_000);
    let batches = || dataset.clone().shuffle(1).batch(100);
    let replayed = batches().start_at_step(9_999_997).blocking().next().unwrap().unwrap();
    let resumed = batches().resume(replayed.checkpoint().clone());
    assert_eq!(resumed.steps_left().unwrap(), Some(2));
    assert_eq!(all(resumed.blocking()).len(), 2);
    assert!(reads.load(SeqCst) <= 500);
}

#[test]
fn dropping_a_pending_next_loses_nothing() {
    let slow = Dataset::from_fn(60, |index| {
        std::thread::sleep(Duration::from_micros(300));
        Ok(index)
    });
    let (mut batches, mut seen, mut abandoned) = (slow.batch(4), Vec::new(), 0);
    loop {
        match batches.next().now_or_never() {
            Some(Some(batch)) => seen.extend(batch.unwrap().into_inner()),
            Some(None) => break,
            None => abandoned += 1,
        }
    }
    assert!(abandoned > 0 && seen.into_iter().eq(0..60));
}

#[test]
fn dropping_the_stream_stops_it_within_a_batch() {
    let (dataset, reads) = counted(100_000);
    let slow = dataset.par_map(|index, _| {
        std::thread::sleep(Duration::from_millis(1));
        Ok(index)
    });
    let mut batches = slow.batch(100_000).threads(2);
    assert!(batches.next().now_or_never().is_none());
    eventually("it began", || reads.load(SeqCst) > 0);
    drop(batches);
    eventually("the source was dropped", || Arc::strong_count(&reads) == 1);
    assert!(reads.load(SeqCst) < 50_000);
}

#[test]
fn collecting_under_a_tiny_budget_cannot_deadlock() {
    let batches = Dataset::from_vec(vec![[7u8; 30_000]; 60]).batch(3).collate(Stack);
    let (batches, stats) = (batches.memory_budget(1), |b: &forebay::Batches<_>| b.stats());
    let stats = stats(&batches);
    assert_eq!(all(batches.blocking()).len(), 20);
    assert_eq!(stats.summary().peak_held_bytes, 90_000);
}

#[test]
fn a_dropped_tail_holds_other_samples_in_each_epoch() {
    let batches = all(Dataset::from_fn(23, Ok).shuffle(9).repeat().batch(5).blocking().take(40));
    let ends: Vec<_> =
        batches.iter().filter(|b| b.ends_epoch()).map(|b| (b.epoch(), b.step())).collect();
    assert_eq!(ends, (0..10).map(|epoch| (epoch, epoch * 4 + 3)).collect::<Vec<_>>());
    let seen: HashSet<_> = batches.iter().flat_map(|batch| batch.iter()).collect();
    assert_eq!(seen.len(), 23);
}

#[test]
fn padding_is_flagged_and_gives_every_rank_a_row() {
    let last = |tail, rank| {
        let batches = Dataset::from_fn(7, Ok).rank(Rank::new(rank, 3).unwrap()).batch(6).tail(tail);
        assert_eq!(batches.steps_per_epoch().unwrap(), 2);
        all(batches.blocking()).pop().unwrap().padding().to_vec()
    };
    assert_eq!([0, 1, 2].map(|rank| last(Tail::Short, rank)), [[false], [true], [true]]);
    assert_eq!([0, 1, 2].map(|rank| last(Tail::Pad, rank)), [[false, true], [true; 2], [true; 2]]);
}

#[test]
fn unbatched_ranks_take_turns() {
    let order = reference::shuffled(11, 2, 0);
    for rank in 0..3 {
        let share = Dataset::from_fn(11, Ok).shuffle(2).rank(Rank::new(rank, 3).unwrap());
        assert!(all(share.blocking()).iter().eq(order.iter().skip(rank).step_by(3)));
    }
}

#[test]
fn async_closures_overlap_up_to_the_concurrency() {
    let counts = Arc::new(Mutex::new((0, 0)));
    let shared = counts.clone();
    let dataset = Dataset::from_fn(64, Ok).par_map_async(move |index, _| {
        let counts = shared.clone();
        let change = move |by: i32| {
            let (now, most) = &mut *counts.lock().unwrap();
            *now += by;
            *most = *now.max(most);
        };
        async move {
            change(1);
            tokio::time::sleep(Duration::from_millis(5)).await;
            change(-1);
            Ok(index)
        }
    });
    assert_eq!(all(dataset.batch(32).concurrency(6).blocking()).len(), 2);
    assert_eq!(*counts.lock().unwrap(), (0, 6));
}

#[test]
fn tuples_and_closures_collate() {
    let sample =
        |n: u64| Ok((Array::from_vec(&[1, 2], vec![n as f32; 2])?, n as i64, n.to_string()));
    let collator = (Stack, Stack, |names: Vec<String>| Ok(names.join("+")));
    let batch = all(Dataset::from_fn(3, sample).batch(3).collate(collator).blocking()).remove(0);
    let (x, y, names) = batch.into_inner();
    assert_eq!((x.shape(), x.as_slice()), (&[3, 1, 2][..], &[0., 0., 1., 1., 2., 2.][..]));
    assert_eq!((y.into_vec(), names.as_str()), (vec![0, 1, 2], "0+1+2"));
}

fn with_bad(bad: &'static [u64]) -> Dataset<u64> {
    let read =
        move |index| if bad.contains(&index) { Err(Error::corrupt("torn")) } else { Ok(index) };
    Dataset::from_fn(12, read)
}

#[test]
fn replacements_are_reported_and_limited_in_each_epoch() {
    let limited = |limit| with_bad(&[1, 6]).epochs(3).on_corrupt(OnCorrupt::ReplaceUpTo(limit));
    let batches = limited(2).batch(4);
    let stats = batches.stats();
    let batches = all(batches.blocking());
    let report = &batches[1].replaced()[0];
    assert_eq!((report.row, report.index), (2, 6));
    assert_error(&report.error, ErrorKind::Corrupt, &["sample 6", "torn"]);
    assert_eq!(batches[1].indices(), *batches[1]);
    assert_eq!(
        (batches[1].padding(), stats.summary().replaced),
        (&[false, false, true, false][..], 6)
    );

    for error in [failure(limited(1).batch(4).blocking()), failure(limited(1).blocking())] {
        assert_error(&error, ErrorKind::Corrupt, &["limit of 1", "sample 6"]);
    }
}

#[test]
fn after_an_error_the_last_checkpoint_resumes() {
    let mut batches = with_bad(&[9]).batch(4).blocking();
    let last = all(batches.by_ref().take(2)).pop().unwrap().checkpoint().clone();
    assert_error(&failure(batches), ErrorKind::Corrupt, &["sample 9", "torn", "on_corrupt"]);
    assert_eq!(**all(with_bad(&[]).batch(4).resume(last).blocking())[0], [8, 9, 10, 11]);
}
