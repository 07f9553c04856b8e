//! Collators of values, and of their fields.

use crate::args::{Function, native, parsers};
use crate::samples::{FromValue, Kind, field};
use crate::value::Value;
use forebay::{Collate, Error, Record, Result, Row, Rows};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use std::any::Any;
use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::Arc;

type Buffer = Box<dyn Any + Send + Sync>;
type Part = Box<dyn Any + Send>;

/// A [`Collate`] without its types.
trait AnyCollate: Send + Sync {
    fn start(&self, rows: &Rows) -> Result<Buffer>;
    fn write(&self, buffer: &Buffer, sample: Value, row: &mut Row) -> Result<Part>;
    fn finish(&self, buffer: Buffer, parts: Vec<Part>, rows: &Rows) -> Result<Value>;
}

/// Any collator. The engine is compiled once for it, and not once for each.
#[derive(Clone)]
pub struct Collator {
    inner: Arc<dyn AnyCollate>,
    /// How it wants a record's field to be read.
    reads: Kind,
}

struct Typed<C, T> {
    collator: C,
    convert: fn(Value) -> Result<T>,
}

const OWN: &str = "a collator gets back what it has made";

impl<T, C: Collate<T, Output: Into<Value>>> AnyCollate for Typed<C, T> {
    fn start(&self, rows: &Rows) -> Result<Buffer> {
        Ok(Box::new(self.collator.start(rows)?))
    }

    fn write(&self, buffer: &Buffer, sample: Value, row: &mut Row) -> Result<Part> {
        Ok(Box::new(self.collator.write(
            buffer.downcast_ref().expect(OWN),
            (self.convert)(sample)?,
            row,
        )?))
    }

    fn finish(&self, buffer: Buffer, parts: Vec<Part>, rows: &Rows) -> Result<Value> {
        let parts = parts.into_iter().map(|part| *part.downcast().expect(OWN)).collect();
        self.collator.finish(*buffer.downcast().expect(OWN), parts, rows).map(Into::into)
    }
}

impl Collator {
    /// `collator` gets the samples as `convert` gives them.
    pub fn converting<T: 'static>(
        collator: impl Collate<T, Output: Into<Value>>,
        convert: fn(Value) -> Result<T>,
    ) -> Self {
        Self { inner: Arc::new(Typed { collator, convert }), reads: Kind::Own }
    }

    pub fn of<T: FromValue + 'static>(collator: impl Collate<T, Output: Into<Value>>) -> Self {
        Self::converting(collator, |sample| T::from_value(sample.opened()?))
    }

    /// `collator` takes both `A`s and `B`s, and the samples show which they are.
    pub fn either<A: 'static, B: FromValue + 'static, C>(collator: C) -> Self
    where
        C: Collate<A, Buffer = (), Output: Into<Value>>
            + Collate<B, Buffer = (), Output: Into<Value>>,
    {
        Self::converting(Either::<C, A, B>(collator, PhantomData), Value::opened)
    }

    pub fn reading(self, reads: Kind) -> Self {
        Self { reads, ..self }
    }

    /// Gives a list of the samples.
    pub fn list() -> Self {
        Self::converting(|samples: Vec<Value>| Ok(samples), Ok)
    }
}

thread_local!(static CAUSE: Cell<Option<Error>> = const { Cell::new(None) });

/// Gives the true cause for which the row on this thread is about to fail.
pub fn fail_row(cause: Error) {
    CAUSE.set(Some(cause));
}

impl<T: Into<Value>> Collate<T> for Collator {
    type Buffer = Buffer;
    type Part = Part;
    type Output = Value;

    fn start(&self, rows: &Rows) -> Result<Buffer> {
        self.inner.start(rows)
    }

    fn write(&self, buffer: &Buffer, sample: T, row: &mut Row) -> Result<Part> {
        self.inner.write(buffer, sample.into(), row).map_err(|error| CAUSE.take().unwrap_or(error))
    }

    fn finish(&self, buffer: Buffer, parts: Vec<Part>, rows: &Rows) -> Result<Value> {
        self.inner.finish(buffer, parts, rows)
    }
}

struct Either<C, A, B>(C, PhantomData<fn(A, B)>);

