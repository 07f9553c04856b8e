//! A counter that tasks can wait on, each woken only when its own number is reached.

use crate::sync::lock;
use futures::channel::oneshot;
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

#[derive(Default)]
pub(crate) struct Gate {
    count: AtomicU64,
    waiters: Mutex<BTreeMap<u64, Vec<oneshot::Sender<()>>>>,
}

impl Gate {
    pub fn count(&self) -> u64 {
        self.count.load(Ordering::Acquire)
    }

    pub fn advance(&self) {
        let mut waiters = lock(&self.waiters);
        let count = self.count.fetch_add(1, Ordering::AcqRel) + 1;
        waiters.remove(&count); // Dropping a sender wakes its receiver.
    }

    pub async fn reach(&self, count: u64) {
        let woken = {
            let mut waiters = lock(&self.waiters);
            if self.count() >= count {
                return;
            }
            let (sender, receiver) = oneshot::channel();
            waiters.entry(count).or_default().push(sender);
            receiver
        };
        let _ = woken.await;
    }
}
