//! One synthetic dataset.

use crate::array::Array;
use crate::error::{Error, Result};
use std::collections::BTreeMap;

/// One dataset of T rows and F features.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Table {
    /// The features, **column by column**: T values of the first, then of the second.
    pub columns: Vec<f32>,
    /// T values, which the model sees for the context.
    pub y: Vec<f32>,
    /// T values to predict, if they are not `y`.
    pub target_y: Option<Vec<f32>>,
    /// TabPFN's style vector, which describes the dataset to the model. In one batch, all datasets have as many values, or none.
    pub style: Option<Vec<f32>>,
    /// How many rows are context, in place of the loader's choice. In one batch, all must agree.
    pub split: Option<usize>,
    /// Anything else. It reaches the batch as it is, and may differ from dataset to dataset.
    pub extras: BTreeMap<String, Array<f32>>,
    /// It has no name until a bag or the loader gives it one.
    pub(super) origin: Origin,
}

/// Which prior made a dataset.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Origin {
    /// Its [name](super::Prior::name).
    pub name: String,
    /// Its index in each bag that holds it, from the outermost in.
    pub choices: Vec<usize>,
}

impl Table {
    /// From features that are laid out [column by column](Self::columns).
    pub fn from_columns(columns: Vec<f32>, y: Vec<f32>) -> Self {
        let (target_y, style, split, extras, origin) = Default::default();
        Self { columns, y, target_y, style, split, extras, origin }
    }

    /// From features that are laid out row by row. Fails if they do not make as many rows as `y` has.
    pub fn from_rows(x: Vec<f32>, y: Vec<f32>) -> Result<Self> {
        let Some(features) =
            x.len().checked_div(y.len()).filter(|features| features * y.len() == x.len())
        else {
            return Err(Error::config(format!(
                "{} values of x do not make {} rows",
                x.len(),
                y.len()
            )));
        };
        let columns =
            (0..features).flat_map(|feature| x[feature..].iter().step_by(features).copied());
        Ok(Self::from_columns(columns.collect(), y))
    }

    pub(super) fn check(&self, rows: usize, features: usize) -> Result<()> {
        let (x, y) = (self.columns.len(), self.y.len());
        let problem = match (self.target_y.as_ref().map_or(rows, Vec::len), self.split) {
            _ if (x, y) != (rows * features, rows) => format!("{x} values of x and {y} of y"),
            (targets, _) if targets != rows => format!("{targets} targets"),
            (_, Some(split)) if split > rows => format!("a split at {split}"),
            _ => return Ok(()),
        };
        Err(Error::config(format!(
            "it gave {problem}, when asked for {rows} rows of {features} features"
        )))
    }
}
