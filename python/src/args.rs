//! The arguments of a call, with errors that name the one at fault.

use crate::array::{Numeric, TYPES};
use crate::convert::{from_python, handle, to_python};
use crate::error::Outcome;
use crate::interpreter::{callback, run};
use crate::value::{Object, Value};
use forebay::{AnyArray, Array, ElementType};
use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyString, PyTuple};
use std::ops::{Range, RangeInclusive};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub struct Args<'py>(Bound<'py, PyDict>);

/// A type that an argument can have.
pub trait Arg: Sized {
    fn parse(value: &Bound<PyAny>) -> PyResult<Self>;
}

impl<'py> Args<'py> {
    pub fn new(arguments: Bound<'py, PyDict>) -> Self {
        Self(arguments)
    }

    pub fn py(&self) -> Python<'py> {
        self.0.py()
    }

    pub fn object(&self, name: &str) -> PyResult<Bound<'py, PyAny>> {
        Ok(self.0.get_item(name)?.unwrap_or_else(|| self.py().None().into_bound(self.py())))
    }

    pub fn get<T: Arg>(&self, name: &str) -> PyResult<T> {
        T::parse(&self.object(name)?).map_err(|error| {
            let py = self.py();
            let message = || format!("argument `{name}`: {}", error.value(py));
            match &error {
                _ if error.is_instance_of::<PyTypeError>(py) => PyTypeError::new_err(message()),
                _ if error.is_instance_of::<PyValueError>(py) => PyValueError::new_err(message()),
                _ => error,
            }
        })
    }

    /// The value of the object whose method this is.
    pub fn own<T: Clone + 'static>(&self) -> PyResult<T> {
        native(&self.object("self")?, "of its own class")
    }

    /// `None` counts as false.
    pub fn is_on(&self, name: &str) -> PyResult<bool> {
        Ok(self.get::<Option<bool>>(name)?.unwrap_or(false))
    }
}

/// Calls a builder's method for each argument of that name that is not `None`.
///
/// `name as Type` gives the argument's type, `name(a, b)` unpacks a pair, and `name?` is a switch.
macro_rules! with {
    ($args:expr, $builder:expr $(;)?) => { $builder };
    ($args:expr, $builder:expr; $name:ident? $(, $($rest:tt)*)?) => {{
        let builder = $builder;
        let builder = if $args.is_on(stringify!($name))? { builder.$name() } else { builder };
        with!($args, builder; $($($rest)*)?)
    }};
    ($args:expr, $builder:expr; $name:ident($a:ident, $b:ident) $(as $type:ty)? $(, $($rest:tt)*)?) => {{
        let builder = $builder;
        let builder = match $args.get$(::<Option<$type>>)?(stringify!($name))? {
            Some(($a, $b)) => builder.$name($a, $b),
            None => builder,
        };
        with!($args, builder; $($($rest)*)?)
    }};
    ($args:expr, $builder:expr; $name:ident $(as $type:ty)? $(, $($rest:tt)*)?) => {{
        let builder = $builder;
        let builder = match $args.get$(::<Option<$type>>)?(stringify!($name))? {
            Some(value) => builder.$name(value),
            None => builder,
        };
        with!($args, builder; $($($rest)*)?)
    }};
}

pub(crate) use with;

pub fn is_not(value: &Bound<PyAny>, wanted: &str) -> PyErr {
    let class = value.get_type().name().map_or_else(|_| "object".into(), |name| name.to_string());
    PyTypeError::new_err(format!("it must be {wanted}, not `{class}`"))
}

pub fn invalid(cause: impl ToString) -> PyErr {
    PyValueError::new_err(cause.to_string())
}

/// A copy of the Rust value that `value` holds.
pub fn native<T: Clone + 'static>(value: &Bound<PyAny>, wanted: &str) -> PyResult<T> {
    handle(value)
        .and_then(|handle| handle.get().with(|native| native.get().cloned()))
        .ok_or_else(|| is_not(value, wanted))
}

macro_rules! parsers {
    ($($($type:ty),+: |$value:ident| $parse:expr;)*) => {$($(
        impl $crate::args::Arg for $type {
            fn parse($value: &pyo3::Bound<pyo3::PyAny>) -> pyo3::PyResult<Self> {
                $parse
            }
        }
    )+)*};
}

/// Makes arguments of types that the Python classes of the same names hold.
macro_rules! natives {
    ($($type:ident),*) => {
        $crate::args::parsers! {$(
            $type: |value| $crate::args::native(value, concat!("a `", stringify!($type), "`"));
        )*}
    };
}

/// Makes arguments of enums, whose variants Python gives as strings.
macro_rules! choices {
    ($($type:ty { $($name:literal => $variant:ident),+ })*) => {
        $crate::args::parsers! {$(
            $type: |value| $crate::args::choose(value, &[$(($name, Self::$variant)),+]);
        )*}
    };
}

pub(crate) use {choices, natives, parsers};

pub fn choose<T: Clone>(value: &Bound<PyAny>, choices: &[(&str, T)]) -> PyResult<T> {
    let given = String::parse(value)?;
    let chosen = choices.iter().find(|choice| choice.0 == given).map(|choice| choice.1.clone());
    let names =
        || choices.iter().map(|choice| format!("{:?}", choice.0)).collect::<Vec<_>>().join(", ");
    chosen.ok_or_else(|| invalid(format!("it must be one of {}, not {given:?}", names())))
}

pub fn dtype_name<'py>(dtype: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    dtype.py().import("forebay._arrays")?.call_method1("type_name", (dtype,))
}

