//! Any sample, batch or result, in a form that needs no interpreter.

use crate::array::{Number, Numeric, cast, from_numbers, numbers, type_name, with_type};
use crate::interpreter::lock;
use forebay::bytes::Bytes;
use forebay::{AnyArray, Array, Element, ElementType, Error, Resolution, Result};
use pyo3::prelude::*;
use std::any::Any;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

/// A Python object that any thread may share.
pub type Object = Arc<Py<PyAny>>;

#[derive(Clone)]
pub enum Value {
    None,
    Bool(bool),
    Int(i128),
    Float(f64),
    Text(String),
    Bytes(Bytes),
    Array(AnyArray),
    /// An array of booleans, which forebay holds as `u8`.
    Flags(AnyArray),
    List(Vec<Value>),
    /// With its class, if that is a named tuple.
    Tuple(Vec<Value>, Option<Object>),
    Dict(Vec<(String, Value)>),
    /// The name of a class of the package, and its fields.
    Struct(&'static str, Vec<(&'static str, Value)>),
    Native(Native),
    /// What a callback has returned, before anything has looked into it.
    Returned(Object),
    /// An object of a type that forebay does not know.
    Foreign(Object),
}

trait AnyClone: Any + Send {
    fn duplicate(&self) -> Box<dyn AnyClone>;
}

impl<T: Any + Send + Clone> AnyClone for T {
    fn duplicate(&self) -> Box<dyn AnyClone> {
        Box::new(self.clone())
    }
}

/// A Rust value, and the name of the Python class that wraps it. Without a name it stays a bare [`Handle`].
pub struct Native {
    pub class: &'static str,
    value: Box<dyn AnyClone>,
}

impl Native {
    pub fn get<T: Any>(&self) -> Option<&T> {
        (&*self.value as &dyn Any).downcast_ref()
    }

    pub fn as_mut(&mut self) -> &mut dyn Any {
        &mut *self.value
    }

    pub fn take<T: Any>(self) -> Result<T, Self> {
        match self.get::<T>() {
            Some(_) => Ok(*(self.value as Box<dyn Any>).downcast().expect("that is its type")),
            None => Err(self),
        }
    }
}

impl Clone for Native {
    fn clone(&self) -> Self {
        Self { class: self.class, value: (*self.value).duplicate() }
    }
}

/// A Rust value that an object of the package holds. It never changes.
#[pyclass(frozen, module = "forebay._native")]
pub struct Handle(Mutex<Native>);

impl Handle {
    pub fn new(native: Native) -> Self {
        Self(Mutex::new(native))
    }

    pub fn with<R>(&self, read: impl FnOnce(&Native) -> R) -> R {
        read(&lock(&self.0))
    }
}

/// Makes a [`Value::Struct`] of these fields of `$from`, and of any others that follow a semicolon.
macro_rules! fields {
    ($class:literal, $from:expr => $($field:ident),* $(; $($other:ident: $value:expr),+)?) => {
        $crate::value::Value::Struct($class, vec![
            $((stringify!($field), $from.$field.into()),)*
            $($((stringify!($other), $value.into()),)+)?
        ])
    };
}

pub(crate) use fields;

impl Value {
    pub fn native(class: &'static str, value: impl Any + Send + Clone) -> Self {
        Self::Native(Native { class, value: Box::new(value) })
    }

    pub fn handle(value: impl Any + Send + Clone) -> Self {
        Self::native("", value)
    }

    pub fn list<T: Into<Self>>(items: impl IntoIterator<Item = T>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }

    pub fn returned(object: Bound<PyAny>) -> Self {
        Self::Returned(Arc::new(object.unbind()))
    }

    /// The error for a value that is not what is `wanted`.
    pub fn is_not(&self, wanted: &str) -> Error {
        let what = match self {
            Self::None => "None".into(),
            Self::Bool(_) | Self::Int(_) | Self::Float(_) => "a number".into(),
            Self::Text(_) => "a string".into(),
            Self::Bytes(_) => "bytes".into(),
            Self::Array(array) => {
                format!("an array {:?} of {}", array.shape(), type_name(array.element_type()))
            }
            Self::Flags(array) => format!("an array {:?} of bool", array.shape()),
            Self::List(items) => format!("a list of {}", items.len()),
            Self::Tuple(items, _) => format!("a tuple of {}", items.len()),
            Self::Dict(_) => "a dict".into(),
            Self::Struct(class, _) | Self::Native(Native { class, .. }) => format!("a `{class}`"),
            Self::Returned(_) | Self::Foreign(_) => {
                "an object of a type that forebay does not know".into()
            }
        };
        Error::config(format!("it is {what}, not {wanted}"))
    }

