//! The few things that were used last.

use crate::sync::lock;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

/// Keeps memory from growing with the number of shards.
pub(super) struct Recent<T> {
    capacity: usize,
    /// A clock, and each value with the time of its last use.
    state: Mutex<(u64, Values<T>)>,
}

type Values<T> = HashMap<usize, (u64, Arc<T>)>;

impl<T: Default> Recent<T> {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, state: Mutex::default() }
    }

    /// The value for `shard`, which is the default if it is new or has been forgotten.
    pub fn get(&self, shard: usize) -> Arc<T> {
        let (clock, values) = &mut *lock(&self.state);
        *clock += 1;
        let entry = values.entry(shard).or_default();
        entry.0 = *clock;
        let value = entry.1.clone();
        if values.len() > self.capacity {
            let oldest = values.values().map(|value| value.0).min();
            values.retain(|_, value| Some(value.0) != oldest);
        }
        value
    }
}