/// A count of at least 1.
pub struct Positive(pub usize);

/// A Python callable that forebay's threads can call.
#[derive(Clone)]
pub struct Function(Object);

impl Function {
    /// Calls it, and has `read` take what it returns.
    pub fn call<T>(
        &self,
        arguments: Vec<Value>,
        read: impl FnOnce(Bound<PyAny>) -> Outcome<T>,
    ) -> forebay::Result<T> {
        callback(|py| read(self.call_attached(py, arguments)?))
    }

    pub fn call_attached<'py>(
        &self,
        py: Python<'py>,
        arguments: Vec<Value>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let arguments = arguments
            .into_iter()
            .map(|argument| to_python(py, argument))
            .collect::<PyResult<Vec<_>>>()?;
        run(self.0.bind(py), &PyTuple::new(py, arguments)?)
    }

    /// Calls it, and leaves what it returns unopened.
    pub fn map(&self, arguments: Vec<Value>) -> forebay::Result<Value> {
        self.call(arguments, |returned| Ok(Value::returned(returned)))
    }

    pub fn ask<T: Arg>(&self, arguments: Vec<Value>) -> forebay::Result<T> {
        self.call(arguments, |returned| Ok(T::parse(&returned)?))
    }
}

parsers! {
    u8, u32, u64, usize, i64: |value| match value.extract::<Self>() {
        // A mask would otherwise pass for the indices 0 and 1.
        Ok(integer) if !value.is_instance_of::<PyBool>() => Ok(integer),
        Err(error) if error.is_instance_of::<PyOverflowError>(value.py()) => {
            Err(invalid(format!("it must be from {} to {}, not {value}", Self::MIN, Self::MAX)))
        }
        _ => Err(is_not(value, "an integer")),
    };
    Positive: |value| match i64::parse(value)? {
        count @ 1.. => Ok(Self(count as usize)),
        count => Err(invalid(format!("it must be at least 1, not {count}"))),
    };
    f32, f64: |value| value.extract().map_err(|_: PyErr| is_not(value, "a number"));
    bool: |value| value.extract().map_err(|_: PyErr| is_not(value, "True or False"));
    String: |value| value.cast::<PyString>().map_err(|_| is_not(value, "a string"))?.extract();
    char: |value| String::parse(value)?.parse().map_err(invalid);
    PathBuf: |value| value.extract().map_err(|_: PyErr| is_not(value, "a path"));
    Duration: |value| Self::try_from_secs_f64(f64::parse(value)?).map_err(invalid);
    Value: |value| from_python(value, None);
    AnyArray: |value| Value::parse(value)?.into_any_array().map_err(invalid);
    Function: |value| match value.is_callable() {
        true => Ok(Self(Arc::new(value.clone().unbind()))),
        false => Err(is_not(value, "callable")),
    };
    ElementType: |value| choose(&dtype_name(value)?, &TYPES.map(|known| (known.1, known.0)));
}

impl<E: Numeric> Arg for Array<E> {
    fn parse(value: &Bound<PyAny>) -> PyResult<Self> {
        Value::parse(value)?.into_array().map_err(invalid)
    }
}

impl<T: Arg> Arg for Option<T> {
    fn parse(value: &Bound<PyAny>) -> PyResult<Self> {
        (!value.is_none()).then(|| T::parse(value)).transpose()
    }
}

impl<T: Arg> Arg for Vec<T> {
    fn parse(value: &Bound<PyAny>) -> PyResult<Self> {
        let is_text = value.is_instance_of::<PyString>() || value.is_instance_of::<PyBytes>();
        let plain = if value.hasattr("tolist")? { &value.call_method0("tolist")? } else { value };
        let items =
            plain.try_iter().ok().filter(|_| !is_text).ok_or_else(|| is_not(value, "a list"))?;
        items.map(|item| T::parse(&item?)).collect()
    }
}

impl<T: Arg, const N: usize> Arg for [T; N] {
    fn parse(value: &Bound<PyAny>) -> PyResult<Self> {
        Vec::parse(value)?.try_into().map_err(|items: Vec<T>| {
            invalid(format!("it must have {N} items, not {}", items.len()))
        })
    }
}

parsers! {
    Object: |value| Ok(Arc::new(value.clone().unbind()));
}

impl<A: Arg, B: Arg> Arg for (A, B) {
    fn parse(value: &Bound<PyAny>) -> PyResult<Self> {
        let [first, second] = <[Object; 2]>::parse(value)?;
        Ok((A::parse(first.bind(value.py()))?, B::parse(second.bind(value.py()))?))
    }
}

impl<T: Arg> Arg for RangeInclusive<T> {
    fn parse(value: &Bound<PyAny>) -> PyResult<Self> {
        <(T, T)>::parse(value).map(|(low, high)| low..=high)
    }
}

impl<T: Arg> Arg for Range<T> {
    fn parse(value: &Bound<PyAny>) -> PyResult<Self> {
        <(T, T)>::parse(value).map(|(start, end)| start..end)
    }
}

/// One value, or a list of them.
pub struct Several<T>(pub Vec<T>);

impl<T: Arg> Arg for Several<T> {
    fn parse(value: &Bound<PyAny>) -> PyResult<Self> {
        T::parse(value).map(|only| vec![only]).or_else(|_| Vec::parse(value)).map(Self)
    }
}

impl<T> From<Several<T>> for Vec<T> {
    fn from(Several(items): Several<T>) -> Self {
        items
    }
}
