//! A tensor whose rank and kind are not in its type.

use burn::tensor::{Device, Float, Int, Tensor, TensorData};
use forebay::{Error, Result};
use std::any::Any;
use std::fmt;
use std::sync::Arc;

/// A tensor on a device of burn.
///
/// burn's own tensors have their number of axes in their type, which a batch's arrays do not. So ask for
/// the one that you expect, with [`float`](Self::float) or [`int`](Self::int). That copies nothing.
#[derive(Clone)]
pub struct AnyTensor {
    tensor: Arc<dyn Any + Send + Sync>,
    shape: Vec<usize>,
    is_float: bool,
}

impl AnyTensor {
    pub(crate) fn new(data: TensorData, device: &Device) -> Result<Self> {
        let (shape, dtype) = (data.shape().to_vec(), data.dtype());
        macro_rules! by_rank {
            ($($rank:literal)*) => {
                match (shape.len(), dtype.is_float()) {
                    $(($rank, true) => Arc::new(Tensor::<$rank>::from_data(data, (device, dtype))) as _,
                      ($rank, false) => Arc::new(Tensor::<$rank, Int>::from_data(data, (device, dtype))) as _,)*
                    _ => return Err(Error::device(format!("an array of shape {shape:?} must have 1 to 6 axes"))),
                }
            };
        }
        Ok(Self { tensor: by_rank!(1 2 3 4 5 6), shape, is_float: dtype.is_float() })
    }

    pub(crate) fn of_floats<const D: usize>(tensor: Tensor<D>) -> Self {
        Self { shape: tensor.dims().into(), tensor: Arc::new(tensor), is_float: true }
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Whether it holds floats, and not integers.
    pub fn is_float(&self) -> bool {
        self.is_float
    }

    /// The tensor, if it holds floats and has `D` axes.
    pub fn float<const D: usize>(&self) -> Result<Tensor<D, Float>> {
        self.tensor.downcast_ref().cloned().ok_or_else(|| self.mismatch("float", D))
    }

    /// The tensor, if it holds integers and has `D` axes.
    pub fn int<const D: usize>(&self) -> Result<Tensor<D, Int>> {
        self.tensor.downcast_ref().cloned().ok_or_else(|| self.mismatch("int", D))
    }

    fn kind(&self) -> &'static str {
        if self.is_float { "float" } else { "int" }
    }

    fn mismatch(&self, kind: &str, rank: usize) -> Error {
        Error::config(format!("`{kind}::<{rank}>()` was asked of {self:?}")).help(format!(
            "ask for `{}::<{}>()`",
            self.kind(),
            self.shape.len()
        ))
    }
}

impl fmt::Debug for AnyTensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a tensor of {}s of shape {:?}", self.kind(), self.shape)
    }
}
