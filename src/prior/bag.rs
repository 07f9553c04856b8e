//! A prior that chooses among priors.

use super::classification::Classification;
use super::gp::Gp;
use super::hyper::{Hyper, listed};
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

    /// With one for each prior. They need not add up to 1.
    pub fn with_probabilities(
        priors: Vec<Box<dyn Prior>>,
        probabilities: impl Into<Vec<f64>>,
    ) -> Self {
        Self { priors, weights: Weights::Probabilities(probabilities.into()), group_size: None }
    }

    /// TabPFN's for training: the GP and the SCM prior as classification, with a logit from 2 to 10.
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

    /// With their sum.
    fn weights(&self, rng: &mut SampleRng) -> Result<(Vec<f64>, f64)> {
        let (weights, given, due) = match &self.weights {
            _ if self.priors.is_empty() => return Err(Error::config("it holds no prior")),
            Weights::Probabilities(weights) => (weights.clone(), weights.len(), self.priors.len()),
            Weights::Logits(logits) => {
                let drawn = logits.iter().zip(1..).map(|(logit, n)| {
                    logit.draw(rng).map_err(|error| error.context(self.about(n)))
                });
                (
                    softmax(&[Ok(1.0)].into_iter().chain(drawn).collect::<Result<Vec<_>>>()?),
                    logits.len(),
                    self.priors.len() - 1,
                )
            }
        };
        if given != due {
            return Err(Error::config(format!(
                "its {} priors need {due} weights, not {given}",
                self.priors.len()
            )));
        }
        let bad = weights.iter().position(|weight| !(0.0..f64::INFINITY).contains(weight));
        let total = total_weight(&weights).map_err(|error| {
            bad.into_iter().fold(error, |error, n| error.context(self.about(n)))
        })?;
        Ok((weights, total))
    }

    fn about(&self, place: usize) -> String {
        format!(
            "its prior {place}{}",
            self.priors.get(place).map_or(String::new(), |prior| format!(", `{}`", prior.name()))
        )
    }
}

impl Prior for Bag {
    fn generate(&self, request: &mut Request) -> Result<Table> {
        let (size, (weights, total)) =
            (self.group_size_in(request.group_size)?, self.weights(&mut request.group_rng)?);
        let mut group_rng =
            Key::from_bits(request.group_rng.word()).with((request.column / size) as u64).rng();
        let place = group_rng.weighted(weights, total);
        let mut inner = Request {
            group_size: size,
            column: request.column % size,
            group_rng,
            ..request.clone()
        };
        let mut table = inner.ask(&*self.priors[place], request.features)?;
        request.rng = inner.rng;
        if table.origin.choices.is_empty() {
            table.origin.name = self.priors[place].name();
        }
        table.origin.choices.insert(0, place);
        Ok(table)
    }

    fn name(&self) -> String {
        "bag".into()
    }

    fn settings(&self) -> String {
        let weights = match &self.weights {
            Weights::Logits(logits) => format!("logits {}", listed(logits)),
            Weights::Probabilities(weights) => format!("probabilities {}", listed(weights)),
        };
        format!(
            "bag({}; {weights}; groups of {})",
            listed(self.priors.iter().map(|prior| prior.settings())),
            listed(self.group_size)
        )
    }

    fn check(&self, batch: usize) -> Result<()> {
        let size = self.weights(&mut Key::from_bits(0).rng()).and(self.group_size_in(batch))?;
        (0..self.priors.len()).try_for_each(|place| {
            self.priors[place].check(size).map_err(|error| error.context(self.about(place)))
        })
    }
}