impl<C, A: 'static, B: FromValue + 'static> Collate<Value> for Either<C, A, B>
where
    C: Collate<A, Buffer = (), Output: Into<Value>> + Collate<B, Buffer = (), Output: Into<Value>>,
{
    type Buffer = ();
    type Part = (Option<<C as Collate<A>>::Part>, Option<<C as Collate<B>>::Part>);
    type Output = Value;

    fn start(&self, _: &Rows) -> Result<()> {
        Ok(())
    }

    fn write(&self, _: &(), sample: Value, row: &mut Row) -> Result<Self::Part> {
        let other = match sample {
            Value::Native(native) => match native.take::<A>() {
                Ok(first) => return Ok((Some(self.0.write(&(), first, row)?), None)),
                Err(native) => Value::Native(native),
            },
            other => other,
        };
        Ok((None, Some(self.0.write(&(), B::from_value(other)?, row)?)))
    }

    fn finish(&self, _: (), parts: Vec<Self::Part>, rows: &Rows) -> Result<Value> {
        fn all<T, C: Collate<T, Output: Into<Value>>>(
            collator: &C,
            parts: Vec<C::Part>,
            rows: &Rows,
        ) -> Result<Value> {
            collator.finish(collator.start(rows)?, parts, rows).map(Into::into)
        }
        let (first, second): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
        match (first.into_iter().collect(), second.into_iter().collect()) {
            (Some(parts), _) => all::<A, C>(&self.0, parts, rows),
            (_, Some(parts)) => all::<B, C>(&self.0, parts, rows),
            _ => Err(Error::config("its samples are of two kinds")),
        }
    }
}

pub fn take_entry(entries: &mut Vec<(String, Value)>, name: &str) -> Result<Value> {
    match entries.iter().position(|entry| entry.0 == name) {
        Some(place) => Ok(entries.swap_remove(place).1),
        None => Err(Error::config(format!("it has no key {name:?}"))),
    }
}

/// A collator for each item of tuples, or for each of some fields of records and dicts. Each has the random
/// generator that it would have in a Rust tuple or `NamedBatch`.
struct Fields {
    /// `None` for tuples.
    names: Option<Vec<String>>,
    collators: Vec<Collator>,
}

impl Fields {
    fn split(&self, sample: Value) -> Result<Vec<Value>> {
        match (&self.names, sample) {
            (None, sample) => (sample.into_items(self.collators.len()))
                .map_err(|other| other.is_not(&format!("a tuple of {}", self.collators.len()))),
            (Some(names), Value::Dict(mut entries)) => {
                names.iter().map(|name| take_entry(&mut entries, name)).collect()
            }
            (Some(names), other) => {
                let record = Record::from_value(other)?;
                names
                    .iter()
                    .zip(&self.collators)
                    .map(|(name, own)| field(&record, name, own.reads))
                    .collect()
            }
        }
    }
}

impl Collate<Value> for Fields {
    type Buffer = Vec<Buffer>;
    type Part = Vec<Part>;
    type Output = Value;

    fn start(&self, rows: &Rows) -> Result<Self::Buffer> {
        self.collators.iter().map(|own| own.inner.start(rows)).collect()
    }

    fn write(&self, buffers: &Self::Buffer, sample: Value, row: &mut Row) -> Result<Self::Part> {
        let part = |place: usize| match &self.names {
            Some(names) => xxhash_rust::xxh3::xxh3_64(names[place].as_bytes()),
            None => place as u64,
        };
        let write = |(place, item): (usize, _)| {
            self.collators[place].inner.write(&buffers[place], item, &mut row.fork(part(place)))
        };
        self.split(sample)?.into_iter().enumerate().map(write).collect()
    }

    fn finish(&self, buffers: Self::Buffer, parts: Vec<Self::Part>, rows: &Rows) -> Result<Value> {
        let mut parts: Vec<_> = parts.into_iter().map(Vec::into_iter).collect();
        let finish = |(own, buffer): (&Collator, _)| {
            own.inner.finish(buffer, parts.iter_mut().filter_map(Iterator::next).collect(), rows)
        };
        let finished =
            self.collators.iter().zip(buffers).map(finish).collect::<Result<Vec<_>>>()?;
        Ok(match &self.names {
            Some(names) => Value::Dict(names.iter().cloned().zip(finished).collect()),
            None => Value::Tuple(finished, None),
        })
    }
}

parsers! {
    Collator: |value| {
        let fields = |names, collators| Self::converting(Fields { names, collators }, Value::opened);
        if value.is_instance_of::<PyTuple>() {
            Ok(fields(None, Vec::parse(value)?))
        } else if let Ok(named) = value.cast::<PyDict>() {
            Ok(fields(Some(Vec::parse(&named.keys())?), Vec::parse(&named.values())?))
        // A class may be the function, but one of forebay's has only lost its parentheses.
        } else if value.is_callable() && !value.hasattr("_wrap")? {
            let function = Function::parse(value)?;
            Ok(Self::converting(move |samples: Vec<Value>| function.map(vec![samples.into()]), Ok))
        } else {
            native(value, "a collator such as `Stack()`, a tuple or dict of them, or a function")
        }
    };
}
