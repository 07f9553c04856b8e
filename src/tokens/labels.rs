//! The labels of tasks, in a sample and in a batch.

use crate::array::Array;
use crate::record::Value;

/// The label that PyTorch's losses ignore by default.
pub(super) const IGNORE_INDEX: i64 = -100;

/// A [`Sequence`](super::Sequence)'s label for one task: a number, a name, a vector of numbers, or an
/// option of those.
#[derive(Clone, Debug)]
pub struct Label(pub(super) Value);

macro_rules! labels {
    ($($variant:ident: $($type:ty),*;)*) => {$($(
        impl From<$type> for Label {
            fn from(label: $type) -> Self {
                Self(Value::$variant(label.into()))
            }
        }
    )*)*};
}

labels! {
    Integer: u8, u32, u64, i32, i64;
    Float: f32, f64;
    Bool: bool;
    Text: String, &str;
}

impl<T: Into<Label>> From<Vec<T>> for Label {
    fn from(labels: Vec<T>) -> Self {
        Self(Value::List(labels.into_iter().map(|label| label.into().0).collect()))
    }
}

impl<T: Into<Label>> From<Option<T>> for Label {
    fn from(label: Option<T>) -> Self {
        label.map_or(Self(Value::Null), Into::into)
    }
}

/// One task's labels for a batch: `[B]`, or `[B, k]` for lists, or `[0]` if the data is unlabelled.
/// `prefetch_to` makes a tensor of either kind.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum TaskLabels {
    /// The labels of a class task or an integer task.
    Integers(Array<i64>),
    /// The labels of a float task.
    Floats(Array<f32>),
}

impl TaskLabels {
    /// The labels, if they are integers.
    pub fn integers(&self) -> Option<&Array<i64>> {
        if let Self::Integers(labels) = self { Some(labels) } else { None }
    }

    /// The labels, if they are floats.
    pub fn floats(&self) -> Option<&Array<f32>> {
        if let Self::Floats(labels) = self { Some(labels) } else { None }
    }
}
