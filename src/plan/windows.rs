//! The memory that the block shuffles of a stream hold together.

use crate::rng::Key;

/// Windows that hold no more than this are never cut down.
const ALWAYS_ALLOWED: u64 = 1280 << 20;

/// The windows of some block shuffles, if each is filled by its blocks' stored sizes.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Windows {
    /// The decoded bytes that they hold at one time.
    pub held: u64,
    /// The largest `window_bytes` among their settings.
    pub allowed: u64,
    /// Of the decoded sizes, on which the order depends once the windows are cut down.
    pub hash: u64,
}

impl Windows {
    pub fn are_used(&self) -> bool {
        self.allowed > 0
    }

    /// Those of shuffles of which any `at_once` may hold their windows together.
    pub fn joint(parts: impl IntoIterator<Item = Self>, at_once: usize) -> Self {
        let parts: Vec<_> = parts.into_iter().filter(Self::are_used).collect();
        let mut held: Vec<_> = parts.iter().map(|part| part.held).collect();
        held.sort_unstable();
        Self {
            held: held.into_iter().rev().take(at_once).fold(0, u64::saturating_add),
            allowed: parts.iter().map(|part| part.allowed).max().unwrap_or(0),
            hash: parts.iter().fold(Key::from_bits(0), |key, part| key.with(part.hash)).bits(),
        }
    }

    /// What they must be cut down to, if they hold too much. Stored checkpoints depend on it.
    pub fn limit(&self) -> Option<u64> {
        let tolerated = self.allowed.saturating_add(self.allowed / 4).max(ALWAYS_ALLOWED);
        (self.held > tolerated).then_some(self.allowed)
    }
}
