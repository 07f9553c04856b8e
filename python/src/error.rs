//! forebay's errors as Python's exceptions, and the other way round.

use forebay::Error;
use pyo3::exceptions::PyNotImplementedError;
use pyo3::prelude::*;
use std::any::Any;
use std::fmt;

pub type Outcome<T> = Result<T, Fault>;

/// A failure on either side. It is converted only when it crosses over.
pub enum Fault {
    Python(PyErr),
    Forebay(Error),
}

/// The Python half has asked for something that this half lacks.
pub fn unknown<T>(name: &str) -> Outcome<T> {
    Err(PyNotImplementedError::new_err(format!("the native module has no `{name}`")).into())
}

/// An exception of the class `name` in `forebay._errors`.
pub fn exception(name: &str, message: String) -> PyErr {
    Python::attach(|py| {
        let made =
            py.import("forebay._errors").and_then(|module| module.call_method1(name, (message,)));
        made.map_or_else(|error| error, PyErr::from_value)
    })
}

/// What a panic has said.
pub struct Panicked(String);

impl From<Box<dyn Any + Send>> for Panicked {
    fn from(panic: Box<dyn Any + Send>) -> Self {
        let text =
            panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        Self(format!("forebay panicked: {}", text.unwrap_or("no message")))
    }
}

impl From<Panicked> for Fault {
    fn from(Panicked(message): Panicked) -> Self {
        exception("PanicError", message).into()
    }
}

/// A callback's exception, on its way through forebay. Its text is at hand without the interpreter's lock.
#[derive(Debug)]
struct Raised {
    exception: PyErr,
    text: String,
}

impl fmt::Display for Raised {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl std::error::Error for Raised {}

impl Fault {
    /// What a callback gives to forebay. A `CorruptError` follows the policy for corrupt samples.
    pub fn into_error(self, py: Python) -> Error {
        match self {
            Self::Forebay(error) => error,
            Self::Python(exception) => {
                let corrupt =
                    py.import("forebay._errors").and_then(|module| module.getattr("CorruptError"));
                let is_corrupt = corrupt.is_ok_and(|class| exception.is_instance(py, &class));
                let raised = Raised { text: exception.to_string(), exception };
                if is_corrupt { Error::corrupt(raised) } else { Error::other(raised) }
            }
        }
    }
}

impl From<PyErr> for Fault {
    fn from(exception: PyErr) -> Self {
        Self::Python(exception)
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Forebay(error)
    }
}

impl From<Fault> for PyErr {
    fn from(fault: Fault) -> Self {
        let error = match fault {
            Fault::Python(exception) => return exception,
            Fault::Forebay(error) => error,
        };
        let raised =
            std::error::Error::source(&error).and_then(|cause| cause.downcast_ref::<Raised>());
        Python::attach(|py| {
            let cause = raised.map(|raised| raised.exception.clone_ref(py).into_value(py));
            let arguments = (format!("{:?}", error.kind()), error.to_string(), cause);
            let made = py
                .import("forebay._errors")
                .and_then(|module| module.call_method1("of_kind", arguments));
            made.map_or_else(|error| error, PyErr::from_value)
        })
    }
}
