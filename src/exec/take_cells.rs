//! A vector whose elements are moved out through a shared reference.

use crate::error::{Error, Result};
use crate::sync::lock;
use std::sync::Mutex;

/// Samples that several threads move out, one each.
pub(crate) struct TakeCells<T>(Vec<Mutex<Option<Result<T>>>>);

impl<T> TakeCells<T> {
    pub fn new(samples: Vec<Result<T>>) -> Self {
        Self(samples.into_iter().map(|sample| Mutex::new(Some(sample))).collect())
    }

    pub fn take(&self, slot: usize) -> Result<T> {
        lock(&self.0[slot]).take().unwrap_or_else(|| Err(Error::config("it was loaded twice")))
    }
}
