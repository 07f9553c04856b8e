//! The `Sampler` trait and the values that it works with.

use super::order::Epoch;
use crate::error::{Error, Result};

use std::any::{Any, type_name};
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

pub(crate) type Params = Option<Arc<[Arc<dyn Any + Send + Sync>]>>;

/// Whether the sample with this identity may stand in for a row of a step.
pub(crate) type Fits = Arc<dyn Fn(u64) -> bool + Send + Sync>;

/// The last of `params` that is a `P`.
pub(crate) fn find_params<P: Any>(params: &Params) -> Result<&P> {
    let found =
        params.iter().flat_map(|params| params.iter().rev()).find_map(|value| value.downcast_ref());
    found.ok_or_else(|| {
        Error::config(format!(
            "the sampler gave this step no parameters of type {}",
            type_name::<P>()
        ))
    })
}

/// Decides what each global step holds.
///
/// A sampler is a pure function of its arguments: it keeps no position of its own, and never
/// learns which rank it runs on. forebay slices its steps among the ranks, and gets resume and
/// replay by calling it with another cursor.
///
/// ```
/// use forebay::{Cursor, Dataset, Epoch, Result, Sampler, Step};
///
/// /// Batches of 2 in the first epoch, of 4 afterwards.
/// struct WarmUp;
///
/// impl Sampler for WarmUp {
///     fn settings(&self) -> String {
///         "warm-up from 2 to 4".into()
///     }
///
///     fn step(&self, epoch: &Epoch, cursor: Cursor) -> Result<Option<Step>> {
///         let rows = if epoch.number() == 0 { 2 } else { 4 };
///         Ok((cursor.offset() + rows <= epoch.samples()).then(|| Step::next(rows)))
///     }
/// }
///
/// let batches = Dataset::from_vec(vec![0; 4]).shuffle(1).epochs(2).sample(WarmUp);
/// let sizes: Vec<usize> = batches.blocking().map(|batch| batch.unwrap().len()).collect();
/// assert_eq!(sizes, [2, 2, 4]);
/// ```
#[doc(alias = "batch_sampler")]
pub trait Sampler: Send + Sync + 'static {
    /// Everything that decides the steps, in a few words. Checkpoints store this text, and are
    /// refused under any other.
    fn settings(&self) -> String;

    /// The step at `cursor`, or `None` if the epoch is over. It needs a row for every rank.
    fn step(&self, epoch: &Epoch, cursor: Cursor) -> Result<Option<Step>>;

    /// How many steps lie between `cursor` and the end of the epoch. The default counts them.
    fn steps(&self, epoch: &Epoch, mut cursor: Cursor) -> Result<u64> {
        let first = cursor.epoch_step;
        while let Some(step) = self.step(epoch, cursor)? {
            cursor = cursor.after(&step);
        }
        Ok(cursor.epoch_step - first)
    }

    /// The cursor of the run's step number `step`, given its first epoch, if arithmetic can
    /// find it. With the default, `None`, forebay walks there without reading any sample.
    fn seek(&self, first: &Epoch, step: u64) -> Result<Option<Cursor>> {
        let _ = (first, step);
        Ok(None)
    }

    /// For forebay's own samplers: what decides the steps of `epoch` beyond the settings, and did
    /// not in the first release. Stored checkpoints hold it.
    #[doc(hidden)]
    fn revision(&self, _: &Epoch, _: Private) -> Option<String> {
        None
    }

    /// For forebay's own samplers: whether every epoch has as many steps.
    #[doc(hidden)]
    fn has_equal_epochs(&self, _: Private) -> bool {
        false
    }
}

/// Other crates cannot name this, so they cannot call or implement a method that takes it.
#[derive(Debug)]
pub struct Private;

/// A place between two steps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cursor {
    epoch: u64,
    epoch_step: u64,
    offset: u64,
}

impl Cursor {
    /// The place in `epoch` that follows `epoch_step` steps with `offset` rows in all.
    pub fn new(epoch: u64, epoch_step: u64, offset: u64) -> Self {
        Self { epoch, epoch_step, offset }
    }

