//! Keeps the taps of one axis between pictures. Crops have only a few hundred widths.

use super::taps::{Filter, FixedPointTaps, Taps};
use crate::sync::lock;
use std::sync::{Arc, Mutex};

/// Larger sides are rarely the same twice. An entry for a side of 224 takes up to 8 kB.
const MAX_OLD: usize = 1024;
const MAX_NEW: usize = 512;
const SLOTS: usize = 512;

/// The arguments of [`Taps::new`].
type Key = (usize, [f64; 2], usize, Filter);
type Slot<T> = Mutex<Option<(Key, Arc<T>)>>;

/// Each key has one slot, which it takes over from any other.
pub(super) struct Memo<T>([Slot<T>; SLOTS]);

impl<T> Memo<T> {
    pub const fn new() -> Self {
        Self([const { Mutex::new(None) }; SLOTS])
    }

    /// `prepare` must be the same in each call.
    pub fn get(&self, key: Key, prepare: fn(FixedPointTaps) -> T) -> Arc<T> {
        let (old, shown, new, filter) = key;
        let make = || Arc::new(prepare(Taps::new(old, shown, new, filter).fixed()));
        if old > MAX_OLD || new > MAX_NEW {
            return make();
        }
        let slot = &self.0[(old + 101 * new) % SLOTS];
        if let Some((_, found)) = lock(slot).as_ref().filter(|entry| entry.0 == key) {
            return found.clone();
        }
        let made = make();
        *lock(slot) = Some((key, made.clone()));
        made
    }
}
