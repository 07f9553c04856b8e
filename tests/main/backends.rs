//! `prefetch_to` with a back end of the user's. integrations/ tests candle's and burn's.

use crate::support::{all, assert_error, failure};
use forebay::{
    AnyArray, Backend, Dataset, Error, ErrorKind, HandOver, Result, Stack, Unnormalized,
};
use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};

/// Its tensors are bytes. It notes each call with its thread, and fails in the one that is named.
#[derive(Clone, Default)]
struct Noting {
    calls: Arc<Mutex<Vec<(&'static str, ThreadId)>>>,
    fails_in: &'static str,
}

impl Noting {
    fn note(&self, call: &'static str) -> Result<()> {
        self.calls.lock().unwrap().push((call, thread::current().id()));
        if call == self.fails_in {
            Err(Error::device(format!("{call} has failed")))
        } else {
            Ok(())
        }
    }
}

impl Backend for Noting {
    type Tensor = Vec<u8>;

    fn check(&mut self) -> Result<()> {
        self.note("check")
    }

    fn tensor(&mut self, array: AnyArray) -> Result<Vec<u8>> {
        assert_ne!(self.fails_in, "a panic");
        self.note("tensor").map(|()| array.as_bytes().to_vec())
    }

    fn normalize(&mut self, images: Unnormalized) -> Result<Vec<u8>> {
        self.tensor(images.levels.into())
    }

    fn batch<T>(&mut self, copies: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.note("begin")?;
        copies(self).and_then(|batch| self.note("end").map(|()| batch))
    }

    fn hand_over(&mut self) -> Option<HandOver> {
        let own = self.clone();
        Some(Box::new(move || own.note("hand over")))
    }
}

fn pairs(backend: Noting) -> forebay::Batches<(Vec<u8>, Vec<u8>)> {
    let rows = Dataset::from_fn(4, |index| Ok((index as u8, 9u8)));
    rows.batch(2).collate((Stack, Stack)).prefetch_to(backend, 2)
}

#[test]
fn copies_run_on_one_other_thread_and_the_hand_over_on_the_consumers() {
    let backend = Noting::default();
    let batches = pairs(backend.clone());
    for _ in 0..2 {
        let found: Vec<_> = all(batches.into_iter()).into_iter().map(|b| b.into_inner()).collect();
        assert_eq!(found, [(vec![0, 1], vec![9, 9]), (vec![2, 3], vec![9, 9])]);
    }
    let calls = backend.calls.lock().unwrap().clone();
    let (own, other): (Vec<_>, Vec<_>) =
        calls.into_iter().partition(|call| call.1 == thread::current().id());
    assert!(other.iter().all(|call| call.1 == other[0].1));
    let names = |calls: Vec<(&'static str, _)>| Vec::from_iter(calls.iter().map(|call| call.0));
    assert_eq!(names(own), [&["check"][..], &["hand over"; 4]].concat());
    assert_eq!(names(other), ["begin", "tensor", "tensor", "end"].repeat(4));
}

#[test]
fn a_failure_of_the_back_end_ends_the_stream() {
    let failed = |fails_in| failure(pairs(Noting { fails_in, ..Noting::default() }).blocking());
    for call in ["check", "begin", "tensor", "end", "hand over"] {
        assert_error(&failed(call), ErrorKind::Device, &[&format!("{call} has failed")]);
    }
    assert_error(&failed("a panic"), ErrorKind::Panic, &["a panic"]);

    let late = pairs(Noting::default()).map_batches(Ok);
    assert_error(&failure(late.blocking()), ErrorKind::Config, &["before `prefetch_to`"]);
}
