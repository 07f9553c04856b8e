//! Pinned memory, from which a GPU copies at the speed of the bus.

use cudarc::driver::{CudaContext, PinnedHostSlice};
use forebay::{Error, Result};
use std::sync::Arc;

/// One buffer, which grows to the largest array.
#[derive(Debug)]
pub(crate) struct Staging {
    context: Arc<CudaContext>,
    buffer: Option<PinnedHostSlice<u8>>,
}

impl Staging {
    /// The context is the GPU's primary one, which candle uses too.
    pub fn new(gpu: usize) -> Result<Self> {
        Ok(Self { context: CudaContext::new(gpu).map_err(Error::device)?, buffer: None })
    }

    /// A pinned copy of `bytes`.
    pub fn hold(&mut self, bytes: &[u8]) -> Result<&[u8]> {
        let buffer = match self.buffer.take().filter(|buffer| buffer.len() >= bytes.len()) {
            Some(buffer) => buffer,
            None => self.allocate(bytes.len().next_power_of_two())?,
        };
        let held =
            &mut self.buffer.insert(buffer).as_mut_slice().map_err(Error::device)?[..bytes.len()];
        held.copy_from_slice(bytes);
        Ok(held)
    }

    fn allocate(&self, len: usize) -> Result<PinnedHostSlice<u8>> {
        // SAFETY: the memory is zeroed through its pointer, before any slice of it is made.
        unsafe {
            let mut buffer =
                self.context.alloc_pinned_with_flags::<u8>(len, 0).map_err(Error::device)?;
            buffer.as_mut_ptr().map_err(Error::device)?.write_bytes(0, len);
            Ok(buffer)
        }
    }
}
