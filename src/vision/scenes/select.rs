//! Which of a scene's frames become inputs and targets.

use crate::error::{Error, Result};
use crate::rng::SampleRng;
use std::ops::RangeInclusive;

/// How many frames a step takes from each scene. A sampler may draw it, from a
/// [`Pool`](crate::Pool).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Views {
    /// At least 1.
    pub inputs: usize,
    /// It may be 0.
    pub targets: usize,
}

impl Views {
    /// So many inputs and so many targets.
    pub const fn new(inputs: usize, targets: usize) -> Self {
        Self { inputs, targets }
    }
}

/// How frames are taken from a window.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Spacing {
    /// At random, without replacement.
    Random,
    /// Evenly, from the first to the last.
    Even,
    /// Every n-th, from the first.
    Every(usize),
}

/// How [`Scenes`](crate::scenes::Scenes) chooses frames. It places a window in the scene, and takes from it
/// the targets and then the inputs, each in rising order.
///
/// ```
/// use forebay::scenes::{Spacing, ViewSelection};
///
/// let for_evaluation = ViewSelection::new().targets(Spacing::Every(8)).overlap(false).reverse(0.0);
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct ViewSelection {
    span: Option<RangeInclusive<usize>>,
    inputs: Spacing,
    targets: Spacing,
    overlap: bool,
    reverse: f64,
    shuffle: f64,
}

impl Default for ViewSelection {
    fn default() -> Self {
        Self {
            span: None,
            inputs: Spacing::Even,
            targets: Spacing::Random,
            overlap: true,
            reverse: 0.5,
            shuffle: 0.0,
        }
    }
}

/// Leaves `count` of `frames`, drawn at random, at its start.
fn draw(frames: &mut [usize], count: usize, rng: &mut SampleRng) {
    for place in 0..count {
        frames.swap(place, place + rng.below((frames.len() - place) as u64) as usize);
    }
}

impl Spacing {
    /// The fewest frames from which `count` can be taken.
    fn needs(self, count: usize) -> usize {
        match self {
            Self::Every(step) if count > 0 => (count - 1).saturating_mul(step).saturating_add(1),
            _ => count,
        }
    }

    fn take(self, mut frames: Vec<usize>, count: usize, rng: &mut SampleRng) -> Vec<usize> {
        let place = |n: usize| match self {
            Self::Random => n,
            Self::Even => n * (frames.len() - 1) / (count - 1).max(1),
            Self::Every(step) => n * step,
        };
        let places: Vec<_> = (0..count).map(place).collect();
        if self == Self::Random {
            draw(&mut frames, count, rng);
            frames[..count].sort_unstable();
        }
        places.into_iter().map(|place| frames[place]).collect()
    }
}

impl ViewSelection {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the distance from the window's first frame to its last, which is drawn from `span`
    /// and kept within what the views need and the scene has.
    ///
    /// The default is 30 to 50 for up to 6 inputs, 50 to 100 for up to 12, 100 to 150 for up to 24,
    /// and else 150 to 200.
    pub fn span(self, span: RangeInclusive<usize>) -> Self {
        Self { span: Some(span), ..self }
    }

    /// Sets how the inputs are taken. The default is [`Spacing::Even`].
    pub fn inputs(self, inputs: Spacing) -> Self {
        Self { inputs, ..self }
    }

    /// Sets how the targets are taken. The default is [`Spacing::Random`].
    pub fn targets(self, targets: Spacing) -> Self {
        Self { targets, ..self }
    }

    /// Sets whether a target may be an input too. By default it may.
    pub fn overlap(self, overlap: bool) -> Self {
        Self { overlap, ..self }
    }

    /// Sets the probability that the inputs are reversed. The default is 0.5.
    pub fn reverse(self, reverse: f64) -> Self {
        Self { reverse, ..self }
    }

    /// Sets the probability that the inputs are shuffled. The default is 0.
    pub fn shuffle(self, shuffle: f64) -> Self {
        Self { shuffle, ..self }
    }

    pub(super) fn check(&self) -> Result<()> {
        let problem = if ![self.reverse, self.shuffle].iter().all(|p| (0.0..=1.0).contains(p)) {
            "probabilities from 0 to 1"
        } else if self.span.as_ref().is_some_and(RangeInclusive::is_empty) {
            "a span from low to high"
        } else if [self.inputs, self.targets].contains(&Spacing::Every(0)) {
            "steps of at least 1"
        } else {
            return Ok(());
        };
        Err(Error::config(format!("{self:?} needs {problem}")))
    }

    /// The indices of the inputs and of the targets.
    pub(super) fn choose(
        &self,
        frames: usize,
        views: Views,
        rng: &mut SampleRng,
    ) -> Result<[Vec<usize>; 2]> {
        let Views { inputs, targets } = views;
        if inputs == 0 {
            return Err(Error::config("a scene needs at least 1 input view"));
        }
        let apart = if self.overlap { 0 } else { targets };
        let needed =
            self.inputs.needs(inputs).saturating_add(apart).max(self.targets.needs(targets));
        if frames < needed {
            return Err(Error::corrupt(format!(
                "it has {frames} frames, but {inputs} inputs and {targets} targets need {needed}"
            )));
        }
        let span = self.span.clone().unwrap_or(match inputs {
            ..=6 => 30..=50,
            7..=12 => 50..=100,
            13..=24 => 100..=150,
            _ => 150..=200,
        });
        let [low, high] =
            [span.start(), span.end()].map(|&span| span.clamp(needed - 1, frames - 1));
        let span = low + rng.below((high - low + 1) as u64) as usize;
        let first = rng.below((frames - span) as u64) as usize;

        let mut window: Vec<_> = (first..=first + span).collect();
        let targets = self.targets.take(window.clone(), targets, rng);
        window.retain(|frame| self.overlap || targets.binary_search(frame).is_err());
        let mut chosen = self.inputs.take(window, inputs, rng);
        if rng.between(0.0, 1.0) < self.reverse {
            chosen.reverse();
        }
        if rng.between(0.0, 1.0) < self.shuffle {
            draw(&mut chosen, inputs, rng);
        }
        Ok([chosen, targets])
    }
}
