//! Fields as arrays.

use super::field::{float, integer, sealed::Sealed};
use super::npy::array_in;
use super::raw_array::MAX_AXES;
use super::value::Value;
use crate::array::{Array, Element};

fn number<E: Element>(value: &Value) -> Option<E> {
    match *value {
        Value::Bool(truth) => E::from_integer(truth.into()),
        Value::Float(number) => E::from_float(number),
        _ => integer(value).map_or_else(|| E::from_float(float(value)?), E::from_integer),
    }
}

/// Adds the numbers of nested lists that have `shape`.
fn flatten<E: Element>(value: &Value, shape: &[usize], out: &mut Vec<E>) -> Option<()> {
    match shape.split_first() {
        None => number(value).map(|number| out.push(number)),
        Some((&len, inner)) => {
            let items = value.items().filter(|items| items.len() == len)?;
            items.iter().try_for_each(|item| flatten(item, inner, out))
        }
    }
}

/// Adds the lengths of the first list at each depth.
fn measure(value: &Value, shape: &mut Vec<usize>) {
    if let Some(items) = value.items().filter(|_| shape.len() < MAX_AXES) {
        shape.push(items.len());
        items.first().inspect(|first| measure(first, shape));
    }
}

impl<E: Element> Sealed for Array<E> {
    fn describe() -> String {
        format!("an array of one shape whose numbers fit {}", E::NAME)
    }

    fn from_value(value: &Value) -> Option<Self> {
        if let Some(array) = value.array() {
            return array.to_array();
        }
        let (mut shape, mut values) = (Vec::new(), Vec::new());
        measure(value, &mut shape);
        flatten(value, &shape, &mut values)?;
        Self::from_vec(&shape, values).ok()
    }

    fn explain(value: &Value) -> Option<String> {
        Some(format!("{:#}", array_in(value.file()?)?.err()?))
    }
}
