//! `Stack`, `PadBatch` and `Ragged`, for samples whose element type is known only at run time.

use crate::args::{Args, with};
use crate::array::{cast, type_name, with_type};
use crate::collators::{Collator, take_entry};
use crate::error::{Outcome, unknown};
use crate::samples::{Kind, values_of};
use crate::value::Value;
use forebay::{
    AnyArray, Array, Collate, ElementType, Error, PadBatch, Ragged, Result, Row, Rows, Stack,
};

/// Keeps the samples until it has them all, and only then chooses a collator for their type.
struct Deferred<F>(F);

type Kept = Vec<(Value, Row)>;

impl<F: Fn(Kept, &Rows) -> Result<Value> + Send + Sync + 'static> Collate<Value> for Deferred<F> {
    type Buffer = ();
    type Part = (Value, Row);
    type Output = Value;

    fn start(&self, _: &Rows) -> Result<()> {
        Ok(())
    }

    fn write(&self, _: &(), sample: Value, row: &mut Row) -> Result<Self::Part> {
        Ok((sample, row.clone()))
    }

    fn finish(&self, _: (), samples: Kept, rows: &Rows) -> Result<Value> {
        self.0(samples, rows)
    }
}

/// Runs all of `collator` on this thread.
fn collate_now<T, C: Collate<T, Output: Into<Value>>>(
    collator: &C,
    samples: impl IntoIterator<Item = (Result<T>, Row)>,
    rows: &Rows,
) -> Result<Value> {
    let buffer = collator.start(rows)?;
    let write = |(sample, mut row): (Result<T>, Row)| {
        let part = sample.and_then(|sample| collator.write(&buffer, sample, &mut row));
        part.map_err(|error| Error::config(format!("sample {}: {error}", row.index())))
    };
    let parts = samples.into_iter().map(write).collect::<Result<_>>()?;
    collator.finish(buffer, parts, rows).map(Into::into)
}

type Arrays = Vec<(AnyArray, Row)>;

/// The samples as arrays, and the type that they are to have.
fn arrays(samples: Kept, dtype: Option<ElementType>) -> Result<(Arrays, ElementType)> {
    let array = |(sample, row): (Value, Row)| {
        let array = match sample {
            Value::Native(part) => {
                values_of(part).map_err(|other| Value::Native(other).is_not("numbers"))
            }
            other => other.into_any_array(),
        };
        let help =
            "a dict of collators takes records, `ImageBatch` pictures, and a function anything";
        array
            .map(|array| (array, row.clone()))
            .map_err(|error| Error::config(format!("sample {}: {error}", row.index())).help(help))
    };
    let arrays: Arrays = samples.into_iter().map(array).collect::<Result<_>>()?;
    // An empty list has no type of its own.
    let mut types = arrays
        .iter()
        .filter(|(array, _)| !array.as_bytes().is_empty())
        .map(|(array, _)| array.element_type());
    let first = types.next().unwrap_or(arrays[0].0.element_type());
    let common = |so_far, next| match (so_far, next) {
        _ if so_far == next => Ok(next),
        (ElementType::I64, ElementType::F64) | (ElementType::F64, ElementType::I64) => {
            Ok(ElementType::F64)
        }
        _ => Err(Error::config(format!(
            "its samples hold both {} and {}",
            type_name(so_far),
            type_name(next)
        ))
        .help("give the collator a `dtype`")),
    };
    let dtype = dtype.map_or_else(|| types.try_fold(first, common), Ok)?;
    Ok((arrays, dtype))
}

/// Runs a collator that takes arrays of any type.
macro_rules! collate_arrays {
    ($collator:expr, $samples:expr, $dtype:expr, $rows:expr) => {{
        let is_boolean = |(sample, _): &(Value, _)| sample.all(&mut |leaf| matches!(leaf, Value::Bool(_) | Value::Flags(_)));
        let are_boolean = $dtype.is_none() && $samples.iter().all(is_boolean);
        let (arrays, dtype) = arrays($samples, $dtype)?;
        with_type!(dtype, E => {
            collate_now::<Array<E>, _>($collator, arrays.into_iter().map(|(array, row)| (cast(array), row)), $rows)
        })
        .map(|batch| with_booleans(batch, are_boolean && dtype == ElementType::U8))
    }};
}

