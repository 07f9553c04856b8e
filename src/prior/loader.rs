//! A prior as a stream of batches.

use super::batch::{TableCollator, Tables};
use super::hyper::{Hyper, join_spaces};
use super::request::{Prior, Request, StepParams};
use super::split::Split;
use super::table::Table;
use crate::dataset::{Batches, Dataset, Source};
use crate::error::{Error, Result};
use crate::plan::{Cursor, Epoch, Sampler, Step};
use crate::rng::Key;
use crate::row::{Row, Rows};
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

/// Makes [`Batches`] from a [`Prior`], with ranks, checkpoints and replay like any others.
///
/// Each dataset is a job of its own, so all cores work on one batch, and each rank makes only its
/// own columns. There is one epoch, until the batches are given [more](Batches::epochs).
#[derive(Clone, Debug)]
#[must_use]
pub struct PriorLoader {
    prior: Arc<dyn Prior>,
    rows: RangeInclusive<usize>,
    features: usize,
    batch: usize,
    is_per_rank: bool,
    steps: u64,
    split: Option<Split>,
    exponent: f64,
    hyperparameters: BTreeMap<String, Hyper>,
    seed: u64,
}

impl PriorLoader {
    /// Epochs of 100 steps, each of 64 datasets with 100 rows and 10 features, and no split.
    pub fn new(prior: impl Prior) -> Self {
        let (prior, hyperparameters) = (Arc::new(prior), BTreeMap::new());
        Self {
            prior,
            rows: 100..=100,
            features: 10,
            batch: 64,
            is_per_rank: false,
            steps: 100,
            split: None,
            exponent: 0.0,
            hyperparameters,
            seed: 0,
        }
    }

    /// Sets the number of rows, T.
    pub fn rows(self, rows: usize) -> Self {
        self.rows_between(rows..=rows)
    }

    /// Draws T for each step, uniformly.
    pub fn rows_between(self, rows: RangeInclusive<usize>) -> Self {
        Self { rows, ..self }
    }

    /// Sets the number of features, F.
    pub fn features(self, features: usize) -> Self {
        Self { features, ..self }
    }

    /// Sets the number of datasets, B, **over all ranks**.
    pub fn batch(self, batch: usize) -> Self {
        Self { batch, is_per_rank: false, ..self }
    }

    /// Sets the number of datasets, B, **on each rank**. After a resume on another rank count the
    /// batches differ, but go on from the same step.
    pub fn batch_per_rank(self, batch: usize) -> Self {
        Self { batch, is_per_rank: true, ..self }
    }

    /// Gives steps with fewer rows more datasets: B times `floor((max T / T)^exponent)`.
    /// An exponent of 2 keeps the cost of attention about level.
    pub fn dynamic_batch(self, exponent: f64) -> Self {
        Self { exponent, ..self }
    }

    /// Sets the number of steps in an epoch.
    pub fn steps_per_epoch(self, steps: u64) -> Self {
        Self { steps, ..self }
    }

    /// Draws a split position for each step.
    pub fn split(self, split: Split) -> Self {
        Self { split: Some(split), ..self }
    }

    /// Adds a value that is drawn for each step, and that priors [can read](Request::hyperparameter).
    pub fn hyperparameter(mut self, name: impl Into<String>, value: impl Into<Hyper>) -> Self {
        self.hyperparameters.insert(name.into(), value.into());
        self
    }

    /// Sets the seed. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Fails if a size is 0 or too large, if the split leaves no query, or if the prior
    /// [cannot make](Prior::check) such a batch.
    pub fn build(self) -> Result<Batches<Tables>> {
        let Self { features, batch, steps, exponent, .. } = self;
        let (min_rows, max_rows) = self.rows.clone().into_inner();
        let fits = |sizes: [usize; 2], limit: usize| {
            (1..=limit).contains(&sizes[0].saturating_mul(sizes[1]))
        };
        let refuse = |what: String| Err(Error::config(what));
        if min_rows == 0 || min_rows > max_rows || !fits([max_rows, features], 1 << 30) {
            return refuse(format!(
                "a dataset of {min_rows} to {max_rows} rows and {features} features must have 1 to 2^30 values"
            ));
        } else if exponent.is_nan() || exponent < 0.0 {
            return refuse(format!("the dynamic batch's exponent {exponent} must not be negative"));
        } else if !fits([batch, self.batch_multiplier(min_rows)], 1 << 24) {
            return refuse(format!(
                "a batch of {batch}, with the exponent {exponent}, must have 1 to 2^24 datasets"
            ));
        } else if !(1..=1 << 39).contains(&steps) {
            return refuse(format!("an epoch of {steps} steps must have 1 to 2^39"));
        }
        self.split.as_ref().map_or(Ok(()), |split| split.check(min_rows))?;
        self.prior
            .check(batch)
            .map_err(|error| error.context(format!("the prior `{}`", self.prior.name())))?;
        let shared = PriorSource(Arc::new(self));
        Ok(Dataset::new(shared.clone())
            .seed(shared.0.seed)
            .sample(shared)
            .collate(TableCollator { features }))
    }

