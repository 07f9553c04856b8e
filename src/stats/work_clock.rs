//! Adds up the time that workers spend on jobs, without a lock.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// The bits that count the jobs under way.
const COUNT_BITS: u32 = 16;

/// One number holds the jobs under way and, above them, the microseconds of all ends less those of all
/// beginnings. So the time that has been worked follows from one reading. It wraps after nine years.
pub(super) struct WorkClock {
    origin: Instant,
    packed: AtomicU64,
}

/// How far the work has been counted.
#[derive(Clone, Copy, Default)]
pub(super) struct Reading(u64);

impl Default for WorkClock {
    fn default() -> Self {
        Self { origin: Instant::now(), packed: AtomicU64::new(0) }
    }
}

impl WorkClock {
    fn stamp(&self, now: Instant) -> u64 {
        ((now - self.origin).as_micros() as u64) << COUNT_BITS
    }

    pub fn begin(&self, now: Instant) {
        self.packed.fetch_sub(self.stamp(now).wrapping_sub(1), Relaxed);
    }

    pub fn end(&self, now: Instant) {
        self.packed.fetch_add(self.stamp(now).wrapping_sub(1), Relaxed);
    }

    /// The time that all workers together have worked from `last` to `now`, to which it moves `last`.
    pub fn worked_since(&self, last: &mut Reading, now: Instant) -> Duration {
        let packed = self.packed.load(Relaxed);
        let under_way = packed % (1 << COUNT_BITS);
        let total = (packed - under_way).wrapping_add(self.stamp(now).wrapping_mul(under_way));
        // A job that was about to end at the last reading may have been counted a little too long.
        let more = (total.wrapping_sub(last.0) as i64).max(0) as u64;
        last.0 = last.0.wrapping_add(more);
        Duration::from_micros(more >> COUNT_BITS)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_and_unfinished_jobs_add_up() {
        let (clock, mut last) = (WorkClock::default(), Reading::default());
        let at = |millis| clock.origin + Duration::from_millis(millis);
        clock.begin(at(0));
        clock.begin(at(10));
        clock.end(at(15));
        assert_eq!(clock.worked_since(&mut last, at(30)).as_millis(), 35);
        clock.end(at(28));
        assert_eq!(clock.worked_since(&mut last, at(40)).as_millis(), 0);
        clock.begin(at(50));
        assert_eq!(clock.worked_since(&mut last, at(60)).as_millis(), 8);
    }
}
