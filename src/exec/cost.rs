//! Measures a stage, and derives from that how to schedule it.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

/// The measured time of a stage, from which its scheduling follows. All zero until measured.
#[derive(Default)]
pub(crate) struct Cost {
    rows: AtomicU64,
    row_nanos: AtomicU64,
    /// The part of a step that runs on one thread, after its rows.
    serial_nanos: AtomicU64,
}

impl Cost {
    /// Work worth one visit to the shared counter.
    const GRAIN_NANOS: u64 = 20_000;
    /// Work worth waking another thread for.
    const THREAD_NANOS: u64 = 100_000;
    /// Work that should be queued, to cover the delay of waking threads.
    const QUEUE_NANOS: u64 = 2_000_000;

    pub(super) fn record(&self, rows: usize, parallel: Duration, serial: Duration) {
        let blend = |cell: &AtomicU64, nanos: u64| {
            let old = cell.load(Relaxed);
            cell.store(if old == 0 { nanos } else { (old + nanos) / 2 }.max(1), Relaxed);
        };
        self.rows.store(rows as u64, Relaxed);
        blend(&self.row_nanos, parallel.as_nanos() as u64 / rows.max(1) as u64);
        blend(&self.serial_nanos, serial.as_nanos() as u64);
    }

    /// How many threads should share `rows`, and how many rows each should take at a time.
    pub(super) fn split(&self, rows: usize, threads: usize) -> (usize, usize) {
        let max_threads = threads.min(rows).max(1);
        match self.row_nanos.load(Relaxed) {
            0 => (max_threads, 1),
            nanos => (
                ((nanos * rows as u64 / Self::THREAD_NANOS) as usize).clamp(1, max_threads),
                (Self::GRAIN_NANOS / nanos).max(1) as usize,
            ),
        }
    }

    /// The fewest steps in flight that keep every thread busy. A step that is mostly its last part
    /// would ask for one on each thread, so that part is granted only the `fitting` that memory allows.
    pub(super) fn depth(&self, threads: usize, fitting: u64) -> usize {
        let (rows, threads) = (self.rows.load(Relaxed), threads as u64);
        if rows == 0 {
            return 2;
        }
        let (row, serial) = (self.row_nanos.load(Relaxed), self.serial_nanos.load(Relaxed));
        let total = |serial: u64| (rows * row + serial).max(1);
        let busy = |serial| {
            let shortest = row * rows.div_ceil(threads) + serial;
            (threads * shortest + total(serial) / 2) / total(serial) + 1
        };
        let queued = (Self::QUEUE_NANOS / total(serial)).clamp(2, 32);
        busy(serial).min(busy(0).max(fitting)).max(queued) as usize
    }

    /// How many rows make a step that is worth its overhead.
    pub(super) fn group_size(&self, threads: usize) -> usize {
        match self.row_nanos.load(Relaxed) {
            0 => threads,
            nanos => threads * (Self::THREAD_NANOS / nanos).clamp(1, 64) as usize,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_limits_the_depth_that_finishing_asks_for_but_not_that_of_rows() {
        let depth = |rows, [parallel, serial]: [u64; 2], fitting| {
            let cost = Cost::default();
            cost.record(rows, Duration::from_millis(parallel), Duration::from_millis(serial));
            cost.depth(64, fitting)
        };
        assert_eq!([1000, 6, 0].map(|fitting| depth(256, [1, 500], fitting)), [65, 6, 2]);
        assert_eq!(depth(4, [500, 0], 0), 17);
    }
}
