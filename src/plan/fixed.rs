//! The sampler behind `batch` and `batch_per_rank`.

use super::order::Epoch;
use super::sampler::{Cursor, Private, Sampler, Step};
use crate::error::{Error, Result};

/// What becomes of the samples that do not fill an epoch's last batch.
///
/// It is decided for all ranks together, so they always take the same number of steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[doc(alias = "drop_last")]
pub enum Tail {
    /// Leave them out. This is the default for a shuffled dataset, where they are other samples
    /// in each epoch.
    Drop,
    /// Deliver a short batch, with [padding](crate::Batch::padding) only where a rank would get
    /// no row. This is the default for a dataset in order, and for the validation side of a
    /// [`holdout`](crate::Dataset::holdout).
    Short,
    /// Fill the batch with [padding](crate::Batch::padding), so that all have one shape.
    Pad,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum BatchSize {
    Global(usize),
    PerRank(usize),
}

impl Tail {
    pub(crate) fn usual(epoch: &Epoch) -> Self {
        if epoch.drops_tail() { Self::Drop } else { Self::Short }
    }

    /// Stored checkpoints hold this text.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Drop => "dropped",
            Self::Short => "short",
            Self::Pad => "padded",
        }
    }

    /// The step of `rows` rows, or what is left of one, that begins at `offset`.
    pub(super) fn step(self, rows: u64, epoch: &Epoch, offset: u64) -> Option<Step> {
        let real = epoch.samples().saturating_sub(offset).min(rows);
        let step = Step::next(real);
        match self {
            _ if real == 0 => None,
            Self::Drop => (real == rows).then_some(step),
            Self::Short => Some(step.padded((epoch.world() as u64).saturating_sub(real))),
            Self::Pad => Some(step.padded(rows - real)),
        }
    }
}

impl BatchSize {
    /// Far above any real batch, and low enough that planning one cannot exhaust memory.
    const MAX_PER_RANK: u64 = 1 << 28;

    /// The rows over all ranks, if the size can be used.
    pub fn rows(self, epoch: &Epoch, tail: Tail) -> Result<u64> {
        let (samples, world) = (epoch.samples(), epoch.world() as u64);
        let rows = match self {
            BatchSize::Global(rows) => rows as u64,
            BatchSize::PerRank(rows) => (rows as u64).saturating_mul(world),
        };
        if rows == 0 {
            Err(Error::config("the batch size must be at least 1"))
        } else if rows < world {
            Err(Error::config(format!("a batch of {rows} is too small for {world} ranks"))
                .help("the size counts the rows of all ranks; `batch_per_rank` counts each rank's"))
        } else if rows > samples && tail == Tail::Drop {
            let problem =
                format!("the dataset's {samples} samples do not fill one batch of {rows}");
            Err(Error::config(problem).help("use a smaller batch, or `.tail(Tail::Short)`"))
        } else if rows / world > Self::MAX_PER_RANK {
            Err(Error::config(format!("a batch of {rows} is too large")))
        } else {
            Ok(rows)
        }
    }
}

pub(crate) struct FixedSize {
    pub size: BatchSize,
    pub tail: Tail,
}

impl FixedSize {
    /// The reverse of [`Sampler::settings`].
    pub(super) fn of_settings(settings: &str) -> Option<Self> {
        let (size, tail) = settings.strip_prefix("batch size ")?.split_once(", tail ")?;
        let size = match size.strip_suffix(" per rank") {
            Some(rows) => BatchSize::PerRank(rows.parse().ok()?),
            None => BatchSize::Global(size.parse().ok()?),
        };
        [Tail::Drop, Tail::Short, Tail::Pad]
            .into_iter()
            .find(|own| own.name() == tail)
            .map(|tail| Self { size, tail })
    }

    pub fn rows(&self, epoch: &Epoch) -> Result<u64> {
        self.size.rows(epoch, self.tail)
    }
}

impl Sampler for FixedSize {
    // Stored checkpoints hold this text.
    fn settings(&self) -> String {
        let tail = self.tail.name();
        match self.size {
            BatchSize::Global(rows) => format!("batch size {rows}, tail {tail}"),
            BatchSize::PerRank(rows) => format!("batch size {rows} per rank, tail {tail}"),
        }
    }

    fn step(&self, epoch: &Epoch, cursor: Cursor) -> Result<Option<Step>> {
        Ok(self.tail.step(self.rows(epoch)?, epoch, cursor.offset()))
    }

    fn steps(&self, epoch: &Epoch, cursor: Cursor) -> Result<u64> {
        let (left, rows) = (epoch.samples().saturating_sub(cursor.offset()), self.rows(epoch)?);
        Ok(if self.tail == Tail::Drop { left / rows } else { left.div_ceil(rows) })
    }

    fn has_equal_epochs(&self, _: Private) -> bool {
        true
    }

    fn seek(&self, first: &Epoch, step: u64) -> Result<Option<Cursor>> {
        let steps = self.steps(first, Cursor::default())?;
        Ok(Some(Cursor::new(step / steps, step % steps, step % steps * self.rows(first)?)))
    }
}
