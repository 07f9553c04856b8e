//! Arrays as CPU tensors.

use super::shim;
use crate::array::{Array, Element};
use crate::error::Result;
use tch::Tensor;

impl<E: Element> Array<E> {
    /// Turns the array into a CPU tensor without copying it. The memory goes back to its stream
    /// when the last tensor that shares it is dropped.
    ///
    /// ```
    /// let tensor = forebay::Array::from_vec(&[2, 2], vec![1i64, 2, 3, 4])?.into_tensor()?;
    /// assert_eq!(tensor.int64_value(&[1, 0]), 3);
    /// # Ok::<(), forebay::Error>(())
    /// ```
    pub fn into_tensor(self) -> Result<Tensor> {
        let (memory, shape) = self.into_parts();
        // SAFETY: an array's memory holds the elements of its shape.
        unsafe { shim::tensor_over::<E>(memory, &shape) }
    }
}
