//! `Batches::epoch`, `each_epoch` and `start_at_epoch`

use super::batches::Batches;
use crate::error::{Result, guarded};

impl<B: Send + 'static> Batches<B> {
    /// Skips the epochs before number `epoch`, counted from 0, without reading them. The steps keep
    /// their numbers. A [checkpoint](Self::resume) that lies later takes precedence.
    pub fn start_at_epoch(mut self, epoch: u64) -> Self {
        self.lazy.edit("start_at_epoch");
        self.first_epoch = epoch;
        self
    }

    /// A copy that gives epoch `number` alone, however many [`epochs`](Self::epochs) were set. Its
    /// batches, step numbers and checkpoints are those that one stream of all epochs has.
    ///
    /// What lies before the stream's starting point is left out, so after a [`resume`](Self::resume)
    /// the finished epochs are empty.
    #[doc(alias = "set_epoch")]
    pub fn epoch(&self, number: u64) -> Self {
        self.clone().start_at_epoch(number.max(self.first_epoch)).epochs(number.saturating_add(1))
    }

    /// The number and the [stream](Self::epoch) of each epoch that has steps to come, from the
    /// stream's starting point on. Fails if the stream could not start.
    ///
    /// ```
    /// let data = forebay::Dataset::from_vec((0..100).collect::<Vec<i32>>());
    /// let (train, validation) = (data.clone().shuffle(42).epochs(3).batch(10), data.batch(50));
    /// for (epoch, batches) in train.each_epoch()? {
    ///     for batch in &batches {
    ///         assert_eq!(batch?.epoch(), epoch);
    ///     }
    ///     assert_eq!(validation.into_iter().count(), 2);
    /// }
    /// # Ok::<(), forebay::Error>(())
    /// ```
    pub fn each_epoch(&self) -> Result<impl Iterator<Item = (u64, Self)> + use<B>> {
        let whole = self.clone();
        let planner = guarded("plan", || whole.planner())?;
        let end = planner.epochs().unwrap_or(u64::MAX);
        Ok((planner.next_epoch()..end).map(move |number| (number, whole.epoch(number))))
    }
}