/// Makes a batch's mask boolean, and its values too if they were. With integers, `~mask` would be wrong.
fn with_booleans(batch: Value, values_too: bool) -> Value {
    let field = |(name, value)| {
        (name, with_booleans(value, name == "mask" || name == "values" && values_too))
    };
    match batch {
        Value::Array(array) if values_too => Value::Flags(array),
        Value::Struct(class, fields) => {
            Value::Struct(class, fields.into_iter().map(field).collect())
        }
        other => other,
    }
}

/// Stacks each field of tuples, dicts and lists by itself, as PyTorch's `default_collate` does. But a list of
/// numbers is an array.
fn stack(samples: Kept, dtype: Option<ElementType>, rows: &Rows) -> Result<Value> {
    let mut is_number = |leaf: &Value| match leaf {
        Value::Array(array) | Value::Flags(array) => array.shape().is_empty(),
        other => matches!(other, Value::Bool(_) | Value::Int(_) | Value::Float(_) | Value::None),
    };
    let (names, class) = match &samples[0].0 {
        Value::Tuple(items, class) => (vec![None; items.len()], class.clone()),
        list @ Value::List(items) if !list.all(&mut is_number) => (vec![None; items.len()], None),
        Value::Dict(entries) => (entries.iter().map(|entry| Some(entry.0.clone())).collect(), None),
        Value::Text(_) => return Ok(Value::list(samples.into_iter().map(|(text, _)| text))),
        _ => return collate_arrays!(&Stack, samples, dtype, rows),
    };
    let is_dict = matches!(samples[0].0, Value::Dict(_));
    let mut columns: Vec<Kept> = names.iter().map(|_| Vec::new()).collect();
    for (sample, row) in samples {
        let items = match sample {
            Value::Dict(mut entries) if is_dict && entries.len() == names.len() => {
                names.iter().flatten().map(|name| take_entry(&mut entries, name)).collect()
            }
            other if is_dict => {
                Err(other.is_not("a dict with the keys of the batch's first sample"))
            }
            other => other
                .into_items(names.len())
                .map_err(|other| other.is_not(&format!("a tuple of {}", names.len()))),
        };
        let items =
            items.map_err(|error| Error::config(format!("sample {}: {error}", row.index())))?;
        columns.iter_mut().zip(items).for_each(|(column, item)| column.push((item, row.clone())));
    }
    let stacked =
        columns.into_iter().map(|column| stack(column, dtype, rows)).collect::<Result<Vec<_>>>()?;
    Ok(match is_dict {
        true => Value::Dict(names.into_iter().flatten().zip(stacked).collect()),
        false => Value::Tuple(stacked, class),
    })
}

pub fn collator(name: &str, args: &Args) -> Outcome<Value> {
    let dtype: Option<ElementType> = args.get("dtype")?;
    let collator = match name {
        "Stack" => Collator::converting(
            Deferred(move |samples, rows: &Rows| stack(samples, dtype, rows)),
            Value::opened,
        ),
        "Ragged" => {
            let finish =
                move |samples: Kept, rows: &Rows| collate_arrays!(&Ragged, samples, dtype, rows);
            Collator::converting(Deferred(finish), Value::opened)
        }
        "PadBatch" => {
            let pad =
                with!(args, PadBatch::new(); axes as Vec<usize>, value, length, multiple_of, mask?);
            let finish =
                move |samples: Kept, rows: &Rows| collate_arrays!(&pad, samples, dtype, rows);
            Collator::converting(Deferred(finish), Value::opened)
        }
        _ => return unknown(name),
    };
    Ok(Value::handle(collator.reading(dtype.map_or(Kind::Own, Kind::Array))))
}
