//! Transforms made of other transforms.

use super::apply::{Parts, Transform};
use crate::error::Result;
use crate::plan::total_weight;
use crate::rng::SampleRng;
use crate::rng::ranges::happens;
use std::any::Any;
use std::fmt;

macro_rules! impl_for_tuples {
    ($(($($T:ident $i:tt),+))*) => {$(
        impl<$($T: Transform),+> Transform for ($($T,)+) {
            fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()> {
                $(self.$i.apply(parts, rng)?;)+
                Ok(())
            }
        }
    )*};
}

impl_for_tuples! {
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
}

/// Runs them in turn, for a list that is made at run time. An empty one does nothing.
impl Transform for Vec<Box<dyn Transform>> {
    fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()> {
        self.iter().try_for_each(|transform| transform.apply(parts, rng))
    }
}

/// Does nothing.
impl Transform for () {
    fn apply(&self, _: &mut Parts, _: &mut SampleRng) -> Result<()> {
        Ok(())
    }
}

type TransformFn = dyn Fn(&mut Parts, &mut SampleRng) -> Result<()> + Send + Sync;

/// A closure as a transform.
///
/// ```
/// use forebay::transform::{Labels, Lambda};
///
/// let from_one = Lambda::new(|labels: &mut Labels, _| {
///     *labels = labels.values().as_slice().iter().map(|label| label + 1).collect::<Vec<_>>().into();
///     Ok(())
/// });
/// ```
pub struct Lambda(Box<TransformFn>);

impl Lambda {
    /// Calls `change` for each part that is a `T`, or inherits from one.
    pub fn new<T: Any>(
        change: impl Fn(&mut T, &mut SampleRng) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self(Box::new(move |parts, rng| parts.each(|part| change(part, rng))))
    }
}

impl Transform for Lambda {
    fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()> {
        self.0(parts, rng)
    }
}

/// Applies a transform with a probability.
#[derive(Clone, Copy, Debug)]
pub struct RandomApply<T>(pub f64, pub T);

impl<T: Transform> Transform for RandomApply<T> {
    fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()> {
        if happens(self.0, rng)? { self.1.apply(parts, rng) } else { Ok(()) }
    }
}

/// Applies one of several transforms, each with its weight.
#[derive(Debug)]
pub struct RandomChoice(pub Vec<(f64, Box<dyn Transform>)>);

impl Transform for RandomChoice {
    fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()> {
        let weights: Vec<_> = self.0.iter().map(|choice| choice.0).collect();
        let total = total_weight(&weights)?;
        self.0[rng.weighted(weights, total)].1.apply(parts, rng)
    }
}

/// Applies all of several transforms, in a random order.
#[derive(Debug)]
pub struct RandomOrder(pub Vec<Box<dyn Transform>>);

impl Transform for RandomOrder {
    fn apply(&self, parts: &mut Parts, rng: &mut SampleRng) -> Result<()> {
        let mut remaining: Vec<_> = self.0.iter().collect();
        while !remaining.is_empty() {
            remaining.swap_remove(rng.below(remaining.len() as u64) as usize).apply(parts, rng)?;
        }
        Ok(())
    }
}

impl fmt::Debug for Lambda {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Lambda(..)")
    }
}

impl fmt::Debug for dyn Transform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Transform")
    }
}
