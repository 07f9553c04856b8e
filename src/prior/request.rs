//! The `Prior` trait, and what a prior is told.

use super::table::Table;
use crate::error::{Error, Result, guarded};
use crate::rng::{Key, SampleRng};
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

/// Makes synthetic datasets, one at a time and many at once. A closure is a prior.
///
/// ```
/// use forebay::prior::{Prior, PriorLoader, Request, Table};
/// use forebay::rand::RngExt;
///
/// let lines = |request: &mut Request| {
///     let noise: f32 = request.group_rng().random(); // the same for the whole group
///     let slope: f32 = request.rng().random();
///     let x: Vec<f32> = (0..request.rows()).map(|_| request.rng().random()).collect();
///     let y = x.iter().map(|x| slope * x + noise * request.rng().random::<f32>()).collect();
///     Table::from_rows(x, y)
/// };
/// let batch = PriorLoader::new(lines.named("lines")).features(1).build()?.blocking().next().unwrap()?;
/// assert_eq!(batch.origins[0].name, "lines");
/// # Ok::<(), forebay::Error>(())
/// ```
pub trait Prior: Send + Sync + 'static {
    /// One dataset of the shape that `request` has. Take all randomness from its generators.
    fn generate(&self, request: &mut Request) -> Result<Table>;

    /// What messages and batches call it.
    fn name(&self) -> String {
        "closure".into()
    }

    /// Everything that decides its datasets. Checkpoints store this text, and are refused under any
    /// other. The default is the name.
    fn settings(&self) -> String {
        self.name()
    }

    /// Fails if it cannot make groups of this many datasets. The loader asks before it starts.
    fn check(&self, group_size: usize) -> Result<()> {
        let _ = group_size;
        Ok(())
    }

    /// Gives it another name.
    fn named(self, name: impl Into<String>) -> Named<Self>
    where
        Self: Sized,
    {
        Named(self, name.into())
    }
}

impl<F: Fn(&mut Request) -> Result<Table> + Send + Sync + 'static> Prior for F {
    fn generate(&self, request: &mut Request) -> Result<Table> {
        self(request)
    }
}

impl fmt::Debug for dyn Prior {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.settings())
    }
}

/// The prior that [`Prior::named`] makes.
#[derive(Clone, Debug)]
pub struct Named<P>(P, String);

impl<P: Prior> Prior for Named<P> {
    fn generate(&self, request: &mut Request) -> Result<Table> {
        self.0.generate(request)
    }

    fn name(&self) -> String {
        self.1.clone()
    }

    fn settings(&self) -> String {
        format!("{}: {}", self.1, self.0.settings())
    }

    fn check(&self, group_size: usize) -> Result<()> {
        self.0.check(group_size)
    }
}

/// What all datasets of a step share.
#[derive(Debug)]
pub(super) struct StepParams {
    pub rows: usize,
    pub split: Option<usize>,
    pub epoch: u64,
    pub hyperparameters: BTreeMap<String, f64>,
    /// The position of its first dataset.
    pub offset: u64,
    pub key: Key,
}

/// What a [`Prior`] is asked for.
///
/// The datasets of a batch are in groups, which a [`Bag`](super::Bag) makes. Outside one, the batch is
/// one group.
#[derive(Clone, Debug)]
pub struct Request {
    pub(super) params: Arc<StepParams>,
    pub(super) features: usize,
    pub(super) group_size: usize,
    pub(super) column: usize,
    pub(super) group_rng: SampleRng,
    pub(super) rng: SampleRng,
}

impl Request {
    /// The number of rows, T.
    pub fn rows(&self) -> usize {
        self.params.rows
    }

    /// The number of features, F.
    pub fn features(&self) -> usize {
        self.features
    }

    /// How many rows are context, if the loader says. The rest are queries.
    pub fn split(&self) -> Option<usize> {
        self.params.split
    }

    /// The epoch, from 0.
    pub fn epoch(&self) -> u64 {
        self.params.epoch
    }

    /// This step's value of one of the [loader's](super::PriorLoader::hyperparameter). Fails if
    /// there is none of that name.
    pub fn hyperparameter(&self, name: &str) -> Result<f64> {
        let all = &self.params.hyperparameters;
        all.get(name).copied().ok_or_else(|| {
            Error::config(format!("there is no hyperparameter `{name}`, only {:?}", all.keys()))
        })
    }

    /// The number of datasets in this one's group.
    pub fn group_size(&self) -> usize {
        self.group_size
    }

    /// This dataset's index in its group.
    pub fn column(&self) -> usize {
        self.column
    }

    /// A generator of this dataset's own.
    pub fn rng(&mut self) -> &mut SampleRng {
        &mut self.rng
    }

    /// A generator that starts in the same state for every dataset of the group. Datasets that draw
    /// from it in the same order get the same values, such as shared hyperparameters.
    pub fn group_rng(&mut self) -> &mut SampleRng {
        &mut self.group_rng
    }

    /// Generates this dataset with another prior and a number of `features`, as a wrapper does. If
    /// that prior fails or returns the wrong shape, the error names it.
    pub fn ask(&mut self, prior: &(impl Prior + ?Sized), features: usize) -> Result<Table> {
        let (own_features, rows) = (std::mem::replace(&mut self.features, features), self.rows());
        let table = guarded("generate", || prior.generate(self))
            .and_then(|table| table.check(rows, features).map(|()| table));
        self.features = own_features;
        table.map_err(|error| error.context(format!("the prior `{}`", prior.name())))
    }
}
