//! `prefetch_to`, through PyTorch's own Python API in `forebay._torch`.

use crate::args::Function;
use crate::interpreter::attach;
use crate::value::{Object, Value};
use forebay::{AnyArray, Backend, HandOver, Result, ToDevice, Unnormalized, Upload};
use pyo3::prelude::*;
use std::sync::Arc;

pub struct PyTorch {
    /// Takes a batch, and gives its tensors with the callable that hands them over, or `None`.
    upload: Function,
    hand_over: Option<Object>,
}

impl PyTorch {
    pub fn new(upload: Function) -> Self {
        Self { upload, hand_over: None }
    }

    fn send(&mut self, batch: Value) -> Result<Value> {
        attach(|py| {
            let (tensors, hand_over): (_, Option<Py<PyAny>>) =
                self.upload.call_attached(py, vec![batch])?.extract()?;
            self.hand_over = hand_over.map(Arc::new);
            Ok(Value::returned(tensors))
        })
    }
}

impl Backend for PyTorch {
    type Tensor = Value;

    fn tensor(&mut self, array: AnyArray) -> Result<Value> {
        self.send(array.into())
    }

    fn normalize(&mut self, images: Unnormalized) -> Result<Value> {
        self.send(images.into())
    }

    fn hand_over(&mut self) -> Option<HandOver> {
        let hand_over = self.hand_over.take()?;
        Some(Box::new(move || attach(|py| Ok(hand_over.call0(py).map(drop)?))))
    }
}

/// A batch goes as a whole, so that it takes the interpreter's lock once.
impl ToDevice<PyTorch> for Value {
    type Output = Self;

    fn to_device(self, upload: &mut Upload<PyTorch>) -> Result<Self> {
        upload.backend().send(self)
    }
}
