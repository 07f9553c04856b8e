//! Where a stream's time goes.

mod meter;
mod summary;
mod work_clock;

pub(crate) use meter::{Activity, Busy, Counter, Meter, Part};
pub use summary::{Bottleneck, StageTimes, Summary};

use std::fmt;
use std::sync::Arc;

/// A live view of one stream's statistics, which any thread can read at any time.
///
/// ```
/// let batches = forebay::Dataset::from_vec(vec![0u8; 1000]).batch(10);
/// let stats = batches.stats();
/// assert_eq!(batches.blocking().count(), 100);
/// assert_eq!(stats.summary().samples, 1000);
/// println!("{}", stats.summary());
/// ```
#[derive(Clone)]
pub struct Stats(pub(crate) Arc<Meter>);

impl Stats {
    /// The figures from the stream's first poll until now, or until it ended.
    pub fn summary(&self) -> Summary {
        self.0.summary()
    }
}

impl fmt::Debug for Stats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.summary().fmt(f)
    }
}
