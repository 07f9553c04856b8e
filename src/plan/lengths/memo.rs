//! What a sampler has worked out for the steps around the current one.

use crate::plan::index_map::Pass;
use crate::plan::order::Epoch;
use crate::sync::lock;
use std::fmt;
use std::sync::{Arc, Mutex};

/// Keeps what was last worked out for an epoch and a number. A copy keeps nothing, as it may serve
/// another dataset.
pub(super) struct Memo<T>(Mutex<Option<(MemoKey, Arc<T>)>>);

type MemoKey = (Pass, u64);

impl<T> Memo<T> {
    pub fn get(&self, epoch: &Epoch, number: u64, make: impl FnOnce() -> T) -> Arc<T> {
        let (mut kept, key) = (lock(&self.0), (epoch.pass, number));
        kept.take_if(|kept| kept.0 != key);
        kept.get_or_insert_with(|| (key, Arc::new(make()))).1.clone()
    }
}

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<T> Clone for Memo<T> {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl<T> fmt::Debug for Memo<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}
