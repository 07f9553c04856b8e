//! The parts of a sample.

use super::types::{BoundingBoxes, Coordinate, Image, KeyPoints, Labels, Level, Mask, Video};
use crate::array::{Array, Element};
use crate::error::Result;
use std::any::Any;
use std::collections::BTreeMap;

/// What [`Sample::visit`] calls for each part.
pub type Visit<'a> = dyn FnMut(&mut dyn Any) -> Result<()> + 'a;

/// A value whose parts a transform can reach: a built-in type, a number or a string, or a tuple,
/// vector, option or `BTreeMap` of samples.
///
/// ```
/// use forebay::Result;
/// use forebay::transform::{BoundingBoxes, Image, Sample, Visit};
///
/// struct Detection { image: Image, boxes: BoundingBoxes, classes: Vec<i64> }
///
/// impl Sample for Detection {
///     fn visit(&mut self, visit: &mut Visit) -> Result<()> {
///         visit(&mut self.image)?;
///         visit(&mut self.boxes)
///     }
/// }
/// ```
pub trait Sample {
    /// Calls `visit` for each part, always in the same order. A type that has kernels of its own
    /// passes itself.
    fn visit(&mut self, visit: &mut Visit) -> Result<()>;
}

macro_rules! parts {
    ($(impl[$($generics:tt)*] $($type:ty),*;)*) => {$( parts!(@each [$($generics)*] $($type),*); )*};
    (@each $generics:tt $($type:ty),*) => {$( parts!(@one $generics $type); )*};
    (@one [$($generics:tt)*] $type:ty) => {
        impl<$($generics)*> Sample for $type {
            fn visit(&mut self, visit: &mut Visit) -> Result<()> {
                visit(self)
            }
        }
    };
}

parts! {
    impl[E: Level] Image<E>, Video<E>, Mask<E>;
    impl[C: Coordinate] BoundingBoxes<C>, KeyPoints<C>;
    impl[E: Element] Array<E>, Labels<E>;
    impl[] bool, u8, u32, u64, usize, i32, i64, f32, f64, String, &'static str;
}

impl<S: Sample> Sample for Vec<S> {
    fn visit(&mut self, visit: &mut Visit) -> Result<()> {
        self.iter_mut().try_for_each(|part| part.visit(visit))
    }
}

impl<S: Sample> Sample for Option<S> {
    fn visit(&mut self, visit: &mut Visit) -> Result<()> {
        self.iter_mut().try_for_each(|part| part.visit(visit))
    }
}

// Not `HashMap`: its order would decide which plain array counts as the image.
impl<K, S: Sample> Sample for BTreeMap<K, S> {
    fn visit(&mut self, visit: &mut Visit) -> Result<()> {
        self.values_mut().try_for_each(|part| part.visit(visit))
    }
}

macro_rules! tuples {
    ($(($($S:ident $i:tt),+))*) => {$(
        impl<$($S: Sample),+> Sample for ($($S,)+) {
            fn visit(&mut self, visit: &mut Visit) -> Result<()> {
                $(self.$i.visit(visit)?;)+
                Ok(())
            }
        }
    )*};
}

tuples! {
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
}
