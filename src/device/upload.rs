//! The copies of one batch.

use super::shim::{Pinned, PinnedAllocator};
use crate::array::{Array, Element};
use crate::error::Result;
use std::fmt;
use tch::{Device, Tensor};

/// One batch's way to the device, which [`ToDevice`](crate::ToDevice) passes on to each field.
pub struct Upload<'a> {
    device: Device,
    /// Only CUDA has one.
    pinned: Option<&'a PinnedAllocator>,
    /// Every tensor that the consumer's stream will use.
    made: Vec<Tensor>,
}

impl<'a> Upload<'a> {
    pub(super) fn new(device: Device, pinned: Option<&'a PinnedAllocator>) -> Self {
        Self { device, pinned, made: Vec::new() }
    }

    pub(super) fn into_made(self) -> Vec<Tensor> {
        self.made
    }

    /// Where the batch is going.
    pub fn device(&self) -> Device {
        self.device
    }

    /// Adds a tensor that you have computed from uploaded ones to the batch.
    ///
    /// Such work runs on the copy stream, ahead of time. Without this call the tensor's memory
    /// could be reused while a training step still reads it.
    pub fn keep(&mut self, tensor: Tensor) -> Tensor {
        if self.pinned.is_some() && tensor.device() == self.device {
            self.made.push(tensor.shallow_clone());
        }
        tensor
    }

    pub(super) fn array<E: Element>(&mut self, array: Array<E>) -> Result<Tensor> {
        let array = match self.pinned {
            Some(allocator) if !array.is_owned_by::<Pinned>() => {
                let mut pinned = Array::allocate(array.shape(), allocator)?;
                pinned.as_mut_slice().copy_from_slice(array.as_slice());
                pinned
            }
            _ => array,
        };
        self.tensor(array.into_tensor()?)
    }

    pub(super) fn tensor(&mut self, tensor: Tensor) -> Result<Tensor> {
        let moved = match self.pinned {
            // A tensor that the program has put there itself belongs to another stream.
            _ if tensor.device() == self.device => return Ok(tensor),
            Some(pinned) => pinned.stream.copy(&tensor.f_contiguous()?)?,
            None => tensor.f_to_device(self.device)?,
        };
        Ok(self.keep(moved))
    }
}

impl fmt::Debug for Upload<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Upload").field("device", &self.device).finish_non_exhaustive()
    }
}
