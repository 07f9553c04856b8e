//! Per-object labels.

use crate::array::{Array, Element};
use crate::error::{Error, Result};

/// An array with a row for each of a sample's objects, such as their classes. When sanitising drops
/// an object, it drops that row too.
#[derive(Clone, Debug, PartialEq)]
pub struct Labels<E: Element = i64>(pub(in crate::transform) Array<E>);

impl<E: Element> Labels<E> {
    /// Fails if the array has no axis.
    pub fn new(values: Array<E>) -> Result<Self> {
        match values.shape() {
            [] => Err(Error::config("labels need an axis for their objects")),
            _ => Ok(Self(values)),
        }
    }

    /// The array.
    pub fn values(&self) -> &Array<E> {
        &self.0
    }

    /// The array, without a copy.
    pub fn into_values(self) -> Array<E> {
        self.0
    }
}

/// One value for each object.
impl<E: Element> From<Vec<E>> for Labels<E> {
    fn from(values: Vec<E>) -> Self {
        Self(values.into())
    }
}
