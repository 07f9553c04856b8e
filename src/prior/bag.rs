//! A prior that chooses among priors.

use super::classification::Classification;
use super::gp::Gp;
use super::hyper::{Hyper, join_spaces};
use super::request::{Prior, Request};
use super::scm::Scm;
use super::table::Table;
use crate::error::{Error, Result};
use crate::plan::total_weight;
use crate::rng::{Key, SampleRng, softmax};

/// Cuts the batch into groups, each of which draws one of its priors. Bags nest.
///
/// A group has 64 datasets by default, so a batch of up to 64 has **one** prior.
#[derive(Debug)]
#[must_use]
pub struct Bag {
    priors: Vec<Box<dyn Prior>>,
    weights: Weights,
    group_size: Option<usize>,
}

#[derive(Debug)]
enum Weights {
    Logits(Vec<Hyper>),
    Probabilities(Vec<f64>),
}

impl Bag {
    /// The probabilities are the softmax of **1, and then `logits`**, which has one for each prior
    /// after the first. A logit of 0 does not switch its prior off. They are drawn once for a batch.
    pub fn with_logits(
        priors: Vec<Box<dyn Prior>>,
        logits: impl IntoIterator<Item = impl Into<Hyper>>,
    ) -> Self {
        Self {
            priors,
            weights: Weights::Logits(logits.into_iter().map(Into::into).collect()),
            group_size: None,
        }
    }

    /// Takes one probability for each prior. They need not add up to 1.
    pub fn with_probabilities(
        priors: Vec<Box<dyn Prior>>,
        probabilities: impl Into<Vec<f64>>,
    ) -> Self {
        Self { priors, weights: Weights::Probabilities(probabilities.into()), group_size: None }
    }

    /// The bag that TabPFN trains on: the GP and the SCM prior as classification tasks, where the
    /// SCM's logit is uniform from 2 to 10.
    pub fn tabpfn() -> Self {
        let (gp, scm) = (Classification::new(Gp::tabpfn()), Classification::new(Scm::new()));
        Self::with_logits(vec![Box::new(gp), Box::new(scm)], [Hyper::Uniform(2.0, 10.0)])
    }

    /// Sets the number of datasets in a group. It must divide the batch. The default is 64, or the
    /// batch if that is smaller.
    pub fn group_size(self, size: usize) -> Self {
        Self { group_size: Some(size), ..self }
    }

    fn group_size_in(&self, batch: usize) -> Result<usize> {
        let size = self.group_size.unwrap_or(batch.min(64));
        if size > 0 && batch.is_multiple_of(size) {
            return Ok(size);
        }
        let sizes: Vec<_> =
            (1..=batch.min(1 << 16)).filter(|&size| batch.is_multiple_of(size)).collect();
        Err(Error::config(format!("its groups of {size} do not divide a batch of {batch}"))
            .help(format!("`Bag::group_size` can be any of {sizes:?}")))
    }

    /// Draws each prior's weight, and also returns their sum.
    fn weights(&self, rng: &mut SampleRng) -> Result<(Vec<f64>, f64)> {
        let (weights, given, expected) = match &self.weights {
            _ if self.priors.is_empty() => return Err(Error::config("it holds no prior")),
            Weights::Probabilities(weights) => (weights.clone(), weights.len(), self.priors.len()),
            Weights::Logits(logits) => {
                let mut drawn = vec![1.0];
                for (logit, index) in logits.iter().zip(1..) {
                    drawn.push(
                        logit
                            .draw(rng)
                            .map_err(|error| error.context(self.describe_prior(index)))?,
                    );
                }
                (softmax(&drawn), logits.len(), self.priors.len() - 1)
            }
        };
        if given != expected {
            return Err(Error::config(format!(
                "its {} priors need {expected} weights, not {given}",
                self.priors.len()
            )));
        }
        let bad = weights.iter().position(|weight| !(0.0..f64::INFINITY).contains(weight));
        let total = total_weight(&weights).map_err(|error| match bad {
            Some(index) => error.context(self.describe_prior(index)),
            None => error,
        })?;
        Ok((weights, total))
    }

    fn describe_prior(&self, index: usize) -> String {
        format!(
            "its prior {index}{}",
            self.priors.get(index).map_or(String::new(), |prior| format!(", `{}`", prior.name()))
        )
    }
}

impl Prior for Bag {
    fn generate(&self, request: &mut Request) -> Result<Table> {
        let size = self.group_size_in(request.group_size)?;
        let (weights, total) = self.weights(&mut request.group_rng)?;
        let mut group_rng =
            Key::from_bits(request.group_rng.word()).with((request.column / size) as u64).rng();
        let index = group_rng.weighted(weights, total);
        let mut inner = Request {
            group_size: size,
            column: request.column % size,
            group_rng,
            ..request.clone()
        };
        let mut table = inner.ask(&*self.priors[index], request.features)?;
        request.rng = inner.rng;
        if table.origin.choices.is_empty() {
            table.origin.name = self.priors[index].name();
        }
        table.origin.choices.insert(0, index);
        Ok(table)
    }

    fn name(&self) -> String {
        "bag".into()
    }

    fn settings(&self) -> String {
        let weights = match &self.weights {
            Weights::Logits(logits) => format!("logits {}", join_spaces(logits)),
            Weights::Probabilities(weights) => format!("probabilities {}", join_spaces(weights)),
        };
        format!(
            "bag({}; {weights}; groups of {})",
            join_spaces(self.priors.iter().map(|prior| prior.settings())),
            join_spaces(self.group_size)
        )
    }

    fn check(&self, batch: usize) -> Result<()> {
        let size = self.weights(&mut Key::from_bits(0).rng()).and(self.group_size_in(batch))?;
        (0..self.priors.len()).try_for_each(|index| {
            self.priors[index]
                .check(size)
                .map_err(|error| error.context(self.describe_prior(index)))
        })
    }
}
