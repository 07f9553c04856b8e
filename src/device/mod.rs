//! Batches as tch tensors, copied to a device ahead of time.

mod batches;
mod cuda_library;
mod normalize;
mod prefetch;
mod shim;
mod tensor;
mod to_device;
mod upload;

pub use normalize::{NormalizeOnDevice, Unnormalized};
pub use to_device::ToDevice;
pub use upload::Upload;
