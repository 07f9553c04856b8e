//! Transforms made of other transforms.

use super::apply::{Parts, Transform};
use crate::error::{Error, Result};
use crate::plan::total_weight;
use crate::rng::SampleRng;
use std::fmt;

macro_rules! in_turn {
    ($(($($T:ident $i:tt),+))*) => {$(
        impl<$($T: Transform),+> Transform for ($($T,)+) {
            fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()> {
                $(self.$i.apply(parts, rng)?;)+
                Ok(())
            }
        }
    )*};
}

in_turn! {
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
}

/// Runs them in turn, for a list that is made at run time. An empty one does nothing.
impl Transform for Vec<Box<dyn Transform>> {
    fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()> {
        self.iter().try_for_each(|transform| transform.apply(parts, rng))
    }
}

/// Applies a transform with a probability.
#[derive(Clone, Copy, Debug)]
pub struct RandomApply<T>(pub f64, pub T);

impl<T: Transform> Transform for RandomApply<T> {
    fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()> {
        if !(0.0..=1.0).contains(&self.0) {
            return Err(Error::config(format!("the probability {} is outside 0 to 1", self.0)));
        }
        if rng.between(0.0, 1.0) < self.0 { self.1.apply(parts, rng) } else { Ok(()) }
    }
}

/// Applies one of several transforms, each with its weight.
pub struct RandomChoice(pub Vec<(f64, Box<dyn Transform>)>);

impl Transform for RandomChoice {
    fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()> {
        let total = total_weight(&self.0.iter().map(|choice| choice.0).collect::<Vec<_>>())?;
        let (drawn, mut end) = (rng.between(0.0, total).min(total.next_down()), 0.0);
        let chosen = self.0.iter().find(|choice| {
            end += choice.0;
            drawn < end
        });
        chosen.expect("the last end is the total").1.apply(parts, rng)
    }
}

/// Applies all of several transforms, in a random order.
pub struct RandomOrder(pub Vec<Box<dyn Transform>>);

impl Transform for RandomOrder {
    fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()> {
        let mut left: Vec<_> = self.0.iter().collect();
        while !left.is_empty() {
            left.swap_remove(rng.below(left.len() as u64) as usize).apply(parts, rng)?;
        }
        Ok(())
    }
}

impl fmt::Debug for RandomChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "RandomChoice({} transforms)", self.0.len())
    }
}

impl fmt::Debug for RandomOrder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "RandomOrder({} transforms)", self.0.len())
    }
}
