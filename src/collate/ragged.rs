//! Joining samples that have any number of rows.

use super::collator::Collate;
use super::stack::common_shape;
use crate::array::{Array, Element};
use crate::error::{Error, Result};
use crate::row::{Row, Rows};

/// Joins vectors, [`Array`]s, boxes, keypoints or labels along their first axis, which may differ.
///
/// ```
/// use forebay::{Dataset, Ragged};
///
/// let lists = Dataset::from_vec(vec![vec![1i64, 2], vec![], vec![3]]);
/// let batch = lists.batch(3).collate(Ragged).blocking().next().unwrap()?;
/// assert_eq!((batch.values.as_slice(), batch.offsets.as_slice()), (&[1, 2, 3][..], &[0, 2, 2, 3][..]));
/// # Ok::<(), forebay::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Ragged;

/// The rows of all of a batch's samples: arrays on the host, tensors after `prefetch_to`.
#[derive(Clone, Debug, PartialEq)]
pub struct RaggedRows<V, O = Array<i64>> {
    /// One sample's rows after another's.
    pub values: V,
    /// Sample `i` has the rows from `offsets[i]` up to `offsets[i + 1]`.
    pub offsets: O,
}

/// What [`Ragged`] can join.
pub trait IntoRows {
    /// The type of the values.
    type Element: Element;

    /// The value as an array, whose first axis counts its rows.
    fn into_rows(self) -> Array<Self::Element>;
}

impl<E: Element> IntoRows for Array<E> {
    type Element = E;

    fn into_rows(self) -> Self {
        self
    }
}

impl<E: Element> IntoRows for Vec<E> {
    type Element = E;

    fn into_rows(self) -> Array<E> {
        self.into()
    }
}

/// `arrays` has one for each of `rows`.
pub(crate) fn join_rows<E: Element>(
    rows: &Rows,
    arrays: &[Array<E>],
) -> Result<RaggedRows<Array<E>>> {
    if let Some(slot) = arrays.iter().position(|array| array.shape().is_empty()) {
        return Err(rows.blame(slot, "collate", Error::config("its array has no axis")));
    }
    let inner = common_shape(rows, arrays.iter().map(|array| &array.shape()[1..]))?;
    let mut offsets = rows.array::<i64>(&[arrays.len() + 1])?;
    let (ends, mut count) = (offsets.as_mut_slice(), 0);
    ends[0] = 0;
    for (end, array) in ends[1..].iter_mut().zip(arrays) {
        count += array.shape()[0];
        *end = count as i64;
    }
    let values = rows.array(&[&[count], inner].concat())?;
    Ok(RaggedRows {
        values: super::stack::filled(values, arrays.iter().map(Array::as_slice)),
        offsets,
    })
}

impl<T: IntoRows> Collate<T> for Ragged {
    type Buffer = ();
    type Part = Array<T::Element>;
    type Output = RaggedRows<Array<T::Element>>;

    fn start(&self, _: &Rows) -> Result<()> {
        Ok(())
    }

    fn write(&self, _: &(), sample: T, _: &mut Row) -> Result<Self::Part> {
        Ok(sample.into_rows())
    }

    fn finish(&self, _: (), arrays: Vec<Self::Part>, rows: &Rows) -> Result<Self::Output> {
        join_rows(rows, &arrays)
    }
}