    /// The epoch, from 0.
    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    /// The steps taken in this epoch.
    pub fn epoch_step(&self) -> u64 {
        self.epoch_step
    }

    /// The rows that those steps held, over all ranks.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    pub(crate) fn after(self, step: &Step) -> Self {
        let offset = self.offset.saturating_add(step.rows());
        Self { epoch_step: self.epoch_step.saturating_add(1), offset, ..self }
    }
}

#[derive(Clone, Debug)]
enum Samples {
    Next(u64),
    Listed(Vec<u64>),
    /// Positions of the epoch's order, out of a stretch of it that the steps around share.
    At(Vec<u64>, Range<u64>),
}

/// The rows of one step, over all ranks.
#[derive(Clone)]
pub struct Step {
    samples: Samples,
    padding: u64,
    evaluates: bool,
    pub(super) fits: Option<Fits>,
    pub(crate) params: Params,
}

impl Step {
    /// The next `rows` samples of the epoch's order, from the cursor's offset.
    pub fn next(rows: u64) -> Self {
        Self {
            samples: Samples::Next(rows),
            padding: 0,
            evaluates: false,
            fits: None,
            params: None,
        }
    }

    /// The samples with these numbers, which are below [`Epoch::samples`].
    pub fn of(indices: Vec<u64>) -> Self {
        Self { samples: Samples::Listed(indices), ..Self::next(0) }
    }

    /// Appends `rows` rows that are flagged as padding.
    ///
    /// It also marks the step as one of an evaluation, even with no rows: stand-ins for corrupt
    /// samples are then flagged too.
    #[must_use]
    pub fn padded(self, rows: u64) -> Self {
        Self { padding: rows, evaluates: true, ..self }
    }

    /// Sets whether stand-ins are flagged as padding.
    pub(super) fn evaluating(self, evaluates: bool) -> Self {
        Self { evaluates, ..self }
    }

    /// Lets only the samples whose identities pass `fits` stand in for corrupt ones.
    pub(crate) fn fitting(self, fits: impl Fn(u64) -> bool + Send + Sync + 'static) -> Self {
        Self { fits: Some(Arc::new(fits)), ..self }
    }

    /// Attaches a value, such as a resolution, that the source, the closures and the collator
    /// can read with [`Row::params`](crate::Row::params). A step can have one of each type.
    #[must_use]
    pub fn with_params(self, params: impl Any + Send + Sync) -> Self {
        let earlier = self.params.iter().flat_map(|params| params.iter().cloned());
        let all = earlier.chain([Arc::new(params) as _]).collect();
        self.with_all_params(all)
    }

    /// The same step, but of the samples at `positions`, which lie in `stretch`. Unlike those of
    /// [`of`](Self::of), they are read block by block.
    pub(crate) fn at(self, positions: Vec<u64>, stretch: Range<u64>) -> Self {
        Self { samples: Samples::At(positions, stretch), ..self }
    }

    pub(super) fn positions(&self) -> Option<(&[u64], &Range<u64>)> {
        if let Samples::At(positions, stretch) = &self.samples {
            Some((positions, stretch))
        } else {
            None
        }
    }

    pub(super) fn with_all_params(self, params: Vec<Arc<dyn Any + Send + Sync>>) -> Self {
        Self { params: Some(params.into()), ..self }
    }

    pub(crate) fn real_rows(&self) -> u64 {
        match &self.samples {
            Samples::Next(rows) => *rows,
            Samples::Listed(rows) | Samples::At(rows, _) => rows.len() as u64,
        }
    }

    pub(crate) fn rows(&self) -> u64 {
        self.real_rows().saturating_add(self.padding)
    }

    pub(crate) fn evaluates(&self) -> bool {
        self.evaluates
    }

    /// The index that the sampler gave for `row`, if it gave one.
    pub(crate) fn listed(&self, row: u64) -> Option<u64> {
        match &self.samples {
            Samples::Next(_) | Samples::At(..) => None,
            Samples::Listed(indices) => indices.get(row as usize).copied(),
        }
    }
}

impl fmt::Debug for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { samples, padding, .. } = self;
        f.debug_struct("Step").field("samples", samples).field("padding", padding).finish()
    }
}