    /// The parts of a tuple or a list of `count`.
    pub fn into_items(self, count: usize) -> Result<Vec<Self>, Self> {
        match self {
            Self::Tuple(items, _) | Self::List(items) if items.len() == count => Ok(items),
            Self::Struct(_, fields) if fields.len() == count => {
                Ok(fields.into_iter().map(|field| field.1).collect())
            }
            other => Err(other),
        }
    }

    /// Adds its numbers to `out`, and gives its shape.
    fn flatten(self, out: &mut Vec<Number>) -> Result<Vec<usize>> {
        match self {
            Self::Bool(truth) => out.push(Number::Int(truth.into())),
            Self::Int(integer) => out.push(Number::Int(integer)),
            Self::Float(float) => out.push(Number::Float(float)),
            Self::Array(array) | Self::Flags(array) => {
                let shape = array.shape().to_vec();
                out.extend(numbers(array));
                return Ok(shape);
            }
            Self::List(items) | Self::Tuple(items, _) => {
                let (count, mut inner) = (items.len(), None);
                for item in items {
                    let shape = item.flatten(out)?;
                    if inner.get_or_insert_with(|| shape.clone()) != &shape {
                        return Err(Error::config("its lists differ in length, so it is no array"));
                    }
                }
                return Ok([vec![count], inner.unwrap_or_default()].concat());
            }
            other => return Err(other.is_not("numbers")),
        }
        Ok(vec![])
    }

    /// An array, a number or nested lists of numbers, as an array of `E`.
    pub fn into_array<E: Numeric>(self) -> Result<Array<E>> {
        if let Self::Array(array) = self {
            return cast(array);
        }
        let mut numbers = Vec::new();
        from_numbers(&self.flatten(&mut numbers)?, numbers)
    }

    /// Whether `test` holds for all that its lists and tuples hold.
    pub fn all(&self, test: &mut impl FnMut(&Self) -> bool) -> bool {
        match self {
            Self::List(items) | Self::Tuple(items, _) => items.iter().all(|item| item.all(test)),
            leaf => test(leaf),
        }
    }

    /// The same in its own type. Python's numbers are `int64` or `float64`, and booleans are `uint8`.
    pub fn into_any_array(self) -> Result<AnyArray> {
        let (mut common, mut numbers) = (None, Vec::new());
        let is_alike = self.all(&mut |leaf| match leaf {
            Self::Bool(_) => *common.get_or_insert(ElementType::U8) == ElementType::U8,
            Self::Array(own) | Self::Flags(own) => {
                *common.get_or_insert(own.element_type()) == own.element_type()
            }
            _ => false,
        });
        let shape = match (self, common.filter(|_| is_alike)) {
            (Self::Array(array) | Self::Flags(array), _) => return Ok(array),
            (list, Some(common)) => {
                return with_type!(common, E => list.into_array::<E>().map(AnyArray::from));
            }
            (other, None) => other.flatten(&mut numbers)?,
        };
        match numbers.iter().any(|number| matches!(number, Number::Float(_))) {
            true => from_numbers::<f64>(&shape, numbers).map(AnyArray::from),
            false => from_numbers::<i64>(&shape, numbers).map(AnyArray::from),
        }
    }
}

macro_rules! from {
    ($($($type:ty),+: |$it:pat_param| $value:expr;)*) => {$($(
        impl From<$type> for Value {
            fn from($it: $type) -> Self {
                $value
            }
        }
    )+)*};
}

pub(crate) use from;

from! {
    (): |()| Self::None;
    bool: |truth| Self::Bool(truth);
    u8, u32, u64, usize, i64: |integer| Self::Int(integer as i128);
    f32: |float| Self::Float(float.into());
    f64: |float| Self::Float(float);
    String: |text| Self::Text(text);
    &str, &String: |text| Self::Text(text.to_string());
    Bytes: |bytes| Self::Bytes(bytes);
    AnyArray: |array| Self::Array(array);
    std::time::Duration: |time| Self::Float(time.as_secs_f64());
    Resolution: |size| fields!("Resolution", size => height, width);
}

impl<E: Element> From<Array<E>> for Value {
    fn from(array: Array<E>) -> Self {
        Self::Array(array.into())
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::None, Into::into)
    }
}

impl<T: Into<Value>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Self {
        Self::list(items)
    }
}

impl<T: Into<Value>, const N: usize> From<[T; N]> for Value {
    fn from(items: [T; N]) -> Self {
        Self::Tuple(items.map(Into::into).into(), None)
    }
}

impl<A: Into<Value>, B: Into<Value>> From<(A, B)> for Value {
    fn from((first, second): (A, B)) -> Self {
        [first.into(), second.into()].into()
    }
}

impl<T: Into<Value>> From<BTreeMap<String, T>> for Value {
    fn from(map: BTreeMap<String, T>) -> Self {
        Self::Dict(map.into_iter().map(|(name, value)| (name, value.into())).collect())
    }
}