    /// The datasets of all ranks in a step of so many rows.
    fn datasets(&self, rows: usize, epoch: &Epoch) -> u64 {
        let shares = if self.is_per_rank { epoch.world() } else { 1 };
        (self.batch * self.batch_multiplier(rows)) as u64 * shares as u64
    }

    fn batch_multiplier(&self, rows: usize) -> usize {
        let power = |rows: usize| libm::pow(rows as f64, self.exponent);
        (power(*self.rows.end()) / power(rows)) as usize
    }
}

/// Both the source, which generates each dataset, and the sampler, which draws each step's shape.
#[derive(Clone)]
struct PriorSource(Arc<PriorLoader>);

impl Source for PriorSource {
    type Sample = Table;
    type Fetched = ();

    fn len(&self) -> u64 {
        self.0.steps * (self.0.batch * self.0.batch_multiplier(*self.0.rows.start())) as u64
    }

    async fn fetch(&self, _: &Rows) -> Result<()> {
        Ok(())
    }

    fn load(&self, _: &(), row: &mut Row) -> Result<Table> {
        let (params, PriorLoader { prior, features, batch, .. }) =
            (row.params::<Arc<StepParams>>()?.clone(), &*self.0);
        // A dynamic batch is a whole number of base batches, each of which is grouped by itself.
        let (index, size) = (row.position() - params.offset, *batch as u64);
        let (column, group_rng) = ((index % size) as usize, params.key.with(index / size).rng());
        // The replacement for a corrupt sample has the same position but another index, so the index
        // goes into the key: otherwise the same dataset would be generated again.
        let rng = Key::from_bits(row.rng().word()).with(row.index()).rng();
        let mut table =
            Request { params, features: *features, group_size: *batch, column, group_rng, rng }
                .ask(&**prior, *features)?;
        if table.origin.choices.is_empty() {
            table.origin.name = prior.name();
        }
        Ok(table)
    }
}

impl Sampler for PriorSource {
    fn settings(&self) -> String {
        let PriorLoader {
            prior,
            rows,
            features,
            batch,
            steps,
            split,
            exponent,
            hyperparameters,
            ..
        } = &*self.0;
        let whose = if self.0.is_per_rank { " per rank" } else { "" };
        format!(
            "{steps} steps of {batch} datasets{whose}, {} to {} rows, {features} features, exponent {exponent}, split [{}], [{}], from {}",
            rows.start(),
            rows.end(),
            join_spaces(split),
            join_spaces(hyperparameters.iter().map(|(name, value)| format!("{name}={value}"))),
            prior.settings(),
        )
    }

    fn step(&self, epoch: &Epoch, cursor: Cursor) -> Result<Option<Step>> {
        let (loader, key) = (&*self.0, epoch.key(cursor.epoch_step()));
        if cursor.epoch_step() >= loader.steps {
            return Ok(None);
        }
        let rng = &mut key.with(0).rng();
        let rows = loader.rows.start() + rng.index(loader.rows.end() - loader.rows.start() + 1);
        let split = loader.split.as_ref().map(|split| split.draw(rows, rng));
        let draw = |(name, value): (&String, &Hyper)| {
            Ok((name.clone(), value.within(name, (f64::MIN, f64::MAX), rng)?))
        };
        let hyperparameters = loader.hyperparameters.iter().map(draw).collect::<Result<_>>()?;
        let params = StepParams {
            rows,
            split,
            epoch: epoch.number(),
            hyperparameters,
            offset: cursor.offset(),
            key: key.with(1),
        };
        Ok(Some(Step::next(loader.datasets(rows, epoch)).with_params(Arc::new(params))))
    }

    fn steps(&self, _: &Epoch, cursor: Cursor) -> Result<u64> {
        Ok(self.0.steps.saturating_sub(cursor.epoch_step()))
    }

    fn seek(&self, first: &Epoch, step: u64) -> Result<Option<Cursor>> {
        let (loader, (number, epoch_step)) = (&*self.0, (step / self.0.steps, step % self.0.steps));
        if loader.batch_multiplier(*loader.rows.start()) == 1 {
            return Ok(Some(Cursor::new(
                number,
                epoch_step,
                epoch_step * loader.datasets(*loader.rows.end(), first),
            )));
        }
        // The sizes of this epoch's earlier steps have to be drawn, but no other epoch's.
        let (epoch, mut cursor) = (first.numbered(number), Cursor::new(number, 0, 0));
        for _ in 0..epoch_step {
            cursor = cursor.after(&self.step(&epoch, cursor)?.expect("the epoch has more steps"));
        }
        Ok(Some(cursor))
    }
}
