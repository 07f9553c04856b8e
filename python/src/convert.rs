//! Values as Python objects, and the other way round.

use crate::array::{from_numpy, to_numpy};
use crate::interpreter::callback;
use crate::value::{Handle, Native, Value};
use forebay::Result;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyMapping, PyString, PyTuple};
use std::sync::Arc;

/// Deeper than any sample, and far from the end of the stack. A list may hold itself.
const MAX_DEPTH: usize = 64;

fn class<'py>(py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
    py.import("forebay._base")?.getattr("CLASSES")?.get_item(name)
}

fn dict<K: AsRef<str>>(py: Python<'_>, entries: Vec<(K, Value)>) -> PyResult<Bound<'_, PyDict>> {
    let dict = PyDict::new(py);
    entries
        .into_iter()
        .try_for_each(|(name, value)| dict.set_item(name.as_ref(), to_python(py, value)?))?;
    Ok(dict)
}

pub fn to_python(py: Python<'_>, value: Value) -> PyResult<Bound<'_, PyAny>> {
    let each = |items: Vec<Value>| {
        items.into_iter().map(|item| to_python(py, item)).collect::<PyResult<Vec<_>>>()
    };
    match value {
        Value::None => Ok(py.None().into_bound(py)),
        Value::Bool(truth) => truth.into_bound_py_any(py),
        Value::Int(integer) => match i64::try_from(integer) {
            Ok(small) => small.into_bound_py_any(py),
            Err(_) => integer.into_bound_py_any(py),
        },
        Value::Float(float) => float.into_bound_py_any(py),
        Value::Text(text) => text.into_bound_py_any(py),
        Value::Bytes(bytes) => Ok(PyBytes::new(py, &bytes).into_any()),
        Value::Array(array) => to_numpy(py, array),
        Value::Flags(array) => to_numpy(py, array)?.call_method1("astype", ("bool",)),
        Value::List(items) => each(items)?.into_bound_py_any(py),
        Value::Tuple(items, None) => Ok(PyTuple::new(py, each(items)?)?.into_any()),
        Value::Tuple(items, Some(class)) => class.bind(py).call1(PyTuple::new(py, each(items)?)?),
        Value::Dict(entries) => Ok(dict(py, entries)?.into_any()),
        Value::Struct(name, fields) => class(py, name)?.call((), Some(&dict(py, fields)?)),
        Value::Native(native @ Native { class: "", .. }) => {
            Handle::new(native).into_bound_py_any(py)
        }
        Value::Native(native) => {
            class(py, native.class)?.call_method1("_wrap", (Handle::new(native),))
        }
        Value::Returned(object) | Value::Foreign(object) => Ok(object.bind(py).clone()),
    }
}

/// The handle that `object` is, or holds.
pub fn handle<'py>(object: &Bound<'py, PyAny>) -> Option<Bound<'py, Handle>> {
    object.clone().cast_into().ok().or_else(|| object.getattr("_native").ok()?.cast_into().ok())
}

/// Copies what forebay knows of `object`. A transform gives the `opaque` classes, which have kernels.
pub fn from_python(object: &Bound<PyAny>, opaque: Option<&Bound<PyAny>>) -> PyResult<Value> {
    nested(object, opaque, 0)
}

fn nested(object: &Bound<PyAny>, opaque: Option<&Bound<PyAny>>, depth: usize) -> PyResult<Value> {
    let (py, foreign) = (object.py(), || Value::Foreign(Arc::new(object.clone().unbind())));
    let inner = |item: &Bound<PyAny>| nested(item, opaque, depth + 1);
    let items = || object.try_iter()?.map(|item| inner(&item?)).collect::<PyResult<Vec<_>>>();
    Ok(match object {
        _ if depth > MAX_DEPTH => {
            return Err(PyValueError::new_err("the sample is nested too deeply"));
        }
        _ if opaque.map_or(Ok(false), |classes| object.is_instance(classes))? => foreign(),
        _ if object.is_none() => Value::None,
        _ if object.is_exact_instance_of::<PyBool>() => Value::Bool(object.extract()?),
        _ if object.is_instance_of::<PyInt>() => {
            Value::Int(object.extract::<i64>().map(i128::from).or_else(|_| object.extract())?)
        }
        _ if object.is_exact_instance_of::<PyFloat>() => Value::Float(object.extract()?),
        _ if object.is_instance_of::<PyString>() => Value::Text(object.extract()?),
        _ if object.is_instance_of::<PyBytes>() => {
            Value::Bytes(object.extract::<&[u8]>()?.to_vec().into())
        }
        _ if object.is_instance_of::<PyList>() => Value::List(items()?),
        _ if object.is_instance_of::<PyTuple>() => {
            let class =
                object.hasattr("_fields")?.then(|| Arc::new(object.get_type().into_any().unbind()));
            Value::Tuple(items()?, class)
        }
        _ if object.cast::<PyMapping>().is_ok() => {
            let entry = |key: Bound<PyAny>| match key.extract::<String>() {
                Ok(name) => Ok((name, inner(&object.get_item(&key)?)?)),
                Err(_) => Err(PyTypeError::new_err(format!(
                    "a sample's keys must be strings, not {key:?}"
                ))),
            };
            Value::Dict(object.try_iter()?.map(|key| entry(key?)).collect::<PyResult<_>>()?)
        }
        _ => match handle(object) {
            Some(handle) => Value::Native(handle.get().with(Native::clone)),
            None => {
                let arguments = (object, opaque.is_some());
                let known = py.import("forebay._arrays")?.call_method1("contiguous", arguments)?;
                match known.extract::<Option<(Bound<PyAny>, String)>>()? {
                    Some((array, name)) if name == "bool" => {
                        Value::Flags(from_numpy(&array, "uint8")?)
                    }
                    Some((array, name)) => Value::Array(from_numpy(&array, &name)?),
                    None => foreign(),
                }
            }
        },
    })
}

impl Value {
    /// Looks into what callbacks have returned. It takes the interpreter's lock only if there is any.
    pub fn opened(self) -> Result<Self> {
        match self {
            Self::Returned(object) => callback(|py| Ok(from_python(object.bind(py), None)?)),
            // `pair` makes these.
            Self::Tuple(items, class) => {
                Ok(Self::Tuple(items.into_iter().map(Self::opened).collect::<Result<_>>()?, class))
            }
            other => Ok(other),
        }
    }
}
