//! TabPFN's wrapper, which makes any prior's datasets look like tabular classification.

use super::classes::{bucketize, class_count, distinct, labels, sample_values};
use super::hyper::join_spaces;
use super::math::{remove_outliers, standardize};
use super::request::{Prior, Request};
use super::table::Table;
use crate::error::{Error, Result};
use crate::macros::setters;
use crate::rng::SampleRng;
use crate::rng::ranges::happens;

/// The label that PyTorch's losses ignore.
const IGNORE_INDEX: f32 = -100.0;

/// What a [`Classification`] makes of y.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// Classes, between thresholds that are the y of random rows.
    #[default]
    Rank,
    /// Classes, between standard normal thresholds.
    Value,
    /// Two classes, either side of the dataset's median.
    Median,
    /// No classes: y is scaled to run from 0 to 1.
    Regression,
}

/// Asks a prior for a random number of features, makes some categorical, standardises them, pads
/// them with zeros, and cuts y into classes.
///
/// The context and the queries have the same classes, at least two, numbered from 0. Where ten
/// shuffles of the rows do not bring that about, every label is −100.
#[derive(Clone, Debug)]
#[must_use]
pub struct Classification<P> {
    prior: P,
    max_classes: usize,
    categorical: f64,
    ordered: f64,
    target: Target,
    is_from_context: bool,
}

impl<P: Prior> Classification<P> {
    /// With up to 10 classes.
    pub fn new(prior: P) -> Self {
        Self {
            prior,
            max_classes: 10,
            categorical: 0.2,
            ordered: 0.0,
            target: Target::Rank,
            is_from_context: false,
        }
    }

    setters! {
        /// Sets the maximum number of classes, from 2 to 10,000. Half of the groups get 2 regardless.
        max_classes: usize;
        /// Sets the probability that a dataset has categorical features. The default is 0.2.
        categorical: f64;
        /// Sets the probability that the classes keep the order of y. The default is 0.
        ordered: f64;
        /// Sets what becomes of y.
        target: Target;
    }

    /// Takes means and deviations from the context alone. By default the queries count too, as in the
    /// original, which tells the model a little about them.
    pub fn standardize_by_context(self) -> Self {
        Self { is_from_context: true, ..self }
    }

    fn label(&self, y: &mut [f32], classes: usize, rng: &mut SampleRng) -> Result<()> {
        let thresholds = match self.target {
            Target::Rank => sample_values(y, classes - 1, rng),
            Target::Value => (1..classes).map(|_| rng.normal() as f32).collect(),
            Target::Median => {
                vec![*y.to_vec().select_nth_unstable_by((y.len() - 1) / 2, f32::total_cmp).1]
            }
            Target::Regression => {
                let (low, high) = y
                    .iter()
                    .fold((f32::MAX, f32::MIN), |(low, high), &y| (low.min(y), high.max(y)));
                y.iter_mut()
                    .for_each(|y| *y = if low < high { (*y - low) / (high - low) } else { 0.0 });
                return Ok(());
            }
        };
        bucketize(y, &thresholds, &labels(thresholds.len() + 1, happens(self.ordered, rng)?, rng));
        Ok(())
    }
}

/// Shuffles the rows until the context and the queries both have every class, and renumbers the
/// classes from 0 without gaps. If that fails, every label becomes `IGNORE_INDEX`.
fn ensure_shared_classes(table: &mut Table, split: Option<usize>, rng: &mut SampleRng) {
    let (classes, rows) = (distinct(table.y.iter().copied()), table.y.len());
    let (mut order, mut shuffles): (Vec<_>, _) = ((0..rows).collect(), 0);
    let has_all = |rows: &[usize]| distinct(rows.iter().map(|&row| table.y[row])) == classes;
    while classes.len() < 2
        || split.is_some_and(|split| !(has_all(&order[..split]) && has_all(&order[split..])))
    {
        if classes.len() < 2 || shuffles == 10 {
            return table.y.fill(IGNORE_INDEX);
        }
        rng.shuffle(&mut order);
        shuffles += 1;
    }
    for column in
        table.columns.chunks_exact_mut(rows).chain([&mut table.y[..]]).filter(|_| shuffles > 0)
    {
        let old = column.to_vec();
        column.iter_mut().zip(&order).for_each(|(value, &row)| *value = old[row]);
    }
    let shift = rng.index(classes.len());
    for y in &mut table.y {
        *y = classes
            .iter()
            .position(|class| class == y)
            .map_or(IGNORE_INDEX, |index| ((index + shift) % classes.len()) as f32);
    }
}

impl<P: Prior> Prior for Classification<P> {
    fn generate(&self, request: &mut Request) -> Result<Table> {
        let (rows, features) = (request.rows(), request.features());
        let used_features = request.group_rng().between(1.0, features as f64).round() as usize;
        let classes = class_count(self.max_classes.clamp(2, 10_000), request.group_rng());
        let mut table = request.ask(&self.prior, used_features)?;
        let (split, rng) = (table.split.or(request.split()), request.rng());
        let context_rows = match (self.is_from_context, split) {
            (false, _) => rows,
            (true, Some(split)) => split,
            (true, None) => {
                return Err(Error::config(
                    "it is to standardise by the context, but there is no split",
                ));
            }
        };

        let categorical_fraction =
            if happens(self.categorical, rng)? { rng.between(0.0, 1.0) } else { 0.0 };
        for column in table.columns.chunks_exact_mut(rows) {
            if rng.chance(categorical_fraction) {
                let count = class_count(((10.0 * rng.exponential()).round() as usize).max(2), rng);
                bucketize(
                    column,
                    &sample_values(column, count - 1, rng),
                    &labels(count, rng.chance(0.3), rng),
                );
            }
        }
        standardize(&mut table.y, context_rows, 1.0);
        self.label(&mut table.y, classes, rng)?;
        if self.target != Target::Regression {
            ensure_shared_classes(&mut table, split, rng);
        }
        // This follows any shuffle, which changes what the context is.
        for column in table.columns.chunks_exact_mut(rows) {
            remove_outliers(column, context_rows);
            standardize(column, context_rows, features as f32 / used_features as f32);
        }
        table.columns.resize(rows * features, 0.0);
        Ok(Table { target_y: None, ..table })
    }

    fn name(&self) -> String {
        format!("{} classification", self.prior.name())
    }

    fn settings(&self) -> String {
        let numbers = [
            self.max_classes as f64,
            self.categorical,
            self.ordered,
            (self.target as u8).into(),
            self.is_from_context.into(),
        ];
        format!("classification({}; {})", self.prior.settings(), join_spaces(numbers))
    }

    fn check(&self, group_size: usize) -> Result<()> {
        match self.max_classes {
            2..=10_000 => self.prior.check(group_size),
            max_classes => {
                Err(Error::config(format!("`max_classes` is {max_classes}, outside 2 to 10,000")))
            }
        }
    }
}
