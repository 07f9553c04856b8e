//! One stream's copies to a device of libtorch.

use super::cuda_library;
use super::shim::{Event, Pinned, PinnedAllocator, Stream};
use crate::array::{Allocator, Array, Element};
use crate::error::Result;
use std::collections::VecDeque;
use std::sync::Arc;
use tch::{Device, Tensor};

pub(crate) struct Copies {
    pub device: Device,
    /// Only CUDA has one.
    pinned: Option<Arc<PinnedAllocator>>,
    depth: usize,
    under_way: VecDeque<Arc<Event>>,
    /// Every tensor of this batch that the consumer's stream will use.
    made: Vec<Tensor>,
}

impl Copies {
    pub fn new(device: Device, depth: usize) -> Result<Self> {
        let mut pinned = None;
        if let Device::Cuda(index) = device {
            cuda_library::require(index)?;
            pinned = Some(Arc::new(PinnedAllocator::new(Stream::new(index)?)));
        }
        Ok(Self { device, pinned, depth, under_way: VecDeque::new(), made: Vec::new() })
    }

    pub fn allocator(&self) -> Option<Arc<dyn Allocator>> {
        self.pinned.clone().map(|pinned| pinned as _)
    }

    /// A consumer never waits for a copy, so without this one that outruns the bus would have ever
    /// more pinned memory in flight.
    pub fn is_congested(&mut self) -> Result<bool> {
        while self.under_way.len() > self.depth {
            if !self.under_way[0].is_done()? {
                return Ok(true);
            }
            self.under_way.pop_front();
        }
        Ok(false)
    }

    /// Runs `work` on the side stream. `copies` finds these copies within the `owner` that `work` needs.
    pub fn on_side_stream<O, T>(
        owner: &mut O,
        copies: fn(&mut O) -> &mut Self,
        work: impl FnOnce(&mut O) -> Result<T>,
    ) -> Result<T> {
        let Some(pinned) = copies(owner).pinned.clone() else { return work(owner) };
        let done = pinned.stream.run(|| work(owner));
        let (output, event) = done.inspect_err(|_| copies(owner).made.clear())?;
        copies(owner).under_way.push_back(Arc::new(event));
        Ok(output)
    }

    pub fn hand_over(&mut self) -> Option<impl FnOnce() -> Result<()> + use<>> {
        let (event, tensors) = (self.under_way.back()?.clone(), std::mem::take(&mut self.made));
        Some(move || event.hand_over(&tensors))
    }

    pub fn keep(&mut self, tensor: Tensor) -> Tensor {
        if self.pinned.is_some() && tensor.device() == self.device {
            self.made.push(tensor.shallow_clone());
        }
        tensor
    }

    pub fn array<E: Element>(&mut self, array: Array<E>) -> Result<Tensor> {
        let array = match self.pinned.as_deref() {
            Some(allocator) if !array.is_owned_by::<Pinned>() => {
                let mut pinned = Array::allocate(array.shape(), allocator)?;
                pinned.as_mut_slice().copy_from_slice(array.as_slice());
                pinned
            }
            _ => array,
        };
        self.tensor(array.into_tensor()?)
    }

    pub fn tensor(&mut self, tensor: Tensor) -> Result<Tensor> {
        let moved = match &self.pinned {
            // A tensor that the program has put there itself belongs to another stream.
            _ if tensor.device() == self.device => return Ok(tensor),
            Some(pinned) => pinned.stream.copy(&tensor.f_contiguous()?)?,
            None => tensor.f_to_device(self.device)?,
        };
        Ok(self.keep(moved))
    }
}
