//! A stream as an iterator.

use crate::exec::runtime;
use futures::{Stream, StreamExt};

/// An iterator that waits for each item of a stream. It needs no async runtime, and prefetching
/// goes on between calls.
#[derive(Debug)]
#[must_use = "iterators do nothing unless consumed"]
pub struct Blocking<S>(S);

impl<S> Blocking<S> {
    pub(super) fn new(stream: S) -> Self {
        Self(stream)
    }

    /// The stream, where the iterator left it.
    pub fn into_inner(self) -> S {
        self.0
    }
}

impl<S: Stream + Unpin> Iterator for Blocking<S> {
    type Item = S::Item;

    fn next(&mut self) -> Option<S::Item> {
        runtime::block_on(self.0.next())
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}
