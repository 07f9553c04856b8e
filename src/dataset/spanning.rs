//! Keeps the samples that lie in several packed rows, so that each is loaded about once.

use crate::error::Result;
use crate::warning::warn;
use futures::FutureExt;
use futures::channel::oneshot;
use futures::future::Shared;
use lru::LruCache;
use std::collections::HashSet;
use std::sync::Arc;

/// Loading more tokens again than this deserves a warning.
const MAX_WASTE: u64 = 5_000_000;
const MAX_EVICTED: usize = 100_000;

/// A sample that some step is loading, or has loaded.
pub(super) type Pending<T> = Shared<oneshot::Receiver<Arc<Result<T>>>>;
/// The duty to load it.
pub(super) type Claim<T> = oneshot::Sender<Arc<Result<T>>>;

struct Kept<T> {
    sample: Pending<T>,
    /// Those that no row has taken yet.
    tokens_left: u64,
    bytes: u64,
}

/// A sample's key is that of its generators, and its number.
pub(super) struct Spanning<T> {
    samples: LruCache<(u64, u64), Kept<T>>,
    bytes: u64,
    /// The first of those that had to go before their last row.
    evicted: HashSet<(u64, u64)>,
    /// The tokens that have been loaded again, less twice those that rows have taken.
    waste: u64,
    has_warned: bool,
}

impl<T> Default for Spanning<T> {
    fn default() -> Self {
        Self {
            samples: LruCache::unbounded(),
            bytes: 0,
            evicted: HashSet::new(),
            waste: 0,
            has_warned: false,
        }
    }
}

impl<T> Spanning<T> {
    /// A sample of `tokens` tokens and `bytes` bytes, of which a row takes `taken` tokens. If it is not
    /// here, the caller must load it. It is kept until its last row, or until newer ones fill `max_bytes`.
    pub fn take(
        &mut self,
        key: (u64, u64),
        [taken, tokens, bytes]: [u64; 3],
        max_bytes: u64,
    ) -> (Pending<T>, Option<Claim<T>>) {
        let mut claim = None;
        let kept = self.samples.get_or_insert_mut(key, || {
            let (sender, receiver) = oneshot::channel();
            (claim, self.bytes) = (Some(sender), self.bytes + bytes);
            Kept { sample: receiver.shared(), tokens_left: tokens, bytes }
        });
        kept.tokens_left = kept.tokens_left.saturating_sub(taken);
        let (sample, is_spent) = (kept.sample.clone(), kept.tokens_left == 0);
        if let Some(spent) = is_spent.then(|| self.samples.pop(&key)).flatten() {
            self.bytes -= spent.bytes;
        }
        let reloaded = if claim.is_some() && self.evicted.contains(&key) { tokens } else { 0 };
        self.waste = (self.waste + reloaded).saturating_sub(2 * taken);
        if self.waste > MAX_WASTE && !std::mem::replace(&mut self.has_warned, true) {
            warn(
                "`pack` is loading long sequences again for their rows, which a full shuffle scatters; \
                  use `shuffle_blocks` or a `Corpus`, or raise `memory_budget`",
            );
        }
        // Steps overlap, so even in order two samples are in use.
        while self.bytes > max_bytes && self.samples.len() > 2 {
            let Some((key, oldest)) = self.samples.pop_lru() else { break };
            self.bytes -= oldest.bytes;
            self.evicted.extend((self.evicted.len() < MAX_EVICTED).then_some(key));
        }
        (sample, claim)
    }
}
